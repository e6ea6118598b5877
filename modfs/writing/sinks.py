"""Gives each kind of backend the one shape that writers use: write, then commit or abort."""

import errno
import logging
import mmap
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

from modfs.backend import Sink, WriteOptions
from modfs.compression import Compressor
from modfs.store import Location
from modfs.writing.outcome import check_wanted
from modfs.writing.parts import PART_SIZE, Parts, PartSink, part_size, write_whole

log = logging.getLogger("modfs")

Abortable = TypeVar("Abortable", bound=Sink | Parts)


def write_options(
    where: Location,
    *,
    must_not_exist: bool = False,
    if_version: str | None = None,
    size_hint: int | None = None,
    content_type: str | None = None,
    metadata: Mapping[str, str] | None = None,
    attributes: Mapping[str, str] | None = None,
    mark: str = "",
) -> WriteOptions:
    """Refuses, before any change, what the backend cannot honour."""
    where.require("write", "write")
    if must_not_exist:
        where.require("exclusive_create", "create a file only if it is missing")
    if if_version is not None:
        where.require("compare_and_swap", "write on condition of a version")
    if content_type or metadata:
        where.require("metadata", "store a content type or metadata")
        if not all(isinstance(text, str) for pair in (metadata or {}).items() for text in pair):
            raise TypeError("metadata must map strings to strings")
    traits = where.store.backend.traits
    if (
        size_hint
        and "upload" in where.store.has
        and size_hint > traits.max_parts * traits.max_part_size
    ):
        raise where.error(errno.EFBIG)
    write_id = os.urandom(16).hex() + mark if traits.metadata else ""
    return WriteOptions(
        must_not_exist,
        if_version,
        content_type,
        dict(metadata or {}),
        attributes or {},
        write_id,
        size_hint,
    )


def open_sink(where: Location, options: WriteOptions) -> Sink | None:
    """None if the path, such as a device or a pipe, can only be written in place."""
    store = where.store
    if "create" in store.has:
        sink = where.call(store.backend.create, where.path, options)
        return sink and _StreamSink(where, sink)
    return PartSink(where, options) if "upload" in store.has else _SpoolSink(where, options)


@contextmanager
def aborting(sink: Abortable) -> Iterator[Abortable]:
    """Aborts `sink` if the block raises."""
    try:
        yield sink
    except BaseException:
        sink.abort()
        raise


def write_all(where: Location, data: memoryview, options: WriteOptions) -> str | None:
    """Stores bytes that are all at hand."""
    store = where.store
    if "write" in store.has and (
        "upload" not in store.has or len(data) <= part_size(store.backend.traits, 1, len(data))
    ):
        return write_whole(where, data, options)
    with aborting(open_sink(where, options) or InPlaceSink(where)) as sink:
        if isinstance(sink, PartSink):
            return sink.commit_only(data)
        sink.write(data)
        return sink.commit()


class _StreamSink:
    """A backend's own sink. What was streamed cannot be sent again, so nothing is retried."""

    def __init__(self, where: Location, sink: Sink) -> None:
        self._where, self._sink = where, sink

    def write(self, data: memoryview, /) -> None:
        self._where.attempt(self._sink.write, data)

    def commit(self) -> str | None:
        check_wanted(self._where)
        try:
            return self._where.attempt(self._sink.commit)
        finally:
            self._where.changed()

    def abort(self) -> None:
        try:
            self._where.attempt(self._sink.abort)
        except OSError as error:
            log.warning("a discarded write may have left a temporary file: %s", error)


class InPlaceSink:
    def __init__(self, where: Location) -> None:
        self._where = where
        self._file = where.attempt(where.store.backend.open_native, where.path, "wb")

    def write(self, data: memoryview, /) -> None:
        self._where.attempt(self._file.write, data)

    def commit(self) -> None:
        self._where.attempt(self._file.close)

    def abort(self) -> None:
        with suppress(OSError):  # the error that led here is the one to report
            self._file.close()


class _SpoolSink:
    """For a backend that takes only whole files. A large one waits on disk, not in memory."""

    def __init__(self, where: Location, options: WriteOptions) -> None:
        self._where, self._options = where, options
        self._buffer = bytearray()
        self._spool: IO[bytes] | None = None

    def write(self, data: memoryview, /) -> None:
        small = len(self._buffer) + len(data) <= PART_SIZE
        if self._spool is None and (small or self._where.store.backend.traits.process_local):
            self._buffer += data
            return
        # Unbuffered, so that a forked child has nothing to flush into it.
        self._spool = self._spool or tempfile.TemporaryFile(buffering=0)
        for piece in memoryview(self._buffer), data:
            while piece:
                piece = piece[self._spool.write(piece) :]
        self._buffer = bytearray()

    def commit(self) -> str | None:
        if self._spool is None:
            return write_whole(self._where, memoryview(self._buffer), self._options)
        with self._spool as spool:
            mapped = mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ)
        return write_whole(self._where, memoryview(mapped), self._options)

    def abort(self) -> None:
        if self._spool:
            self._spool.close()


class CompressingSink:
    def __init__(self, sink: Sink, compressor: Compressor) -> None:
        self._sink, self._compressor = sink, compressor
        self.abort = sink.abort

    def write(self, data: memoryview, /) -> None:
        self._sink.write(memoryview(self._compressor.compress(data)))

    def commit(self) -> str | None:
        self._sink.write(memoryview(self._compressor.flush()))
        return self._sink.commit()
