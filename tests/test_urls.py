import os
import pathlib
import socket
import sys

import pytest

import modfs


def test_spellings_of_a_local_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "a:b %20.txt").write_bytes(b"x")
    spellings = [path, os.fsencode(path), path.name, f"~/{path.name}", f"file://~/{path.name}"]
    spellings += [f"{start}{path}" for start in ("file://", "FILE://", "file:", "file://localhost")]
    assert [modfs.read_bytes(spelling) for spelling in spellings] == [b"x"] * len(spellings)


def test_spellings_of_a_bucket_and_directory(s3):
    modfs.write_bytes(f"{s3}/d/a", b"x")
    for root in (s3, s3.replace("s3:", "S3:"), s3.replace("s3:", "s3a:")):
        assert modfs.listdir(root) == modfs.listdir(f"{root}/") == ["d"]
        assert modfs.listdir(f"{root}/d") == modfs.listdir(f"{root}/d/") == ["a"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (pathlib.Path("s3://bucket/key"), "pathlib drops a slash"),
        (" s3://bucket/key", "space or quote"),
        ("'s3://bucket/key'", "space or quote"),
        ("simplecache::s3://bucket/key", "through fsspec"),
        ("s3:///key", "s3://bucket/key"),
    ],
)
def test_a_mangled_url_is_never_taken_for_a_local_path(url, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=cause):
        modfs.write_bytes(url, b"x", parents=True)
    assert not os.listdir()


def test_the_empty_path_is_missing():
    assert not modfs.exists("")
    with pytest.raises(FileNotFoundError):
        modfs.rmtree("")


def test_the_suite_refuses_any_host_but_loopback():
    with socket.socket() as unused, pytest.raises(RuntimeError, match="only loopback"):
        sys.audit("socket.connect", unused, ("192.0.2.1", 80))  # the event alone: nothing is sent
