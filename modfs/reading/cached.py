"""A raw file over the block cache."""

from bisect import bisect_right
from collections import deque
from typing import TYPE_CHECKING

from modfs import forks
from modfs.cache import CachedFile, Extent
from modfs.reading.fetch import Fetch, Pinned, request_size_for
from modfs.reading.policy import MAX_SKIP, Guess, ReadAhead, Situation
from modfs.reading.raw import BUFFER_SIZE, RawReader

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# However small the cache, this much of one large read is fetched at once.
MIN_DEMAND = 4 << 20
# After this many hits in a row that called for no guess, the policy need not see each read.
CALM_HITS = 32
_NOTHING = memoryview(b"")


class CachedReader(RawReader):
    __slots__ = ("_source", "_store")

    def __init__(self, source: Pinned, head: list[Extent]) -> None:
        super().__init__(source.where, source.file.version)
        self._source, self._store = source, source.where.store
        self._size = source.file.size
        self._generation = forks.generation
        self._policy = ReadAhead(self._size)
        self._guesses: list[Fetch] = []
        self._plain_hits = 0
        # Extents that were fetched for this reader. Held here, they outlive an eviction.
        self._coming = deque(head)
        # The extent being read.
        self._extent: Extent | None = None
        self._view, self._start, self._stop = _NOTHING, 0, 0

    def length(self) -> int:
        return self._size

    def at_hand(self, size: int) -> bytes | None:
        file = self._source.file
        # Without the cache's lock: whichever extent is found, its own bounds are checked.
        try:
            extent = file.extents[file.starts[bisect_right(file.starts, self.position) - 1]]
        except LookupError:
            return None
        start = self.position - extent.start
        if self.buffered or start < 0 or size < 1 or extent.data is None:
            return None
        data, beyond = extent.data[start : start + size], self.position + size - extent.stop
        if beyond > 0:
            following = file.extents.get(extent.stop)
            if not (following and following.data and beyond <= min(size, len(following.data))):
                return None
            data += following.data[:beyond]
            following.touched = True
        self.position += size
        extent.touched = True
        self._store.stats.hits += 1
        return data

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        self.buffered = True
        if type(buffer) is not memoryview or buffer.format != "B" or buffer.ndim != 1:
            buffer = memoryview(buffer).cast("B")
        position, policy = self.position, self._policy
        count = len(buffer)
        if position != policy.run.end:
            policy.move_to(position)
        if not self._start <= position < self._stop:
            if position >= self._size or not count:
                return 0
            self._advance(position, count)
        at = position - self._start
        if count > self._stop - position:
            count = self._stop - position
            buffer = buffer[:count]
        buffer[:] = self._view[at : at + count]
        self.position = policy.run.end = position + count
        return count

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        source, run = self._source, self._policy.run
        for fetch in self._guesses:
            fetch.cancel()
        if self._generation == forks.generation:
            source.cache.withdraw(source.file)
            if source.file.key is None:
                source.cache.forget(source.file)
        if self._size > MAX_SKIP:
            self._store.link.streams_files = run.start == 0 and run.end >= 0.9 * self._size
        self._guesses, self._coming, self._extent = [], deque(), None
        self._view, self._stop = _NOTHING, 0

    def _advance(self, position: int, count: int) -> None:
        """Makes the extent that holds `position` the current one."""
        if self._generation != forks.generation:
            self._leave_parent()
        source, cache, file = self._source, self._source.cache, self._source.file
        if self._size > cache.budget // 2:
            self._drop_behind(position)
        extent = cache.find(file, position)
        self._plain_hits = self._plain_hits + 1 if extent and extent.done else 0
        self.calm = self._plain_hits > CALM_HITS and not cache.max_age
        if extent is not None and file.held == self._size and extent.data is not None:
            self._store.stats.hits += 1
            data = extent.data
        else:
            extent = self._obtain(position, count, extent)
            data = source.data(extent, self._tend_guesses)
        self._extent, self._view = extent, memoryview(data)
        self._start, self._stop = extent.start, extent.stop

    def _obtain(self, position: int, count: int, extent: Extent | None) -> Extent:
        source, store, coming = self._source, self._store, self._coming
        while coming and not coming[0].start <= position < coming[0].stop:
            coming.popleft()
        extent = extent or (coming[0] if coming else None)
        now = self._situation()
        stop = min(self._size, position + min(count, max(MIN_DEMAND, now.window)))
        missed = False
        ordered_to = max(extent.stop if extent else position, coming[-1].stop if coming else 0)
        if extent is None or (count > BUFFER_SIZE and stop > ordered_to):
            ahead = 0
            if store.settings.readahead:
                # The buffer above splits a large read in two, so its tail is fetched with it.
                tail = BUFFER_SIZE if count > BUFFER_SIZE else 0
                ahead = max(tail, self._policy.likely_end() - stop)
            if extent and stop < position + count:
                stop = min(self._size, stop + now.window // 8)  # so that requests stay large
            start = ordered_to if extent else position
            request_size = request_size_for(stop + ahead - start, now.competitors)
            extents, started = source.fetch(start, stop + ahead, request_size)
            if extent and not coming:
                coming.append(extent)
            coming.extend(extents)
            extent, missed = extent or extents[0], bool(started)
        store.stats.misses += missed
        store.stats.hits += not missed
        if store.settings.readahead:
            self._guess(self._policy.plan(position, stop, missed, extent.data is None, now))
        return extent

    def _tend_guesses(self) -> None:
        """Keeps the link full while a read waits, and the guesses that it will need next moving."""
        if self._policy.buying:
            self._guess(self._policy.buy(self.position, self._situation()))
        for fetch in self._guesses:
            fetch.chase()

    def _guess(self, guesses: list[Guess]) -> None:
        for guess in guesses:
            if started := self._source.fetch(*guess, guess=True)[1]:
                self._guesses += started
                self._plain_hits = 0

    def _situation(self) -> Situation:
        cache, file, link = self._source.cache, self._source.file, self._store.link
        self._guesses = [fetch for fetch in self._guesses if not fetch.done]
        return Situation(
            link.outlook,
            cache.budget,
            cache.competitors(file),
            self._size - file.held,
            sum(fetch.size for fetch in self._guesses),
            link.streams_files,
        )

    def _drop_behind(self, position: int) -> None:
        """Keeps a pass over a file that is too large to stay from pushing other files out."""
        passed, run = self._extent, self._policy.run
        if passed and run.start <= passed.start < passed.stop <= position:
            long_run = position - run.start > min(MIN_DEMAND, self._source.cache.budget // 4)
            if long_run and self._store.settings.readahead:
                self._source.cache.discard(passed)

    def _leave_parent(self) -> None:
        old = self._source
        file = CachedFile(None, old.file.version, self._size)
        self._source = Pinned(old.where, old.cache, file, old.want)
        self._generation = forks.generation
        self._guesses, self._coming, self._extent = [], deque(), None
