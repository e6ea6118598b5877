"""The compression layers, against each format's own module."""

import bz2
import gzip
import importlib
import io
import lzma
import random
import sys

import pytest

import modfs

zstd = importlib.import_module(
    f"{'compression' if sys.version_info >= (3, 14) else 'backports'}.zstd"
)
FORMATS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}
DATA = random.Random(1).randbytes(150_000).hex().encode()

each_format = pytest.mark.parametrize("suffix", FORMATS)


def inferred(url, mode):
    return modfs.open(url, mode, compression="infer")


@each_format
def test_other_programs_read_what_is_written_and_appended(root, suffix):
    url = f"{root}/a.{suffix.upper()}"
    for mode, data in [("wb", DATA), ("a", "é\n"), ("ab", b""), ("ab", b"end")]:
        with inferred(url, mode) as file:
            file.write(data)
            file.flush()
    assert FORMATS[suffix].decompress(modfs.read_bytes(url)) == DATA + "é\nend".encode()
    with inferred(url, "r") as file:
        assert list(file) == [DATA.decode() + "é\n", "end"]
        assert file.version == modfs.stat(url).version


@each_format
def test_an_empty_file_is_a_valid_one(tmp_path, suffix):
    inferred(path := tmp_path / f"a.{suffix}", "wb").close()
    assert path.stat().st_size > 0
    assert FORMATS[suffix].decompress(path.read_bytes()) == b""


@each_format
def test_a_reader_seeks_and_hides_its_descriptor(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(FORMATS[suffix].compress(DATA))
    with inferred(path, "rb") as file:
        for position in (200_000, 7):
            file.seek(position)
            assert file.read(9) == DATA[position : position + 9]
        with pytest.raises(io.UnsupportedOperation):
            file.fileno()


@each_format
def test_a_truncated_file_does_not_end_in_silence(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(FORMATS[suffix].compress(DATA)[:-5])
    with inferred(path, "rb") as file, pytest.raises(EOFError):
        file.read()


@pytest.mark.parametrize("name", ["gzip", "GZIP", "gz", ".gz", " gzip "])
def test_a_format_is_named_as_people_write_it(tmp_path, name):
    with modfs.open(tmp_path / "a", "w", compression=name) as file:
        file.write("text")
    assert gzip.decompress((tmp_path / "a").read_bytes()) == b"text"


@pytest.mark.parametrize(("name", "compression"), [("a.gz", None), ("gz", "infer")])
def test_nothing_is_compressed_unasked(tmp_path, name, compression):
    with modfs.open(tmp_path / name, "w", compression=compression) as file:
        file.write("text")
    assert (tmp_path / name).read_bytes() == b"text"
