"""Renaming and copying one file, for each thing that may be at either name."""

from errno import EISDIR, ENOENT, ENOTDIR

from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect
from modfs_conformance.site import DATA, Site


def _from_nothing(s: Site, method: str) -> None:
    target = s.file("target")
    with s.raises(ENOENT):
        getattr(s.fs, method)(s.url("missing"), target)
    s.holds({"target": DATA})


def _onto_a_directory(s: Site, method: str) -> None:
    source, target = s.file(), s.directory()
    for spelling in (target + "/", target) if s.is_tree else (target + "/",):
        with s.raises(EISDIR):
            getattr(s.fs, method)(source, spelling)
    s.holds({"file": DATA})


def _from_below_a_file(s: Site, method: str) -> None:
    source = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        getattr(s.fs, method)(source, s.url("target"))
    s.holds({"obstacle": DATA})


def _to_below_a_file(s: Site, method: str) -> None:
    source, target = s.file(data=b"source"), s.below_file()
    if s.is_tree:
        with s.raises(ENOTDIR):
            getattr(s.fs, method)(source, target)
        expect(s.stored(), b"source")
    else:
        getattr(s.fs, method)(source, target)
        expect(s.stored("obstacle/child"), b"source")
        s.fs.remove(target)
    expect(s.stored("obstacle"), DATA)


@case("write")
def rename_moves_an_empty_file(s: Site) -> None:
    s.fs.rename(s.file(data=b""), s.url("target"))
    s.holds({"target": b""})


@case("write")
def rename_replaces_its_target(s: Site) -> None:
    s.fs.rename(s.file(), s.file("target", b"longer, and old"))
    s.holds({"target": DATA})


@case("write")
def rename_keeps_the_bytes(s: Site) -> None:
    s.fs.rename(s.file(), target := s.url("target"))
    expect((s.fs.stat(target).size, s.fs.read_bytes(target), s.stored()), (4, DATA, None))


@case("write")
def rename_of_a_missing_file_is_not_found(s: Site) -> None:
    _from_nothing(s, "rename")


@case("write")
def rename_needs_a_parent_only_in_a_tree(s: Site) -> None:
    source, target = s.file(), s.url("missing/target")
    if s.is_tree:
        with s.raises(ENOENT):
            s.fs.rename(source, target)
        s.holds({"file": DATA})
    s.fs.rename(source, target, parents=s.is_tree)
    s.holds({"missing/target": DATA})


@case("write", "list")
def rename_moves_a_directory(s: Site) -> None:
    s.files("old/a", "old/b/c")
    s.fs.rename(s.url("old"), s.url("new"))
    s.holds({"new/a": b"old/a", "new/b/c": b"old/b/c"})
    expect(s.fs.listdir(s.root), ["new"])


@case("write", "list")
def rename_refuses_a_directory_as_the_target_of_a_file(s: Site) -> None:
    _onto_a_directory(s, "rename")


@case("write")
def rename_from_below_a_file_is_refused(s: Site) -> None:
    _from_below_a_file(s, "rename")


@case("write")
def rename_to_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _to_below_a_file(s, "rename")


@case("write")
def copy_copies_an_empty_file(s: Site) -> None:
    s.fs.copy(s.file(data=b""), s.url("target"))
    s.holds({"file": b"", "target": b""})


@case("write")
def copy_replaces_its_target(s: Site) -> None:
    s.fs.copy(s.file(), s.file("target", b"longer, and old"))
    s.holds({"file": DATA, "target": DATA})


@case("write")
def copy_keeps_the_bytes(s: Site) -> None:
    s.fs.copy(s.file(), target := s.url("target"))
    expect((s.fs.stat(target).size, s.fs.read_bytes(target), s.stored()), (4, DATA, DATA))


@case("write")
def copy_of_a_missing_file_is_not_found(s: Site) -> None:
    _from_nothing(s, "copy")


@case("write", "list")
def copy_refuses_a_directory_as_its_source(s: Site) -> None:
    source = s.directory()
    with s.raises(EISDIR):
        s.fs.copy(source, s.url("target"))
    expect(s.fs.listdir(s.root), ["directory"])


@case("write", "list")
def copy_refuses_a_directory_as_its_target(s: Site) -> None:
    _onto_a_directory(s, "copy")


@case("write")
def copy_from_below_a_file_is_refused(s: Site) -> None:
    _from_below_a_file(s, "copy")


@case("write")
def copy_to_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _to_below_a_file(s, "copy")
