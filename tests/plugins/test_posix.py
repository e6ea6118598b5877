"""What replacing a local file keeps, and what it refuses."""

import io
import os
import stat
import threading

import pytest

import modfs


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    return path


def test_the_mode_and_extended_attributes_are_kept(old):
    old.chmod(0o640)
    try:
        os.setxattr(old, "user.colour", b"red")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    modfs.write_bytes(old, b"new")
    assert (stat.S_IMODE(old.stat().st_mode), os.getxattr(old, "user.colour")) == (0o640, b"red")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(old):
    os.chown(old, 1234, 5678)
    modfs.write_bytes(old, b"new")
    assert (old.stat().st_uid, old.stat().st_gid) == (1234, 5678)


def test_a_private_file_is_never_readable_while_it_is_replaced(old):
    old.chmod(0o600)
    with modfs.open(old, "wb"):
        modes = [stat.S_IMODE(path.stat().st_mode) for path in old.parent.iterdir()]
        assert (modes, modfs.listdir(old.parent)) == ([0o600, 0o600], ["file"])


def test_a_write_goes_through_a_symbolic_link(old):
    (link := old.with_name("link")).symlink_to(old.name)
    modfs.write_bytes(link, b"new")
    assert (link.is_symlink(), old.read_bytes()) == (True, b"new")


def test_a_file_with_hard_links_is_written_only_in_place(old):
    os.link(old, other := old.with_name("other"))
    with pytest.raises(io.UnsupportedOperation, match="atomic=False"):
        modfs.open(old, "wb")
    assert other.read_bytes() == b"old"
    with modfs.open(old, "wb", atomic=False) as file:
        file.write(b"new")
    assert other.read_bytes() == b"new"


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=modfs.write_bytes, args=(pipe, b"data"), daemon=True).start()
    assert (pipe.read_bytes(), pipe.is_fifo()) == (b"data", True)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_copy_onto_another_name_of_the_file_leaves_it_intact(old, link):
    link(old, other := old.with_name("other"))
    with pytest.raises(OSError, match=r"one file|hard links"):
        modfs.copy(old, other)
    assert old.read_bytes() == b"old"


def test_rmtree_never_empties_what_a_link_points_to(old, tmp_path_factory):
    (link := tmp_path_factory.mktemp("tree") / "link").symlink_to(old.parent)
    for spelling in (f"{link}", f"{link}/"):
        with pytest.raises(NotADirectoryError):
            modfs.rmtree(spelling)
    modfs.rmtree(link.parent)
    assert (link.parent.exists(), old.read_bytes()) == (False, b"old")


def test_a_mapping_is_the_file_itself(old):
    view = modfs.mmap(old)
    with open(old, "r+b") as file:
        file.write(b"N")
    assert (view.readonly, bytes(view)) == (True, b"Nld")
