"""Fills the cache in the background, from one version of one file."""

import copy
import time
from collections.abc import Callable

from modfs import forks
from modfs.backend import Want
from modfs.cache import BlockCache, CachedFile, Extent
from modfs.reading import stragglers
from modfs.reading.download import Download
from modfs.store import Location
from modfs.workers import Task

# Large enough that the round trip is a small share of a request, and requests are few to pay for.
MAX_REQUEST = 4 << 20
MIN_REQUEST = 256 << 10
# About this many requests at once fill 10 Gbit/s.
PARALLEL_REQUESTS = 16


class Fetch:
    """One request for adjacent extents."""

    def __init__(self, source: "Pinned", extents: list[Extent], guess: bool) -> None:
        self._source, self._extents = source, extents
        self.size = extents[-1].stop - extents[0].start
        self.guess = guess
        self.generation = forks.generation
        self._error: Exception | None = None
        self.task = Task(self._run)

    @property
    def done(self) -> bool:
        return not self._extents

    def deliver(self, extent: Extent, meanwhile: Callable[[], object]) -> None:
        def check() -> None:
            self.chase()
            meanwhile()

        self.guess = False
        self.task.urge()
        stragglers.watch(self._source.where.store, extent, check)
        if extent.data is None and self._error:
            # Each waiter gets its own, so that threads do not share a traceback.
            raise copy.copy(self._error) from self._error.__cause__

    def chase(self) -> None:
        source = self._source
        stragglers.chase(source.where.store, self.task, min(self.size, source.cache.extent_size))

    def cancel(self) -> None:
        """Drops a guess that nobody has come to wait for."""
        if self.guess and self.generation == forks.generation:
            self._end()

    def _run(self) -> None:
        missing = [extent for extent in self._extents if not extent.done]
        if not missing:
            return
        source = self._source
        download = Download(
            source.where, missing[0].start, missing[-1].stop, source.want, source.file.size
        )
        try:
            for extent in missing:
                if missing[-1].done:  # cancelled, or overtaken by a second run
                    break
                source.cache.fill(extent, download.take(extent.stop - extent.start))
                self.task.active_at = time.monotonic()
        except Exception as error:
            self._error = error
        finally:
            self._end()
            download.close(measured=download.position == download.stop)

    def _end(self) -> None:
        extents, self._extents = self._extents, []
        for extent in extents:
            self._source.cache.give_up(extent)


class Pinned:
    """One version of a file, and the means to bring any range of it into a cache."""

    __slots__ = ("cache", "file", "want", "where")

    def __init__(
        self, where: Location, cache: BlockCache, file: CachedFile, want: Want | None = None
    ) -> None:
        self.where, self.cache, self.file = where, cache, file
        self.want = want or Want(file.version)

    def fetch(
        self, start: int, stop: int, request_size: int = 0, guess: bool = False
    ) -> tuple[list[Extent], list[Fetch]]:
        """The extents that cover a range, and the requests that were started for them."""
        started: list[Fetch] = []

        def supply(extents: list[Extent]) -> Fetch:
            started.append(Fetch(self, extents, guess))
            return started[-1]

        request_size = request_size or request_size_for(stop - start)
        extents = self.cache.claim(self.file, start, stop, request_size, supply, guess)
        for fetch in started:
            fetch.task.start(guess)
        return extents, started

    def data(self, extent: Extent, meanwhile: Callable[[], object] = lambda: None) -> bytes:
        """Waits for an extent. One that a failed or dropped guess left empty is asked for again."""
        if extent.data is None and not extent.done and (supplier := extent.supplier):
            supplier.deliver(extent, meanwhile)
        if extent.data is not None:
            return extent.data
        return self.slice(self.fetch(extent.start, extent.stop)[0], extent.start, extent.stop)

    def slice(self, extents: list[Extent], start: int, stop: int) -> bytes:
        return b"".join(
            self.data(extent)
            if start <= extent.start and extent.stop <= stop
            else memoryview(self.data(extent))[max(0, start - extent.start) : stop - extent.start]
            for extent in extents
            if extent.start < stop and start < extent.stop
        )


def request_size_for(span: int, competitors: int = 1) -> int:
    """Cuts `span` bytes into enough requests to fill a fast link, but none too small to pay.

    Where other files keep the link busy, a few large requests do as well as many small.
    """
    return max(MIN_REQUEST, min(MAX_REQUEST, span * min(competitors, 8) // PARALLEL_REQUESTS))
