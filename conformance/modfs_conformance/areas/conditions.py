"""Writes that depend on what is there: exclusive ones, and compare-and-swap."""

from contextlib import suppress
from errno import EEXIST, ESTALE

from modfs import FileChangedError
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect, raises
from modfs_conformance.parallel import sole_winner, together
from modfs_conformance.site import DATA, Site, noise

exclusive = case("exclusive_create")
swapping = case("compare_and_swap")


def _create(s: Site, data: bytes) -> None:
    with s.fs.open(s.url("file"), "xb") as file:
        file.write(data)


def _replaced(s: Site) -> str | None:
    """Leaves a file, and returns the version before it."""
    old = s.fs.write_bytes(s.url("file"), b"old!")
    s.file()
    return old


@exclusive
def mode_x_creates_a_missing_file(s: Site) -> None:
    _create(s, DATA)
    s.holds({"file": DATA})


@exclusive
def mode_x_refuses_a_file_even_with_the_same_bytes(s: Site) -> None:
    s.file()
    with s.raises(EEXIST):
        _create(s, DATA)
    s.holds({"file": DATA})


@exclusive
def mode_x_refuses_a_file_that_appears_before_the_close(s: Site) -> None:
    with s.raises(EEXIST), s.fs.open(s.url("file"), "xb") as file:
        file.write(b"new")
        s.file()
    s.holds({"file": DATA})


@exclusive
def mode_x_takes_a_name_that_was_removed(s: Site) -> None:
    s.fs.remove(s.file())
    _create(s, b"new")
    s.holds({"file": b"new"})


@exclusive
def a_discarded_mode_x_leaves_the_name_free(s: Site) -> None:
    with raises(KeyError), s.fs.open(s.url("file"), "xb"):
        raise KeyError
    _create(s, DATA)
    s.holds({"file": DATA})


@exclusive
def mode_x_has_one_winner_among_writers_of_the_same_bytes(s: Site) -> None:
    sole_winner(lambda _: _create(s, DATA), FileExistsError)
    s.holds({"file": DATA})


@case("exclusive_create", "Backend.upload")
def mode_x_holds_for_a_file_in_parts(s: Site) -> None:
    s.file()
    with s.small_parts(), s.raises(EEXIST):
        _create(s, noise(s.part_size + 1))
    s.holds({"file": DATA})


@swapping
def each_swap_returns_the_version_for_the_next(s: Site) -> None:
    version = s.fs.stat(url := s.file()).version
    for turn in range(3):
        version = s.fs.write_bytes(url, b"turn %d" % turn, if_version=version)
    s.holds({"file": b"turn 2"})


@swapping
def a_swap_takes_the_version_of_an_open_file(s: Site) -> None:
    with s.fs.open(url := s.file(), "rb") as file:
        s.fs.write_bytes(url, b"new", if_version=getattr(file, "version", None))
    s.holds({"file": b"new"})


@case("compare_and_swap", "list")
def a_swap_takes_the_version_of_a_listing(s: Site) -> None:
    s.file()
    (entry,) = s.fs.scandir(s.root)
    s.fs.write_bytes(entry.url, b"new", if_version=entry.version)
    s.holds({"file": b"new"})


@swapping
def a_swap_refuses_a_stale_version(s: Site) -> None:
    old = _replaced(s)
    with s.raises(ESTALE):
        s.fs.write_bytes(s.url("file"), b"new", if_version=old)
    s.holds({"file": DATA})


@swapping
def a_swap_refuses_a_file_that_is_gone(s: Site) -> None:
    version = s.fs.stat(url := s.file()).version
    s.fs.remove(url)
    with s.raises(ESTALE):
        s.fs.write_bytes(url, b"new", if_version=version)
    s.holds({})


@swapping
def a_swap_takes_no_made_up_version_for_a_match(s: Site) -> None:
    url = s.file()
    for version in ("0", "*", "%", "made up"):
        with raises(FileChangedError, ValueError):
            s.fs.write_bytes(url, b"new", if_version=version)
    s.holds({"file": DATA})


@case("write")
def a_swap_on_no_version_is_an_error_and_no_plain_write(s: Site) -> None:
    url = s.file()
    with raises(ValueError):
        s.fs.write_bytes(url, b"new", if_version=None)
    s.holds({"file": DATA})


@swapping
def a_swap_refuses_a_change_that_comes_before_the_close(s: Site) -> None:
    version = s.fs.write_bytes(url := s.url("file"), b"old!")
    with s.raises(ESTALE), s.fs.open(url, "wb", if_version=version) as file:
        file.write(b"new")
        s.file()
    s.holds({"file": DATA})


@case("compare_and_swap", "Backend.upload")
def a_swap_holds_for_a_file_in_parts(s: Site) -> None:
    old = _replaced(s)
    with s.small_parts(), s.raises(ESTALE):
        s.fs.write_bytes(s.url("file"), noise(s.part_size + 1), if_version=old)
    s.holds({"file": DATA})


@swapping
def a_counter_kept_by_swaps_loses_no_increment(s: Site) -> None:
    url = s.file(data=b"0")

    def increment(_: int) -> None:
        for _attempt in range(100):
            with suppress(FileChangedError), s.fs.open(url, "rb") as file:
                version = getattr(file, "version", None)
                s.fs.write_bytes(url, b"%d" % (int(file.read()) + 1), if_version=version)
                return

    for _ in range(2):
        together(increment, 4)
    s.holds({"file": b"8"})


@swapping
def an_edit_refuses_to_undo_a_change_made_meanwhile(s: Site) -> None:
    with s.raises(ESTALE), s.fs.open(s.file(data=b"old!"), "r+b") as file:
        file.write(b"X")
        s.file()
    s.holds({"file": DATA})


@case("append")
def appends_in_a_race_are_kept_or_refused_but_never_lost(s: Site) -> None:
    url = s.file(data=b"-")

    def append(number: int) -> bytes:
        with suppress(FileChangedError):
            with s.fs.open(url, "ab") as file:
                file.write(b"%d" % number)
            return b"%d" % number
        return b""

    kept = b"".join(together(append))
    confirm(kept, "at least one append to succeed", kept)
    expect(bytes(sorted(s.stored() or b"")), b"-" + kept)


@exclusive
def copy_without_overwrite_spares_its_target(s: Site) -> None:
    made = s.files("a", "b")
    with s.raises(EEXIST):
        s.fs.copy(s.url("a"), s.url("b"), overwrite=False)
    s.fs.copy(s.url("a"), s.url("c"), overwrite=False)
    s.holds({**made, "c": b"a"})


@exclusive
def rename_without_overwrite_spares_both_files(s: Site) -> None:
    s.files("a", "b")
    with s.raises(EEXIST):
        s.fs.rename(s.url("a"), s.url("b"), overwrite=False)
    s.fs.rename(s.url("a"), s.url("c"), overwrite=False)
    s.holds({"b": b"b", "c": b"a"})


@case("exclusive_create", "list")
def copytree_without_overwrite_spares_files_in_its_target(s: Site) -> None:
    s.files("from/a", "to/a")
    with raises(OSError, naming="/a"):
        s.fs.copytree(s.url("from"), s.url("to"), overwrite=False)
    expect(s.stored("to/a"), b"to/a")
