"""The backend's own `scan`, or its `scandir`, `mkdir` and `rmdir`."""

import errno
from typing import Any

from modfs import Info, Page, Query
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect, raises
from modfs_conformance.parallel import sole_winner
from modfs_conformance.site import DATA, Site

scanning = case("Backend.scan")
in_order = case("Backend.scan", "ordered")
in_a_tree = case("Backend.scandir")
changing_a_tree = case("Backend.scandir", "write")

MAX_PAGES = 200


def _entries(s: Site, prefix: str = "", **query: Any) -> list[Info]:
    """Every page's entries, with paths from the case's directory."""
    base, token, found = s.path(""), None, list[Info]()
    for _ in range(MAX_PAGES):
        page = s.backend.scan(Query(base + prefix, token=token, **query))
        confirm(isinstance(page, Page), "a Page", page)
        for info in page.entries:
            confirm(info.path.startswith(base + prefix), "a path with the prefix", info.path)
            found.append(info._replace(path=info.path.removeprefix(base)))
        if (token := page.token) is None:
            break
    confirm(token is None, f"the token None within {MAX_PAGES} pages", token)
    return found


def _paths(s: Site, prefix: str = "", **query: Any) -> list[str]:
    paths = [info.path for info in _entries(s, prefix, **query)]
    return paths if s.traits.ordered else sorted(paths)


def _files(s: Site, prefix: str = "", **query: Any) -> list[str]:
    """A seeded store may have markers that the case did not ask for."""
    return [path for path in _paths(s, prefix, **query) if not path.endswith("/")]


def _children(s: Site, name: str = "top") -> list[str]:
    def spelled(item: Info | str) -> str:
        if isinstance(item, str):
            return item
        return item.path.removesuffix("/") + "/" if item.is_dir else item.path

    return sorted(map(spelled, s.backend.scandir(s.path(name))))


@scanning
def backend_scan_gives_whole_paths_at_every_depth(s: Site) -> None:
    made = s.files("a", "b/c", "b/d/e")
    expect(_files(s), list(made))


@scanning
def backend_scan_takes_a_prefix_that_ends_inside_a_name(s: Site) -> None:
    s.files("a", "ab", "abc", "abd/e", "ac", "cab")
    expect(_files(s, "ab"), ["ab", "abc", "abd/e"])


@scanning
def backend_scan_of_a_directory_leaves_out_its_siblings(s: Site) -> None:
    s.files("d/in", "d.txt", "d0", "d2/out")
    expect(_files(s, "d/"), ["d/in"])


@scanning
def backend_scan_takes_its_prefix_literally(s: Site) -> None:
    s.files("abc1", *(f"{prefix}1" for prefix in ("a_c", "a%c", "a*c", "a.c", "a[b]c")))
    for prefix in ("a_c", "a%c", "a*c", "a.c", "a[b]c"):
        expect(_files(s, prefix), [f"{prefix}1"], prefix)


@scanning
def backend_scan_minds_the_case_of_its_prefix(s: Site) -> None:
    s.files("Ab", "ac")
    expect((_files(s, "a"), _files(s, "A")), (["ac"], ["Ab"]))


@scanning
def backend_scan_reaches_the_highest_characters_after_its_prefix(s: Site) -> None:
    made = s.files("p~", "p\xffx", "p\uff5ex", "p\U0001f600x")
    expect(_files(s, "p"), list(made))


@scanning
def backend_scan_without_a_match_is_empty(s: Site) -> None:
    s.file()
    expect((_paths(s, "missing"), _paths(s, "missing/", shallow=True)), ([], []))


@scanning
def backend_scan_agrees_with_stat(s: Site) -> None:
    s.files("a", "bbb")
    s.file("empty", b"")
    for info in _entries(s):
        if info.path:
            stat = s.backend.stat(s.path(info.path))
            expect((info.size, bool(info.is_dir)), (stat.size, False), info.path)
            s.agrees(info.version or stat.version, stat.version)


@scanning
def backend_scan_in_short_pages_gives_each_key_once(s: Site) -> None:
    made = s.files(*"abcdef")
    for limit in (1, 2, 4, 5, 6, 7):
        expect(_files(s, limit=limit), list(made), f"limit={limit}")


@scanning
def backend_scan_goes_on_from_awkward_keys(s: Site) -> None:
    made = s.files("a b", "a%20b", "a&b", "a+b", "a=b", "\xe4")
    expect(_files(s, limit=1), list(made))


@scanning
def backend_scan_folds_only_at_the_first_slash_after_its_prefix(s: Site) -> None:
    made = s.files("d/a", "d/b/c", "d/b/e/f", "d/g")
    found = [path for path in _paths(s, "d/", shallow=True) if path != "d/"]
    unfolded = [path for path in found if not path.endswith("/")]
    right = found == ["d/a", "d/b/", "d/g"] or unfolded == list(made)
    confirm(right, "d/a, d/b/ and d/g, or else every key", found)


