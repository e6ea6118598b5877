"""Fetches listed files ahead of a loop that reads them in order."""

from collections.abc import Sequence

from modfs import forks
from modfs.backend import Info
from modfs.reading.fetch import MAX_REQUEST, MIN_REQUEST, Pinned
from modfs.reading.opened import Opened
from modfs.store import Location
from modfs.workers import MAX_THREADS

# Files fetched ahead for each one that was read in order.
GAIN = 16


class LookAhead:
    """Shared by the entries of one listing, which it knows by their number in it."""

    def __init__(self, origin: Location) -> None:
        self.origin = origin
        self._generation = forks.generation
        self._last = -2
        self._streak = 0
        self._frontier = 0
        # The sizes of the files that were fetched ahead and are not yet read.
        self._ahead: dict[int, int] = {}

    def visit(self, page: Sequence[Info], first: int, index: int, whole: bool) -> Opened | None:
        """Notes a read of `page[index]`, and returns it if it is all cached or on its way.

        `first` is the number of the page's first file. If not `whole`, it is only being opened.
        """
        store, number = self.origin.store, first + index
        if not store.cache.budget or self._generation != forks.generation:
            return None
        if number == self._last + 1:
            self._streak += 1
        elif number != self._last:
            self._streak, self._frontier, self._ahead = 0, 0, {}
        self._last = number
        self._ahead.pop(number, None)
        where, info = self.origin.at(page[index].path), page[index]
        file = store.cache.lookup((store, info.path))
        if self._streak and store.settings.readahead:
            self._fetch_ahead(page, first, index, whole or store.link.streams_files)
        if not file or file.version != info.version or file.checked_at is None:
            return None
        here = whole or file.held == file.size
        return Opened(Pinned(where, store.cache, file), []) if here else None

    def _fetch_ahead(self, page: Sequence[Info], first: int, index: int, whole: bool) -> None:
        store, cache = self.origin.store, self.origin.store.cache
        stop = min(len(page), index + 1 + min(2 * GAIN * self._streak, MAX_THREADS * 3 // 4))
        room = min(max(store.link.outlook.window, 4 * MAX_REQUEST), cache.budget // 4)
        room -= sum(self._ahead.values())
        for at in range(max(index + 1, self._frontier - first), stop):
            info = page[at]
            if info.size > room:
                break
            self._frontier = first + at + 1
            # A loop that opens large files may want only their headers.
            if info.version is None or not info.size or not (whole or info.size <= MIN_REQUEST):
                continue
            key = store, info.path
            file = cache.lookup(key)
            if file is None:
                # Never fresh enough for `max_staleness`: the listing may be old.
                file = cache.adopt(key, info.version, info.size)
                file.checked_at = float("-inf")
            if file.version == info.version:
                source = Pinned(self.origin.at(info.path), cache, file)
                source.fetch(0, info.size, MAX_REQUEST, guess=True)
                self._ahead[first + at] = info.size
                room -= info.size
