"""`scandir`, `find`, `walk` and `glob`, which must agree with each other and with `stat`."""

from collections.abc import Iterable
from errno import ENOENT, ENOTDIR

from modfs import Entry, Query
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect
from modfs_conformance.site import Site

# In path order. A slash sorts between "." and "0", which a walk by directories gets wrong.
TREE = (".hidden", "a.txt", "a/b.txt", "a/c/d.txt", "a/c/e.bin", "a0", "b/b.txt")
# More than a page of S3, Cloud Storage and most other stores.
CROWD = 1030
# Some stores list times to the minute.
TIME_SLACK = 61

listing = case("list")
paging = case("Backend.scan")


def _names(s: Site, entries: Iterable[Entry]) -> list[str]:
    return s.names(entry.url + "/" * entry.is_dir for entry in entries)


def _walked(s: Site, topdown: bool = True) -> list[tuple[str, list[str], list[str]]]:
    steps = s.fs.walk(s.root, topdown)
    return [(url.removeprefix(s.root), directories, files) for url, directories, files in steps]


def _matches(s: Site, expected: dict[str, list[str]]) -> None:
    s.files(*TREE)
    for pattern, names in expected.items():
        expect(s.names(s.fs.glob(s.pattern(pattern))), names, pattern)


def _agree_with_stat(s: Site, entries: list[Entry]) -> None:
    confirm(entries, "entries", entries)
    for entry in entries:
        stat = s.fs.stat(entry.url)
        expect((entry.name, entry.is_dir, entry.size), (stat.name, stat.is_dir, stat.size))
        if not entry.is_dir:
            s.agrees(entry.version or stat.version, stat.version)
        if entry.mtime is not None and stat.mtime is not None:
            near = abs(entry.mtime - stat.mtime) < TIME_SLACK
            confirm(near, f"a time near {stat.mtime}", entry.mtime)


@listing
def scandir_gives_each_child_once_and_nothing_deeper(s: Site) -> None:
    s.files(*TREE)
    expect(sorted(_names(s, s.fs.scandir(s.root))), [".hidden", "a.txt", "a/", "a0", "b/"])


@listing
def scandir_agrees_with_stat(s: Site) -> None:
    s.files("a", "bbb", "c/file")
    s.file("empty", b"")
    _agree_with_stat(s, list(s.fs.scandir(s.root)))


@listing
def scandir_of_a_missing_directory_is_not_found(s: Site) -> None:
    s.file("missing.not/file")
    with s.raises(ENOENT):
        list(s.fs.scandir(s.url("missing")))


@listing
def listings_take_a_directory_with_or_without_its_slash(s: Site) -> None:
    s.files("d/file", "d2/other", "d.txt")
    for url in s.urls("d", "d/"):
        found = s.fs.listdir(url), _names(s, s.fs.scandir(url)), _names(s, s.fs.find(url))
        expect(found, (["file"], ["d/file"], ["d/file"]), url)


@listing
def a_directory_may_hold_its_own_name(s: Site) -> None:
    s.files("a/a/a", "a/aa")
    expect([s.fs.listdir(url) for url in s.urls("a", "a/a")], [["a", "aa"], ["a"]])


@listing
def find_gives_every_file_sorted_by_path(s: Site) -> None:
    s.files(*reversed(TREE))
    expect(_names(s, s.fs.find(s.root)), list(TREE))


@listing
def find_agrees_with_stat(s: Site) -> None:
    s.files("a", "b/cc", "b/d/eee")
    _agree_with_stat(s, list(s.fs.find(s.root)))


@listing
def find_can_give_each_directory_before_what_it_holds(s: Site) -> None:
    s.files("a/b/c", "a/d", "e")
    expect(_names(s, s.fs.find(s.root, directories=True)), ["a/", "a/b/", "a/b/c", "a/d", "e"])


@listing
def find_of_a_missing_directory_is_not_found(s: Site) -> None:
    s.file("missing.not/file")
    with s.raises(ENOENT):
        list(s.fs.find(s.url("missing")))


@listing
def find_refuses_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(ENOTDIR):
        list(s.fs.find(url))


@listing
def entries_read_their_own_files(s: Site) -> None:
    made = s.files(*TREE)
    expect([entry.read_bytes() for entry in s.fs.find(s.root)], list(made.values()))
    for entry, data in zip(s.fs.find(s.root), made.values(), strict=True):
        with entry.open("rb") as file:
            expect(file.read(), data)


@case("write", "list")
def an_empty_directory_is_a_directory_to_every_listing(s: Site) -> None:
    url = s.directory("d")
    expect((_names(s, s.fs.scandir(s.root)), _names(s, s.fs.find(s.root))), (["d/"], []))
    expect(_walked(s), [("", ["d"], []), ("/d", [], [])])
    expect((s.fs.glob(s.pattern("*")), list(s.fs.find(url))), ([url], []))


