"""The blocks that are held, or on their way, of one version of one file."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator
from typing import Protocol, TypeAlias

from modfs.workers import Latch

# The store, which stands for an endpoint and its credentials, and the path.
Key: TypeAlias = tuple[object, str]


class Supplier(Protocol):
    def deliver(self, extent: "Extent", meanwhile: Callable[[], object]) -> None:
        """Waits until `extent` is done, calling `meanwhile` now and then. Raises if it failed."""


class Extent(Latch):
    """Adjacent blocks that come and go together. One that is done without data was given up."""

    __slots__ = ("data", "file", "start", "stop", "supplier", "touched")

    def __init__(self, file: "CachedFile", start: int, stop: int) -> None:
        super().__init__()
        self.file, self.start, self.stop = file, start, stop
        self.data: bytes | None = None
        self.supplier: Supplier | None = None
        # Read without the cache being told, which counts that as a use when it comes to evict.
        self.touched = False


class CachedFile:
    """Changed only under its cache's lock."""

    __slots__ = ("checked_at", "extents", "held", "key", "size", "starts", "version")

    def __init__(self, key: Key | None, version: str | None, size: int) -> None:
        # None if later opens must not find these blocks.
        self.key = key
        self.version, self.size = version, size
        # When the store last confirmed the version; None if it may have changed since.
        self.checked_at: float | None = None
        self.starts: list[int] = []
        self.extents: dict[int, Extent] = {}
        # Bytes in `extents`, whether they have arrived or not.
        self.held = 0

    def at(self, position: int) -> Extent | None:
        if index := bisect_right(self.starts, position):
            extent = self.extents[self.starts[index - 1]]
            if position < extent.stop:
                return extent
        return None

    def survey(self, start: int, stop: int) -> Iterator[Extent | tuple[int, int]]:
        """The extents and the gaps that cover a range, in order."""
        while start < stop:
            if extent := self.at(start):
                yield extent
                start = extent.stop
            else:
                following = bisect_right(self.starts, start)
                end = min(stop, self.starts[following]) if following < len(self.starts) else stop
                yield start, end
                start = end

    def add(self, extent: Extent) -> None:
        self.extents[extent.start] = extent
        insort(self.starts, extent.start)
        self.held += extent.stop - extent.start

    def remove(self, extent: Extent) -> None:
        del self.starts[bisect_left(self.starts, extent.start)]
        del self.extents[extent.start]
        self.held -= extent.stop - extent.start

    def has(self, extent: Extent) -> bool:
        return self.extents.get(extent.start) is extent
