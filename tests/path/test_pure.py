import copy
import os
import pathlib
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modfs import Path

NAMES = ["a", "b.txt", "c.tar.gz", ".hidden", "..", "x y", "a#b", "a?b", "%20", "ä"]
names = st.lists(st.sampled_from(NAMES), max_size=4).map("/".join)
local_texts = st.lists(st.sampled_from([*NAMES, "", "."]), max_size=4).map("/".join)


def facts(path, other, drive=""):
    """What pathlib's methods give, in a form that does not depend on the class or the drive."""

    def plain(value):
        if isinstance(value, tuple | list):
            return [plain(item) for item in value]
        return str(value).removeprefix(drive)

    questions = [
        lambda: (path, path.parts, path.anchor, path.root, path.parent, tuple(path.parents)),
        lambda: (path.name, path.stem, path.suffix, path.suffixes, path.is_absolute()),
        lambda: (
            path / other,
            path.joinpath("z", other),
            path < path.parent.joinpath(other.lstrip("/"), "m"),
        ),
        lambda: (path.with_name("n.e"), path.with_stem("s"), path.with_suffix(".x")),
        lambda: path.with_suffix("x"),
        lambda: path.with_name("a/b"),
        lambda: (path / other).relative_to(path),
        lambda: path.is_relative_to(path.parent / other),
        lambda: [path.match(pattern) for pattern in ("*.txt", "a/*", "?", "[ab]*")],
    ]
    for question in questions:
        try:
            yield plain(question())
        except ValueError:
            yield ValueError


@settings(max_examples=300)
@given(local_texts, local_texts)
def test_local_paths_follow_pathlib(text, other):
    if pathlib.PurePosixPath(text).name:  # pathlib's versions differ on whether "?" matches "/"
        assert list(facts(Path(text), other)) == list(facts(pathlib.PurePosixPath(text), other))


@settings(max_examples=200)
@given(names.filter(bool), names)
def test_urls_follow_pathlib(text, other):
    ours = facts(Path(f"s3://bucket/{text}"), other, "s3://bucket")
    assert list(ours) == list(facts(pathlib.PurePosixPath("/", text), other))


@pytest.mark.parametrize("key", ["a//b", "a/./b", "a/../b", "./a", "~/a", "a:/b", " a "])
def test_keys_are_never_normalised(key):
    bucket, path = Path("s3://bucket"), Path(f"s3://bucket/{key}")
    assert str(path) == f"s3://bucket/{key}"
    assert bucket / key == path == bucket / path.relative_to(bucket) == Path(*path.parts[:1], key)
    assert all(Path(str(parent)) == parent for parent in path.parents)
    assert len(set(path.parents)) == key.count("/") + 1


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("S3://bucket/a/", "s3://bucket/a"),
        ("s3://bucket", "s3://bucket/"),
        ("file:///tmp//a/", "/tmp/a"),
        ("~/a", os.path.expanduser("~/a")),
        (b"s3://bucket/a", "s3://bucket/a"),
        (pathlib.Path("/tmp/a"), "/tmp/a"),
    ],
)
def test_spellings_of_one_path(typed, clean):
    assert str(Path(typed)) == clean
    assert {Path(typed), Path(clean)} == {Path(clean)}


@pytest.mark.parametrize(
    ("typed", "cause"), [(pathlib.Path("s3://b/k"), "drops a slash"), (" s3://b/k", "space")]
)
def test_a_damaged_url_is_not_taken_for_a_local_path(typed, cause):
    with pytest.raises(ValueError, match=cause):
        Path(typed)


def test_joining():
    base = Path("s3://bucket/a")
    assert base / "/b" == Path("s3://bucket/b")
    assert base / "gs://other/b" == Path("gs://other/b")
    assert base / "." == base / "" == base
    assert base / pathlib.Path("b/c") == "s3://bucket/a" / Path("b/c") == Path("s3://bucket/a/b/c")
    assert base / Path("/tmp") == Path("/tmp")
    assert Path("memory://a/b").parts == ("memory://", "a", "b")
    with pytest.raises(TypeError):
        base / 3


def test_relative_to_across_directories_and_hosts():
    path = Path("s3://bucket/a/b")
    assert path.relative_to("s3://bucket/c/d", walk_up=True) == Path("../../a/b")
    for other in ("s3://bucket/c", "s3://bucket-2/a", "gs://bucket/a", "/a"):
        with pytest.raises(ValueError, match="subpath"):
            path.relative_to(other)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("s3://bucket/**/*.csv", True),
        ("s3://bucket/a/**/b/c.csv", True),
        ("s3://bucket/a/**", True),
        ("**/c.csv", True),
        ("s3://bucket/a/b/c.csv/**", False),
        ("s3://bucket/*/*.csv", False),
        ("s3://other/**", False),
        ("*.csv", False),
    ],
)
def test_full_match(pattern, matches):
    assert Path("s3://bucket/a/b/c.csv").full_match(pattern) is matches


def test_a_query_belongs_to_one_web_url_and_stays_out_of_its_repr():
    path = Path(url := "https://host/dir/a.csv?signature=se/cret")
    assert (str(path), path.name, path.suffix) == (url, "a.csv", ".csv")
    assert str(path.parent / "b.csv") == "https://host/dir/b.csv"
    assert str(Path("https://host/dir/")) == "https://host/dir/"
    assert "cret" not in repr(path)


def test_only_a_local_path_has_an_os_path(tmp_path):
    assert os.fspath(Path(tmp_path)) == str(tmp_path)
    for use in (os.fspath, open, os.makedirs, pathlib.Path):
        with pytest.raises(TypeError, match="not a local path"):
            use(Path("s3://bucket/a"))


def test_copies_are_equal_and_keep_their_class():
    class Mine(Path):
        pass

    path = Path("s3://bucket/a//b")
    assert pickle.loads(pickle.dumps(path)) == copy.copy(path) == copy.deepcopy(path) == path
    assert type(Mine(path).parent / "c") is Mine
