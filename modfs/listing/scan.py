"""The children and the descendants of a directory, the same for trees and for stores of keys.

Both come in batches sorted by path, in which a directory's path ends with a slash.
"""

import errno
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from modfs.backend import Info, Query
from modfs.listing.lookup import not_a_directory
from modfs.listing.pages import sorted_pages
from modfs.store import Location

# A bare path stands for a file or directory whose details are loaded when they are needed.
Item: TypeAlias = Info | str

# Eight times what Linux takes.
MAX_TREE_PATH = 32768


def path_of(item: Item) -> str:
    return item if isinstance(item, str) else item.path


def children(where: Location, stem: str = "", must_exist: bool = True) -> Iterator[Sequence[Item]]:
    """The children of a directory, or at least those whose names start with `stem`."""
    where.require("list", "list directories")
    if where.store.is_tree:
        yield _read_directory(where)
        return
    directory = where.as_directory()
    start, previous = len(directory.path), directory.path
    for page in _keys(where, Query(directory.path + stem, shallow=True), must_exist):
        batch = []
        for info in page:
            if cut := info.path.find("/", start) + 1:
                info = Info(info.path[:cut], is_dir=True)
            if info.path != previous:
                batch.append(info)
                previous = info.path
        yield batch


def descendants(
    where: Location,
    must_exist: bool = True,
    onerror: Callable[[Location, OSError], object] | None = None,
) -> Iterator[Sequence[Item]]:
    """All that is below a directory. In a store of keys, the only directories are the markers.

    A subdirectory that cannot be read raises, unless `onerror` takes it.
    """
    where.require("list", "list directories")
    if not where.store.is_tree:
        yield from _keys(where, Query(where.as_directory().path), must_exist)
        return
    stack = [_cut_after_directories(_read_directory(where))]
    while stack:
        if (batch := next(stack[-1], None)) is None:
            stack.pop()
            continue
        yield batch
        last = batch[-1]
        if path_of(last)[-1] == "/" and not (isinstance(last, Info) and last.is_link):
            directory = where.at(path_of(last))
            try:
                stack.append(_cut_after_directories(_read_directory(directory)))
            except FileNotFoundError:  # removed since its parent was read
                continue
            except OSError as error:
                if onerror is None:
                    raise
                onerror(directory, error)


def with_directories(where: Location) -> Iterator[Sequence[Item]]:
    """As `descendants`, and with the directories that keys only imply."""
    if where.store.is_tree:
        yield from descendants(where)
        return
    trail = [where.as_directory().path]
    for page in descendants(where):
        batch: list[Item] = []
        for item in page:
            path = path_of(item)
            while not path.startswith(trail[-1]):
                trail.pop()
            while cut := path.find("/", len(trail[-1])) + 1:
                trail.append(path[:cut])
                batch.append(Info(path[:cut], is_dir=True))
            if path[-1] != "/":
                batch.append(item)
        yield batch


def _keys(where: Location, query: Query, must_exist: bool) -> Iterator[Sequence[Info]]:
    found = False
    for page in sorted_pages(where, query):
        found = found or bool(page)
        yield page
    if must_exist and not found and where.path:
        raise not_a_directory(where)


def _read_directory(where: Location) -> list[Item]:
    def scandir(path: str) -> list[Item]:
        return list(where.store.backend.scandir(path))

    # A relative glob starts at the empty path.
    named = where.call(scandir, where.path if where.path or where.prefix else ".")
    base = where.as_directory().path
    try:
        found: list[Item] = sorted([base + name for name in named])  # type: ignore[operator]
    except TypeError:
        found = sorted((_below(base, item) for item in named), key=path_of)
    if len(base) > MAX_TREE_PATH:
        raise OSError(errno.ELOOP, "The tree is too deep; it may hold a cycle", base[:200] + "...")
    return found


def _below(base: str, item: Item) -> Item:
    if isinstance(item, str):
        return base + item
    slash = "/" if item.is_dir and not item.path.endswith("/") else ""
    return item._replace(path=base + item.path + slash)


def _cut_after_directories(items: list[Item]) -> Iterator[list[Item]]:
    start = 0
    for stop, item in enumerate(items, 1):
        if (item if isinstance(item, str) else item.path)[-1] == "/":
            yield items[start:stop]
            start = stop
    if start < len(items):
        yield items[start:]
