"""How a stream is cut into parts, on a store whose limits are small enough to reach."""

import errno
import threading
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modfs
from modfs import Traits
from modfs.backend import Upload
from modfs.writing.budget import MAX_PARTS_IN_FLIGHT
from modfs.writing.parts import part_size
from tests.faults.support import eventually
from tests.support.keystore import KeysBackend, KeyStore

PART = 100_000
DATA = bytes(range(251)) * 4000


class PartStore(KeyStore):
    def __init__(self):
        super().__init__()
        self.uploads, self.sizes, self.waiting = [], [], []
        self.gate = threading.Event()
        self.gate.set()
        self.fs = modfs.FileSystem(options={"parts": {"store": self}})


class PartUpload(Upload):
    def __init__(self, store, path):
        self.store, self.path, self.parts = store, path, {}
        store.uploads.append(self)

    def part(self, number, data):
        if self.path == "held":
            self.store.waiting.append(number)
            self.store.gate.wait()
        self.parts[number] = bytes(data)
        return str(number)

    def commit(self, receipts):
        parts = [self.parts.pop(int(receipt)) for receipt in receipts]
        self.store.sizes = [len(part) for part in parts]
        self.store.put(self.path, b"".join(parts))

    def abort(self):
        self.parts.clear()


class PartsBackend(KeysBackend):
    traits = Traits(max_part_size=PART, max_parts=100, equal_parts=True)

    def upload(self, path, options):
        return PartUpload(self.store, path)


modfs.register("parts", PartsBackend)


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0, 1, PART - 1, PART, PART + 1, 300_001]), max_size=3))
def test_odd_writes_become_equal_parts(sizes):
    store = PartStore()
    with store.fs.open("parts://host/a", "wb") as file:
        for size, stop in zip(sizes, accumulate(sizes), strict=True):
            file.write(DATA[stop - size : stop])
            file.flush()
    assert store.files["a"][0] == DATA[: sum(sizes)]
    assert set(store.sizes[:-1]) <= {PART}
    assert len(store.uploads) == (sum(sizes) > PART)


def test_the_write_that_passes_the_limit_raises_and_nothing_is_published():
    store = PartStore()
    store.fs.write_bytes("parts://host/a", bytes(100 * PART))
    file = store.fs.open("parts://host/a", "wb")
    with pytest.raises(OSError, match="100 parts") as caught:
        file.write(b"x" * 110 * PART)
    assert caught.value.errno == errno.EFBIG
    with pytest.raises(OSError, match="earlier write failed"):
        file.close()
    assert store.files["a"][0] == bytes(100 * PART)
    eventually(lambda: not store.uploads[1].parts)


def test_a_size_that_cannot_fit_is_refused_at_open():
    with pytest.raises(OSError) as caught:
        PartStore().fs.open("parts://host/a", "wb", size_hint="11MB")
    assert caught.value.errno == errno.EFBIG


@pytest.mark.parametrize(
    ("equal", "hint", "reach"),
    [
        (False, None, 2.4 * 2**40),
        (False, 1, 2.4 * 2**40),
        (False, 50_000 << 30, 50_000 << 30),
        (True, None, 625 << 30),
        (True, 4 << 40, 4 << 40),
    ],
)
def test_ten_thousand_parts_reach_the_stated_size(equal, hint, reach):
    sizes = [part_size(Traits(equal_parts=equal), n, hint) for n in range(1, 10_001)]
    assert sum(sizes) >= reach
    assert len(set(sizes)) == 1 or not equal


def test_a_stuck_upload_holds_bounded_memory_and_holds_no_other_up():
    store = PartStore()
    store.gate.clear()
    stuck = threading.Thread(target=store.fs.write_bytes, args=("parts://host/held", DATA * 9))
    stuck.start()
    try:
        eventually(lambda: len(store.waiting) > MAX_PARTS_IN_FLIGHT // 2)
        store.fs.write_bytes("parts://host/a", DATA)
        assert len(store.waiting) <= MAX_PARTS_IN_FLIGHT
    finally:
        store.gate.set()
        stuck.join()
    assert (store.files["a"][0], store.files["held"][0]) == (DATA, DATA * 9)


def test_a_part_that_lands_after_a_discard_is_removed_too():
    store = PartStore()
    store.gate.clear()
    file = store.fs.open("parts://host/held", "wb")
    file.write(DATA)
    eventually(lambda: store.waiting)
    file.discard()
    (upload,), aborts = store.uploads, []
    upload.abort = lambda: aborts.append(len(upload.parts))
    store.gate.set()
    eventually(lambda: aborts)
    assert aborts == [len(store.waiting)]
    assert store.files == {}


def test_a_store_of_whole_files_takes_a_large_stream():
    store = KeyStore()
    with store.filesystem().open("keys://host/a", "wb") as file:
        file.writelines([DATA] * 12)
    assert store.files["a"][0] == DATA * 12
