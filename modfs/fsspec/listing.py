"""fsspec's calls that look at names."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from glob import has_magic
from typing import Any

from fsspec.utils import tokenize

from modfs.backend import Info
from modfs.entry import Entry
from modfs.errors import located
from modfs.fsspec.base import Base, in_parallel

Details = dict[str, Any]
MISSING = (FileNotFoundError, NotADirectoryError)
# pyarrow asks `isfile` only to raise the error that its next call, `open`, raises anyway. It opens
# a dataset's files one after another, so the question would double the time.
_ABOUT_TO_OPEN = ("FSSpecHandler.open_input_file", "FSSpecHandler.open_input_stream")


def details(name: str, info: Info) -> Details:
    """fsspec's description of a file, with the extra keys that users of s3fs know."""
    if info.is_dir:
        return {"name": name, "size": 0, "type": "directory"}
    found = {"name": name, "size": info.size, "type": "file", "version": info.version}
    if info.mtime is not None:
        found["mtime"] = info.mtime
        found["LastModified"] = datetime.fromtimestamp(info.mtime, UTC)
    if info.version is not None:
        found["ETag"] = f'"{info.version}"'
    if info.content_type:
        found["ContentType"] = info.content_type
    if info.metadata:
        found["Metadata"] = dict(info.metadata)
    return found


def check_depth(maxdepth: int | None) -> None:
    if maxdepth is not None and maxdepth < 1:
        raise ValueError("maxdepth must be at least 1")


class Listing(Base):
    def info(self, path: Any, version_id: str | None = None, **_: Any) -> Details:
        name, version_id = self._split_version(path, version_id)
        if not version_id:
            return details(name, self.modfs.stat(self._prefix + name).info)
        with self.open(name, version_id=version_id) as file:
            return {**file.details, "VersionId": version_id}

    # Unlike fsspec's own, these three let every error but "not found" through.

    def exists(self, path: Any, **kwargs: Any) -> bool:
        try:
            return not self._strip_protocol(path) or bool(self.info(path, **kwargs))
        except MISSING:
            return False

    def isfile(self, path: Any) -> bool:
        if sys._getframe(1).f_code.co_qualname in _ABOUT_TO_OPEN:
            return True
        name, version_id = self._split_version(path)
        return self.exists(path) if version_id else self.modfs.isfile(self._prefix + name)

    def isdir(self, path: Any) -> bool:
        return not self._strip_protocol(path) or self.modfs.isdir(self._url(path))

    def sizes(self, paths: Iterable[Any], **_: Any) -> list[int]:
        return in_parallel(self.size, paths)

    def modified(self, path: Any, **kwargs: Any) -> datetime:
        found = self.info(path, **kwargs)
        if found["type"] == "directory":
            raise self._locate(path).error(errno.EISDIR)
        if "mtime" not in found:
            reason = "This store does not say when a file was modified"
            raise located(io.UnsupportedOperation(reason), self._locate(path).shown)
        return datetime.fromtimestamp(found["mtime"], UTC)

    def ukey(self, path: Any) -> str:
        # Not the time, which a listing may give more exactly than `stat`.
        found = self.info(path)
        return str(tokenize(found["name"], found["size"], found.get("version") or found))

    def checksum(self, path: Any, **_: Any) -> int:
        return int(self.ukey(path), 16)

    def sign(self, path: Any, expiration: float = 100, **kwargs: Any) -> str:
        if kwargs:
            raise ValueError(f"modfs signs only plain reads, so it cannot honour {min(kwargs)!r}")
        return self.modfs.presign(self._url(path), expiration)

    def url(self, path: Any, expires: float = 3600, **kwargs: Any) -> str:
        return self.sign(path, expires, **kwargs)

    def ls(self, path: Any, detail: bool = False, **kwargs: Any) -> list[Any]:
        if kwargs.get("versions"):
            raise io.UnsupportedOperation("modfs does not list the versions of a file")
        url = self._url(path)
        try:
            entries = list(self.modfs.scandir(url))
        except NotADirectoryError:
            entries = [self.modfs.stat(url)]
        if detail:
            return [details(self._name(entry), entry.info) for entry in entries]
        return list(dict.fromkeys(map(self._name, entries)))

    def walk(self, path: Any, *args: Any, **kwargs: Any) -> Any:
        # fsspec's default is to pass over any error, as if the directory were empty.
        return super().walk(path, *args, **{"on_error": _unless_missing} | kwargs)

    def find(
        self,
        path: Any,
        maxdepth: int | None = None,
        withdirs: bool | None = False,
        detail: bool = False,
        prefix: str = "",
        **_: Any,
    ) -> Any:
        check_depth(maxdepth)
        top, start = self._strip_protocol(path), len(self._prefix)
        try:
            below = self._below(self._prefix + top, maxdepth, bool(withdirs))
            # Entries that are not needed are not kept: the garbage collector would visit each.
            found: dict[str, Any] = {entry.url[start:]: detail and entry for entry in below}
        except NotADirectoryError:
            found, withdirs = {}, False
            with suppress(*MISSING):
                found[top] = self.modfs.stat(self._prefix + top)
        except FileNotFoundError:
            found, withdirs = {}, False
        names = [name for name in found if name.startswith(f"{top}/{prefix}")] if prefix else found
        names = sorted([top, *names] if withdirs and top and not prefix else names)
        if not detail:
            return names
        root = Info(top, is_dir=True)
        return {name: details(name, found[name].info if name in found else root) for name in names}

    def _below(self, url: str, maxdepth: int | None, withdirs: bool) -> Iterator[Entry]:
        if maxdepth is None:
            return self.modfs.find(url, directories=withdirs)

        def children(directory: Entry) -> list[Entry]:
            try:
                return list(self.modfs.scandir(directory))
            except FileNotFoundError:  # removed since its parent was read
                return []

        level = list(self.modfs.scandir(url))
        found = level.copy()
        while (maxdepth := maxdepth - 1) and level:
            listings = in_parallel(children, (entry for entry in level if entry.is_dir))
            level = [entry for listing in listings for entry in listing]
            found += level
        return (entry for entry in found if withdirs or not entry.is_dir)

    def du(
        self,
        path: Any,
        total: bool = True,
        maxdepth: int | None = None,
        withdirs: bool = False,
        **_: Any,
    ) -> Any:
        found = self.find(path, maxdepth, withdirs, detail=True)
        sizes = {name: file["size"] for name, file in found.items()}
        return sum(sizes.values()) if total else sizes

    def glob(
        self,
        path: Any,
        maxdepth: int | None = None,
        detail: bool = False,
        withdirs: bool = True,
        **_: Any,
    ) -> Any:
        check_depth(maxdepth)
        pattern = self._strip_protocol(path)
        if any("**" in segment and segment != "**" for segment in pattern.split("/")):
            raise ValueError("Invalid pattern: '**' can only be an entire path component")
        slash = "/" if has_magic(pattern) and str(path).endswith("/") else ""
        start = len(self._prefix)
        urls = self.modfs.glob(self._prefix + pattern + slash)
        names = sorted({url[start:].rstrip("/") for url in urls})
        if maxdepth is not None and "**" in pattern:
            deepest = pattern[: pattern.index("**")].count("/") + maxdepth - 1
            names = [name for name in names if name.count("/") <= deepest]
        if withdirs and not detail:
            return names
        found = dict(zip(names, in_parallel(self.info, names), strict=True))
        found = {name: one for name, one in found.items() if withdirs or one["type"] == "file"}
        return found if detail else list(found)

    def expand_path(
        self,
        path: Any,
        recursive: bool = False,
        maxdepth: int | None = None,
        assume_literal: bool = False,
        **_: Any,
    ) -> list[str]:
        return sorted(expand(self, path, recursive, maxdepth, assume_literal))

    def _name(self, entry: Entry) -> str:
        return entry.url[len(self._prefix) :]


