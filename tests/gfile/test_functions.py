import time

import pytest

import modfs
from modfs import gfile


@pytest.fixture
def top(root):
    gfile.makedirs(gfile.join(root, "d", "sub"))
    modfs.write_many([(f"{root}/d/{name}", name.encode()) for name in ("a", "b*", "sub/c")])
    return f"{root}/d"


def test_looking(top):
    assert gfile.exists(f"{top}/a") and not gfile.exists(f"{top}/missing")
    assert gfile.isdir(top) and not gfile.isdir(f"{top}/a")
    found = gfile.stat(f"{top}/sub/c")
    assert (found.length, found.is_directory, gfile.stat(top).is_directory) == (5, False, True)
    assert found.mtime_nsec / 1e9 == pytest.approx(time.time(), abs=600)
    assert gfile.listdir(top) == ["a", "b*", "sub"]
    assert list(gfile.walk(top, False)) == [(f"{top}/sub", [], ["c"]), (top, ["sub"], ["a", "b*"])]
    for name in ("a", "missing"):
        with pytest.raises(FileNotFoundError):
            gfile.listdir(f"{top}/{name}")
        errors = []
        assert not list(gfile.walk(f"{top}/{name}", onerror=errors.append))
        assert list(map(type, errors)) == [FileNotFoundError]


def test_patterns_are_tensorflows(top):
    def matches(*patterns):
        return [url[len(top) + 1 :] for url in gfile.glob(f"{top}/{one}" for one in patterns)]

    assert matches("**") == ["a", "b*", "sub"]
    assert matches("[^a]*") == matches("[!a]*") == ["b*", "sub"]
    assert matches(r"?\*", "*/c", "none*", "[a-c]") == ["b*", "sub/c", "a"]
    assert gfile.glob(modfs.Path(top, "a*")) == [f"{top}/a"]


def test_nothing_is_overwritten_unless_asked(top):
    for move in (gfile.copy, gfile.rename):
        with pytest.raises(FileExistsError):
            move(f"{top}/a", f"{top}/sub/c")
    gfile.copy(f"{top}/a", f"{top}/sub/c", overwrite=True)
    gfile.rename(f"{top}/sub/c", f"{top}/b*", True)
    assert modfs.read_bytes(f"{top}/b*") == b"a"


def test_making_and_removing(top):
    for existing in (top, f"{top}/a", ""):
        gfile.mkdir(existing)
    gfile.makedirs("")
    gfile.rmtree(f"{top}/a")
    gfile.rmtree(f"{top}/sub")
    assert gfile.listdir(top) == ["b*"]
    for remove in (gfile.remove, gfile.rmtree):
        with pytest.raises(FileNotFoundError):
            remove(f"{top}/a")


def test_walk_enters_links_but_not_loops(tmp_path):
    for name in ("top", "data"):
        (tmp_path / name).mkdir()
    (tmp_path / "top/link").symlink_to("../data")
    (tmp_path / "data/back").symlink_to("../top")
    assert [step[0] for step in gfile.walk(tmp_path / "top")] == [
        f"{tmp_path}/top",
        f"{tmp_path}/top/link",
    ]


def test_schemes():
    assert {"", "file", "s3"} <= set(gfile.get_registered_schemes())
