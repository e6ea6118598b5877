"""The block cache, seen through files: what is fetched, what stays and what goes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import modfs
from tests.support.keystore import KeyStore

BLOCK = 16
DATA = bytes(range(250))


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def store():
    return KeyStore()


def cached(store, blocks=100, **settings):
    settings = {"readahead": False, "max_staleness": 1e9} | settings
    return store.filesystem(cache_size=blocks * BLOCK, block_size=BLOCK, **settings)


def block(fs, url, number):
    return fs.read_ranges(url, [(number * BLOCK, (number + 1) * BLOCK)])[0]


def fetched(store):
    numbers = [start // BLOCK for _, start, _ in store.reads]
    store.forget_requests()
    return numbers


def test_a_size_of_zero_turns_it_off_and_a_block_size_of_zero_is_refused(store):
    url, fs = store.put("a", DATA), cached(store, blocks=0)
    assert [block(fs, url, 1), block(fs, url, 1)] == [DATA[16:32]] * 2
    assert (fetched(store), fs.stats().cached_bytes) == ([1, 1], 0)
    with pytest.raises(ValueError, match="cache_size=0 turns the cache off"):
        store.filesystem(block_size=0)


def test_with_the_cache_off_small_reads_are_still_buffered(store):
    url = store.put("a", data := bytes(range(256)) * 4096)
    with store.filesystem(cache_size=0).open(url, "rb") as file:
        assert b"".join(iter(lambda: file.read(100), b"")) == data
    assert len(store.reads) < 12


def test_an_unchanged_version_keeps_its_blocks_and_a_new_one_does_not(store):
    url, fs = store.put("a", DATA), cached(store, max_staleness=0)
    assert fs.read_bytes(url) == fs.read_bytes(url) == DATA
    assert (len(store.reads), store.revalidations) == (1, ["a"])
    store.put("a", DATA[::-1])
    assert fs.read_bytes(url) == DATA[::-1]
    assert fs.stats().cached_bytes <= len(DATA) + BLOCK


def test_a_read_larger_than_the_cache_is_fetched_once(store):
    url = store.put("a", data := bytes(range(256)) * (4 << 12))
    with store.filesystem(cache_size="1MiB").open(url, "rb") as file:
        assert file.read(4 << 20) == data
    assert store.bytes_read == 4 << 20


@pytest.mark.parametrize("blocks", [1, 2, 100])
def test_unaligned_spanning_and_empty_ranges_are_right(store, blocks):
    url, fs = store.put("a", DATA), cached(store, blocks)
    ranges = [(start, start + size) for start in range(0, 260, 7) for size in (0, 1, 16, 41)]
    assert [fs.read_ranges(url, [span])[0] for span in ranges] == [DATA[a:b] for a, b in ranges]
    assert fs.read_ranges(url, ranges) == [DATA[a:b] for a, b in ranges]


def test_fetches_are_whole_blocks_and_happen_once(store):
    url, fs = store.put("a", DATA), cached(store)
    for start in (*range(5, 240, 11), *range(0, 240, 3)):
        fs.read_ranges(url, [(start, start + 9)])
    assert all(a % BLOCK == 0 and (b % BLOCK == 0 or b == len(DATA)) for _, a, b in store.reads)
    assert store.bytes_read == len(DATA)


def test_reads_past_the_end_are_short_and_leave_the_last_block_right(store):
    url, fs = store.put("a", DATA), cached(store)
    assert fs.read_ranges(url, [(10_000, 10_010)]) == [b""]
    assert fs.read_ranges(url, [(245, 300)]) == [DATA[245:]]
    store.forget_requests()
    assert (block(fs, url, 15), store.reads) == (DATA[240:], [])


def test_a_short_block_in_mid_file_is_an_error(store, monkeypatch):
    url, fs = store.put("a", DATA), cached(store, retry_for=0.01)
    block(fs, url, 5)
    backend = fs.locate(url).store.backend
    monkeypatch.setattr(
        backend, "read", lambda *_: modfs.Chunk(b"", len(DATA), store.files["a"][1])
    )
    with pytest.raises(OSError, match="ended early"):
        block(fs, url, 2)


@pytest.mark.parametrize(("eviction", "lost"), [("lru", 1), ("lra", 0)])
def test_eviction_order(store, eviction, lost):
    url, fs = store.put("a", DATA), cached(store, 2, eviction=eviction)
    for number in (0, 1, 0, 2):
        block(fs, url, number)
    assert fetched(store) == [0, 1, 2]
    for number in (1 - lost, 2, lost):
        block(fs, url, number)
    assert fetched(store) == [lost]


def test_age_counts_from_the_fetch_and_must_be_passed(store):
    url, fs = store.put("a", DATA), cached(store, max_age=2, clock=(clock := Clock()))
    for clock.now, expected in ((0, [0]), (1, []), (2, []), (2.1, [0]), (4, [])):
        block(fs, url, 0)
        assert fetched(store) == expected


def test_without_max_age_nothing_expires(store):
    url, fs = store.put("a", DATA), cached(store, clock=(clock := Clock()))
    for clock.now in (0, 1e8):
        block(fs, url, 0)
    assert fetched(store) == [0]


def test_one_expired_block_takes_its_whole_file_and_no_other(store):
    a, b = store.put("a", DATA), store.put("b", DATA)
    fs = cached(store, max_age=2, clock=(clock := Clock()))
    block(fs, a, 0)
    clock.now = 1
    block(fs, a, 1), block(fs, b, 0)
    assert fs.stats().cached_bytes == 3 * BLOCK
    clock.now = 2.5
    assert fs.stats().cached_bytes == BLOCK


def test_expired_blocks_are_freed_while_nobody_reads(store):
    url, fs = store.put("a", DATA), cached(store, max_age=2, clock=(clock := Clock()))
    block(fs, url, 0)
    file = fs.locate(url).store.cache.lookup((fs.locate(url).store, "a"))
    clock.now = 3
    while file.held:
        time.sleep(0.05)
    assert fs.stats().cached_bytes == 0


def test_dropping_one_file_keeps_the_others_and_dropping_all_empties_it(store):
    a, b, fs = store.put("a", DATA), store.put("ab", DATA), cached(store)
    block(fs, a, 0), block(fs, b, 1)
    fs.drop_cache(a)
    block(fs, a, 0), block(fs, b, 1)
    assert fetched(store) == [0, 1, 0]
    fs.drop_cache()
    assert fs.stats().cached_bytes == 0


def test_four_threads_fetch_four_blocks_at_once(store):
    url, fs = store.put("a", DATA), cached(store)
    block(fs, url, 0)
    together = threading.Barrier(4, timeout=60)
    store.before_read = lambda *_: together.wait()
    found = ThreadPoolExecutor(4).map(lambda n: block(fs, url, n), range(1, 5))
    assert b"".join(found) == DATA[16:80]


def test_readers_of_one_block_share_one_fetch(store):
    url, fs = store.put("a", DATA), cached(store)
    block(fs, url, 0)
    store.forget_requests()
    fs.locate(url).store.link.may_ask_again = lambda: False
    store.latency = 0.2
    assert (
        list(ThreadPoolExecutor(8).map(lambda _: block(fs, url, 3), range(8))) == [DATA[48:64]] * 8
    )
    assert fetched(store) == [3]


def test_after_a_failed_fetch_the_next_reader_tries_again(store):
    def refuse(*_):
        raise PermissionError

    url, fs = store.put("a", DATA), cached(store)
    block(fs, url, 0)
    store.before_read = refuse
    with pytest.raises(PermissionError, match="keys://host/a"):
        block(fs, url, 1)
    store.before_read = lambda *_: None
    assert block(fs, url, 1) == DATA[16:32]


def test_stores_in_the_shared_cache_never_see_each_others_blocks():
    found = []
    for content in (b"one", b"two"):
        url = (store := KeyStore()).put("a", content)  # the same path and version
        found.append(modfs.FileSystem(options={"keys": {"store": store}}).read_bytes(url))
    assert found == [b"one", b"two"]


def test_max_staleness_skips_the_check_but_never_hides_own_writes(store):
    url, fs = store.put("a", b"old"), cached(store, max_staleness=5, clock=(clock := Clock()))
    fs.read_bytes(url)
    store.put("a", b"outside")
    assert fs.read_bytes(url) == b"old"
    clock.now = 6
    assert fs.read_bytes(url) == b"outside"
    fs.write_bytes(url, b"own")
    assert fs.read_bytes(url) == b"own"


def test_many_files_read_again_and_again_stay_within_the_budget(store):
    urls = [store.put(f"{n}", bytes(5000 + n)) for n in range(500)]
    fs = store.filesystem(cache_size="1MiB")
    for url in urls * 3:
        fs.read_bytes(url)
        assert fs.stats().cached_bytes <= 1 << 20
    assert fs.stats().cached_bytes > 1 << 19


def test_a_pass_over_a_large_file_pushes_nothing_out(store):
    hot, large = store.put("hot", bytes(8 << 20)), store.put("large", bytes(200 << 20))
    fs = store.filesystem(cache_size="64MiB")
    fs.read_bytes(hot)
    with fs.open(large, "rb") as file:
        while file.read(1 << 20):
            pass
    store.forget_requests()
    fs.read_bytes(hot)
    assert store.reads == []


def test_counters(store):
    url, fs = store.put("a", DATA), cached(store)
    for number in (0, 1, 1, 0):
        block(fs, url, number)
    stats = fs.stats()
    assert (stats.requests, stats.bytes_fetched, stats.misses, stats.hits) == (2, 32, 2, 2)


def test_blocks_that_a_jumping_reader_uses_count_as_recently_used(store):
    url, fs = store.put("a", DATA), cached(store, 3)
    for number in (0, 1, 2):
        block(fs, url, number)
    with fs.open(url, "rb") as file:
        for number in [0, 2] * 40 + [1] + [0, 2] * 5:
            file.seek(16 * number)
            file.read(8)
    block(fs, url, 3)
    store.forget_requests()
    for number in (0, 2):
        block(fs, url, number)
    assert fetched(store) == []
