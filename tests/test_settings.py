import pickle
import subprocess
import sys

import pytest

import modfs
from modfs.settings import parse_seconds, parse_size


@pytest.mark.parametrize(
    ("size", "spellings"),
    [
        (
            512 << 20,
            [512 << 20, "536870912", "512MiB", "512 MiB", " 512mib\n", "512M", "0.5GiB", "512Mi"],
        ),
        (512 * 10**6, ["512MB", "512 mb", "0.512GB", "512_000_000", 512e6, "512000000 bytes"]),
    ],
)
def test_sizes_as_people_type_them(size, spellings):
    assert {parse_size(spelling) for spelling in spellings} == {size}


@pytest.mark.parametrize(
    "text", ["", "-1", "1,024", "1,5GB", "1.5", "MB", "12 parsecs", None, True]
)
def test_a_bad_or_ambiguous_size_names_the_setting(text):
    with pytest.raises(ValueError, match=r"cache_size: .* is not a size"):
        modfs.FileSystem(cache_size=text)


def test_durations():
    assert [parse_seconds(text) for text in (3, "1.5", "500ms", "5 min", "1H")] == [
        3,
        1.5,
        0.5,
        300,
        3600,
    ]
    with pytest.raises(ValueError, match="not a duration"):
        parse_seconds("nan")


def test_a_bad_variable_is_named_at_first_use_and_not_at_import(monkeypatch):
    monkeypatch.setenv("MODFS_READAHEAD", "perhaps")
    code = "import modfs; print('imported'); modfs.exists('.')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "imported\n"
    assert "MODFS_READAHEAD: 'perhaps' is neither true nor false" in done.stderr


def test_unknown_settings_and_options_are_refused():
    with pytest.raises(TypeError, match="cache_sise"):
        modfs.FileSystem(cache_sise=1)
    with pytest.raises(ValueError, match="colour"):
        modfs.FileSystem(options={"memory": {"colour": 1}}).exists("memory://a")
    with pytest.raises(ValueError, match="not a path"):
        modfs.FileSystem(options={"s3://bucket/folder": {}})


def test_a_hosts_options_override_the_schemes(s3):
    right = {"secret_access_key": "modfs-test-secret"}
    wrong = {"access_key_id": "modfs-test", "secret_access_key": "wrong"}
    fs = modfs.FileSystem(options={"S3": wrong, s3.replace("s3:", "s3a:") + "/": right})
    assert not fs.exists(f"{s3}/a")
    with pytest.raises(PermissionError):
        fs.exists("s3://another/a")
    assert "wrong" not in repr(fs)


def test_a_filesystem_pickles_as_settings_and_memory_says_it_cannot_follow():
    fs = modfs.FileSystem(cache_size="3MiB")
    fs.write_bytes("memory://a", b"here")
    assert pickle.loads(pickle.dumps(fs)).read_bytes("memory://a") == b"here"
    code = "import pickle, sys; print(fs := pickle.load(sys.stdin.buffer)); fs.exists('memory://a')"
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(fs), capture_output=True)
    assert b"cache_size=3145728" in done.stdout
    assert b"cannot be reached from another" in done.stderr
