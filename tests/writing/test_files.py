"""What a writer publishes, and when, in each kind of store."""

import errno
import gc
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modfs

WRITERS = [
    ("wb", None, b"new"),
    ("w", None, "new"),
    ("wb", "gzip", b"new"),
    ("w", "xz", "new"),
    ("w+b", None, b"new"),
    ("r+", None, "new"),
]


@pytest.fixture
def url(root):
    modfs.write_bytes(url := f"{root}/a", b"old")
    return url


def test_nothing_but_close_publishes(root, url):
    for mode, compression, data in WRITERS:
        with pytest.raises(KeyError), modfs.open(url, mode, compression=compression) as file:
            file.write(data)
            file.flush()
            raise KeyError
        with modfs.open(url, mode, compression=compression) as file:
            file.write(data)
            file.discard()
        assert (file.closed, file.version) == (True, None)
        with pytest.raises(ValueError, match="closed"):
            file.write(data)
        modfs.open(url, mode, compression=compression).discard()
    assert (modfs.read_bytes(url), modfs.listdir(root)) == (b"old", ["a"])


def test_a_writer_that_is_dropped_is_discarded_with_one_warning(url):
    for mode, compression, data in WRITERS:
        with pytest.warns(RuntimeWarning, match="never closed") as warned:
            file = modfs.open(url, mode, compression=compression)
            file.write(data)
            del file
        assert len(warned) == 1
    assert modfs.read_bytes(url) == b"old"


def test_a_writer_in_a_cycle_is_not_published_by_the_collector(tmp_path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        for mode, compression, data in WRITERS[:-1]:
            file = modfs.open(tmp_path / "a", mode, compression=compression)
            file.write(data)
            file.itself = file
        del file
        gc.collect()
    assert os.listdir(tmp_path) == []


def test_close_gives_the_version_once(url):
    for mode, compression, data in WRITERS[::-1]:
        with modfs.open(url, mode, compression=compression) as file:
            file.write(data)
        file.close()
        file.discard()
        assert file.version == modfs.stat(url).version


def test_a_text_layer_of_the_callers_own_publishes_at_its_close(url):
    with io.TextIOWrapper(modfs.open(url, "wb")) as text:
        text.write("new")
    assert modfs.read_bytes(url) == b"new"


def test_a_detached_or_closed_buffer_publishes_all_the_text(url):
    (text := modfs.open(url, "w")).write("one")
    with text.detach() as binary:
        del text
        binary.write(b" two")
    assert modfs.read_bytes(url) == b"one two"
    (text := modfs.open(url, "w")).write("three")
    text.buffer.close()
    assert modfs.read_bytes(url) == b"three"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_byte_order_mark_is_written_once(root, encoding):
    for mode in "waa":
        with modfs.open(f"{root}/a", mode, encoding=encoding) as file:
            file.write("é")
    assert modfs.read_bytes(f"{root}/a") == "ééé".encode(encoding)


CALLS = st.one_of(
    st.tuples(st.just("write"), st.binary(max_size=9)),
    st.tuples(st.sampled_from(["read", "seek", "truncate"]), st.integers(0, 12)),
    st.tuples(st.just("flush")),
)


@settings(max_examples=100)
@given(mode=st.sampled_from(["r+b", "w+b", "a+b"]), calls=st.lists(CALLS, max_size=8))
def test_an_edit_equals_the_builtins(tmp_path, mode, calls):
    def edit(file):
        with file:
            return [getattr(file, name)(*arguments) for name, *arguments in calls]

    (path := tmp_path / "a").write_bytes(b"0123456")
    modfs.write_bytes(url := "memory://edited", b"0123456")
    assert edit(modfs.open(url, mode)) == edit(open(path, mode))
    assert modfs.read_bytes(url) == path.read_bytes()
    modfs.remove(url)


def test_appending_with_a_plus_reads_and_adds_at_the_end(root):
    for expected in ("", "x"):
        with modfs.open(f"{root}/a", "a+") as file:
            file.seek(0)
            assert file.read() == expected
            file.seek(0)
            file.write("x")
    assert modfs.read_text(f"{root}/a") == "xx"


@pytest.mark.parametrize("mode", ["ab", "a+b", "r+b"])
def test_a_rewrite_keeps_metadata_and_loses_to_a_write_that_came_between(s3, mode):
    modfs.write_bytes(url := f"{s3}/a", b"old", content_type="text/x", metadata={"k": "v"})
    with modfs.open(url, mode) as file:
        file.write(b"x")
    assert (modfs.stat(url).content_type, modfs.stat(url).metadata) == ("text/x", {"k": "v"})
    with pytest.raises(modfs.FileChangedError), modfs.open(url, mode) as file:
        modfs.write_bytes(url, b"theirs")
    assert modfs.read_bytes(url) == b"theirs"


@pytest.mark.parametrize("mode", ["ab", "a", "a+"])
@pytest.mark.parametrize("compression", [None, "gzip", "bz2", "zstd"])
def test_discarding_a_write_in_place_drops_what_is_still_buffered(tmp_path, mode, compression):
    (path := tmp_path / "a").write_bytes(b"old")
    with modfs.open(path, mode.rstrip("+") if compression else mode, compression=compression) as f:
        f.write(b"new" if "b" in mode else "new")
        f.discard()
        assert f.closed
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("mode", "options", "error"),
    [
        ("w", {"encoding": "no such"}, LookupError),
        ("w", {"newline": "x"}, ValueError),
        ("wb", {"encoding": "utf-8"}, ValueError),
        ("wb", {"if_version": None}, ValueError),
        ("wb", {"compression": "rar"}, ValueError),
        ("wb", {"size_hint": "big"}, ValueError),
        ("wb", {"version_id": "1"}, ValueError),
        ("wb", {"if_version": "1"}, io.UnsupportedOperation),
        ("wb", {"metadata": {"k": "v"}}, io.UnsupportedOperation),
        ("wb", {"buffer": 1}, TypeError),
        ("w+", {"compression": "gzip"}, ValueError),
        ("rw", {}, ValueError),
    ],
)
def test_a_bad_argument_does_not_truncate_even_in_place(tmp_path, mode, options, error):
    (path := tmp_path / "a").write_bytes(b"old")
    with pytest.raises(error):
        modfs.open(path, mode, atomic=False, **options)
    assert path.read_bytes() == b"old"


def test_a_full_device_is_reported():
    with pytest.raises(OSError) as caught:
        modfs.write_bytes("/dev/full", b"x")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, "/dev/full")


def test_threads_that_make_the_same_parents_all_succeed(tmp_path):
    together = threading.Barrier(8)

    def write(name):
        for number in range(30):
            together.wait(30)
            modfs.write_bytes(tmp_path / f"{number}/b/c/{name}", b"", parents=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert len(list(modfs.find(tmp_path))) == 240


def test_write_many_keeps_the_last_of_one_path_and_names_what_failed(tmp_path):
    pairs = [(tmp_path / "a", b"%d" % number) for number in range(20)]
    with pytest.raises(modfs.PartialFailureError) as caught:
        modfs.write_many([(tmp_path / "missing/b", b""), *pairs])
    assert [url for url, _ in caught.value.failures] == [str(tmp_path / "missing/b")]
    assert (tmp_path / "a").read_bytes() == b"19"