@case("write", "list")
def a_directory_that_was_made_and_filled_is_listed_once(s: Site) -> None:
    url = s.directory("d")
    s.file("d/file")
    expect((_names(s, s.fs.scandir(s.root)), _names(s, s.fs.scandir(url))), (["d/"], ["d/file"]))


@listing
def walk_goes_from_the_top_down(s: Site) -> None:
    s.files("a/b/c", "a/d", "e/f", "g")
    expected = [("", ["a", "e"], ["g"]), ("/a", ["b"], ["d"]), ("/a/b", [], ["c"])]
    expect(_walked(s), [*expected, ("/e", [], ["f"])])


@listing
def walk_can_go_from_the_bottom_up(s: Site) -> None:
    s.files("a/b/c", "e/f")
    expect([step[0] for step in _walked(s, topdown=False)], ["/a/b", "/a", "/e", ""])


@listing
def walk_leaves_out_directories_that_the_caller_drops(s: Site) -> None:
    s.files("a/b/c", "e/f")
    steps = s.fs.walk(s.root)
    next(steps)[1].remove("a")
    expect([step[0] for step in steps], s.urls("e"))


@listing
def walk_of_a_missing_directory_is_empty_and_tells_onerror(s: Site) -> None:
    errors: list[OSError] = []
    expect(list(s.fs.walk(s.url("missing"), onerror=errors.append)), [])
    expect([type(error) for error in errors], [FileNotFoundError])


@listing
def glob_star_takes_files_directories_and_dots_but_no_slash(s: Site) -> None:
    _matches(s, {"*": [".hidden", "a", "a.txt", "a0", "b"], "*.txt": ["a.txt"]})


@listing
def glob_question_mark_takes_exactly_one_character(s: Site) -> None:
    _matches(s, {"?": ["a", "b"], "a?": ["a0"], "a?b.txt": []})


@listing
def glob_brackets_take_sets_ranges_and_their_opposites(s: Site) -> None:
    _matches(s, {"[bc]": ["b"], "a[0-9]": ["a0"], "a/c/[!d].*": ["a/c/e.bin"]})


@listing
def glob_takes_wildcards_in_directories(s: Site) -> None:
    _matches(s, {"*/b.txt": ["a/b.txt", "b/b.txt"], "*/*/*.bin": ["a/c/e.bin"]})


@listing
def glob_double_star_takes_any_depth_including_none(s: Site) -> None:
    _matches(s, {"**/*.txt": ["a.txt", "a/b.txt", "a/c/d.txt", "b/b.txt"]})


@listing
def glob_with_a_closing_slash_takes_only_directories(s: Site) -> None:
    _matches(s, {"*/": ["a/", "b/"], "a/**/": ["a/", "a/c/"]})


@listing
def glob_below_a_missing_name_or_a_file_is_empty(s: Site) -> None:
    _matches(s, {"missing/*": [], "a0/*": [], "missing/**": []})


@listing
def every_listing_finds_the_same_files(s: Site) -> None:
    s.files(*TREE)
    walked = sorted(f"{top}/{name}"[1:] for top, _, names in _walked(s) for name in names)
    globbed = s.names(url for url in s.fs.glob(s.pattern("**/*")) if s.fs.isfile(url))
    expect((walked, globbed), (list(TREE), list(TREE)))


@paging
def glob_sends_its_fixed_stem_to_the_store(s: Site) -> None:
    s.files("logs/ab1", "logs/ac1")
    with s.watching("scan") as scans:
        expect(s.fs.glob(s.pattern("logs/ab*")), s.urls("logs/ab1"))
    expect({query.prefix for (query,) in scans}, {s.path("logs/ab")})


@paging
def listings_that_end_near_the_end_of_a_page_are_complete(s: Site) -> None:
    made = list(s.files(*"abcdef"))
    for size in (3, 5, 6, 7):
        with s.pages_of(size):
            expect((s.fs.listdir(s.root), _names(s, s.fs.find(s.root))), (made, made), size)


@paging
def a_directory_that_spans_pages_is_listed_once(s: Site) -> None:
    s.files("a", "b/1", "b/2", "b/3", "c")
    with s.pages_of(1):
        expect(_names(s, s.fs.scandir(s.root)), ["a", "b/", "c"])


@paging
def a_listing_of_many_pages_is_complete_and_in_order(s: Site) -> None:
    made = s.files(*(f"d{n % 3}/{n * n:04}" for n in range(36)))
    with s.pages_of(3):
        expect(_names(s, s.fs.find(s.root)), sorted(made))


@listing
def a_crowded_directory_is_listed_to_its_end(s: Site) -> None:
    names = [f"{number:04}" for number in range(CROWD)]
    s.files(*names[:8])
    # A backend that shows its pages when asked for short ones need not be filled past a long one.
    if "scan" in s.methods and s.backend.scan(Query(s.path(""), limit=2)).token is not None:
        del names[8:]
    s.files(*names[8:])
    expect(s.fs.listdir(s.root), names)
