"""Reads, listings and uploads over a link that fails."""

import logging
import pickle
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import modfs
from modfs.errors import TransientError
from tests.faults.support import LARGE, at_random_faults, first, is_completion, is_part
from tests.support import servers
from tests.support.keystore import KeyStore

DATA = random.Random(1).randbytes(LARGE)
FAULTS = ["reset", "lost_reply", "cut", "throttle", "error"]


def streamed(fs, url):
    with fs.open(url, "rb") as file:
        return b"".join(iter(lambda: file.read(100_000), b""))


CALLS = {
    "read": (lambda fs, rig: fs.read_bytes(rig.url), b"content"),
    "open": (lambda fs, rig: streamed(fs, rig.url), b"content"),
    "ranges": (lambda fs, rig: fs.read_ranges(rig.url, [(1, 3)]), [b"on"]),
    "many": (lambda fs, rig: list(fs.read_many([rig.url])), [b"content"]),
    "exists": (lambda fs, rig: fs.exists(rig.url), True),
    "isdir": (lambda fs, rig: fs.isdir(rig.folder), True),
    "listdir": (lambda fs, rig: fs.listdir(rig.folder), ["a"]),
    "walk": (lambda fs, rig: [names for _, _, names in fs.walk(rig.folder)], [["a"]]),
    "glob": (lambda fs, rig: len(fs.glob(f"{rig.folder}/**/?")), 1),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_every_call_that_reads_outlasts_a_fault(rig, kind):
    rig.put(b"content")
    for call, expected in CALLS.values():
        rig.meet(first(bool, kind))
        with rig.filesystem() as fs:
            assert call(fs, rig) == expected
            assert fs.stats().retries == 1


@pytest.mark.parametrize("kind", ["reset", "error", "stall"])
def test_an_outage_is_an_error_and_never_an_absence(rig, kind):
    def error_of(call):
        with pytest.raises(TransientError, match=r"gave up after \d+ attempt") as caught:
            call(fs, rig)
        return caught.value

    rig.put(b"content")
    rig.meet(lambda request: kind, stall=30)
    fs = rig.filesystem(retry_for=0.1, timeout=0.2 if kind == "stall" else 12)
    with ThreadPoolExecutor(len(CALLS)) as pool:
        errors = list(pool.map(error_of, [call for call, _ in CALLS.values()]))
    assert all(error.errno and error.filename.startswith(rig.folder) for error in errors)
    assert str(pickle.loads(pickle.dumps(errors[0]))) == str(errors[0])


def test_a_refused_connection_says_that_nothing_was_written(rig):
    options = rig.server.options | {"endpoint_url": f"http://127.0.0.1:{servers.free_port()}"}
    fs = modfs.FileSystem(retry_for=0.1, options={"s3": options})
    with pytest.raises(TransientError, match="refused"):
        fs.write_bytes(rig.url, b"new")


def test_a_cut_body_is_resumed_at_its_offset_and_version(rig):
    rig.put(DATA[:900_000])
    rig.meet(first(bool, "cut"))
    assert rig.fs.read_bytes(rig.url) == DATA[:900_000]
    _, resumed = rig.requests()
    assert not resumed.headers["range"].startswith("bytes=0-")
    assert resumed.headers["if-match"] == f'"{rig.fs.stat(rig.url).version}"'
    assert rig.fs.stats().bytes_fetched == 900_000


def test_a_resumed_read_does_not_go_on_in_another_version(rig):
    def replace_after_the_cut(request):
        if len(rig.requests()) == 2:
            rig.put(DATA[1:900_001])
        return "cut" if len(rig.requests()) == 1 else None

    rig.put(DATA[:900_000])
    rig.meet(replace_after_the_cut)
    assert rig.fs.read_bytes(rig.url) == DATA[1:900_001]


def test_a_stalled_request_times_out_and_is_sent_again(rig):
    rig.put(b"content")
    rig.meet(first(bool, "stall"), stall=600)
    assert rig.filesystem(timeout=0.3).read_bytes(rig.url) == b"content"


def test_a_body_that_drips_for_longer_than_the_timeout_completes(rig):
    rig.put(DATA[:50_000])
    rig.meet(lambda request: "drip", stall=1.6)
    assert rig.filesystem(timeout=1.2).read_bytes(rig.url) == DATA[:50_000]


def test_a_large_file_goes_out_and_back_through_many_faults(rig):
    rig.meet(at_random_faults(0.3, seed=3), stall=0.05)
    with rig.fs.open(rig.url, "wb") as file:
        file.write(DATA)
    assert streamed(rig.fs, rig.url) == DATA == rig.get()
    assert rig.fs.stats().retries > 0


@pytest.mark.parametrize("kind", FAULTS)
def test_only_the_part_that_failed_is_sent_again(rig, kind):
    rig.meet(first(is_part, kind))
    rig.fs.write_bytes(rig.url, DATA)
    assert rig.get() == DATA
    assert len(rig.requests(is_part)) == 4


def test_an_error_in_a_200_is_not_taken_for_success(rig):
    rig.meet(first(is_completion, "late_error"))
    rig.fs.write_bytes(rig.url, DATA)
    rig.meet(first(lambda request: "x-amz-copy-source" in request.headers, "late_error"))
    rig.fs.copy(rig.url, f"{rig.folder}/b")
    assert rig.get("b") == DATA
    assert rig.proxy.counts["late_error"] == 2


def test_a_part_that_never_arrives_leaves_the_old_file_and_no_upload(rig):
    rig.put(b"old")
    rig.meet(lambda request: "error" if "partNumber=2" in request.target else None)
    with pytest.raises(TransientError, match="InternalError"):
        rig.filesystem(retry_for=0.1).write_bytes(rig.url, DATA)
    assert (rig.get(), rig.uploads()) == (b"old", [])


def retries_in(caplog, rig):
    """An earlier test's background requests may still be retrying, so the bucket must match."""
    retries = (record for record in caplog.records if record.levelname == "INFO")
    return [record for record in retries if rig.folder in record.getMessage()]


def test_pauses_grow_and_differ_and_leave_the_programs_dice_alone(rig, caplog):
    rig.put(b"content")
    caplog.set_level(logging.INFO, "modfs")
    rig.meet(first(bool, *["error"] * 5))
    state = random.getstate()
    assert rig.fs.read_bytes(rig.url) == b"content"
    shares = [record.args[1] / (0.03 * 2**at) for at, record in enumerate(retries_in(caplog, rig))]
    assert len(set(shares)) == 5
    assert all(0.1 <= share <= 1 for share in shares)
    assert random.getstate() == state


def test_a_store_that_throttles_gets_fewer_requests():
    store, room, refused = KeyStore(), threading.Semaphore(8), []

    def admit(path, start, stop):
        if not room.acquire(blocking=False):
            refused.append(path)
            raise TransientError("slow down", throttled=True)
        time.sleep(0.005)
        room.release()

    store.before_read = admit
    urls = [store.put(str(number), b"x") for number in range(1000)]
    assert list(store.filesystem().read_many(urls)) == [b"x"] * 1000
    assert 0 < len(refused) < 500


def test_the_log_shows_requests_and_retries_and_no_secret(rig, caplog):
    caplog.set_level(logging.DEBUG, "modfs")
    rig.meet(first(bool, "throttle"))
    rig.fs.write_bytes(url := f"{rig.folder}/a\x1b[2Jb", b"private content")
    rig.fs.read_bytes(url)
    signed = rig.fs.presign(url)
    (retry,) = [record.getMessage() for record in retries_in(caplog, rig)]
    assert "SlowDown" in retry
    log = "".join(caplog.messages)
    assert "PUT" in log
    assert "GET" in log
    for hidden in (servers.SECRET, "Signature", signed[-64:], "private content", "\x1b"):
        assert hidden not in log
    assert (rig.fs.stats().retries, len(rig.requests())) == (1, 4)
