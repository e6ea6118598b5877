import io
import multiprocessing
import stat
import time

import pytest

import modfs
from modfs import Path


@pytest.fixture
def top(root):
    top = Path(root, "odd [1]")
    (top / "sub/deep").mkdir(parents=True)
    for name in ("a.txt", "sub/b.txt", "sub/deep/c.bin"):
        assert (top / name).write_text(name) == len(name)
    return top


def test_looking(top):
    assert list(top.iterdir()) == [top / "a.txt", top / "sub"]
    assert list(top.glob("*/*.txt")) == [top / "sub/b.txt"]
    assert list(top.rglob("*.txt")) == [top / "a.txt", top / "sub/b.txt"]
    assert [(path, files) for path, _, files in top.walk(top_down=False)] == [
        (top / "sub/deep", ["c.bin"]),
        (top / "sub", ["b.txt"]),
        (top, ["a.txt"]),
    ]
    assert (top.is_dir(), top.is_file(), top.is_symlink()) == (True, False, False)
    assert stat.S_ISDIR(top.stat().st_mode)
    found = (top / "a.txt").stat()
    assert (found.st_size, stat.S_ISREG(found.st_mode)) == (5, True)
    assert found.st_mtime == pytest.approx(time.time(), abs=600)
    assert found.st_mtime_ns / 1e9 == pytest.approx(found.st_mtime)
    assert (top / "a.txt").samefile(f"{top}/a.txt")
    assert not (top / "a.txt").samefile(top / "sub/b.txt")


def test_pathlibs_errors_and_their_switches(top):
    file, missing = top / "a.txt", top / "missing"
    for refused in (top.mkdir, lambda: file.mkdir(exist_ok=True), lambda: file.touch(0o666, False)):
        with pytest.raises(FileExistsError):
            refused()
    for refused in (missing.unlink, missing.stat, missing.iterdir, lambda: missing.resolve(True)):
        with pytest.raises(FileNotFoundError):
            refused()
    top.mkdir(exist_ok=True)
    missing.unlink(missing_ok=True)
    file.touch()
    missing.touch()
    assert (file.read_text(), missing.read_bytes()) == ("a.txt", b"")


def test_text_options_in_pathlibs_order(top):
    (path := top / "text").write_text("é\n", "latin-1", None, "\r\n")
    assert path.read_bytes() == b"\xe9\r\n"
    with path.open("r", -1, "latin-1") as file:
        assert file.read() == path.read_text("latin-1") == "é\n"


def test_moving_and_copying_between_stores(top, tmp_path):
    (local := Path(tmp_path, "local")).mkdir()
    assert (top / "sub").copy_into(local) == local / "sub"
    assert (local / "sub/deep/c.bin").rename(top / "a.txt").read_text() == "sub/deep/c.bin"
    assert (top / "a.txt").move_into(local) == local / "a.txt"
    top.rmtree()
    assert not top.exists()
    assert [path.name for path in local.rglob("*.*")] == ["a.txt", "b.txt"]


def test_a_bare_name_does_not_move_a_remote_file_to_the_working_directory(s3):
    (path := Path(s3, "a")).touch()
    with pytest.raises(ValueError, match="with_name"):
        path.rename("b")
    assert path.exists()


def test_local_names_that_look_like_a_home_or_a_scheme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("s3:", "~"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    for directories in (Path().iterdir(), Path().glob("*")):
        assert [Path(str(d / "file")).read_text() for d in directories] == ["s3:", "~"]


def test_links_and_modes_are_for_local_files(tmp_path):
    (link := Path(tmp_path, "link")).symlink_to("target")
    assert link.readlink() == Path("target")
    assert link.resolve() == Path(tmp_path, "target").resolve()
    assert (link.exists(), link.exists(follow_symlinks=False)) == (False, True)
    with pytest.raises(io.UnsupportedOperation):
        Path("memory://a").chmod(0o600)


def test_a_path_takes_its_settings_to_another_process(minio_server):
    fs = modfs.FileSystem(options={"s3": minio_server.options})
    (path := Path(f"s3://{minio_server.new_bucket()}", fs=fs) / "a").write_bytes(b"abc")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(Path.read_bytes, [path]) == b"abc"


def test_a_path_costs_the_same_requests_as_its_url(s3):
    def requests(action):
        modfs.drop_cache()
        before = modfs.stats().requests
        action()
        return modfs.stats().requests - before

    path = Path(s3, "a")
    assert requests(lambda: path.write_text("x")) == 1
    assert requests(path.read_bytes) == requests(path.stat) == requests(path.exists) == 1
    assert requests(lambda: list(path.parent.rglob("*"))) == 1
