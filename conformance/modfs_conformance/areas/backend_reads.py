"""The backend's own `stat`, `read` and shortcuts, with no core between to hide a fault."""

import hashlib
import io
import time
from contextlib import suppress

from modfs import Chunk, FileChangedError, Info, Want
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect, raises
from modfs_conformance.parallel import together
from modfs_conformance.site import DATA, Site, drain, noise

DAY = 86400


def _read(s: Site, start: int = 0, stop: int = 100, **want: str | None) -> Chunk | None:
    return s.backend.read(s.path("file"), start, stop, Want(**want))


def _gives(s: Site, data: bytes, start: int, stop: int, **want: str | None) -> Chunk:
    chunk = _read(s, start, stop, **want)
    found = drain(chunk)
    assert chunk
    expect(found, data if chunk.whole else data[start:stop], (start, stop))
    confirm(chunk.size in (None, len(data)), f"the whole file's size, {len(data)}", chunk.size)
    return chunk


@case()
def backend_stat_gives_the_size_of_a_file(s: Site) -> None:
    s.file(data=noise(70_001))
    info = s.backend.stat(s.path("file"))
    confirm(isinstance(info, Info) and type(info.size) is int, "an Info with an int size", info)
    expect((info.size, bool(info.is_dir)), (70_001, False))


@case()
def backend_stat_gives_the_time_in_seconds_since_the_epoch(s: Site) -> None:
    s.file()
    mtime, now = s.backend.stat(s.path("file")).mtime, time.time()
    near = isinstance(mtime, int | float) and abs(mtime - now) < DAY
    confirm(mtime is None or near, f"None, or about {now:.0f}", mtime)


@case()
def backend_stat_gives_only_a_true_md5(s: Site) -> None:
    s.file()
    found = s.backend.stat(s.path("file")).md5
    true = hashlib.md5(DATA, usedforsecurity=False).hexdigest()
    confirm(found in (None, true), f"None or {true!r}", found)


@case()
def backend_stat_of_the_start_of_a_name_is_not_found(s: Site) -> None:
    s.file()
    with raises(FileNotFoundError):
        s.backend.stat(s.path("fil"))


@case()
def backend_stat_follows_a_replacement(s: Site) -> None:
    for data in (DATA, DATA * 3, b""):
        s.file(data=data)
        expect(s.backend.stat(s.path("file")).size, len(data))


@case()
def backend_stat_does_not_remember_that_a_file_was_missing(s: Site) -> None:
    with raises(FileNotFoundError):
        s.backend.stat(s.path("file"))
    s.file()
    expect(s.backend.stat(s.path("file")).size, len(DATA))


@case()
def backend_read_gives_every_range_of_a_small_file(s: Site) -> None:
    s.file(data=(data := b"01234"))
    for start in range(len(data)):
        for stop in range(start + 1, len(data) + 1):
            _gives(s, data, start, stop)


@case()
def backend_read_of_an_empty_range_is_empty(s: Site) -> None:
    s.file()
    for start in (0, 2, len(DATA)):
        _gives(s, DATA, start, start)


@case()
def backend_read_across_the_end_is_short(s: Site) -> None:
    s.file()
    for start, stop in ((0, 5), (3, 5), (1, 1 << 30)):
        _gives(s, DATA, start, stop)


@case()
def backend_read_at_the_end_is_empty(s: Site) -> None:
    s.file()
    _gives(s, DATA, len(DATA), len(DATA) + 1)


@case()
def backend_read_beyond_the_end_is_empty(s: Site) -> None:
    s.file()
    _gives(s, DATA, 100, 200)


@case()
def backend_read_takes_offsets_above_32_bits(s: Site) -> None:
    s.file()
    _gives(s, DATA, (1 << 32) + 1, (1 << 32) + 3)


@case()
def backend_read_of_an_empty_file_is_empty(s: Site) -> None:
    s.file(data=b"")
    _gives(s, b"", 0, 100)


@case()
def backend_read_gives_all_of_a_long_range(s: Site) -> None:
    s.file(data=(data := noise((2 << 20) + 77)))
    _gives(s, data, 33, len(data) - 11)


@case()
def backend_read_of_a_missing_file_is_not_found(s: Site) -> None:
    s.file("file.not")
    for start, stop in ((0, 1), (5, 9), (0, 0)):
        with raises(FileNotFoundError):
            drain(_read(s, start, stop))


@case()
def backend_read_follows_a_replacement(s: Site) -> None:
    for data in (b"first", b"other", b"the longest", b"end"):
        s.file(data=data)
        _gives(s, data, 1, 100)


@case()
def backend_read_replies_are_independent_of_each_other(s: Site) -> None:
    s.file(data=(data := noise(200_000)))
    first, second = _read(s, 0, 100_000), _read(s, 100_000, 200_000)
    for chunk, part in ((second, data[100_000:]), (first, data[:100_000])):
        expect(drain(chunk), data if chunk and chunk.whole else part)


@case()
def backend_read_may_be_dropped_half_way(s: Site) -> None:
    s.file(data=(data := noise(300_000)))
    chunk = _read(s, 0, len(data))
    if chunk and not isinstance(chunk.data, bytes | bytearray | memoryview):
        piece = chunk.data.read(10)
        chunk.data.close()
        confirm(0 < len(piece) <= 10 and data.startswith(piece), "up to the first 10 bytes", piece)
    _gives(s, data, 200_000, 200_010)


