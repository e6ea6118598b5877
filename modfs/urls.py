"""Splits what users type into a scheme and the rest. Nothing is decoded or normalised."""

import errno
import os
import re
from typing import Protocol, TypeAlias

from modfs.errors import os_error


class HasUrl(Protocol):
    """A `modfs.Path` or an `Entry`."""

    def __modfs_url__(self) -> str: ...


UrlLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes] | HasUrl

SCHEME = r"[A-Za-z][A-Za-z0-9+._-]*"
_URL = re.compile(rf"({SCHEME})://")
_PADDED_URL = re.compile(rf"[\s\ufeff\"']+{SCHEME}://")
_CHAINED_URL = re.compile(rf"(?:{SCHEME}::)+{SCHEME}://")
_ONE_SLASH = re.compile(rf"({SCHEME}):[/\\]")
_PASSWORD = re.compile(rf"^({SCHEME}://[^/:]*:)[^/]*@")


def as_text(location: UrlLike) -> str:
    """The string form of a URL, path or `modfs.Path`."""
    if isinstance(location, str):
        return location
    return location.__modfs_url__() if hasattr(location, "__modfs_url__") else os.fsdecode(location)


def split(url: str) -> tuple[str, str]:
    """The lower-case scheme and all that follows `://`. A plain path has the scheme ""."""
    if found := _URL.match(url):
        scheme, rest = found[1].lower(), url[found.end() :]
        if scheme == "file":
            rest = rest[9:] if rest[:10].lower() == "localhost/" else os.path.expanduser(rest)
        return scheme, rest
    if not url:
        raise os_error(errno.ENOENT, url)
    if _PADDED_URL.match(url):
        raise ValueError("the URL has a space or quote before its scheme; remove it")
    if _CHAINED_URL.match(url):
        raise ValueError("chained URLs (a::b://...) work through fsspec: modfs.fsspec.install()")
    if url[:6].lower() == "file:/":
        return "file", url[5:]
    return "", os.path.expanduser(url)


def mangled_scheme(path: str) -> str | None:
    """The scheme of a URL that lost a slash, as `pathlib.Path("s3://b/k")` does."""
    found = _ONE_SLASH.match(path)
    return found[1].lower() if found else None


def redacted(url: str) -> str:
    """`url` without its password or, on the web, its query, which may hold a signature."""
    if url[:8].lower().startswith(("http://", "https://")) and "?" in url:
        url = url.partition("?")[0] + "?..."
    return _PASSWORD.sub(r"\1***@", url) if "@" in url else url
