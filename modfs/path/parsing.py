"""Splits a path or URL into the pieces that `Path` works with, and joins them again."""

import os
import pathlib
import re
from functools import lru_cache
from typing import NamedTuple

from modfs import urls
from modfs.errors import PluginError
from modfs.registry import registry

_WEB = ("http", "https")
_WEB_PATH = re.compile(r"([^?#]*?)(/?(?:[?#].*)?)", re.DOTALL)


class Pieces(NamedTuple):
    # "s3://bucket/" or "memory://"; locally "/", or "" for a relative path.
    anchor: str = ""
    names: tuple[str, ...] = ()
    # On the web: a closing slash, query and fragment. They belong to this URL alone.
    tail: str = ""

    @property
    def is_local(self) -> bool:
        return ":" not in self.anchor

    def text(self) -> str:
        anchor, names, tail = self
        path = "/".join(names)
        if anchor:
            # A directory with an empty name keeps its slash, or it would be its own parent.
            return anchor + path + ("/" if names and not names[-1] and not tail else tail)
        # A local name must not be taken for a home directory or a scheme.
        if names and (names[0][:1] == "~" or names[0][-1:] == ":"):
            return "./" + path
        return path or "."

    def joined(self, segment: "str | Pieces") -> "Pieces":
        if isinstance(segment, Pieces):
            return segment if segment.anchor else self._extended(segment.names)
        if segment in ("", "."):
            return self
        if ":" in segment and (whole := _parse_url(segment)):
            return whole
        if self.is_local:
            return self.joined(parse_local(segment))
        if segment[0] == "/":
            return _split(self.anchor, segment[1:])
        added = _split(self.anchor, segment)
        return Pieces(self.anchor, self.names + added.names, added.tail)

    def _extended(self, names: tuple[str, ...]) -> "Pieces":
        return Pieces(self.anchor, self.names + names) if names else self


def parse(text: str) -> Pieces:
    """A whole location, as `modfs.open` would understand it."""
    return (text and _parse_url(text)) or parse_local(os.path.expanduser(text))


def _parse_url(text: str) -> Pieces | None:
    scheme, rest = urls.split(text)
    if not scheme:
        if (lost := urls.mangled_scheme(text)) and lost in registry.schemes():
            raise ValueError(f"the URL must start with {lost}://; pathlib drops a slash")
        return None
    if scheme == "file":
        return parse_local(rest)
    if not _has_host(scheme, registry.revision):
        path = rest.lstrip("/")
        return _split(f"{scheme}://{rest[: len(rest) - len(path)]}", path)
    host = re.split("[/?#]" if scheme in _WEB else "/", rest, maxsplit=1)[0]
    return _split(f"{scheme}://{host}/", rest[len(host) :].removeprefix("/"))


@lru_cache(64)
def _has_host(scheme: str, revision: int) -> bool:
    """`revision` keeps an answer from outliving the plugin that gave it."""
    try:
        return registry.find(scheme).plugin.factory.traits.has_host
    except PluginError:  # reported when the path is used
        return True


def parse_local(text: str | pathlib.PurePath) -> Pieces:
    path = pathlib.PurePosixPath(text)
    return Pieces(path.anchor, path.parts[bool(path.anchor) :])


def _split(anchor: str, path: str) -> Pieces:
    """Keys are literal: only a closing slash is dropped."""
    tail = ""
    if anchor.partition(":")[0] in _WEB and (found := _WEB_PATH.fullmatch(path)):
        path, tail = found.groups()
    return Pieces(anchor, tuple(path.removesuffix("/").split("/")) if path else (), tail)
