"""Expands a pattern level by level, listing only what can still match."""

import fnmatch
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from modfs.listing.lookup import stat_or_none
from modfs.listing.scan import children, descendants, path_of
from modfs.store import Location
from modfs.workers import as_completed

MAX_PATTERN = 4096
PARALLEL_LISTINGS = 128
_WILDCARD = re.compile(r"[*?[]")


def glob(pattern: Location) -> list[str]:
    """Sorted URLs. As in Python, a pattern that ends in a slash gives directories, with theirs."""
    if len(pattern.path) > MAX_PATTERN:
        raise ValueError(f"the pattern is longer than the limit of {MAX_PATTERN} characters")
    if pattern.store.backend.traits.has_host and _WILDCARD.search(pattern.prefix.split("[")[0]):
        raise ValueError("a pattern cannot have a wildcard in its bucket or host")
    if not _WILDCARD.search(pattern.path):
        return [pattern.url] if stat_or_none(pattern) else []
    pattern.require("list", "expand patterns")
    segments = pattern.path.split("/")
    paths = [""]
    while segments and paths:
        literal = ""
        while len(segments) > 1 and not _WILDCARD.search(segments[0]):
            literal += segments.pop(0) + "/"
        count = len(segments) if segments[0] == "**" else 1
        # A closing slash belongs to the segment before it.
        count += segments[count:] == [""]
        step, segments = segments[:count], segments[count:]
        expand = partial(_deep if step[0] == "**" else _level, step, bool(segments))
        paths = _each(expand, [pattern.at(path + literal) for path in paths])
    return sorted({pattern.prefix + path for path in paths if path or pattern.prefix})


def _each(expand: Callable[[Location], Iterator[str]], directories: list[Location]) -> list[str]:
    def matches(directory: Location) -> list[str]:
        found: list[str] = []
        with suppress(FileNotFoundError, NotADirectoryError):
            found.extend(expand(directory))
        return found

    if len(directories) == 1 or directories[0].store.native:
        return [path for directory in directories for path in matches(directory)]
    ended = as_completed(matches, directories, PARALLEL_LISTINGS)
    return [path for _, task in ended for path in task.result()]


def _level(step: Sequence[str], goes_on: bool, directory: Location) -> Iterator[str]:
    segment, only_directories = step[0], goes_on or len(step) > 1
    if not _WILDCARD.search(segment):
        path = directory.path + segment + "/" * only_directories
        if stat_or_none(directory.at(path)):
            yield path
        return
    matches, start = _matcher(segment), len(directory.path)
    for batch in children(directory, _WILDCARD.split(segment)[0], must_exist=False):
        for path in map(path_of, batch):
            bare = path.removesuffix("/")
            if (bare != path or not only_directories) and bare[start:] and matches(bare[start:]):
                yield path if only_directories else bare


def _deep(step: Sequence[str], goes_on: bool, directory: Location) -> Iterator[str]:
    """Matches segments that begin with `**` against one listing of everything below.

    It tracks the set of segments that a path may have reached, so no pattern can backtrack.
    """
    only_directories = step[-1] == ""
    segments = step[:-1] if only_directories else step
    matchers = [None if segment == "**" else _matcher(segment) for segment in segments]
    end = len(segments)

    def closed(reached: set[int]) -> set[int]:
        for at in range(end):
            if at in reached and not matchers[at]:
                reached.add(at + 1)
        return reached

    def advance(reached: set[int], name: str) -> set[int]:
        return {
            at + 1 if matcher else at
            for at in reached
            if at < end and ((matcher := matchers[at]) is None or matcher(name))
        }

    def ends_with(reached: set[int], name: str) -> bool:
        return end - 1 in reached and (matchers[-1] is None or bool(matchers[-1](name)))

    # The directories that lead to the previous path, each with the segments that it has reached.
    trail = [(directory.path, closed({0}))]
    exists = directory.store.is_tree
    for batch in descendants(directory, must_exist=False):
        exists = exists or bool(batch)
        for path in map(path_of, batch):
            while not path.startswith(trail[-1][0]):
                trail.pop()
            while cut := path.find("/", len(trail[-1][0])) + 1:
                parent, reached = trail[-1]
                name = path[len(parent) : cut - 1]
                trail.append((path[:cut], closed(advance(reached, name))))
                if ends_with(reached, name):
                    yield path[:cut] if only_directories or not name else path[: cut - 1]
                # A closing ** that matches nothing leaves the slash before it.
                if end in closed(advance(reached - {end - 1}, name)):
                    yield path[:cut]
            parent, reached = trail[-1]
            if path != parent and not only_directories and ends_with(reached, path[len(parent) :]):
                yield path
    if exists and end in trail[0][1]:
        yield directory.path


def _matcher(segment: str) -> Callable[[str], object]:
    return re.compile(fnmatch.translate(segment)).match
