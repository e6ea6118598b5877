"""Removes many files, or a whole tree."""

import errno
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice

from modfs.backend import Info
from modfs.errors import TransientError, located
from modfs.listing.scan import descendants, path_of
from modfs.store import Location
from modfs.trees.failures import Failures
from modfs.workers import as_completed
from modfs.writing.directories import delete, rmdir

PARALLEL_DELETES = 64
PARALLEL_BATCHES = 8


def remove_files(top: Location, paths: Iterable[str], failures: Failures) -> None:
    """Removes paths of `top`'s store. One that is missing is no failure."""
    markers: defaultdict[int, list[str]] = defaultdict(list)

    def files() -> Iterator[str]:
        for path in paths:
            if path[-1] == "/":
                markers[path.count("/")].append(path)
            else:
                yield path

    batched = "delete_many" in top.store.has
    _remove(top, files(), failures, batched)
    # Behind some stores' markers are real directories, which must be empty first.
    for depth in sorted(markers, reverse=True):
        _remove(top, markers[depth], failures, batched)


def _remove(top: Location, paths: Iterable[str], failures: Failures, batched: bool) -> None:
    store = top.store
    if batched:
        remove, size, width = _together, store.backend.traits.max_deletes, PARALLEL_BATCHES
    elif store.native:
        remove, size, width = _one_by_one, 256, 4
    else:
        remove, size, width = _one_by_one, 1, PARALLEL_DELETES
    remaining = iter(paths)
    batches = iter(lambda: list(islice(remaining, size)), [])
    for batch, task in as_completed(partial(remove, top), batches, width):
        if batched and isinstance(task.error, io.UnsupportedOperation):
            _remove(top, batch, failures, batched=False)
        elif isinstance(task.error, OSError):
            failures.add_all([top.at(path) for path in batch], task.error)
        else:
            for path, error in task.result().items():
                failures.add(top.at(path), located(error, top.at(path).shown))


def _together(top: Location, paths: list[str]) -> Mapping[str, OSError]:
    def delete_many() -> Mapping[str, OSError]:
        errors = top.store.backend.delete_many(paths)
        for error in errors.values():
            if isinstance(error, TransientError):
                raise error
        return errors

    try:
        return top.call(delete_many)
    finally:
        for path in paths:
            top.at(path).changed()


def _one_by_one(top: Location, paths: list[str]) -> Mapping[str, OSError]:
    errors = {}
    for path in paths:
        try:
            with suppress(FileNotFoundError):
                delete(top.at(path))
        except OSError as error:
            errors[path] = error
    return errors


def remove_directories(top: Location, paths: list[str], failures: Failures) -> None:
    """Removes the directories of a tree that are listed parents first."""
    explained = bool(failures)
    for path in reversed(paths):
        try:
            with suppress(FileNotFoundError):
                rmdir(top.at(path))
        except OSError as error:
            if not (explained and error.errno == errno.ENOTEMPTY):
                failures.add(top.at(path), error)
                explained = True


def is_root(where: Location) -> bool:
    return where.resolved().rstrip("/") == where.at("/" * where.store.is_tree).resolved().rstrip(
        "/"
    )


def refuse_link(where: Location) -> None:
    """Keeps a recursive call from emptying the directory that a link points to."""
    if where.store.is_tree:
        parent, slash, name = where.path.rstrip("/").rpartition("/")
        holder = where.at(parent + slash or ("" if where.prefix else "."))
        if (
            name not in ("", ".", "..")
            and where.resolved() != f"{holder.resolved().rstrip('/')}/{name}"
        ):
            raise OSError(errno.ENOTDIR, "It is a symbolic link; use remove", where.shown)


def rmtree(where: Location, allow_root: bool) -> None:
    where.require("write", "remove files")
    root = is_root(where)
    if root and not allow_root:
        raise ValueError(f"{where.shown!r} is a root; to empty it, pass allow_root=True")
    refuse_link(where)
    failures = Failures("remove", where)
    directories = [] if root or not where.store.is_tree else [where.path]

    def files() -> Iterator[str]:
        for batch in descendants(where, onerror=failures.add):
            for item in batch:
                path = path_of(item)
                if isinstance(item, Info) and item.is_link:
                    yield path[:-1]
                elif path[-1] == "/" and where.store.is_tree:
                    directories.append(path)
                else:
                    yield path

    remove_files(where, files(), failures)
    remove_directories(where, directories, failures)
    failures.raise_any()
