"""Opening a file in each mode, for each thing that may be at its name or above it."""

from errno import EISDIR, ENOENT, ENOTDIR

from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect
from modfs_conformance.site import DATA, Site


@case()
def every_spelling_of_the_scheme_names_the_same_file(s: Site) -> None:
    url = s.file()
    scheme, separator, rest = url.partition("://")
    spellings = [f"{scheme.upper()}://{rest}"] if separator else [f"file://{url}"]
    for spelling in spellings:
        expect(s.fs.read_bytes(spelling), DATA, spelling)
    expect(s.fs.read_bytes(url.encode()), DATA)
    expect(s.fs.stat(url).url, s.fs.locate(url).url)


def _write(s: Site, name: str, mode: str) -> None:
    with s.fs.open(s.url(name), mode) as file:
        file.write(b"new")


def _without_a_parent(s: Site, mode: str) -> None:
    if s.is_tree:
        with s.raises(ENOENT):
            s.fs.open(s.url("missing/file"), mode).close()
        expect(s.fs.listdir(s.root), [])
    else:
        _write(s, "missing/file", mode)
        s.holds({"missing/file": b"new"})


def _onto_a_directory(s: Site, mode: str) -> None:
    url = s.directory()
    # In a store of keys, only the slash says that the directory is meant.
    for spelling in (url + "/", url) if s.is_tree else (url + "/",):
        with s.raises(EISDIR):
            s.fs.open(spelling, mode).close()
    expect(s.fs.listdir(url), [])


def _below_a_file(s: Site, mode: str) -> None:
    url = s.below_file()
    if s.is_tree:
        with s.raises(ENOTDIR):
            s.fs.open(url, mode).close()
    else:
        _write(s, "obstacle/child", mode)
        expect(s.stored("obstacle/child"), b"new")
        s.fs.remove(url)
    expect(s.stored("obstacle"), DATA)


@case("write")
def writing_creates_a_missing_file(s: Site) -> None:
    _write(s, "file", "wb")
    s.holds({"file": b"new"})


@case("write")
def writing_needs_a_parent_only_in_a_tree(s: Site) -> None:
    _without_a_parent(s, "wb")


@case("write", "list")
def writing_refuses_a_directory(s: Site) -> None:
    _onto_a_directory(s, "wb")


@case("write")
def writing_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _below_a_file(s, "wb")


@case("append")
def appending_creates_a_missing_file(s: Site) -> None:
    _write(s, "file", "ab")
    s.holds({"file": b"new"})


@case("append")
def appending_needs_a_parent_only_in_a_tree(s: Site) -> None:
    _without_a_parent(s, "ab")


@case("append", "list")
def appending_refuses_a_directory(s: Site) -> None:
    _onto_a_directory(s, "ab")


@case("append")
def appending_keeps_what_the_file_held(s: Site) -> None:
    s.file()
    _write(s, "file", "ab")
    s.holds({"file": DATA + b"new"})


@case("append")
def appending_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _below_a_file(s, "ab")


@case()
def opening_a_missing_file_is_not_found(s: Site) -> None:
    s.file("other")
    with s.raises(ENOENT):
        s.fs.open(s.url("missing"), "rb")


@case()
def opening_in_a_missing_directory_is_not_found(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.open(s.url("missing/file"), "rb")


@case("list")
def opening_a_directory_is_refused(s: Site) -> None:
    url = s.directory()
    with s.raises(EISDIR if s.is_tree else ENOENT):  # a store of keys is asked only once
        s.fs.open(url, "rb")
    with s.raises(EISDIR):
        s.fs.open(url + "/", "rb")


@case()
def opening_a_file_starts_at_its_first_byte(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        expect((file.tell(), file.read(1)), (0, DATA[:1]))


@case()
def opening_below_a_file_is_refused(s: Site) -> None:
    url = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        s.fs.open(url, "rb")


@case()
def mmap_of_a_missing_file_is_not_found(s: Site) -> None:
    s.file("other")
    with s.raises(ENOENT):
        s.fs.mmap(s.url("missing"))


@case()
def mmap_in_a_missing_directory_is_not_found(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.mmap(s.url("missing/file"))


@case("list")
def mmap_refuses_a_directory(s: Site) -> None:
    url = s.directory()
    with s.raises(EISDIR if s.is_tree else ENOENT):
        s.fs.mmap(url)


@case()
def mmap_of_an_empty_file_is_an_empty_view(s: Site) -> None:
    expect(bytes(s.fs.mmap(s.file(data=b""))), b"")


@case()
def mmap_is_a_read_only_view_of_the_bytes(s: Site) -> None:
    with s.fs.mmap(s.file()) as view:
        expect((len(view), bytes(view), view.readonly), (4, DATA, True))


@case()
def mmap_below_a_file_is_refused(s: Site) -> None:
    url = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        s.fs.mmap(url)


@case("write")
def a_writer_tells_how_much_it_has_written(s: Site) -> None:
    with s.fs.open(s.url("file"), "wb") as file:
        expect((file.tell(), file.write(DATA), file.tell()), (0, 4, 4))


@case("write")
def closing_without_writing_makes_an_empty_file(s: Site) -> None:
    s.fs.open(s.url("file"), "wb").close()
    s.holds({"file": b""})


@case()
def reading_gives_the_bytes_that_were_stored(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        expect(file.read(4), DATA)


@case("append")
def appended_bytes_are_read_at_their_offset(s: Site) -> None:
    url = s.file()
    _write(s, "file", "ab")
    with s.fs.open(url, "rb") as file:
        expect((file.read(), file.seek(4), file.read()), (DATA + b"new", 4, b"new"))


@case()
def reading_past_the_end_is_short(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        expect((file.read(5), file.read(1)), (DATA, b""))
