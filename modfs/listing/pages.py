"""The pages of a listing of keys, in order, and fetched in parallel where the store allows."""

import errno
import queue
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from modfs import forks
from modfs.backend import Info, Page, Query
from modfs.listing.keyspace import SAMPLES_A_PAGE, KeySpace
from modfs.store import Location
from modfs.workers import Task

# Short enough to spread a listing well, long enough that the part-empty last page matters little.
PAGES_A_PIECE = 2.8
MAX_REQUESTS = 32
# Pages that may wait for the reader. This is what keeps memory flat.
MAX_WAITING_PAGES = 80
# A store may send pages with nothing in them, but not for ever.
MAX_EMPTY_PAGES = 10_000

path_of = attrgetter("path")


class _Piece:
    """The keys after `query.after` and up to `until`, read page by page."""

    def __init__(self, where: Location, query: Query, until: str | None = None) -> None:
        self.where, self.until = where, until
        # The next request; None once the piece is all read.
        self.query: Query | None = query
        self.task: Task[Page] | None = None
        self.pages: list[Sequence[Info]] = []
        self.last = query.after
        self._tokens: set[int] = set()
        self._empty_pages = 0

    def request(self, query: Query) -> Page:
        return self.where.call(self.where.store.backend.scan, query)

    def accept(self, page: Page) -> Sequence[Info]:
        """Moves past `page`, and returns the entries of it that belong to this piece."""
        assert self.query
        entries, token = page
        if self.query.after:
            entries = entries[bisect_right(entries, self.query.after, key=path_of) :]
        if self.until is not None and entries and entries[-1].path >= self.until:
            entries, token = entries[: bisect_right(entries, self.until, key=path_of)], None
        self._empty_pages = 0 if entries else self._empty_pages + 1
        if token is not None:
            stuck = hash(token) in self._tokens or self._empty_pages > MAX_EMPTY_PAGES
            if stuck or (entries and entries[-1].path == self.last):
                raise OSError(errno.EIO, "The store's listing repeats itself", self.where.shown)
            self._tokens.add(hash(token))
        if entries:
            self.last = entries[-1].path
        self.query = None if token is None else self.query._replace(token=token)
        return entries


def serial_pages(where: Location, query: Query) -> Iterator[Sequence[Info]]:
    piece = _Piece(where, query)
    while piece.query:
        yield piece.accept(piece.request(piece.query))


def sorted_pages(where: Location, query: Query) -> Iterator[Sequence[Info]]:
    if where.store.backend.traits.ordered:
        return _ParallelListing(where, query).pages()
    return iter([sorted((i for page in serial_pages(where, query) for i in page), key=path_of)])


class _ParallelListing:
    """Cuts what remains of a truncated piece, while that cannot double the number of requests."""

    def __init__(self, where: Location, query: Query) -> None:
        self._where, self._query = where, query
        self._pieces = [_Piece(where, query)]
        # Keys of different depth seldom follow one pattern.
        self._spaces: dict[int, KeySpace] = defaultdict(lambda: KeySpace(query.prefix))
        self._answered: queue.SimpleQueue[_Piece] = queue.SimpleQueue()
        self._generation = forks.generation
        self._requests = self._keys = 0
        self._page_size = 1
        self._slowest = 0.0

    def pages(self) -> Iterator[Sequence[Info]]:
        pieces = self._pieces
        began = time.monotonic()
        page = pieces[0].request(self._query)
        self._slowest = time.monotonic() - began
        self._accept(pieces[0], page)
        try:
            while pieces:
                self._start_requests()
                if pieces[0].pages:
                    yield pieces[0].pages.pop(0)
                elif not pieces[0].query:
                    del pieces[0]
                    continue
                self._collect(wait=not pieces[0].pages and pieces[0].query is not None)
        finally:
            for piece in pieces:
                if piece.task:
                    piece.task.cancel()

    def _start_requests(self) -> None:
        if self._generation != forks.generation:
            self._generation, self._answered = forks.generation, queue.SimpleQueue()
            for piece in self._pieces:
                piece.task = None
        running = sum(piece.task is not None for piece in self._pieces)
        held = sum(len(piece.pages) for piece in self._pieces)
        for piece in self._pieces:
            needed = piece is self._pieces[0] and not piece.pages
            room = running < MAX_REQUESTS and running + held < MAX_WAITING_PAGES
            if piece.query and not piece.task and (needed or room):
                piece.task = Task(self._request, piece, piece.query).start()
                running += 1

    def _request(self, piece: _Piece, query: Query) -> Page:
        try:
            return piece.request(query)
        finally:
            if piece.query is query:
                self._answered.put(piece)

    def _collect(self, wait: bool) -> None:
        while self._generation == forks.generation and (wait or not self._answered.empty()):
            head = self._pieces[0].task
            if wait and head:
                head.urge()
            try:
                piece = self._answered.get(timeout=0.2 + 3 * self._slowest)
            except queue.Empty:
                if head and not head.repeats and self._where.store.link.may_ask_again():
                    self._where.store.stats.asked_again += 1
                    head.repeat()
                return
            if task := piece.task:
                piece.task, wait = None, False
                self._accept(piece, task.result())

    def _accept(self, piece: _Piece, page: Page) -> None:
        entries = piece.accept(page)
        self._requests += 1
        self._keys += len(entries)
        self._page_size = max(self._page_size, len(page.entries))
        if entries:
            piece.pages.append(entries)
        if len(entries) > 1 and piece.query:
            self._cut(piece, entries)

    def _cut(self, piece: _Piece, page: Sequence[Info]) -> None:
        depth = piece.last.count("/")
        # An odd step does not fall in with the round numbers that names repeat by.
        step = len(page) // SAMPLES_A_PAGE | 1
        sample = [info.path for info in page[(len(page) - 1) % step :: step]]
        alike = [key for key in sample if key.count("/") == depth]
        if len(alike) < 2:
            return
        space = self._spaces[depth]
        space.learn(alike)
        pages_spanned = sum(key >= alike[0] for key in sample) / len(sample)
        pages_spanned *= len(page) / self._page_size
        # One request after another would take at least this many, and each open piece needs one.
        serial = self._keys // self._page_size + 1
        unread = sum(other.query is not None for other in self._pieces)
        spare = min(2 * serial - self._requests - unread, MAX_REQUESTS + 8 - unread)
        cuts = space.cuts(alike[0], piece.last, piece.until, PAGES_A_PIECE / pages_spanned, spare)
        if cuts:
            at = self._pieces.index(piece) + 1
            self._pieces[at:at] = [
                _Piece(self._where, self._query._replace(after=after), until)
                for after, until in zip(cuts, [*cuts[1:], piece.until], strict=True)
            ]
            piece.until = cuts[0]
