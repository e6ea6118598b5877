"""What a case may need, and the proof that a store which lacks it refuses instead of pretending."""

import errno
import io
from collections.abc import Callable, Iterable
from functools import partial

from modfs import Query, Source, Want
from modfs_conformance.catalogue import Check
from modfs_conformance.checks import expect, raises
from modfs_conformance.site import DATA, Site, drain


def _call(attempt: Callable[[Site, str], object]) -> Check:
    """A call of the facade must raise `io.UnsupportedOperation`, and change nothing."""

    def check(s: Site) -> None:
        url = s.file()
        with s.raises(errno.ENOTSUP):
            attempt(s, url)
        expect(s.stored(), DATA)

    return check


def _method(attempt: Callable[[Site, str], object]) -> Check:
    """So must a method that the backend's class does not declare."""

    def check(s: Site) -> None:
        with raises(io.UnsupportedOperation):
            attempt(s, s.path("file"))

    return check


def _no_versions(s: Site) -> None:
    # A version that `read` gave alone would be cached under, and no case would have checked it.
    s.file()
    drain(chunk := s.backend.read(s.path("file"), 0, 4, Want()))
    if s.backend.stat(s.path("file")).version is None:
        expect(chunk and chunk.version, None, "the version from read, as stat gives none")


def _unordered(s: Site) -> None:
    made = s.files("b", "a", "c")
    with s.pages_of(1):
        s.holds(made)


def _copy(s: Site, path: str) -> object:
    s.file()
    return s.backend.copy(Source(s.backend, s.backend.stat(path)), path + "2", s.write_options())


_scan = _method(lambda s, path: s.backend.scan(Query(path)))
_scandir = _method(lambda s, path: s.backend.scandir(path))

REFUSALS: dict[str, Check] = {
    "list": _call(lambda s, url: s.fs.listdir(s.root)),
    "write": _call(lambda s, url: s.fs.write_bytes(url, b"new")),
    "exclusive_create": _call(lambda s, url: s.fs.open(url, "xb").close()),
    "compare_and_swap": _call(lambda s, url: s.fs.write_bytes(url, b"new", if_version="1")),
    "append": _call(lambda s, url: s.fs.open(url, "ab").close()),
    "in_place": _call(lambda s, url: s.fs.open(url, "wb", atomic=False).close()),
    "metadata": _call(lambda s, url: s.fs.write_bytes(url, b"new", metadata={"a": "b"})),
    "old_versions": _call(lambda s, url: s.fs.open(url, "rb", version_id="1")),
    "presign": _call(lambda s, url: s.fs.presign(url)),
    "versions": _no_versions,
    "ordered": _unordered,
    "Backend.scan": _scan,
    "Backend.scandir": _scandir,
    "Backend.write": _method(
        lambda s, path: s.backend.write(path, memoryview(b""), s.write_options())
    ),
    "Backend.upload": _method(lambda s, path: s.backend.upload(path, s.write_options())),
    "Backend.create": _method(lambda s, path: s.backend.create(path, s.write_options())),
    "Backend.delete_many": _method(lambda s, path: s.backend.delete_many([path])),
    "Backend.copy": _method(_copy),
    "Backend.rename": _method(lambda s, path: s.backend.rename(path, path + "2", True)),
    "Backend.open_native": _method(lambda s, path: s.backend.open_native(path, "rb")),
}


def first_lacking(s: Site, needs: Iterable[str]) -> str | None:
    return next(filter(partial(_lacks, s), needs), None)


def _lacks(s: Site, need: str) -> bool:
    if need.startswith("Backend."):
        return need.removeprefix("Backend.") not in s.methods
    if need == "ordered":
        return not s.traits.ordered
    if need == "versions":  # nothing declares them, but compare-and-swap cannot do without
        return "compare_and_swap" not in s.abilities and s.fs.stat(s.file()).version is None
    return need not in s.abilities
