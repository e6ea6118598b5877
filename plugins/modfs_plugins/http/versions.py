"""Which state of a file a reply comes from, as far as its headers tell."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

from modfs_plugins.http.client import Address
from modfs_plugins.rest.replies import http_time

# Dates count whole seconds (two on FAT), and most servers build their ETags from them. Until this
# many have passed, the file can change again and look the same.
SETTLING = 3
_STRONG = re.compile(r'"[!#-~]*"')


class Mark(NamedTuple):
    """Differs after most changes, or, once `settled`, after all. Empty if the server gives none."""

    text: str
    settled: bool


def mark_of(headers: Mapping[str, str], size: int | None, scope: str) -> Mark:
    etag, modified = headers.get("etag", ""), http_time(headers.get("last-modified"))
    # By the server's own clock, which stamped the file.
    old = modified is not None and (http_time(headers.get("date")) or 0) >= modified + SETTLING
    if _STRONG.fullmatch(etag):
        return Mark(scope + etag, old or modified is None)
    if modified is None:
        return Mark(etag and scope + etag, False)
    return Mark(f"{scope}{int(modified)}-{size}{etag}", old)


def scope_of(asked: Address, reached: Address) -> str:
    """An ETag holds for one URL only, and a redirect may come to lead to another.

    The host and query are left out: they name a mirror and a signature, which vary.
    """
    if reached.target == asked.target:
        return ""
    return hashlib.sha256(reached.target.partition("?")[0].encode()).hexdigest()[:12] + ":"


def unless_headers(version: str | None, scope: str) -> dict[str, str]:
    """Never If-Modified-Since, which would take a file that was set back for the same."""
    if version and version.startswith(scope) and _STRONG.fullmatch(etag := version[len(scope) :]):
        return {"if-none-match": etag}
    return {}
