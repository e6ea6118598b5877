"""Reads fsspec's `info` dictionaries, whose keys differ from driver to driver."""

import time
from datetime import datetime

from modfs.backend import Info
from modfs_plugins.fsspec_bridge.session import Details

# Keys whose value changes whenever the bytes do.
_TAGS = ("ETag", "etag", "blob_id", "sha")
_TIMES = ("mtime", "LastModified", "last_modified", "modified", "updated")
# A time identifies a version only when no later write can get the same one. This covers times in
# whole seconds, and a server whose clock is somewhat behind.
SETTLING_SECONDS = 60


def is_directory(details: Details) -> bool:
    return bool(details["type"] == "directory")


def is_link(details: Details) -> bool:
    return bool(details["type"] == "link" or details.get("islink"))


def stamp(details: Details) -> str:
    """All that shows a change of the file, however recent."""
    return _tag(details) or f"{details.get('size')}-{_mtime(details)}-{details.get('ino') or ''}"


def describe(path: str, details: Details) -> Info:
    mtime = _mtime(details)
    if is_directory(details):
        return Info(path, mtime=mtime, is_dir=True)
    settled = _tag(details) or (mtime and mtime < time.time() - SETTLING_SECONDS)
    return Info(path, details.get("size") or 0, mtime, stamp(details) if settled else None)


def _tag(details: Details) -> str | None:
    tags = (str(details[key]) for key in _TAGS if details.get(key))
    return next((tag for tag in tags if not tag.startswith("W/")), None)


def _mtime(details: Details) -> float | None:
    for value in map(details.get, _TIMES):
        if isinstance(value, datetime) and value.tzinfo:
            return value.timestamp()
        if isinstance(value, int | float):
            return float(value)
    return None
