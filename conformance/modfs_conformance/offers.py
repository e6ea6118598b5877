"""What a case may need, and the proof that a store which lacks it refuses instead of pretending."""

import errno
import io
from collections.abc import Callable, Iterable

from modfs import Query, Upload, Want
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
    return s.backend.copy(s.source(), path + "2", s.write_options())


def _bypasses_the_cache(s: Site) -> None:
    url = s.file()
    with s.watching("read") as reads:
        expect((s.fs.read_bytes(url), reads), (DATA, []))


def _streams_a_conditional_copy(s: Site) -> None:
    source, target = s.file(), s.file("target", b"old")
    with s.raises(errno.EEXIST):
        s.fs.copy(source, target, overwrite=False)
    expect(s.stored("target"), b"old")


def _streams_a_large_copy(s: Site) -> None:
    with s.limits(max_copy_size=1):
        s.fs.copy(s.file(), s.url("target"))
    expect(s.stored("target"), DATA)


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
    "block_cache": _bypasses_the_cache,
    "conditional_copy": _streams_a_conditional_copy,
    "Upload.copy_part": _streams_a_large_copy,
    "Backend.mmap": _method(lambda s, path: s.backend.mmap(path)),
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
    return next((need for need in needs if not _offers(s, need)), None)


def _offers(s: Site, need: str) -> bool:
    if need.startswith("Backend."):
        return need.removeprefix("Backend.") in s.methods
    return _PROBES[need](s) if need in _PROBES else need in s.abilities


def _has_versions(s: Site) -> bool:
    # Nothing declares them, but compare-and-swap cannot do without.
    return "compare_and_swap" in s.abilities or s.fs.stat(s.file()).version is not None


def _copies_on_condition(s: Site) -> bool:
    """`copy` may decline a condition that its store would ignore. The core then streams."""
    s.file("probe")
    options = s.write_options(must_not_exist=s.traits.exclusive_create)
    try:
        s.backend.copy(s.source("probe"), s.path("probed"), options)
    except io.UnsupportedOperation:
        return False
    finally:
        s.backend.delete(s.path("probe"), None)
    s.backend.delete(s.path("probed"), None)
    return True


def _copies_parts(s: Site) -> bool:
    upload = s.backend.upload(s.path("probe"), s.write_options())
    upload.abort()
    return getattr(type(upload), "copy_part", Upload.copy_part) is not Upload.copy_part


# The needs that are neither an ability nor a method of the backend.
_PROBES: dict[str, Callable[[Site], bool]] = {
    "versions": _has_versions,
    "ordered": lambda s: s.traits.ordered,
    "block_cache": lambda s: "open_native" not in s.methods,
    "conditional_copy": _copies_on_condition,
    "Upload.copy_part": _copies_parts,
}