@case()
def backend_read_is_safe_in_many_threads(s: Site) -> None:
    s.file(data=(data := noise(60_000)))
    together(lambda n: [_gives(s, data, n * 9000 + k, n * 9000 + 5000) for k in range(4)])


@case("versions")
def backend_read_and_stat_name_the_same_version(s: Site) -> None:
    s.file()
    version = s.version()
    for start, stop in ((0, 100), (1, 2), (50, 60)):
        s.agrees(_gives(s, DATA, start, stop).version, version)


@case("versions")
def backend_versions_are_text_and_stay_while_the_file_does(s: Site) -> None:
    s.file()
    version = s.version()
    confirm(version is None or (isinstance(version, str) and version), "text", version)
    s.file("other")
    s.agrees(s.version(), version)


@case("versions")
def backend_versions_tell_quick_rewrites_of_one_size_apart(s: Site) -> None:
    seen = []
    for number in range(5):
        s.file(data=b"take %d" % number)
        seen.append(s.version())
    known = [version for version in seen if version is not None]
    confirm(len(set(known)) == len(known), "a new version each time", seen)


@case("write", "versions")
def backend_versions_do_not_start_again_after_a_delete(s: Site) -> None:
    seen = []
    for data in (b"one", b"two"):
        s.file(data=data)
        seen.append(s.version())
        s.backend.delete(s.path("file"), None)
    confirm(None in seen or seen[0] != seen[1], "two versions", seen)


@case("versions")
def backend_read_of_the_current_version_gives_it(s: Site) -> None:
    s.file()
    _gives(s, DATA, 1, 3, version=s.version())


@case("versions")
def backend_read_never_passes_new_bytes_off_as_an_old_version(s: Site) -> None:
    s.file(data=b"old bytes")
    old = s.version()
    s.file(data=b"new bytes")
    with suppress(FileChangedError):
        chunk = _read(s, version=old)
        found = drain(chunk), chunk and chunk.version
        confirm(found[0] == b"old bytes" or found[1] != old or not old, "another version", found)


@case("versions")
def backend_read_unless_unchanged_gives_nothing_or_the_same(s: Site) -> None:
    s.file()
    version = s.version()
    if chunk := _read(s, unless=version):
        expect(drain(chunk), DATA)
        s.agrees(chunk.version, version)


@case("versions")
def backend_read_unless_an_old_version_gives_the_new_bytes(s: Site) -> None:
    s.file(data=b"old bytes")
    old = s.version()
    s.file(data=b"new bytes")
    _gives(s, b"new bytes", 0, 100, unless=old)


@case("write", "versions")
def backend_read_unless_unchanged_of_a_deleted_file_is_not_found(s: Site) -> None:
    s.file()
    version = s.version()
    s.backend.delete(s.path("file"), None)
    with raises(FileNotFoundError):
        _read(s, unless=version)


@case("write", "versions")
def backend_read_takes_bytes_size_and_version_from_one_file(s: Site) -> None:
    contents = [noise(3000 + number, number) for number in range(8)]
    s.file(data=contents[0])
    versions: dict[str | None, bytes] = {}

    def act(number: int) -> None:
        for data in contents:
            if number == 0:
                s.file(data=data)
                continue
            chunk = _read(s, 0, 1 << 20)
            found = drain(chunk)
            assert chunk
            confirm(found in contents, "one of the files that were written", found)
            confirm(chunk.size in (None, len(found)), f"the size {len(found)}", chunk.size)
            if chunk.version:
                expect(found, versions.setdefault(chunk.version, found), chunk.version)

    together(act, 3)


@case("old_versions")
def backend_read_of_an_unknown_generation_is_refused(s: Site) -> None:
    s.file()
    with raises(OSError, ValueError):
        drain(_read(s, version_id="1"))


@case("Backend.open_native")
def backend_open_native_gives_a_buffered_file_with_its_version(s: Site) -> None:
    s.file()
    with s.backend.open_native(s.path("file"), "rb") as file:
        confirm(isinstance(file, io.BufferedIOBase), "a buffered binary file", file)
        confirm(hasattr(file, "version"), "an attribute `version`", file)
        s.agrees(getattr(file, "version", None), s.version())
        expect(file.read(), DATA)


@case("Backend.open_native")
def backend_open_native_of_a_missing_file_is_not_found(s: Site) -> None:
    with raises(FileNotFoundError):
        s.backend.open_native(s.path("missing"), "rb")
    expect(s.stored("missing"), None)


@case("Backend.mmap")
def backend_mmap_keeps_its_bytes_when_the_file_is_replaced(s: Site) -> None:
    s.file()
    with s.backend.mmap(s.path("file")) as view:
        s.file(data=b"TEST")
        expect((bytes(view), view.readonly), (DATA, True))


@case()
def backend_resolve_gives_each_place_its_own_name(s: Site) -> None:
    before = s.backend.resolve(s.path("a/file"))
    s.files("a/file", "a/other", "b/file")
    names = [s.backend.resolve(s.path(name)) for name in ("a/file", "a/other", "b/file", "a")]
    expect((names[0], len(set(names))), (before, 4))
    confirm(before.startswith(names[3].rstrip("/") + "/"), f"a name below {names[3]!r}", before)
