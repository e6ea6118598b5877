"""The half of `Path` that only computes: pathlib's `PurePath`."""

import fnmatch
import os
import pathlib
from collections.abc import Iterable
from functools import total_ordering
from typing import Self

from modfs import filesystem, urls
from modfs.filesystem import FileSystem
from modfs.path.parsing import Pieces, parse
from modfs.urls import UrlLike


@total_ordering
class PurePath:
    __slots__ = ("_fs", "_pieces", "_text")

    def __init__(self, *segments: UrlLike, fs: FileSystem | None = None) -> None:
        """`fs` is the `FileSystem` that this path, and each one derived from it, uses."""
        first, *rest = segments or ("",)
        if isinstance(first, PurePath):
            pieces, inherited = first._pieces, first._fs
        else:
            pieces, inherited = parse(urls.as_text(first)), filesystem.default
        self._fs: FileSystem = fs or inherited
        self._pieces: Pieces = _join(pieces, rest)
        self._text: str = self._pieces.text()

    def _derived(self, pieces: Pieces) -> Self:
        path = object.__new__(type(self))
        path._fs, path._pieces, path._text = self._fs, pieces, pieces.text()
        return path

    def _named(self, names: tuple[str, ...]) -> Self:
        return self._derived(Pieces(self.anchor, names))

    def with_segments(self, *segments: UrlLike) -> Self:
        return type(self)(*segments, fs=self._fs)

    def joinpath(self, *segments: UrlLike) -> Self:
        return self._derived(_join(self._pieces, segments))

    def __truediv__(self, segment: UrlLike) -> Self:
        return self.joinpath(segment) if _is_location(segment) else NotImplemented

    def __rtruediv__(self, base: UrlLike) -> Self:
        return self.with_segments(base, self) if _is_location(base) else NotImplemented

    def __str__(self) -> str:
        return self._text

    __modfs_url__ = as_posix = __str__

    def __fspath__(self) -> str:
        if not self.is_local:
            raise TypeError(f"{self!r} is not a local path; pass str(path), or path.open('rb')")
        return self._text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({urls.redacted(self._text)!r})"

    def __eq__(self, other: object) -> bool:
        return self._text == other._text if isinstance(other, PurePath) else NotImplemented

    def __lt__(self, other: "PurePath") -> bool:
        if not isinstance(other, PurePath):
            return NotImplemented
        return self._text.split("/") < other._text.split("/")

    def __hash__(self) -> int:
        return hash(self._text)

    def __getstate__(self) -> tuple[FileSystem, Pieces]:
        return self._fs, self._pieces

    def __setstate__(self, state: tuple[FileSystem, Pieces]) -> None:
        self._fs, self._pieces = state
        self._text = self._pieces.text()

    @property
    def fs(self) -> FileSystem:
        return self._fs

    @property
    def is_local(self) -> bool:
        return self._pieces.is_local

    @property
    def scheme(self) -> str:
        return "file" if self.is_local else self.anchor.partition(":")[0]

    @property
    def anchor(self) -> str:
        return self._pieces.anchor

    @property
    def drive(self) -> str:
        """The scheme and host: `s3://bucket`."""
        return self.anchor.removesuffix(self.root)

    @property
    def root(self) -> str:
        return self.anchor if self.is_local else "/"

    @property
    def parts(self) -> tuple[str, ...]:
        anchor, names, _ = self._pieces
        return (anchor, *names) if anchor else names

    @property
    def parent(self) -> Self:
        return self._named(self._pieces.names[:-1])

    @property
    def parents(self) -> tuple[Self, ...]:
        names = self._pieces.names
        return tuple(self._named(names[:count]) for count in reversed(range(len(names))))

    @property
    def name(self) -> str:
        names = self._pieces.names
        return names[-1] if names else ""

    # The rules for dots differ between versions of Python, so pathlib itself applies them.

    @property
    def suffix(self) -> str:
        return pathlib.PurePosixPath(self.name).suffix

    @property
    def suffixes(self) -> list[str]:
        return pathlib.PurePosixPath(self.name).suffixes

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.suffix)

    def with_name(self, name: str) -> Self:
        if not self.name:
            raise ValueError(f"{self!r} has an empty name")
        if name in ("", ".") or "/" in name:
            raise ValueError(f"Invalid name {name!r}")
        return self._named((*self._pieces.names[:-1], name))

    def with_stem(self, stem: str) -> Self:
        return self.with_name(pathlib.PurePosixPath(self.name).with_stem(stem).name)

    def with_suffix(self, suffix: str) -> Self:
        return self.with_name(pathlib.PurePosixPath(self.name).with_suffix(suffix).name)

    def is_absolute(self) -> bool:
        return bool(self.anchor)

    def as_uri(self) -> str:
        """A local path's is percent-encoded, as pathlib's is. Any other is the URL as it stands."""
        return pathlib.PurePosixPath(self._text).as_uri() if self.is_local else self._text

    def is_relative_to(self, other: UrlLike) -> bool:
        anchor, names, _ = self.with_segments(other)._pieces
        return anchor == self.anchor and self._pieces.names[: len(names)] == names

    def relative_to(self, other: UrlLike, *, walk_up: bool = False) -> Self:
        """A relative path, which leads back to this one when it is joined to `other`."""
        base = self.with_segments(other)
        for steps, start in enumerate((base, *base.parents) if walk_up else (base,)):
            if self.is_relative_to(start):
                below = self._pieces.names[len(start._pieces.names) :]
                if below[:1] == ("",):
                    raise ValueError(f"{self!r} relative to {base!r} would start with a slash")
                return self._derived(Pieces("", ("..",) * steps + below))
            if start.name == "..":
                break
        raise ValueError(f"{self!r} is not in the subpath of {base!r}")

    def match(self, pattern: UrlLike, *, case_sensitive: bool | None = None) -> bool:
        """A relative pattern matches from the right, and an absolute one the whole path."""
        anchor, wanted, _ = Pieces().joined(_segment(pattern))
        names = self._pieces.names
        if not anchor and not wanted:
            raise ValueError("empty pattern")
        if anchor and (anchor != self.anchor or len(names) != len(wanted)):
            return False
        pairs = zip(reversed(names), reversed(wanted), strict=False)
        return len(names) >= len(wanted) and all(_fits(*pair, case_sensitive) for pair in pairs)

    def full_match(self, pattern: UrlLike, *, case_sensitive: bool | None = None) -> bool:
        """Whether the whole path matches; `**` stands for any number of names."""
        anchor, wanted, _ = Pieces().joined(_segment(pattern))
        names = self._pieces.names
        if anchor != self.anchor and (anchor or wanted[:1] != ("**",)):
            return False
        # How many names the segments so far can have matched.
        reached = {0}
        for number, segment in enumerate(wanted, 1):
            if segment == "**" and reached:
                at_least = min(reached) + (number + bool(anchor) > 1 and number == len(wanted))
                reached = set(range(at_least, len(names) + 1))
            else:
                reached = {
                    at + 1
                    for at in reached
                    if at < len(names) and _fits(names[at], segment, case_sensitive)
                }
        return len(names) in reached


def _fits(name: str, pattern: str, case_sensitive: bool | None) -> bool:
    if case_sensitive is False:
        name, pattern = name.lower(), pattern.lower()
    return fnmatch.fnmatchcase(name, pattern)


def _is_location(value: object) -> bool:
    return isinstance(value, str | os.PathLike) or hasattr(value, "__modfs_url__")


def _segment(segment: UrlLike) -> str | Pieces:
    return segment._pieces if isinstance(segment, PurePath) else urls.as_text(segment)


def _join(pieces: Pieces, segments: Iterable[UrlLike]) -> Pieces:
    for segment in segments:
        pieces = pieces.joined(_segment(segment))
    return pieces
