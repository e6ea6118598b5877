"""What is at one path."""

import errno

from modfs.backend import Info, Query
from modfs.listing.pages import serial_pages
from modfs.store import Location, Retry


def stat_file(where: Location, retry: Retry | None = None) -> Info:
    """What the backend knows of the path itself. In a store of keys, that is only ever a file."""
    return where.call(where.store.backend.stat, where.path, retry=retry)


def stat(where: Location) -> Info:
    store = where.store
    if not store.lists or store.is_tree:
        info = stat_file(where)
        if not info.is_dir and store.is_tree and where.path.endswith("/"):
            raise where.error(errno.ENOTDIR)
        return info
    if where.path[-1:] in "/":
        if holds_keys(where):
            return Info(where.path, is_dir=True)
        raise not_a_directory(where)
    try:
        return stat_file(where)
    except FileNotFoundError:
        if holds_keys(where.as_directory()):
            return Info(where.path, is_dir=True)
        raise


def stat_or_none(where: Location) -> Info | None:
    try:
        return stat(where)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_directory(where: Location) -> bool:
    store = where.store
    if store.is_tree or not store.lists:
        return bool((info := stat_or_none(where)) and info.is_dir)
    try:
        return holds_keys(where.as_directory())
    except FileNotFoundError:
        return False


def is_file(where: Location) -> bool:
    try:
        return not stat_file(where.as_file()).is_dir
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return False


def first_paths(directory: Location, count: int) -> list[str]:
    """Up to `count` of the keys below a directory in a store of keys."""
    found: list[str] = []
    for page in serial_pages(directory, Query(directory.path, limit=count)):
        found += (info.path for info in page)
        if len(found) >= count:
            break
    return found[:count]


def holds_keys(directory: Location) -> bool:
    # The root of a host that exists is a directory even when it is empty.
    return bool(first_paths(directory, 1)) or not directory.path


def not_a_directory(where: Location) -> OSError:
    """The error for a directory call on a prefix that no key has."""
    try:
        is_file = not stat_file(where.at(where.path.removesuffix("/"))).is_dir
    except FileNotFoundError:
        is_file = False
    return where.error(errno.ENOTDIR if is_file else errno.ENOENT)