def expand(
    fs: Any, paths: Any, recursive: bool, maxdepth: int | None, literal: bool = False
) -> dict[str, Details | None]:
    """The names that `paths` stand for in any fsspec filesystem, each with what was learnt of it.

    A name that exists is never taken for a pattern, so `a[1].txt` cannot mean `a1.txt`.
    """
    check_depth(maxdepth)
    names = [fs._strip_protocol(one) for one in (paths if is_several(paths) else [paths])]

    def expand_one(name: str) -> dict[str, Any]:
        if literal or not has_magic(name) or fs.exists(name):
            return _tree(fs, name, maxdepth) if recursive else {name: None}
        found: dict[str, Any] = fs.glob(name, maxdepth=maxdepth, detail=True)
        if recursive and maxdepth != 1:
            directories = [match for match, one in found.items() if one["type"] == "directory"]
            tops = [top for top in directories if top.rpartition("/")[0] not in found or maxdepth]
            for tree in in_parallel(lambda top: _tree(fs, top, maxdepth and maxdepth - 1), tops):
                found |= tree
        return found

    asked = [name for name in names if recursive or has_magic(name)]
    expanded: dict[str, Details | None] = dict.fromkeys(set(names).difference(asked))
    for found in in_parallel(expand_one, asked):
        expanded |= found
    if names and not expanded:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(paths))
    return expanded


def is_several(paths: Any) -> bool:
    return isinstance(paths, Iterable) and not isinstance(paths, str | bytes)


def _tree(fs: Any, top: str, maxdepth: int | None) -> dict[str, Any]:
    return dict(fs.find(top, maxdepth=maxdepth, withdirs=True, detail=True))


def _unless_missing(error: OSError) -> None:
    if not isinstance(error, MISSING):
        raise error
