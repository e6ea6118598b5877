"""Names are literal: nothing decodes, expands, trims or normalises them."""

import glob
import tempfile
from pathlib import Path

from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect, raises
from modfs_conformance.site import DATA, Site

# Each name, and what a careless plugin would take it for.
AWKWARD = {
    "a_space": ("a b", "a+b"),
    "a_leading_space": (" a", "a"),
    "a_trailing_space": ("a ", "a"),
    "a_plus": ("a+b", "a b"),
    "a_percent_escape": ("a%20b", "a b"),
    "an_escaped_slash": ("a%2Fb", "a%252Fb"),
    "a_lone_percent": ("100%", "100%25"),
    "a_hash": ("a#b", "a"),
    "a_question_mark": ("a?b=c", "a"),
    "a_star": ("a*", "ab"),
    "brackets": ("a[1]", "a1"),
    "url_delimiters": ("a;b=c,d@e:f", "a"),
    "markup": ("<a>&amp;", "<a>&"),
    "quotes": ("a'b\"c", "abc"),
    "shell_characters": ("-$a `b` {c,d}|~!", "-"),
    "a_backslash": ("a\\b", "ab"),
    "a_leading_dot": (".a", "a"),
    "a_trailing_dot": ("a.", "a"),
    "two_dots_inside": ("..a..b", "a.b"),
    "a_tab": ("a\tb", "a b"),
    "a_line_feed": ("a\nb", "a b"),
    "a_carriage_return": ("a\rb", "ab"),
    "a_control_character": ("a\x01b", "ab"),
    "capitals": ("Ab", "ab"),
    "a_composed_accent": ("\xe4", "a\u0308"),
    "other_scripts": ("\u65e5\u672c \u0444\u0430\u0439\u043b \u05e9\u05dd", "?"),
    "an_emoji": ("a\U0001f600", "a\ufffd"),
    "the_look_of_a_number": ("007", "7"),
    "255_bytes": ("n" * 255, "n" * 254),
}

keys = case("Backend.scan", "write")


def _declare(trait: str, name: str, double: str) -> None:
    @case(name=f"a_name_with_{trait}_is_literal")
    def check(s: Site) -> None:
        # A directory of the name too, as that goes into prefixes.
        file, other = f"{name}/{name}", f"{name}/{double}"
        made, url = s.files(file, other), s.url(file)
        expect((s.fs.read_bytes(url), s.fs.stat(url).size), (made[file], len(made[file])))
        if "list" in s.abilities:
            expect(s.fs.listdir(s.root), [name])
            expect(s.fs.glob(s.pattern(glob.escape(name) + "/*")), s.urls(*sorted(made)))
        if "write" in s.abilities:
            s.fs.rename(url, s.url(f"{name}/plain"))
            s.fs.copy(s.url(f"{name}/plain"), url)
            made[f"{name}/plain"] = made[file]
        s.holds(made)


for _trait, _names in AWKWARD.items():
    _declare(_trait, *_names)


def _kept_or_refused(s: Site, name: str, shortened: str) -> None:
    kept, url = s.files("other"), f"{s.root}/{name}"
    try:
        s.fs.write_bytes(url, DATA)
    except (OSError, ValueError):
        pass
    else:
        with s.aborting(lambda: s.fs.remove(url)):
            expect((s.fs.read_bytes(url), s.stored(shortened)), (DATA, None))
            if "list" in s.abilities:
                expect(s.fs.listdir(s.root), sorted([name, *kept]))
        s.fs.remove(url)
    s.holds(kept)


@case()
def a_deep_path_as_long_as_the_store_allows_is_kept(s: Site) -> None:
    room = min(s.traits.max_path_bytes or 900, 1024) - len(s.path("").encode())
    name = (("d" * 49 + "/") * 21)[: room - 1] + "f"
    s.holds(s.files(name))


@case("write")
def an_overlong_name_is_kept_or_refused_but_never_cut(s: Site) -> None:
    _kept_or_refused(s, "n" * 1100, "n" * 255)


@case("write")
def a_nul_does_not_end_a_name(s: Site) -> None:
    _kept_or_refused(s, "file\0x", "file")


@keys
def a_key_with_an_empty_segment_is_listed_and_read(s: Site) -> None:
    s.holds(s.files("a//b", "a/b"))
    expect(s.fs.read_bytes(s.url("a//b")), b"a//b")


@keys
def keys_with_dot_segments_are_not_normalised(s: Site) -> None:
    s.holds(s.files("a/./b", "a/c/../b", "a/b"))


@keys
def a_key_that_is_also_a_prefix_is_a_file_and_with_a_slash_a_directory(s: Site) -> None:
    s.files("a", "a/b")
    expect([s.fs.stat(url).is_dir for url in s.urls("a", "a/")], [False, True])
    expect((s.fs.read_bytes(s.url("a")), s.fs.listdir(s.url("a"))), (b"a", ["b"]))
    found = sorted((entry.name, entry.is_dir) for entry in s.fs.scandir(s.root))
    expect(found, [("a", False), ("a", True)])


@keys
def remove_of_a_key_that_is_also_a_prefix_spares_the_keys_below(s: Site) -> None:
    s.files("a", "a/b")
    s.fs.remove(s.url("a"))
    s.holds({"a/b": b"a/b"})


@keys
def rmtree_of_a_prefix_that_is_also_a_key_spares_that_key(s: Site) -> None:
    s.files("a", "a/b")
    s.fs.rmtree(s.url("a"))
    s.holds({"a": b"a"})
    expect(s.stored("a/b"), None)


@keys
def copytree_never_follows_a_key_out_of_its_target(s: Site) -> None:
    s.file("top/p/../../escaped")
    with tempfile.TemporaryDirectory() as folder:
        with raises(OSError, naming="escaped"):
            s.fs.copytree(s.url("top"), Path(folder, "target"))
        expect([path for path in Path(folder).rglob("*") if path.is_file()], [])
