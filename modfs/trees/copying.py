"""Copies one file: on the server where it can, and as a stream where it cannot."""

import dataclasses
import errno
import shutil
import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from modfs.backend import Info, Source, Upload, WriteOptions
from modfs.errors import located
from modfs.listing.lookup import stat
from modfs.opening import open_version, version_of
from modfs.reading.opened import WHOLE_FILE_HEAD, open_blocks, raw_reader
from modfs.reading.raw import Reader
from modfs.store import Location
from modfs.writing.files import PUMP_SIZE
from modfs.writing.outcome import publish
from modfs.writing.parts import Parts, part_size
from modfs.writing.sinks import InPlaceSink, aborting, open_sink, write_options

# Parts that the server copies cost no memory here, so they are large.
COPY_PART_SIZE = 256 << 20


class Oversight(NamedTuple):
    """How a caller follows and stops a transfer."""

    # Called, from any thread, with each number of bytes that has been copied.
    progress: Callable[[int], object] = lambda size: None
    stopping: threading.Event = threading.Event()


def refuse_same_file(source: Location, target: Location) -> None:
    if source.resolved() == target.resolved():
        raise located(shutil.SameFileError("The source and the target are one file"), source.shown)


def copy_file(
    source: Location,
    target: Location,
    overwrite: bool,
    oversight: Oversight,
    info: Info | None = None,
    mark: str = "",
) -> str | None:
    """Returns the version of `source` that was copied. `info` is a fresh `stat` of it, if any.

    `mark` ends the copy's write id.
    """
    ours, theirs = source.store, target.store
    target.require("write", "write")
    related = ours is theirs or (
        ours.kin == theirs.kin and theirs.backend.traits.copies_across_hosts
    )
    on_server = related and "copy" in theirs.has
    keeps_metadata = "metadata" in ours.abilities & theirs.abilities
    if info is None and (on_server or keeps_metadata):
        info = stat(source)
    if info and info.is_dir:
        raise source.error(errno.EISDIR)
    kept = info if info and keeps_metadata else Info("")
    options_for = partial(
        write_options,
        target,
        must_not_exist=not overwrite,
        content_type=kept.content_type,
        metadata=kept.metadata,
        mark=mark,
        attributes=kept.attributes if type(ours.backend) is type(theirs.backend) else None,
    )
    if info and on_server:
        pinned = Source(ours.backend, info._replace(path=source.path))
        if _copy_on_server(pinned, target, options_for(size_hint=info.size)):
            oversight.progress(info.size)
            return info.version
    return _stream(source, target, info, options_for, oversight)


def _copy_on_server(source: Source, target: Location, options: WriteOptions) -> bool:
    """False if the backend cannot copy this file."""
    backend, size = target.store.backend, source.info.size
    try:
        if size <= (backend.traits.max_copy_size or size):
            publish(target, options, partial(backend.copy, source, target.path, options))
            return True
        if "upload" not in target.store.has:
            return False
        step = max(part_size(backend.traits, 1, size), COPY_PART_SIZE)
        step = min(step, backend.traits.max_part_size)
        parts = Parts(target, dataclasses.replace(options, copied=True))
        with aborting(parts):
            for start in range(0, size, step):
                parts.add(partial(_copy_part, source, start, min(size, start + step)), 0)
            parts.commit()
    except OSError as error:
        if error.errno not in (errno.ENOTSUP, errno.EXDEV):
            raise
        return False
    return True


def _copy_part(source: Source, start: int, stop: int, upload: Upload, number: int) -> str:
    return upload.copy_part(number, source, start, stop)


def _stream(
    source: Location,
    target: Location,
    info: Info | None,
    options_for: Callable[..., WriteOptions],
    oversight: Oversight,
) -> str | None:
    if source.store.native or info:
        file = open_version(source, info and info.version)
    else:
        if source.store.settings.max_staleness:  # a copy is always of the current version
            source.store.cache.drop((source.store, source.path))
        file = Reader(raw_reader(open_blocks(source, 0, WHOLE_FILE_HEAD)))
    with file:
        size = info.size if info else None
        sink = open_sink(target, options_for(size_hint=size)) or InPlaceSink(target)
        with aborting(sink):
            while data := file.read(PUMP_SIZE):
                sink.write(memoryview(data))
                oversight.progress(len(data))
                if oversight.stopping.is_set():
                    raise target.error(errno.ECANCELED)
            sink.commit()
        return version_of(file)
