"""Asking what is at a name: exists, stat, isdir, listdir and plain patterns."""

from errno import ENOENT, ENOTDIR

from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect
from modfs_conformance.site import DATA, Site


@case()
def a_file_exists(s: Site) -> None:
    expect(s.fs.exists(s.file()), True)


@case("list")
def a_directory_exists(s: Site) -> None:
    url = s.directory()
    expect((s.fs.exists(url), s.fs.exists(url + "/")), (True, True))


@case()
def a_missing_name_does_not_exist(s: Site) -> None:
    s.file("missing.not")
    expect(s.fs.exists(s.url("missing")), False)


@case()
def nothing_exists_below_a_file(s: Site) -> None:
    expect(s.fs.exists(s.below_file()), False)


@case()
def read_many_gives_each_file(s: Site) -> None:
    s.files("a", "b")
    expect(list(s.fs.read_many(s.urls("b", "a"))), [b"b", b"a"])


@case("list")
def read_many_can_return_each_error_in_its_place(s: Site) -> None:
    urls = [s.directory() + "/", s.file(), s.below_file(), s.url("missing")]
    found = [r if isinstance(r, bytes) else type(r) for r in s.fs.read_many(urls, "return")]
    below_file = NotADirectoryError if s.is_tree else FileNotFoundError
    expect(found, [IsADirectoryError, DATA, below_file, FileNotFoundError])


@case()
def read_many_of_no_files_is_empty(s: Site) -> None:
    expect(list(s.fs.read_many([])), [])


@case()
def stat_takes_an_empty_file_for_a_file(s: Site) -> None:
    entry = s.fs.stat(s.file(data=b""))
    expect((entry.is_dir, entry.size), (False, 0))


@case()
def stat_describes_a_file(s: Site) -> None:
    entry = s.fs.stat(url := s.file())
    expect((entry.url, entry.name, entry.is_dir, entry.size), (url, "file", False, 4))


@case("list")
def stat_describes_a_directory(s: Site) -> None:
    url = s.directory()
    for entry in (s.fs.stat(url), s.fs.stat(url + "/")):
        expect((entry.url, entry.name, entry.is_dir), (url, "directory", True))


@case()
def stat_of_a_missing_name_is_not_found(s: Site) -> None:
    s.file("other")
    with s.raises(ENOENT):
        s.fs.stat(s.url("missing"))


@case()
def stat_below_a_file_is_refused(s: Site) -> None:
    url = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        s.fs.stat(url)


@case("list")
def a_directory_is_a_directory_and_no_file(s: Site) -> None:
    url = s.directory()
    expect((s.fs.isdir(url), s.fs.isfile(url)), (True, False))


@case()
def a_file_is_a_file_and_no_directory(s: Site) -> None:
    url = s.file()
    expect((s.fs.isdir(url), s.fs.isfile(url)), (False, True))


@case()
def a_missing_name_is_neither_file_nor_directory(s: Site) -> None:
    s.files("abc", "abd/file")
    expect((s.fs.isdir(s.url("ab")), s.fs.isfile(s.url("ab"))), (False, False))


@case()
def a_name_below_a_file_is_neither_file_nor_directory(s: Site) -> None:
    url = s.below_file()
    expect((s.fs.isdir(url), s.fs.isfile(url)), (False, False))


@case()
def an_empty_file_ends_at_zero(s: Site) -> None:
    with s.fs.open(s.file(data=b""), "rb") as file:
        expect((file.seek(0, 2), file.read()), (0, b""))


@case()
def a_file_ends_at_its_size(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        expect(file.seek(0, 2), 4)


@case("list")
def a_directory_has_no_size_or_version(s: Site) -> None:
    s.file("a/file")
    entry = s.fs.stat(s.url("a"))
    expect((entry.size, entry.version), (0, None))


@case()
def ranges_of_a_missing_file_are_not_found(s: Site) -> None:
    for ranges in ([(0, 1)], [(-1, None)], []):
        with s.raises(ENOENT):
            s.fs.read_ranges(s.url("missing"), ranges)


@case()
def ranges_below_a_file_are_refused(s: Site) -> None:
    url = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        s.fs.read_ranges(url, [(-1, None)])


@case("list")
def listdir_gives_sorted_bare_names(s: Site) -> None:
    s.files("d", "b", "c/file")
    s.directory("a")
    expect(s.fs.listdir(s.root), ["a", "b", "c", "d"])


@case("write", "list")
def listdir_of_an_empty_directory_is_empty(s: Site) -> None:
    expect(s.fs.listdir(s.directory()), [])


@case("list")
def listdir_refuses_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(ENOTDIR):
        s.fs.listdir(url)


@case("list")
def listdir_of_a_missing_directory_is_not_found(s: Site) -> None:
    s.file("missing.not/file")
    with s.raises(ENOENT):
        s.fs.listdir(s.url("missing"))


@case("list")
def listdir_below_a_file_is_refused(s: Site) -> None:
    url = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        s.fs.listdir(url)


@case("list")
def glob_gives_the_urls_that_match(s: Site) -> None:
    s.files("ab", "a", "b", "ba")
    expect(s.fs.glob(s.pattern("a*")), s.urls("a", "ab"))


@case("write", "list")
def glob_in_an_empty_directory_is_empty(s: Site) -> None:
    s.directory("d")
    expect((s.fs.glob(s.pattern("d/a*")), s.fs.glob(s.pattern("d/*"))), ([], []))


@case("list")
def glob_of_a_directory_is_that_directory(s: Site) -> None:
    s.file()
    expect(s.fs.glob(s.pattern("")[:-1]), [s.root])


@case()
def glob_of_a_plain_name_is_that_file_if_it_exists(s: Site) -> None:
    url = s.file()
    expect((s.fs.glob(s.pattern("file")), s.fs.glob(s.pattern("fil"))), ([url], []))


@case("list")
def glob_without_a_match_is_empty(s: Site) -> None:
    s.files("xy", "x/y")
    expect(s.fs.glob(s.pattern("x?y*")), [])
