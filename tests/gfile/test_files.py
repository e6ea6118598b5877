import gc
import os
import subprocess
import sys

import pytest

import modfs
from modfs.gfile import GFile


@pytest.fixture
def url(root):
    modfs.write_bytes(f"{root}/a", b"old")
    return f"{root}/a"


def test_each_flush_publishes(url):
    file = GFile(url, "w")
    assert file.write("é") is None
    assert modfs.read_text(url) == "old"
    file.flush()
    assert modfs.read_text(url) == "é"
    file.write(b"x")
    file.flush()
    assert (modfs.read_text(url), file.tell(), file.size()) == ("éx", 3, 3)
    file.close()
    file.close()
    assert modfs.read_text(url) == "éx"


def test_collection_publishes_even_in_a_cycle(url):
    GFile(url, "w").write("new")
    assert modfs.read_text(url) == "new"
    file = GFile(url, "a")
    file.write("er")
    file.itself = file
    del file
    gc.collect()
    assert modfs.read_text(url) == "newer"


@pytest.mark.parametrize("size", [3, 20 << 20])
def test_exit_publishes(s3, size):
    code = f"from modfs import gfile; f = gfile.GFile('{s3}/a', 'wb'); f.write(bytes({size}))"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert modfs.stat(f"{s3}/a").size == size


def test_a_forked_child_does_not_publish(tmp_path):
    files = [GFile(tmp_path / "a", "w")]
    files[0].write("once")
    if not (child := os.fork()):
        files.clear()
        os._exit(0)
    os.waitpid(child, 0)
    assert not (tmp_path / "a").exists()
    files.clear()
    assert (tmp_path / "a").read_text() == "once"


def test_an_exception_drops_the_write(url):
    with pytest.raises(KeyError), GFile(url, "w") as file:
        file.write("half")
        raise KeyError
    del file
    assert modfs.read_text(url) == "old"


def test_nothing_follows_a_flush_that_failed(s3):
    modfs.write_text(url := f"{s3}/log", "a")
    file = GFile(url, "a")
    file.write("b")
    modfs.write_text(url, "another writer's")
    with pytest.raises(modfs.FileChangedError):
        file.flush()
    with pytest.raises(OSError, match="earlier flush"):
        file.write("c")


def test_closing_an_unused_file_empties_it_only_in_mode_w(url):
    for mode, left in (("r", "old"), ("r+", "old"), ("a", "old"), ("w", "")):
        GFile(url, mode).close()
        assert modfs.read_text(url) == left


def test_a_reader_sees_its_own_flushes(url):
    with GFile(url, "a+") as file:
        assert file.read() == "old"
        file.write("er")
        file.flush()
        assert file.read() == "er"


def test_reading_counts_bytes(url):
    modfs.write_text(url, "héllo\r\nworld")
    file = GFile(url)
    assert (file.read(2), file.tell(), file.next()) == ("hé", 3, "llo\n")
    file.seek(-2, 2)
    assert (file.read(), file.read(), file.readline()) == ("ld", "", "")
    file.seek(position=0)
    assert file.readlines() == ["héllo\n", "world"]
    assert list(GFile(url, "rb")) == ["héllo\r\n".encode(), b"world"]


def test_misuse(tmp_path):
    missing = GFile(tmp_path / "missing")
    for error, misuse in [
        (FileNotFoundError, missing.read),
        (PermissionError, lambda: missing.write("x")),
        (PermissionError, GFile(tmp_path / "a", "w").read),
        (ValueError, lambda: GFile(tmp_path / "a", "x")),
        (ValueError, lambda: GFile(__file__).seek(0, 3)),
        (TypeError, GFile(__file__).seek),
    ]:
        with pytest.raises(error):
            misuse()