@scanning
def backend_scan_loses_nothing_when_a_page_ends_in_a_folded_directory(s: Site) -> None:
    s.files("a/1", "a/2", "a0", "b/1", "c")
    for limit in (1, 2):
        tops = {path.partition("/")[0] for path in _paths(s, shallow=True, limit=limit)}
        expect(sorted(tops - {""}), ["a", "a0", "b", "c"], f"limit={limit}")


@scanning
def backend_scan_can_be_asked_for_a_page_again(s: Site) -> None:
    s.files(*"abcde")
    query = Query(s.path(""), limit=2)
    query = query._replace(token=s.backend.scan(query).token)
    first, again = ([info.path for info in s.backend.scan(query).entries] for _ in range(2))
    expect(again, first)


@case("Backend.scan", "write")
def backend_scan_keeps_its_place_while_listed_keys_are_deleted(s: Site) -> None:
    made, token, seen = s.files(*"abcdef"), None, []
    for _ in range(MAX_PAGES):
        entries, token = s.backend.scan(Query(s.path(""), token=token, limit=2))
        for info in entries:
            seen.append(info.path.removeprefix(s.path("")))
            s.backend.delete(info.path, None)
        if token is None:
            break
    expect(sorted(seen), list(made))


@case("Backend.scan", "write")
def backend_scan_gives_a_marker_with_its_slash(s: Site) -> None:
    s.directory("d")
    expect((_paths(s), _paths(s, shallow=True), _paths(s, "d/")), (["d/"],) * 3)


@in_order
def backend_scan_orders_keys_by_code_point(s: Site) -> None:
    made = s.files("b", "\U0001f600", "Z", "\xe9", "_", "10", "9", "\uff5e")
    expect(_files(s), sorted(made))


@in_order
def backend_scan_orders_a_slash_like_any_character(s: Site) -> None:
    made = s.files("a0", "a/b", "a.b", "a-b/c")
    expect(_files(s), sorted(made))
    folded = _paths(s, shallow=True)
    expect(folded, sorted(folded))


@in_order
def backend_scan_starts_after_a_key(s: Site) -> None:
    s.files(*"abcd")
    expect(_files(s, after=s.path("b")), ["c", "d"])


@in_order
def backend_scan_starts_after_a_key_that_does_not_exist(s: Site) -> None:
    s.files("a", "b/1", "b/3", "c")
    expect(_files(s, after=s.path("b/2")), ["b/3", "c"])
    expect(_files(s, after=s.path("z")), [])


@in_order
def backend_scan_goes_on_from_its_token_when_it_began_after_a_key(s: Site) -> None:
    s.files(*"abcdef")
    expect(_files(s, after=s.path("a"), limit=2), list("bcdef"))


@in_a_tree
def backend_scandir_gives_bare_names_and_marks_directories(s: Site) -> None:
    s.files("top/file", "top/sub/deep", "topmost")
    expect(_children(s), ["file", "sub/"])


@in_a_tree
def backend_scandir_takes_a_closing_slash(s: Site) -> None:
    s.file("top/file")
    expect(_children(s, "top/"), ["file"])


@in_a_tree
def backend_scandir_agrees_with_stat(s: Site) -> None:
    s.files("top/a", "top/bbb")
    expect(_children(s), ["a", "bbb"])
    for item in s.backend.scandir(s.path("top")):
        if isinstance(item, Info):
            stat = s.backend.stat(s.path(f"top/{item.path}"))
            expect(item.size, stat.size, item.path)
            s.agrees(item.version or stat.version, stat.version)


@in_a_tree
def backend_scandir_of_a_missing_directory_is_not_found(s: Site) -> None:
    s.file("topmost/file")
    with raises(FileNotFoundError):
        _children(s)


@in_a_tree
def backend_scandir_refuses_a_file(s: Site) -> None:
    s.file("top")
    with raises(NotADirectoryError):
        _children(s)


@in_a_tree
def backend_stat_knows_a_directory_by_either_spelling(s: Site) -> None:
    s.file("top/file")
    expect([bool(s.backend.stat(s.path(name)).is_dir) for name in ("top", "top/")], [True, True])


@changing_a_tree
def backend_mkdir_has_one_winner_in_a_race(s: Site) -> None:
    sole_winner(lambda _: s.backend.mkdir(s.path("top")), FileExistsError)
    expect(_children(s), [])


@changing_a_tree
def backend_rmdir_refuses_a_directory_that_holds_a_directory(s: Site) -> None:
    s.directory("top/sub")
    with raises(errno.ENOTEMPTY):
        s.backend.rmdir(s.path("top"))
    expect(_children(s), ["sub/"])


@changing_a_tree
def backend_delete_refuses_a_directory(s: Site) -> None:
    s.file("top/file")
    with raises(IsADirectoryError):
        s.backend.delete(s.path("top"), None)
    expect(s.stored("top/file"), DATA)


@changing_a_tree
def backend_writes_do_not_replace_a_directory(s: Site) -> None:
    s.file("top/file")
    with raises(IsADirectoryError):
        s.put("top", b"new")
    s.holds({"top/file": DATA})
