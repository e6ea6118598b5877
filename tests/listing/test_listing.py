"""Parallel listings give what a serial one would, for few more requests."""

import glob as local_glob
import os
import random
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modfs
from tests.support.keystore import KeyStore

dice = random.Random(1)
SHAPES = {
    "hex": [f"{dice.getrandbits(64):016x}" for _ in range(8000)],
    "padded": [f"img_{n:08}.jpg" for n in range(8000)],
    "unpadded": [f"{n}.json" for n in range(8000)],
    "dated": [
        f"2026-{m:02}-{d:02}/{h:02}.gz"
        for m in range(1, 13)
        for d in range(1, 29)
        for h in range(24)
    ],
    "nested": ["/".join(f"{n:04}") for n in range(8000)],
    "skewed": [f"a/{n}" for n in range(300)]
    + [f"m/x/{uuid.UUID(int=dice.getrandbits(128))}" for _ in range(7700)],
    "chinese": ["".join(chr(dice.randrange(0x4E00, 0x9FFF)) for _ in "abc") for _ in range(8000)],
}


def holding(keys, page_size):
    store = KeyStore(page_size)
    for key in keys:
        store.put(key, b"")
    return store


@pytest.mark.parametrize("shape", SHAPES)
def test_a_long_listing_is_cut_up_at_under_twice_the_requests(shape):
    keys = sorted({f"p/{key}" for key in SHAPES[shape]})
    store = holding([*keys, "o", "q"], page_size=200)
    assert [entry.url[12:] for entry in store.filesystem().find("keys://host/p")] == keys
    assert len(store.scans) <= 2 * -(-len(keys) // 200)
    assert len({query.after for query in store.scans}) >= 5


def test_a_listing_of_one_page_is_one_request():
    store = holding([f"p/{n}" for n in range(1000)], page_size=1000)
    assert (len(store.filesystem().listdir("keys://host/p")), len(store.scans)) == (1000, 1)


def test_a_listing_runs_only_a_bounded_way_ahead_of_its_reader():
    store = holding([f"p/{n:06}" for n in range(50_000)], page_size=50)
    entries = store.filesystem().find("keys://host/p")
    assert [next(entries).name for _ in range(5000)][-1] == "004999"
    assert len(store.scans) < 100 + 2 * 80


@settings(max_examples=150)
@given(st.sets(st.text("ab0 .-/é", min_size=1, max_size=6), max_size=150), st.integers(1, 9))
def test_any_keys_in_any_page_size_are_listed_exactly(keys, page_size):
    store = holding([f"p/{key}" for key in keys] + ["p/"], page_size)
    fs = store.filesystem()
    files = sorted(key for key in keys if not key.endswith("/"))
    assert [entry.url[14:] for entry in fs.find("keys://host/p")] == files
    assert len(store.scans) <= 2 * -(-(len(keys) + 1) // page_size)
    assert fs.listdir("keys://host/p/") == sorted({key.split("/")[0] for key in keys})


def test_a_glob_sends_its_stem_as_the_prefix():
    store = holding([f"logs/{a}{b}{n}" for a in "abcde" for b in "abcde" for n in range(100)], 1000)
    assert len(store.filesystem().glob("keys://host/logs/ab*")) == 100
    assert [query.prefix for query in store.scans] == ["logs/ab"]


def test_a_glob_lists_only_directories_that_can_match():
    days = [f"{month}-{day}" for month in "12" for day in "123"]
    store = holding(
        [f"{day}/h{host}/{n}.json" for day in days for host in "123" for n in "12"], 1000
    )
    assert len(store.filesystem().glob("keys://host/1-*/h2/*.json")) == 6
    assert sorted(query.prefix for query in store.scans) == ["1-", "1-1/h2/", "1-2/h2/", "1-3/h2/"]


FILES = ["a/a/a", "a/a/b.x", "a/b/c/a.x", "a/.c", "a.x", "ab/a", "b", "c/[a]/b"]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("tree")
    modfs.write_many([(top / name, b"") for name in FILES], parents=True)
    return top


segments = st.sampled_from(["*", "**", "a", "b", "a*", "?", "*.x", "[ab]", "[!a]*", "[[]a]"])


@settings(max_examples=300)
@given(st.lists(segments, min_size=1, max_size=4), st.sampled_from(["", "/"]))
def test_glob_equals_pythons_on_a_tree_and_on_keys(tree, parts, slash):
    pattern = "/".join(parts) + slash
    matches = local_glob.glob(f"{tree}/{pattern}", recursive=True, include_hidden=True)
    # Before 3.13, Python lets "file/**" match "file/".
    expected = sorted({path for path in matches if os.path.exists(path)})
    assert modfs.glob(f"{tree}/{pattern}") == expected
    on_keys = (
        holding([f"t/{name}" for name in FILES], 3).filesystem().glob(f"keys://host/t/{pattern}")
    )
    assert on_keys == [path.replace(str(tree), "keys://host/t") for path in expected]


def test_a_relative_pattern_gives_relative_paths(tree, monkeypatch):
    monkeypatch.chdir(tree)
    assert modfs.glob("**/*.x") == ["a.x", "a/a/b.x", "a/b/c/a.x"]


@pytest.mark.parametrize("topdown", [True, False])
def test_walk_equals_pythons_on_a_tree_and_on_keys(tree, topdown):
    found = list(modfs.walk(tree, topdown))
    assert sorted(found) == sorted((top, sorted(d), sorted(f)) for top, d, f in os.walk(tree))
    assert found[0 if topdown else -1][0] == str(tree)
    on_keys = (
        holding([f"t/{name}" for name in FILES], 3).filesystem().walk("keys://host/t", topdown)
    )
    assert [(top.replace("keys://host/t", str(tree)), *rest) for top, *rest in on_keys] == found
