"""The byte budget: which blocks stay, which go, and which are on their way."""

import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable

from cachetools import Cache, FIFOCache, LRUCache

from modfs import forks
from modfs.cache.files import CachedFile, Extent, Key, Supplier

# Large enough that bookkeeping is cheap per byte; small enough that a reader soon gets the first
# bytes of a request, and that one hot block keeps little else alive.
MAX_EXTENT = 1 << 20
# What the records of a tiny file take, so that a million of them also stay within the budget.
MIN_CHARGE = 1024
# A reader that has asked for nothing in this many seconds no longer counts as competing.
IDLE_READER = 1.0


class BlockCache:
    def __init__(
        self,
        budget: int,
        block_size: int,
        eviction: str = "lru",
        max_age: float = 0.0,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self.budget, self.block_size = budget, block_size
        self.clock = clock or time.monotonic
        # A small cache gets small extents, so that one eviction does not empty it.
        self.extent_size = max(1, min(MAX_EXTENT, budget // 16) // block_size) * block_size
        self._order = LRUCache if eviction == "lru" else FIFOCache
        self.max_age = max_age
        # glibc hands freed extents back to the kernel, and pays page faults for the next ones,
        # until it has seen a larger allocation freed. This one is never touched.
        bytes(8 * MAX_EXTENT)
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        # Another thread may have been halfway through a change, so a child starts empty.
        self._lock = threading.RLock()  # a finalizer may close a reader while this is held
        self._files: dict[Key, CachedFile] = {}
        self._arrived: Cache[Extent, int] = self._order(self.budget, getsizeof=int)
        self._added_at: OrderedDict[Extent, float] = OrderedDict()
        self._expected: set[Extent] = set()
        self._expected_bytes = 0
        self._readers: dict[CachedFile, float] = {}
        self._pruning = False

    @property
    def cached_bytes(self) -> int:
        self.expire()
        return int(self._arrived.currsize)

    def lookup(self, key: Key) -> CachedFile | None:
        """The version of a file that was seen last, if any of it is here."""
        self.expire()
        return self._files.get(key)

    def adopt(self, key: Key, version: str | None, size: int) -> CachedFile:
        """The record of a version that the store has just named. It displaces any other."""
        with self._lock:
            file = self._files.get(key)
            if file and (file.version, file.size) == (version, size):
                return file
            if file:
                self.forget(file)
            return CachedFile(None if version is None else key, version, size)

    def find(self, file: CachedFile, position: int) -> Extent | None:
        """The extent that holds `position`, which now counts as recently used."""
        if self.max_age:
            self.expire()
        with self._lock:
            extent = file.at(position)
            if extent is not None and extent.done:
                self._arrived[extent]
            return extent

    def claim(
        self,
        file: CachedFile,
        start: int,
        stop: int,
        request_size: int,
        supply: Callable[[list[Extent]], Supplier],
        guess: bool = False,
    ) -> list[Extent]:
        """The extents that cover a range. `supply` gets each request's worth of new ones.

        Guesses stop short where half the budget is in flight; a demand is never refused.
        """
        start -= start % self.block_size
        stop = min(file.size, self.round_up(stop))
        request_size = self.round_up(request_size)
        covering: list[Extent] = []
        with self._lock:
            for piece in list(file.survey(start, stop)):
                if isinstance(piece, Extent):
                    covering.append(piece)
                    if not guess:
                        self._arrived.get(piece)  # now recently used
                    continue
                for first in range(*piece, request_size):
                    last = min(first + request_size, piece[1])
                    if guess and self._expected_bytes + last - first > self.budget // 2:
                        return covering
                    covering += self._expect(file, first, last, supply)
        return covering

    def fill(self, extent: Extent, data: bytes) -> None:
        """Hands `data` to those who wait for `extent`, and keeps it if it fits."""
        with self._lock:
            if extent.done:
                return
            extent.data = data
            self._settle(extent)
            if extent.file.has(extent):
                self._keep(extent)
            extent.finish()

    def put(self, file: CachedFile, start: int, data: bytes) -> Extent:
        """Adds bytes that came with an open, unless some of them are here already."""
        extent = Extent(file, start, start + len(data))
        extent.data = data
        extent.finish()
        with self._lock:
            if not file.held or next(file.survey(start, extent.stop)) == (start, extent.stop):
                self._link(extent)
                self._keep(extent)
        return extent

    def give_up(self, extent: Extent) -> None:
        """Ends the wait for an extent that will not come."""
        with self._lock:
            if not extent.done:
                self._settle(extent)
                self.discard(extent)
                extent.finish()

    def discard(self, extent: Extent) -> None:
        with self._lock:
            file = extent.file
            if file.has(extent):
                file.remove(extent)
                self._arrived.pop(extent, None)
                self._added_at.pop(extent, None)
                if file.key and not file.extents and self._files.get(file.key) is file:
                    del self._files[file.key]

    def forget(self, file: CachedFile) -> None:
        """Drops a file's blocks, also those in flight. Its open readers go on in private."""
        with self._lock:
            for start in file.starts[::-1]:
                self.discard(file.extents[start])
            file.key = None

    def drop(self, key: Key) -> None:
        with self._lock:
            if file := self._files.get(key):
                self.forget(file)

    def drop_matching(self, matches: Callable[[Key], bool]) -> None:
        with self._lock:
            for key in [key for key in self._files if matches(key)]:
                self.drop(key)

    def clear(self) -> None:
        with self._lock:
            for file in {extent.file for extent in (*self._arrived, *self._expected)}:
                self.forget(file)

    def expire(self) -> None:
        """Drops each file with a block that is older than `max_age`, least recently added first."""
        if self._added_at:
            with self._lock:
                while self._added_at:
                    extent, added_at = next(iter(self._added_at.items()))
                    if self.clock() - added_at <= self.max_age:
                        break
                    key = extent.file.key
                    self.forget(extent.file)
                    extent.file.key = key

    def competitors(self, file: CachedFile) -> int:
        """Notes that `file` is being fetched, and says how many files are, with this one."""
        now = time.monotonic()
        with self._lock:
            self._readers.pop(file, None)
            self._readers[file] = now
            while now - self._readers[oldest := next(iter(self._readers))] > IDLE_READER:
                del self._readers[oldest]
            return len(self._readers)

    def withdraw(self, file: CachedFile) -> None:
        with self._lock:
            self._readers.pop(file, None)

    def round_up(self, position: int) -> int:
        return position + -position % self.block_size

    def _expect(
        self, file: CachedFile, start: int, stop: int, supply: Callable[[list[Extent]], Supplier]
    ) -> list[Extent]:
        step = self.extent_size
        extents = [Extent(file, at, min(at + step, stop)) for at in range(start, stop, step)]
        supplier = supply(extents)
        for extent in extents:
            extent.supplier = supplier
            self._expected.add(extent)
            self._expected_bytes += extent.stop - extent.start
            self._link(extent)
        self._make_room(0)
        return extents

    def _settle(self, extent: Extent) -> None:
        if extent in self._expected:
            self._expected.remove(extent)
            self._expected_bytes -= extent.stop - extent.start
        if extent.data is not None:
            extent.supplier = None

    def _link(self, extent: Extent) -> None:
        file = extent.file
        file.add(extent)
        if file.key:
            self._files.setdefault(file.key, file)

    def _keep(self, extent: Extent) -> None:
        charge = max(extent.stop - extent.start, min(MIN_CHARGE, self.block_size))
        if not self._make_room(charge):
            self.discard(extent)
            return
        self._arrived[extent] = charge
        if self.max_age:
            self._added_at[extent] = self.clock()
            if not self._pruning:
                self._pruning = True
                threading.Thread(target=_prune, args=(weakref.ref(self),), daemon=True).start()

    def _make_room(self, size: int) -> bool:
        room = self.budget - self._expected_bytes - size
        while self._arrived and self._arrived.currsize > room:
            extent, charge = self._arrived.popitem()
            if extent.touched and self._order is LRUCache:
                extent.touched, self._arrived[extent] = False, charge
            else:
                self.discard(extent)
        return room >= 0


def _prune(reference: "weakref.ref[BlockCache]") -> None:
    """Frees expired blocks of a cache that nobody is using."""
    while cache := reference():
        cache.expire()
        del cache
        time.sleep(1)
