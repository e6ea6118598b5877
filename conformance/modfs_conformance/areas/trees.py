"""Copying, moving and removing whole trees, in one store and between two."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from errno import EINVAL, ENOENT, ENOTDIR, ENOTEMPTY
from pathlib import Path

from modfs import Source
from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect, raises
from modfs_conformance.site import DATA, Site, noise

changing = case("write", "list")
CONTENTS = {"a": b"1", "d/b": b"", "d/e/c d": b"3"}


def _below(top: str, contents: Mapping[str, bytes] = CONTENTS) -> dict[str, bytes]:
    return {f"{top}/{name}": data for name, data in contents.items()}


def _tree(s: Site, top: str = "from") -> str:
    for name, data in _below(top).items():
        s.file(name, data)
    return s.url(top)


@contextmanager
def _local() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@changing
def copytree_copies_every_file_and_no_sibling(s: Site) -> None:
    siblings = s.files("from.txt", "from2/a")
    s.fs.copytree(_tree(s), s.url("to"))
    s.holds(_below("from") | _below("to") | siblings)


@changing
def copytree_merges_into_a_directory(s: Site) -> None:
    s.files("from/a", "to/a", "to/z")
    s.fs.copytree(s.url("from/"), s.url("to/"))
    s.holds({"from/a": b"from/a", "to/a": b"from/a", "to/z": b"to/z"})


@changing
def copytree_keeps_empty_directories(s: Site) -> None:
    s.directory("from/empty")
    s.fs.copytree(s.url("from"), s.url("to"))
    expect((s.fs.listdir(s.url("to")), s.fs.listdir(s.url("to/empty"))), (["empty"], []))


@changing
def copytree_of_a_missing_directory_makes_no_target(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.copytree(s.url("missing"), s.url("to"))
    expect(s.fs.exists(s.url("to")), False)


@changing
def copytree_refuses_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(ENOTDIR):
        s.fs.copytree(url, s.url("to"))
    s.holds({"file": DATA})


@changing
def copytree_refuses_a_target_inside_its_source(s: Site) -> None:
    made = s.files("from/a")
    with s.raises(EINVAL):
        s.fs.copytree(s.url("from"), s.url("from/inside"))
    s.holds(made)


@case("list")
def copytree_downloads_to_a_local_directory(s: Site) -> None:
    with _local() as folder:
        s.fs.copytree(_tree(s), folder)
        files = [path for path in folder.rglob("*") if path.is_file()]
        expect({str(path.relative_to(folder)): path.read_bytes() for path in files}, CONTENTS)


@changing
def copytree_uploads_a_local_directory(s: Site) -> None:
    with _local() as folder:
        (folder / "d/e").mkdir(parents=True)
        for name, data in CONTENTS.items():
            (folder / name).write_bytes(data)
        s.fs.copytree(folder, s.url("to"))
    s.holds(_below("to"))


@case()
def copy_downloads_a_large_file(s: Site) -> None:
    with _local() as folder:
        s.fs.copy(s.file(data=(data := noise(1_200_000))), folder / "file")
        expect((folder / "file").read_bytes(), data)


@case("write")
def rename_moves_a_file_to_another_store_and_back(s: Site) -> None:
    with _local() as folder:
        s.fs.rename(s.file(), folder / "file")
        s.holds({})
        s.fs.rename(folder / "file", s.url("back"))
        expect(list(folder.iterdir()), [])
    s.holds({"back": DATA})


@case("write")
def a_move_that_cannot_arrive_keeps_its_source(s: Site) -> None:
    url = s.file()
    with _local() as folder, raises(ENOENT):
        s.fs.rename(url, folder / "missing/file")
    s.holds({"file": DATA})


@case("write")
def copy_of_a_file_onto_itself_is_refused(s: Site) -> None:
    url = s.file()
    with raises(shutil.SameFileError):
        s.fs.copy(url, url)
    s.holds({"file": DATA})


@case("write")
def rename_of_a_file_onto_itself_keeps_it(s: Site) -> None:
    s.fs.rename(url := s.file(), url)
    s.holds({"file": DATA})


@case("Backend.copy")
def copy_within_a_store_reads_nothing(s: Site) -> None:
    url = s.file()
    with s.watching("read") as reads, s.watching("copy") as copies:
        s.fs.copy(url, s.url("target"))
    expect((reads, [type(copy[0]) for copy in copies]), ([], [Source]))


@case("Backend.copy", "Backend.upload")
def copy_in_several_parts_is_whole(s: Site) -> None:
    url = s.file(data=(data := noise(s.part_size + 1)))
    with s.limits(max_copy_size=1, max_part_size=s.part_size):
        s.fs.copy(url, s.url("target"))
    expect(s.stored("target"), data)


@changing
def rename_of_a_directory_spares_its_siblings(s: Site) -> None:
    siblings = s.files("from.bak", "from2/a")
    s.fs.rename(_tree(s), s.url("to"))
    s.holds(_below("to") | siblings)


@changing
def rename_moves_an_empty_directory(s: Site) -> None:
    s.fs.rename(s.directory("old"), s.url("new"))
    expect((s.fs.listdir(s.root), s.fs.listdir(s.url("new"))), (["new"], []))


@changing
def rename_of_a_directory_may_replace_an_empty_one(s: Site) -> None:
    s.file("old/file")
    s.fs.rename(s.url("old"), s.directory("new"))
    s.holds({"new/file": DATA})


@changing
def rename_of_a_directory_refuses_one_that_holds_files(s: Site) -> None:
    made = s.files("old/a", "new/b")
    with s.raises(ENOTEMPTY):
        s.fs.rename(s.url("old"), s.url("new"))
    s.holds(made)


@changing
def rename_of_a_directory_refuses_a_file_as_its_target(s: Site) -> None:
    made = s.files("old/a", "new")
    with s.raises(ENOTDIR):
        s.fs.rename(s.url("old"), s.url("new"))
    s.holds(made)


@changing
def rename_of_a_directory_refuses_a_target_inside_it(s: Site) -> None:
    made = s.files("old/a")
    with s.raises(EINVAL):
        s.fs.rename(s.url("old"), s.url("old/inside"))
    s.holds(made)


@changing
def rmtree_spares_names_that_start_alike(s: Site) -> None:
    siblings = s.files("to", "top.txt", "top0", "top2/a")
    s.fs.rmtree(_tree(s, "top"))
    s.holds(siblings)


@changing
def rmtree_takes_a_wildcard_for_a_name(s: Site) -> None:
    kept = s.files("ab/file")
    s.files("a*/file", "a_/file", "a%/file")
    for url in s.urls("a*", "a_", "a%"):
        s.fs.rmtree(url)
    s.holds(kept)


@changing
def rmtree_goes_on_over_pages_and_batches(s: Site) -> None:
    s.files(*(f"top/{number}" for number in range(10)))
    with s.pages_of(4), s.limits(max_deletes=min(3, s.traits.max_deletes)):
        s.fs.rmtree(s.url("top"))
    expect(s.fs.exists(s.url("top")), False)


@changing
def rmtree_names_a_file_that_is_denied_and_removes_the_others(s: Site) -> None:
    s.files("top/a", "top/denied", "top/z")
    denied, delete = s.path("top/denied"), s.backend.delete

    def guarded(path: str, version: str | None) -> None:
        if path == denied:
            raise PermissionError
        delete(path, version)

    def guarded_many(paths: list[str]) -> dict[str, OSError]:
        for path in set(paths) - {denied}:
            delete(path, None)
        return {denied: PermissionError()} if denied in paths else {}

    with (
        s.replacing("delete", guarded),
        s.replacing("delete_many", guarded_many),
        raises(OSError, naming="top/denied"),
    ):
        s.fs.rmtree(s.url("top"))
    s.holds({"top/denied": b"top/denied"})


@changing
def a_name_can_go_from_file_to_directory_and_back(s: Site) -> None:
    s.fs.remove(url := s.file("name"))
    s.fs.write_bytes(s.url("name/file"), DATA, parents=True)
    expect((s.fs.isdir(url), s.fs.isfile(url)), (True, False))
    s.fs.rmtree(url)
    s.fs.write_bytes(url, b"new")
    expect((s.fs.isdir(url), s.fs.read_bytes(url)), (False, b"new"))
