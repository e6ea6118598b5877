"""The backend's own uploads in several parts, deletes, copies and renames."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import UnsupportedOperation

from modfs import FileChangedError, Upload
from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect, raises
from modfs_conformance.parallel import sole_winner, together
from modfs_conformance.site import DATA, Site, noise

uploading = case("Backend.upload")
copying = case("Backend.copy")
renaming = case("Backend.rename")
renaming_in_a_tree = case("Backend.rename", "Backend.scandir")
in_batches = case("Backend.delete_many")


@contextmanager
def _upload(s: Site, copied: bool = False) -> Iterator[Upload]:
    upload = s.recorded(s.backend.upload(s.path("file"), s.write_options(copied=copied)), "upload")
    with s.aborting(upload.abort):
        yield upload


@uploading
def backend_upload_joins_parts_by_number_and_not_by_arrival(s: Site) -> None:
    first = noise(s.part_size)
    with _upload(s) as upload:
        last = upload.part(2, memoryview(DATA))
        upload.commit([upload.part(1, memoryview(first)), last])
    s.holds({"file": first + DATA})


@uploading
def backend_upload_takes_parts_from_several_threads(s: Site) -> None:
    # Where parts may be small, enough of them that their numbers would sort wrongly as text.
    count, size = min(12 if s.part_size < 1 << 20 else 3, s.traits.max_parts), s.part_size
    data = memoryview(noise((count - 1) * size + 1))
    with _upload(s) as upload:
        upload.commit(together(lambda n: upload.part(n + 1, data[n * size :][:size]), count))
    expect(s.stored(), bytes(data))


@uploading
def backend_upload_replaces_a_part_that_is_sent_again(s: Site) -> None:
    with _upload(s) as upload:
        upload.part(1, memoryview(b"lost"))
        upload.commit([upload.part(1, memoryview(DATA))])
    s.holds({"file": DATA})


@uploading
def backend_upload_can_be_aborted_twice_and_before_any_part(s: Site) -> None:
    with _upload(s) as upload:
        upload.abort()
        upload.abort()
    s.holds({})


@uploading
def backend_upload_takes_effect_at_most_once(s: Site) -> None:
    with _upload(s) as upload:
        upload.commit(receipts := [upload.part(1, memoryview(b"first"))])
        s.file()
        with suppress(OSError):
            upload.commit(receipts)
    s.holds({"file": DATA})


@uploading
def backend_upload_keeps_its_file_if_aborted_after_the_commit(s: Site) -> None:
    # The core aborts when the reply to a commit is lost.
    with _upload(s) as upload:
        upload.commit([upload.part(1, memoryview(DATA))])
        with suppress(FileNotFoundError):
            upload.abort()
    s.holds({"file": DATA})


@case("Backend.upload", "Upload.copy_part")
def backend_upload_copies_exactly_a_range(s: Site) -> None:
    s.file("source", b"[[test]]")
    with _upload(s, copied=True) as upload:
        upload.commit([upload.copy_part(1, s.source("source"), 2, 6)])
    expect(s.stored(), DATA)


@case("Backend.upload", "Upload.copy_part", "versions")
def backend_upload_copies_no_range_of_a_later_version(s: Site) -> None:
    s.file("source")
    source = s.source("source")
    s.file("source", b"TEST")
    with suppress(FileChangedError), _upload(s, copied=True) as upload:
        upload.commit([upload.copy_part(1, source, 0, 4)])
    expect(s.stored() or DATA, DATA)


@case("write")
def backend_delete_takes_a_file_from_stat_read_and_listings(s: Site) -> None:
    kept = s.files("fil", "file2", "file.d/file")
    s.file()
    s.backend.stat(s.path("file"))
    s.backend.delete(s.path("file"), None)
    with raises(FileNotFoundError):
        s.backend.stat(s.path("file"))
    expect(s.stored(), None)
    s.holds(kept)


@case("write")
def backend_delete_of_a_missing_file_passes_or_is_not_found(s: Site) -> None:
    kept = s.files("missing.not")
    with suppress(FileNotFoundError):
        s.backend.delete(s.path("missing"), None)
    s.holds(kept)


@case("write", "Backend.scan")
def backend_delete_of_a_marker_spares_the_keys_below_it(s: Site) -> None:
    s.directory("d")
    kept = s.files("d/file")
    s.backend.delete(s.path("d/"), None)
    s.holds(kept)


@case("write", "versions")
def backend_delete_takes_the_version_that_it_names(s: Site) -> None:
    s.file()
    s.backend.delete(s.path("file"), s.version())
    s.holds({})


@case("compare_and_swap")
def backend_delete_spares_a_later_version(s: Site) -> None:
    s.file(data=b"old!")
    old = s.version()
    s.file()
    with raises(FileChangedError):
        s.backend.delete(s.path("file"), old)
    s.holds({"file": DATA})


@in_batches
def backend_delete_many_takes_exactly_the_files_that_it_names(s: Site) -> None:
    names = ["a", "b", "c/d"][: s.traits.max_deletes]
    kept = s.files("ab", "c/e")
    s.files(*names)
    expect(dict(s.backend.delete_many([s.path(name) for name in names])), {})
    s.holds(kept)


@in_batches
def backend_delete_many_goes_on_past_missing_files_up_to_its_limit(s: Site) -> None:
    missing = [s.path(f"missing{n}") for n in range(min(s.traits.max_deletes, 1000) - 1)]
    s.file()
    expect(dict(s.backend.delete_many([*missing, s.path("file")])), {})
    s.holds({})


@in_batches
def backend_delete_many_takes_its_paths_literally(s: Site) -> None:
    kept = s.files("a", "a b", "a&b", "ab")
    for name in s.files("a ", "a+b", "a%20b", "a&amp;b", "a*", "a_", "<a>"):
        expect(dict(s.backend.delete_many([s.path(name)])), {}, name)
    s.holds(kept)


@case("Backend.copy", "versions")
def backend_copy_never_copies_a_later_version_of_its_source(s: Site) -> None:
    s.file()
    source = s.source()
    s.file(data=b"TEST")
    with suppress(FileChangedError):
        s.backend.copy(source, s.path("target"), s.write_options())
        expect(s.stored("target"), DATA, "a copy that did not raise FileChangedError")
        s.backend.delete(s.path("target"), None)
    s.holds({"file": b"TEST"})


@copying
def backend_copy_of_a_deleted_source_spares_the_target(s: Site) -> None:
    kept = s.files("target")
    s.file()
    source = s.source()
    s.backend.delete(s.path("file"), None)
    with raises(FileNotFoundError, FileChangedError, UnsupportedOperation):
        s.backend.copy(source, s.path("target"), s.write_options())
    s.holds(kept)


@copying
def backend_copy_outlives_changes_to_its_source(s: Site) -> None:
    s.file()
    s.backend.copy(s.source(), s.path("target"), s.write_options())
    s.file(data=b"TEST")
    s.backend.delete(s.path("file"), None)
    s.holds({"target": DATA})


@renaming
def backend_rename_moves_only_the_file_that_it_names(s: Site) -> None:
    kept = s.files("file.bak")
    s.file()
    s.file("target", b"longer, and old")
    s.backend.rename(s.path("file"), s.path("target"), True)
    s.holds({"target": DATA, **kept})


@renaming
def backend_rename_of_a_missing_file_spares_the_target(s: Site) -> None:
    kept = s.files("target")
    with raises(FileNotFoundError):
        s.backend.rename(s.path("missing"), s.path("target"), True)
    s.holds(kept)


@case("Backend.rename", "exclusive_create")
def backend_rename_without_overwrite_has_one_winner_in_a_race(s: Site) -> None:
    made = s.files(*"012345")
    winner = sole_winner(
        lambda n: s.backend.rename(s.path(str(n)), s.path("target"), False), FileExistsError
    )
    made["target"] = made.pop(str(winner))
    s.holds(made)


@case("Backend.rename", "versions")
def backend_rename_gives_the_target_another_version(s: Site) -> None:
    s.files("a", "b")
    old = s.version("b")
    s.backend.rename(s.path("a"), s.path("b"), True)
    expect(old is not None and s.version("b") == old, False, "whether the version is the old one")


@renaming_in_a_tree
def backend_rename_moves_a_directory_with_all_below_it(s: Site) -> None:
    kept = s.files("older/file")
    s.file("old/a/file")
    s.backend.rename(s.path("old"), s.path("new"), True)
    s.holds({"new/a/file": DATA, **kept})


@renaming_in_a_tree
def backend_rename_spares_a_directory_that_holds_files(s: Site) -> None:
    made = s.files("old/a", "new/b")
    with raises(errno.ENOTEMPTY, FileExistsError):
        s.backend.rename(s.path("old"), s.path("new"), True)
    s.holds(made)
