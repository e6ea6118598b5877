"""What is fetched ahead, together and again, counted at the store."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.keystore import KeyStore

MIB = 1 << 20


def drain(fs, url, size=128 << 10):
    with fs.open(url, "rb") as file:
        return sum(map(len, iter(lambda: file.read(size), b"")))


def without_repeats(fs):
    """Keeps a pause of the test machine from showing as a straggler."""
    fs.locate("keys://host/").store.link.may_ask_again = lambda: False
    return fs


def numbered(store, count):
    return [store.put(f"d/{n:04}", b"%d" % n) for n in range(count)]


def test_a_stream_takes_few_requests_and_a_second_pass_only_a_check():
    url = (store := KeyStore()).put("a", bytes(64 * MIB))
    fs = without_repeats(store.filesystem())
    assert drain(fs, url) == store.bytes_read == 64 * MIB
    assert len(store.reads) < 130
    store.forget_requests()
    drain(fs, url)
    assert (store.reads, store.revalidations) == ([], ["a"])


def test_without_readahead_only_the_blocks_that_are_read_are_fetched():
    url = (store := KeyStore()).put("a", bytes(64 * MIB))
    with without_repeats(store.filesystem(readahead=False)).open(url, "rb") as file:
        for _ in range(20):
            file.read(128 << 10)
    assert store.bytes_read == 20 * 128 << 10


def test_a_working_set_larger_than_the_cache_is_fetched_once_a_pass():
    urls = [(store := KeyStore()).put("0", bytes(4 * MIB))]
    urls += [store.put(f"{n}", bytes(4 * MIB)) for n in range(1, 10)]
    fs = without_repeats(store.filesystem(cache_size="32MiB"))
    assert sum(drain(fs, url) for url in urls * 2) >= store.bytes_read


def test_sixty_four_threads_fetch_little_twice():
    store = KeyStore()
    urls = [store.put(f"{n}", bytes(2 * MIB)) for n in range(64)]
    fs = without_repeats(store.filesystem())
    assert sum(ThreadPoolExecutor(64).map(lambda url: drain(fs, url), urls)) == store.bytes_read


def test_a_demand_passes_guesses_that_hang():
    def hold_guesses(path, start, stop):
        if path == "a" and start > MIB:
            release.wait()

    release, store = threading.Event(), KeyStore()
    a, b = store.put("a", bytes(64 * MIB)), store.put("b", bytes(12 * MIB))
    store.before_read, fs = hold_guesses, store.filesystem(cache_size="8MiB")
    try:
        with fs.open(a, "rb") as file:
            for _ in range(3):
                file.read(128 << 10)
            assert len(fs.read_bytes(b)) == 12 * MIB
    finally:
        release.set()


@pytest.mark.parametrize("stalled_request", [1, 2], ids=["open", "block"])
def test_a_straggler_is_asked_for_again(stalled_request):
    def stall_once(*request):
        seen.append(request)
        if len(seen) == stalled_request:
            release.wait()

    release, seen, store = threading.Event(), [], KeyStore(latency=0.01)
    fs = store.filesystem()
    fs.read_bytes(store.put("first", b"x"))
    url, store.before_read = store.put("a", bytes(8 * MIB)), stall_once
    try:
        with fs.open(url, "rb") as file:
            file.seek(4 * MIB)
            assert file.read(10) == bytes(10)
    finally:
        release.set()
    assert seen.count(seen[stalled_request - 1]) > 1
    assert fs.stats().asked_again


def test_read_many_keeps_order_and_runs_many_at_once():
    urls = numbered(store := KeyStore(), 300)
    together = threading.Barrier(100, timeout=60)
    store.before_read = lambda path, *_: path < "d/0100" and together.wait()
    assert list(without_repeats(store.filesystem()).read_many(urls)) == [
        b"%d" % n for n in range(300)
    ]
    assert len(store.reads) == 300


def test_read_many_takes_only_a_window_of_an_endless_source():
    urls = iter(numbered(store := KeyStore(), 5000))
    assert next(store.filesystem().read_many(urls)) == b"0"
    assert len(list(urls)) > 4500


def test_read_many_fetches_large_files_once():
    store = KeyStore()
    urls = [store.put(f"{n}", bytes([n]) * (3 * MIB + n)) for n in range(20)]
    found = list(without_repeats(store.filesystem()).read_many(urls))
    assert found == [store.files[f"{n}"][0] for n in range(20)]
    assert store.bytes_read == sum(map(len, found))


def test_read_many_raises_or_returns_an_error_in_its_place():
    first, last = numbered(store := KeyStore(), 2)
    urls, fs = [first, "keys://host/missing", last], store.filesystem()
    assert [type(found) for found in fs.read_many(urls, "return")] == [
        bytes,
        FileNotFoundError,
        bytes,
    ]
    results = fs.read_many(urls)
    assert next(results) == b"0"
    with pytest.raises(FileNotFoundError, match="missing"):
        next(results)


def test_a_loop_over_entries_is_fetched_ahead_and_then_needs_no_request():
    numbered(store := KeyStore(page_size=70), 200)
    together = threading.Barrier(20, timeout=60)
    store.before_read = lambda path, *_: "d/0002" <= path < "d/0022" and together.wait()
    fs = without_repeats(store.filesystem())
    for requests in (200, 0):
        assert [entry.read_bytes() for entry in fs.find("keys://host/d")] == [
            b"%d" % n for n in range(200)
        ]
        assert len(store.reads) + len(store.revalidations) == requests
        store.forget_requests()


def test_entries_read_here_and_there_are_not_fetched_ahead():
    numbered(store := KeyStore(), 100)
    for entry in list(without_repeats(store.filesystem()).find("keys://host/d"))[::7]:
        entry.read_bytes()
    assert len(store.reads) == 15


def test_an_entry_whose_version_is_gone_reads_the_current_one():
    urls = numbered(store := KeyStore(), 10)
    entries = list((fs := store.filesystem()).find("keys://host/d"))
    store.put("d/0005", b"outside")
    found = [entry.read_bytes() for entry in entries[:6]]
    fs.write_bytes(urls[7], b"own")
    found += [entry.read_bytes() for entry in entries[6:]]
    assert (found[5], found[7]) == (b"outside", b"own")


def test_an_unpickled_entry_checks_again():
    numbered(store := KeyStore(), 1)
    (entry,) = store.filesystem().find("keys://host/d")
    entry.read_bytes()
    store.put("d/0000", b"new")
    assert pickle.loads(pickle.dumps(entry)).read_bytes() == b"new"
