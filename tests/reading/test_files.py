"""A remote file behaves as `io.BytesIO` does, and is one version throughout."""

import io
import os
import random
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modfs
from tests.support.keystore import KeyStore

sizes = st.integers(0, 40) | st.integers(0, 90_000)
steps = st.one_of(
    st.tuples(st.sampled_from(["read", "readline"]), sizes | st.just(-1)),
    st.tuples(st.just("readinto"), sizes),
    st.tuples(st.just("seek"), sizes, st.just(0)),
    st.tuples(st.just("seek"), sizes | sizes.map(int.__neg__), st.sampled_from([1, 2])),
    st.tuples(st.just("tell")),
)


def apply(file, name, *arguments):
    if name != "readinto":
        return getattr(file, name)(*arguments)
    buffer = bytearray(*arguments)
    return file.readinto(buffer), buffer


@settings(max_examples=250)
@given(
    size=st.integers(0, 100) | st.integers(0, 300_000),
    block_size=st.sampled_from([1, 7, 64, 1000, 16384, 1 << 20]),
    cache_size=st.sampled_from([0, 1, 100, 5000, 100_000, 1 << 30]),
    readahead=st.booleans(),
    script=st.lists(steps, max_size=25),
)
def test_any_sequence_of_calls_equals_bytesio(size, block_size, cache_size, readahead, script):
    data, store = random.Random(size).randbytes(min(size, 3000 * block_size)), KeyStore()
    fs = store.filesystem(block_size=block_size, cache_size=cache_size, readahead=readahead)
    model = io.BytesIO(data)
    with fs.open(store.put("a", data), "rb") as file:
        for step in script:
            if step[0] == "seek" and step[1] + (0, model.tell(), len(data))[step[2]] < 0:
                with pytest.raises(OSError, match="Invalid argument"):  # as a local file does
                    file.seek(*step[1:])
            else:
                assert apply(file, *step) == apply(model, *step)
        assert file.read() == model.read()
    assert fs.stats().cached_bytes <= cache_size


@pytest.mark.parametrize("cache_size", [1 << 30, 290_000])
def test_a_long_run_of_jumps_equals_bytesio(cache_size):
    dice, store = random.Random(2), KeyStore()
    model = io.BytesIO(data := dice.randbytes(300_000))
    fs = store.filesystem(block_size=1000, cache_size=cache_size)
    with fs.open(store.put("a", data), "rb") as file:
        read, seek = file.read, file.seek  # bound early, as a tight loop would
        for _ in range(20_000):
            near = max(0, model.tell() + dice.randrange(-3000, 3000))
            target = dice.choice([near, dice.randrange(301_000)])
            assert dice.choice([seek, file.seek])(target) == model.seek(target)
            for name in dice.choices(["read", "readline", "readinto", "early"], [9, 1, 1, 1], k=2):
                size = dice.choice([0, 10, 1500, 20_000])
                found = read(size) if name == "early" else apply(file, name, size)
                assert found == apply(model, name.replace("early", "read"), size)
            assert file.tell() == model.tell()


@given(st.lists(st.tuples(*[st.none() | st.integers(-400_000, 400_000)] * 2), max_size=12))
def test_read_ranges_equals_slices(ranges):
    data, store = random.Random(1).randbytes(300_000), KeyStore()
    found = store.filesystem(cache_size=100_000).read_ranges(store.put("a", data), ranges)
    assert found == [data[start:stop] for start, stop in ranges]


def test_near_ranges_share_a_request_and_far_ones_do_not():
    url = (store := KeyStore()).put("a", bytes(30 << 20))
    near = [(at, at + 100) for at in range(10 << 20, (10 << 20) + 200_000, 20_000)]
    store.filesystem().read_ranges(url, [(0, 10), *near, (20 << 20, (20 << 20) + 10)])
    assert len(store.reads) == 3


def test_a_replaced_file_raises_and_does_not_mix():
    url = (store := KeyStore()).put("a", bytes(8 << 20))
    with store.filesystem().open(url, "rb") as file:
        store.put("a", b"x" * (8 << 20))
        assert file.read(10) == bytes(10)
        file.seek(5 << 20)
        with pytest.raises(modfs.FileChangedError):
            file.read(10)


def test_a_guess_that_fails_surfaces_only_if_its_bytes_are_read():
    def refuse_the_end(path, start, stop):
        if stop > 3 << 20:
            raise PermissionError

    url = (store := KeyStore()).put("a", bytes(8 << 20))
    store.before_read = refuse_the_end
    with store.filesystem().open(url, "rb") as file:
        assert [len(file.read(1 << 18)) for _ in range(8)] == [1 << 18] * 8
        with pytest.raises(PermissionError):
            file.read()


def test_a_closed_file_refuses_use():
    url = (store := KeyStore()).put("a", b"abc")
    with store.filesystem().open(url) as file:
        assert (file.mode, file.name, file.version) == ("r", url, store.files["a"][1])
    with pytest.raises(ValueError, match="closed"):
        file.read()


def test_zipfile_tarfile_h5py_and_pyarrow_read_from_s3(s3, tmp_path):
    import h5py
    import pyarrow.parquet

    data, table = os.urandom(300_000), pyarrow.table({"n": range(50_000)})
    (tmp_path / "member").write_bytes(data)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("member", data)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "member", "member")
    with h5py.File(tmp_path / "a.h5", "w") as root:
        root["n"] = list(range(50_000))
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    modfs.copytree(tmp_path, s3)
    with modfs.open(f"{s3}/a.zip", "rb") as file:
        assert zipfile.ZipFile(file).read("member") == data
    with modfs.open(f"{s3}/a.tar", "rb") as file:
        assert tarfile.open(fileobj=file).extractfile("member").read() == data
    with modfs.open(f"{s3}/a.h5", "rb") as file, h5py.File(file) as root:
        assert root["n"][-1] == 49_999
    with modfs.open(f"{s3}/a.parquet", "rb") as file:
        assert pyarrow.parquet.read_table(file) == table
