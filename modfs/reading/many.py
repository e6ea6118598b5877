"""Many files, or many ranges of one, fetched together."""

import operator
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, TypeAlias

from modfs import forks
from modfs.cache import Extent
from modfs.reading import stragglers
from modfs.reading.fetch import MAX_REQUEST, MIN_REQUEST
from modfs.reading.opened import Opened, first_request, open_blocks, read_whole
from modfs.reading.policy import MAX_SKIP
from modfs.reading.raw import Reader
from modfs.reading.spooled import SpooledReader
from modfs.store import Location, Store
from modfs.urls import UrlLike
from modfs.workers import MAX_THREADS, Task

Range: TypeAlias = tuple[int | None, int | None]
_Pending: TypeAlias = tuple[Location | OSError, Task[Opened | SpooledReader] | None]

# The most that the first requests of files not yet handed over may hold.
READ_AHEAD_BYTES = 128 << 20
# More files than there are workers, so that each finds its next one queued and need not be woken.
WIDTH = 2 * MAX_THREADS


def read_many(
    locate: Callable[[UrlLike], Location], urls: Iterable[UrlLike], keep_errors: bool
) -> Iterator[bytes | OSError]:
    pending: deque[_Pending] = deque()
    remaining = iter(urls)
    typical = float(MIN_REQUEST)
    generation = forks.generation

    def top_up() -> bool:
        # Each file's first request is sized to take all of a typical one.
        head = min(2 * MAX_REQUEST, max(MIN_REQUEST, int(2 * typical)))
        while len(pending) < min(WIDTH, READ_AHEAD_BYTES // head):
            try:
                where = locate(next(remaining)).as_file()
            except StopIteration:
                break
            except OSError as error:
                pending.append((error, None))
                continue
            native = where.store.native
            pending.append((where, None if native else Task(first_request, where, 0, head).start()))
        return bool(pending)

    try:
        while top_up():
            if generation != forks.generation:
                generation, pending = forks.generation, deque((item, None) for item, _ in pending)
            item, first = pending.popleft()
            if first and not first.done and isinstance(item, Location):
                _await_head(item.store, first, pending)
            if typical > MIN_REQUEST:
                _fetch_rests(pending)
            try:
                if isinstance(item, OSError):
                    raise item
                data = read_whole(item, first)
            except OSError as error:
                if not keep_errors:
                    raise
                yield error
            else:
                typical += (len(data) - typical) / 8
                yield data
    finally:
        for _, first in pending:
            if first:
                first.cancel()


def _fetch_rests(pending: Iterable[_Pending]) -> None:
    """Starts on the next files that were too large for their first request."""
    ahead = 0
    for _, first in pending:
        if not (first and first.done) or first.error:
            return
        if isinstance(opened := first.result(), Opened) and opened.head:
            source = opened.source
            room = min(READ_AHEAD_BYTES, source.cache.budget // 4) - ahead
            if opened.head[-1].stop < min(room, source.file.size):
                source.fetch(opened.head[-1].stop, room, MAX_REQUEST, guess=True)
            if (ahead := ahead + source.file.size) >= READ_AHEAD_BYTES:
                return


def _await_head(store: Store, first: Task[Any], pending: Iterable[_Pending]) -> None:
    """Chases the files behind the first too, so that their stalls are not waited out in turn."""

    def check() -> None:
        for task in (first, *(task for _, task in pending if task and not task.done)):
            stragglers.chase(store, task, MIN_REQUEST)

    first.urge()
    stragglers.watch(store, first, check)


def read_ranges(where: Location, ranges: Iterable[Range]) -> list[bytes]:
    """Each range as a slice of one version."""
    slices = [slice(_index(start), _index(stop)) for start, stop in ranges]
    if where.store.native:
        return _seek_and_read(
            where.attempt(where.store.backend.open_native, where.path, "rb"), slices
        )
    # The request that fixes the version fetches the first range, if that does not need the size.
    start, stop = (slices[0].start or 0, slices[0].stop or 0) if slices else (0, 0)
    if not 0 <= start < stop:
        start, stop = max(0, start), max(0, start) + 1
    opened = open_blocks(where, start, min(stop, start + MAX_REQUEST))
    if isinstance(opened, SpooledReader):
        return _seek_and_read(Reader(opened), slices)
    source = opened.source
    spans = [piece.indices(source.file.size)[:2] for piece in slices]
    found = [b""] * len(spans)
    try:
        for batch in _batches(spans):
            extents = _fetch_merged(opened, [spans[index] for index in batch])
            starts = [extent.start for extent in extents]
            for index in batch:
                start, stop = spans[index]
                covering = extents[bisect_right(starts, start) - 1 : bisect_left(starts, stop)]
                found[index] = source.slice(covering, start, stop)
    finally:
        if source.file.key is None:
            source.cache.forget(source.file)
    return found


def _index(value: int | None) -> int | None:
    return None if value is None else operator.index(value)


def _batches(spans: list[tuple[int, int]]) -> Iterator[list[int]]:
    """The indexes of the spans that are not empty, by position, in groups of bounded size."""
    batch: list[int] = []
    size = 0
    for index in sorted(range(len(spans)), key=spans.__getitem__):
        start, stop = spans[index]
        if start < stop:
            batch.append(index)
            size += stop - start + MAX_SKIP
            if size >= READ_AHEAD_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _fetch_merged(opened: Opened, spans: list[tuple[int, int]]) -> list[Extent]:
    """Extents that cover sorted `spans`, in order and without overlap."""
    source, store = opened.source, opened.source.where.store
    gap = MAX_SKIP if store.settings.readahead else 0
    merged: list[list[int]] = []
    for start, stop in spans:
        if merged and start <= source.cache.round_up(merged[-1][1]) + gap:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    extents: list[Extent] = []
    for start, stop in merged:
        start = max(start, extents[-1].stop) if extents else start
        if start < stop:
            covering, started = source.fetch(start, stop)
            extents += covering
            if started:
                store.stats.misses += 1
            elif covering[0] not in opened.head:  # which was counted when it was asked for
                store.stats.hits += 1
    return extents


def _seek_and_read(file: BinaryIO, slices: list[slice]) -> list[bytes]:
    with file:
        size, found = file.seek(0, 2), []
        for piece in slices:
            start, stop, _ = piece.indices(size)
            file.seek(start)
            found.append(file.read(max(0, stop - start)))
        return found
