"""Renames in one step where the store can, and otherwise copies first and removes after."""

import errno
from collections.abc import Callable

from modfs.listing.lookup import first_paths, stat, stat_or_none
from modfs.listing.scan import children
from modfs.store import Location
from modfs.trees.copying import Oversight, copy_file
from modfs.trees.removing import is_root, refuse_link
from modfs.trees.transfer import TreeTransfer
from modfs.writing.directories import delete_unchanged


def rename(
    source: Location,
    target: Location,
    overwrite: bool,
    progress: Callable[[int], object] = lambda size: None,
) -> None:
    source.require("write", "remove files")
    target.require("write", "write")
    store = source.store
    if store is target.store and store.is_tree and "rename" in store.has:
        if target.path[-1:] in "/" and not stat(source).is_dir:
            raise target.error(errno.EISDIR)
        if _rename_in_store(source, target, overwrite):
            return
    info = stat(source)
    if source.resolved().removesuffix("/") == target.resolved().removesuffix("/"):
        if not overwrite:
            raise target.error(errno.EEXIST)
        if not info.is_dir:
            target.as_file()
    elif not info.is_dir:
        target.as_file()
        renames = store is target.store and not store.is_tree and "rename" in store.has
        if not (renames and _rename_in_store(source, target, overwrite)):
            delete_unchanged(
                source, copy_file(source, target, overwrite, Oversight(progress), info)
            )
    elif is_root(source):
        raise OSError(errno.EBUSY, "A root or bucket cannot be moved", source.shown)
    else:
        refuse_link(source)
        if not target.resolved().startswith(source.resolved().removesuffix("/") + "/"):
            _check_vacant(target, overwrite)
        TreeTransfer(source, target, overwrite, move=True, progress=progress).run()


def _rename_in_store(source: Location, target: Location, overwrite: bool) -> bool:
    """False if the two are on different devices."""
    store = source.store
    try:
        # Not retried: after a lost reply, a second try would find no source.
        source.attempt(store.backend.rename, source.path, target.path, overwrite)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
        error.filename2 = target.shown
        raise
    finally:
        if not store.native:
            store.changes += 1
            store.cache.drop_matching(
                lambda key: key[0] is store and key[1].startswith((source.path, target.path))
            )
    return True


def _check_vacant(target: Location, overwrite: bool) -> None:
    """As for `os.rename`, a directory may replace only an empty one."""
    found = stat_or_none(target.at(target.path.removesuffix("/")) if target.path[1:] else target)
    if found is None:
        parent = target.path.rstrip("/").rpartition("/")[0]
        if target.store.is_tree and parent:
            stat(target.at(parent + "/"))
        return
    if not overwrite:
        raise target.error(errno.EEXIST)
    if not found.is_dir:
        raise target.error(errno.ENOTDIR)
    marker = target.as_directory()
    if target.store.is_tree:
        occupied = any(children(target))
    else:
        occupied = first_paths(marker, 2) not in ([], [marker.path])
    if occupied:
        raise target.error(errno.ENOTEMPTY)
