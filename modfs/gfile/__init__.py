"""A replacement for `tf.io.gfile`. Errors are Python's own, not those of `tf.errors`."""

import errno
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from modfs import urls
from modfs.errors import os_error
from modfs.filesystem import default as _fs
from modfs.gfile.files import GFile
from modfs.path import Path
from modfs.registry import schemes
from modfs.urls import UrlLike

__all__ = [
    "FileStatistics",
    "GFile",
    "copy",
    "exists",
    "get_registered_schemes",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: UrlLike) -> bool:
    return _fs.exists(path)


def isdir(path: UrlLike) -> bool:
    """Unlike TensorFlow's, it raises an error other than "not found": an outage is no answer."""
    return _fs.isdir(path)


def stat(path: UrlLike) -> FileStatistics:
    entry = _fs.stat(path)
    return FileStatistics(entry.size, round((entry.mtime or 0) * 1e6) * 1000, entry.is_dir)


def listdir(path: UrlLike) -> list[str]:
    try:
        return _fs.listdir(path)
    except NotADirectoryError as error:
        raise os_error(errno.ENOENT, error.filename) from error


def walk(
    top: UrlLike, topdown: bool = True, onerror: Callable[[OSError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """`onerror` is told of a directory that is not there. Any other error is raised."""

    def report(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error
        if onerror:
            onerror(os_error(errno.ENOENT, error.filename))

    for step in _fs.walk(top, topdown, report):
        if topdown:
            yield step
        for link in _links_to_follow(step[0], step[1]):
            yield from walk(link, topdown, onerror)
        if not topdown:
            yield step


def _links_to_follow(parent: str, directories: list[str]) -> Iterator[str]:
    """TensorFlow enters links to directories. One that leads back to its own path is passed by."""
    here = Path(parent)
    for name in directories if here.is_local else ():
        if (link := here / name).is_symlink():
            passed = (step.resolve() for step in (here, *here.parents))
            if link.resolve() not in passed:
                yield join(parent, name)


def glob(pattern: UrlLike | Iterable[UrlLike]) -> list[str]:
    """The matches of one pattern, or of each of several in turn."""
    if isinstance(pattern, str | bytes) or not isinstance(pattern, Iterable):
        pattern = [pattern]
    return [url for one in pattern for url in _fs.glob(_python_pattern(urls.as_text(one)))]


def _python_pattern(pattern: str) -> str:
    """TensorFlow's patterns have backslash escapes and `[^a]`, and their `**` is only a `*`."""

    def translate(found: re.Match[str]) -> str:
        escaped, negated = found.groups()
        if escaped:
            return f"[{escaped}]" if escaped in "*?[" else escaped
        return "*" if negated is None else f"[{'!' * bool(negated)}{found[0][1 + len(negated) :]}"

    if re.match(r"[^/]*[*?[]", pattern):
        pattern = "./" + pattern  # as TensorFlow spells matches in the working directory
    return re.sub(r"\\(.)|\[([\^!]?)\]?[^]/]*\]|\*+", translate, pattern)


def mkdir(path: UrlLike) -> None:
    if path != "":
        with suppress(FileExistsError):
            _fs.mkdir(path)


def makedirs(path: UrlLike) -> None:
    if path != "":  # as in makedirs(os.path.dirname("name"))
        _fs.makedirs(path)


def remove(path: UrlLike) -> None:
    _fs.remove(path)


def rmtree(path: UrlLike) -> None:
    """Removes a directory and all below it, or one file."""
    try:
        _fs.rmtree(path)
    except NotADirectoryError:
        _fs.remove(path)


def copy(src: UrlLike, dst: UrlLike, overwrite: bool = False) -> None:
    _fs.copy(src, dst, overwrite=overwrite)


def rename(src: UrlLike, dst: UrlLike, overwrite: bool = False) -> None:
    _fs.rename(src, dst, overwrite=overwrite)


def join(path: UrlLike, *paths: UrlLike) -> str:
    return posixpath.join(urls.as_text(path), *map(urls.as_text, paths))


def get_registered_schemes() -> list[str]:
    return ["", *schemes()]
