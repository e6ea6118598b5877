"""Making and removing single directories and files."""

import errno
from collections.abc import Callable
from contextlib import suppress

from modfs.backend import Info
from modfs.errors import FileChangedError, TransientError, located
from modfs.listing.lookup import first_paths, not_a_directory, stat, stat_file, stat_or_none
from modfs.store import Location, Retry
from modfs.writing.sinks import write_all, write_options


def mkdir(where: Location) -> None:
    where.require("write", "make directories")
    if where.store.is_tree:
        _change(where, FileExistsError, where.store.backend.mkdir)
    elif not where.path:
        stat(where)  # a bucket is never created
        raise where.error(errno.EEXIST)
    elif stat_or_none(where.at(where.path.removesuffix("/"))):
        raise where.error(errno.EEXIST)
    else:
        write_marker(where)


def write_marker(where: Location) -> None:
    where.require("list", "make directories")
    marker = where.as_directory()
    write_all(marker, memoryview(b""), write_options(marker))


def makedirs(where: Location, exist_ok: bool = True) -> None:
    missing = [where]
    # Paths whose parent was there when looked for. Someone else may have only just made it.
    retried: set[str] = set()
    while missing:
        try:
            mkdir(missing[-1])
        except FileNotFoundError:
            parent = _parent(missing[-1])
            if not where.store.is_tree or not parent or missing[-1].path in retried:
                raise
            if stat_or_none(parent):
                retried.add(missing[-1].path)
            else:
                missing.append(parent)
            continue
        except FileExistsError:
            found = stat_or_none(missing[-1].as_directory())
            if not (found and found.is_dir):
                raise missing[-1].error(errno.ENOTDIR) from None
            if len(missing) == 1 and not exist_ok:
                raise
        missing.pop()


def make_parents(where: Location) -> None:
    """Makes the directories above `where`, in a store that needs them."""
    if where.store.is_tree and (parent := _parent(where)):
        makedirs(parent)


def _parent(where: Location) -> Location | None:
    path = where.path.rstrip("/").rpartition("/")[0]
    return where.at(path) if path else None


def rmdir(where: Location) -> None:
    where.require("write", "remove directories")
    if not where.path.strip("/") and (where.store.is_tree or not where.path):
        raise OSError(errno.EBUSY, "A root or bucket is never removed", where.shown)
    if where.store.is_tree:
        _change(where, FileNotFoundError, where.store.backend.rmdir)
        return
    where.require("list", "remove directories")
    marker = where.as_directory()
    paths = first_paths(marker, 2)
    if not paths:
        raise not_a_directory(where)
    if paths != [marker.path]:
        raise where.error(errno.ENOTEMPTY)
    delete(marker)


def remove(where: Location) -> None:
    where.require("write", "remove files")
    # A store of keys may take the removal of a missing one for a success.
    seen = None if where.store.is_tree else stat(where)
    if seen and seen.is_dir:
        raise where.error(errno.EISDIR)
    delete(where, seen=seen)


def delete(where: Location, version: str | None = None, seen: Info | None = None) -> None:
    """`seen` is what a `stat` has just found. A retry spares any file that has replaced that."""

    def delete(path: str) -> None:
        where.store.backend.delete(path, version)

    def replaced(retry: Retry) -> bool:
        if seen:
            now = stat_file(where, retry)
            return (now.version, now.write_id) != (seen.version, seen.write_id)
        return version is not None and stat_file(where, retry).version != version

    try:
        _change(where, FileNotFoundError, delete, replaced)
    finally:
        where.changed()


def _change(
    where: Location,
    done_already: type[OSError],
    method: Callable[[str], None],
    overtaken: Callable[[Retry], bool] = lambda retry: False,
) -> None:
    """Retries `method`. After a lost reply, the error `done_already` is that attempt's doing."""
    retry, doubt = Retry(where), False
    try:
        while not (doubt and overtaken(retry)):
            try:
                return where.attempt(method, where.path)
            except TransientError as error:
                doubt = doubt or error.maybe_applied
                retry.pause(error)
    except done_already:
        if not doubt:
            raise


def delete_unchanged(where: Location, version: str | None) -> None:
    """Removes the source of a move, unless it is no longer the version that was copied."""
    with suppress(FileNotFoundError):
        # Asked first, because some stores ignore the condition on a delete.
        if version is not None and stat_file(where).version != version:
            raise located(
                FileChangedError("It changed while being moved, so it is kept"), where.shown
            )
        delete(where, version)
