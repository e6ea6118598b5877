"""The first request of every read, which fixes the file's size and version."""

from typing import NamedTuple

from modfs.backend import Want
from modfs.cache import BlockCache, CachedFile, Extent
from modfs.errors import FileChangedError
from modfs.reading.cached import CachedReader
from modfs.reading.download import Download
from modfs.reading.fetch import Pinned
from modfs.reading.raw import RawReader
from modfs.reading.spooled import SpooledReader
from modfs.reading.stragglers import awaited
from modfs.store import Location
from modfs.workers import Task

# With the cache off, each open file gets this much as its buffer.
PRIVATE_BUFFER = 16 << 20
# What an open asks for: all of most headers.
HEADER = 64 << 10
# What a read of a whole file asks for first: most small files, yet little delay for a large one.
WHOLE_FILE_HEAD = 1 << 20
# A read of a whole file starts again this often if the file is replaced under it.
RESTARTS = 3


class Opened(NamedTuple):
    source: Pinned
    # The extents that came with the first reply.
    head: list[Extent]


def first_request(
    where: Location, start: int = 0, stop: int = 1, version_id: str | None = None
) -> Opened | SpooledReader:
    """Asks for the blocks around a range, unless the version that is cached is still current."""
    store, key = where.store, (where.store, where.path)
    cache = (
        store.cache if store.cache.budget else BlockCache(PRIVATE_BUFFER, store.cache.block_size)
    )
    if stop == 1 and store.settings.readahead:
        stop = min(HEADER, 4 * cache.block_size)
    start, stop = start - start % cache.block_size, cache.round_up(stop)
    known = None if version_id else cache.lookup(key)
    began, changes = cache.clock(), store.changes
    staleness = store.settings.max_staleness
    if (
        known
        and staleness
        and known.checked_at is not None
        and began - known.checked_at <= staleness
    ):
        return Opened(Pinned(where, cache, known), [])
    unless = known.version if known and known.at(start) else None
    download = Download(where, start, stop, Want(None, unless, version_id))
    try:
        modified = download.begin()
    except FileNotFoundError:
        cache.drop(key)
        raise
    size, head = download.size, []
    if modified and (size is None or (download.whole and (start > 0 or size > stop))):
        download.rewind()
        return SpooledReader(download)
    try:
        if size is None:
            assert known
            file = known
        else:
            version = download.want.version
            file = (
                CachedFile(None, version, size) if version_id else cache.adopt(key, version, size)
            )
            stop = min(stop, size)
            for at in range(start, stop, cache.extent_size):
                head.append(cache.put(file, at, download.take(min(cache.extent_size, stop - at))))
    finally:
        download.close()
    # A write through this FileSystem may have overtaken the reply.
    file.checked_at = began if changes == store.changes else None
    store.stats.misses += modified
    store.stats.hits += not modified
    return Opened(Pinned(where, cache, file, download.want if modified else None), head)


def open_blocks(
    where: Location, start: int = 0, stop: int = 1, version_id: str | None = None
) -> Opened | SpooledReader:
    """As `first_request`, asking again if it straggles."""
    return awaited(where.store, Task(first_request, where, start, stop, version_id), stop - start)


def raw_reader(opened: Opened | SpooledReader) -> RawReader:
    return opened if isinstance(opened, SpooledReader) else CachedReader(*opened)


def read_opened(opened: Opened | SpooledReader) -> bytes:
    if isinstance(opened, Opened) and opened.head:
        source, first = opened.source, opened.head[0]
        if first.stop == source.file.size and source.file.key:
            return source.data(first)
    with raw_reader(opened) as raw:
        return raw.readall()


def read_whole(where: Location, first: "Task[Opened | SpooledReader] | None" = None) -> bytes:
    """The current version's bytes. `first` is the first request, if it is under way."""
    if where.store.native:
        with where.attempt(where.store.backend.open_native, where.path, "rb") as file:
            return file.read()
    for _ in range(RESTARTS):
        try:
            return read_opened(
                awaited(where.store, first) if first else open_blocks(where, 0, WHOLE_FILE_HEAD)
            )
        except FileChangedError:
            first = None
            where.store.cache.drop((where.store, where.path))
    return read_opened(open_blocks(where, 0, WHOLE_FILE_HEAD))
