"""Removes many files, or a whole tree."""

import errno
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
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
    store = top.store

    def delete_many(batch: list[str]) -> Mapping[str, OSError]:
        errors = store.backend.delete_many(batch)
        for error in errors.values():
            if isinstance(error, TransientError):
                raise error
        return errors

    def remove(batch: list[str]) -> Mapping[str, OSError]:
        if "delete_many" not in store.has:
            return _one_by_one(top, batch)
        try:
            return top.call(delete_many, batch)
        finally:
            for path in batch:
                top.at(path).changed()

    if "delete_many" in store.has:
        size, width = store.backend.traits.max_deletes, PARALLEL_BATCHES
    else:
        size, width = (256, 4) if store.native else (1, PARALLEL_DELETES)
    remaining = iter(paths)
    for batch, task in as_completed(remove, iter(lambda: list(islice(remaining, size)), []), width):
        errors = (
            dict.fromkeys(batch, task.error) if isinstance(task.error, OSError) else task.result()
        )
        for path, error in errors.items():
            failures.add(top.at(path), located(error, top.at(path).shown))


def _one_by_one(top: Location, paths: list[str]) -> dict[str, OSError]:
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
