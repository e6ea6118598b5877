import os
import random

import pytest

import modfs
from tests.support.keystore import KeyStore

FILES = {"a": b"one", "d/b": b"two", "d/e/c": b"three", "empty": b""}


@pytest.fixture(params=["local", "memory", "s3"])
def source(request, tmp_path, s3):
    url = {"local": f"{tmp_path}/source", "memory": "memory://source", "s3": f"{s3}/source"}
    modfs.write_many(
        ((f"{url[request.param]}/{n}", data) for n, data in FILES.items()), parents=True
    )
    return url[request.param]


@pytest.fixture(params=["local", "s3"])
def target(request, tmp_path, s3):
    return f"{tmp_path if request.param == 'local' else s3}/target"


def contents(url):
    return {entry.url[len(url) + 1 :]: entry.read_bytes() for entry in modfs.find(url)}


def counts(*arguments, **options):
    done = modfs.sync(*arguments, **options)
    return done.copied, done.skipped, done.deleted


def test_only_what_differs_is_copied_even_at_the_same_size(source, target):
    assert counts(source, target) == (4, 0, 0)
    assert counts(source + "/", target + "/") == (0, 4, 0)
    modfs.write_bytes(f"{source}/a", b"ONE")
    with modfs.open(f"{target}/d/b", "r+b") as file:
        file.write(b"T")
    assert counts(source, target) == (2, 2, 0)
    assert contents(target) == FILES | {"a": b"ONE"}


def test_a_file_in_parts_is_known_again_in_each_direction(tmp_path, s3):
    modfs.write_bytes(tmp_path / "up/a", random.Random(1).randbytes(9 << 20), parents=True)
    for pair in (
        (tmp_path / "up", f"{s3}/a"),
        (f"{s3}/a", f"{s3}/b"),
        (f"{s3}/a", tmp_path / "down"),
    ):
        assert [counts(*pair), counts(*pair)] == [(1, 0, 0), (0, 1, 0)]
    with open(tmp_path / "down/a", "r+b") as file:
        file.write(b"changed")
    assert counts(f"{s3}/a", tmp_path / "down") == (1, 0, 0)


def test_size_and_time_trusts_a_newer_file_of_the_same_size(tmp_path, target):
    modfs.write_bytes(tmp_path / "s/a", b"new", parents=True)
    modfs.write_bytes(f"{target}/a", b"old", parents=True)
    os.utime(tmp_path / "s/a", (0, 1000))
    assert counts(tmp_path / "s", target, size_and_time=True) == (0, 1, 0)
    assert counts(tmp_path / "s", target) == (1, 0, 0)


def test_what_cannot_be_compared_is_copied(tmp_path):
    store = KeyStore()
    store.put("d/a", b"data")
    store.files["d/a"] = b"data", "1"
    runs = [store.filesystem().sync("keys://host/d", tmp_path) for _ in range(2)]
    assert [run.copied for run in runs] == [1, 1]


def test_delete_removes_the_rest_and_a_dry_run_only_says_so(source, target):
    extra = {"gone": b"x", "old/deep/f": b"x", "d/stale": b"x"}
    modfs.write_many(((f"{target}/{name}", data) for name, data in extra.items()), parents=True)
    modfs.mkdir(f"{source}/hollow")
    said = []
    assert counts(source, target, delete=True, dry_run=True, report=lambda *s: said.append(s)) == (
        4,
        0,
        3,
    )
    assert (contents(target), modfs.exists(f"{target}/hollow")) == (extra, False)
    assert {url for action, url in said if action == "delete"} == {f"{target}/{n}" for n in extra}
    assert counts(source, target, delete=True) == (4, 0, 3)
    assert counts(source, target, delete=True) == (0, 4, 0)
    assert (contents(target), modfs.listdir(target)) == (FILES, ["a", "d", "empty", "hollow"])


def test_delete_refuses_a_missing_or_empty_source_and_one_inside_the_target(source, target):
    modfs.sync(source, target)
    modfs.mkdir(f"{source}/hollow")
    for name, message in ("missing", "No such"), ("hollow", "holds no file"):
        with pytest.raises(OSError, match=message):
            modfs.sync(f"{source}/{name}", target, delete=True)
    with pytest.raises(OSError, match="inside the target"):
        modfs.sync(f"{target}/d", target, delete=True)
    assert contents(target) == FILES


def test_nothing_is_deleted_if_a_copy_failed(source, tmp_path):
    modfs.write_many(
        [(tmp_path / "t/a/in-the-way", b""), (tmp_path / "t/extra", b"")], parents=True
    )
    with pytest.raises(modfs.PartialFailureError, match="source/a"):
        modfs.sync(source, tmp_path / "t", delete=True)
    assert {"a/in-the-way", "extra", "d/b"} <= contents(f"{tmp_path}/t").keys()


def test_delete_removes_a_link_and_not_what_it_points_to(source, tmp_path):
    modfs.write_bytes(tmp_path / "precious/a", b"mine", parents=True)
    modfs.sync(source, tmp_path / "t")
    (tmp_path / "t/link").symlink_to(tmp_path / "precious")
    assert counts(source, tmp_path / "t", delete=True) == (0, 4, 1)
    assert (tmp_path / "precious/a").read_bytes() == b"mine"
