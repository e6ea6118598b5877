"""One range of one version, carried through faults. Every read of a backend goes through here."""

import logging
import time
import zlib

from modfs.backend import Stream, Want
from modfs.errors import FileChangedError, TransientError, located
from modfs.link import Span
from modfs.store import Location, Retry

log = logging.getLogger("modfs")


class _BytesStream:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = bytes(data), 0

    def read(self, size: int, /) -> bytes:
        self._at += size
        return self._data[self._at - size : self._at]

    def close(self) -> None:
        self._data = b""


class Download:
    """Given a `size`, it is pinned to that and `want.version`; if not, to its first reply."""

    def __init__(
        self, where: Location, start: int, stop: int, want: Want, size: int | None = None
    ) -> None:
        self.where, self.position, self.stop = where, start, stop
        self.want, self.size = want, size
        # The store ignores ranges, so the reply runs to the end of the file.
        self.whole = False
        self._pinned = size is not None
        self._stream: Stream | None = None
        self._retry: Retry | None = None
        # How much of a whole reply has been taken, and its CRC. The server may name no version.
        self._taken = 0, 0

    def begin(self) -> bool:
        """Makes the first request. False if the file is still the version `want.unless`."""
        while True:
            try:
                return self._request()
            except OSError as error:
                self._recover(error)

    def take(self, size: int) -> bytes:
        """The next `size` bytes. Fewer only at the end of a file of unknown size."""
        pieces = []
        while size:
            try:
                piece = self._read(size)
            except OSError as error:
                self._recover(error)
                continue
            if not piece:
                break
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def rewind(self) -> None:
        """Moves to the first byte, before any is taken. A whole reply is there already."""
        if self.position and not self.whole:
            self.close(measured=False)
        self.position = self._first = self._unwanted = 0

    def sibling(self) -> "Download":
        """A new download of the same version, from the first byte."""
        other = Download(self.where, 0, self.stop, self.want, self.size)
        other._pinned, other.whole = True, self.whole
        return other

    def close(self, measured: bool = True) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()
            store = self.where.store
            store.leave()
            if measured:
                (asked, before), (answered, at_answer) = self._asked, self._answered
                store.link.observe(
                    self.position - self._first,
                    Span(answered - asked, at_answer - before),
                    Span(time.monotonic() - answered, store.link.delivered - at_answer),
                )

    def _request(self) -> bool:
        where, store = self.where, self.where.store
        log.debug("read %r from %d to %d", where, self.position, self.stop)
        backend = store.backend
        store.enter()
        self._asked = time.monotonic(), store.link.delivered
        try:
            chunk = backend.read(where.path, self.position, self.stop, self.want)
        except BaseException:
            store.leave()
            raise
        self._answered = time.monotonic(), store.link.delivered
        self._first = self.position
        data = chunk.data if chunk else b""
        self._stream = (
            _BytesStream(data) if isinstance(data, bytes | bytearray | memoryview) else data
        )
        if chunk is None:
            if self.want.unless is None:
                raise OSError("The plugin answered 'unchanged' to a read with no such condition")
            return False
        if not self._pinned:
            self._pinned, self.size = True, chunk.size
            self.want = Want(chunk.version, None, self.want.version_id, chunk.stamp)
        elif (
            chunk.size != self.size
            or self.want.version not in (None, chunk.version)
            or self.want.stamp not in (None, chunk.stamp)
        ):
            raise FileChangedError
        self.whole = chunk.whole
        self._unwanted = self.position if chunk.whole else 0
        return True

    def _read(self, size: int) -> bytes:
        if self._stream is None:
            self._request()
        assert self._stream is not None
        if self._unwanted:
            self._skip(self._stream)
        piece = self._stream.read(size)
        if not piece and (self.size is not None or self._unwanted):
            raise TransientError(f"The reply ended early, at byte {self.position}")
        if piece:
            store = self.where.store
            store.link.delivered += len(piece)
            store.stats.bytes_fetched += len(piece)
            if self.whole and self._taken[0] == self.position:
                self._taken = self.position + len(piece), zlib.crc32(piece, self._taken[1])
            self.position += len(piece)
            self._retry = None
        return piece

    def _skip(self, stream: Stream) -> None:
        """Passes the start of a whole reply, which must be what an earlier one began with."""
        digest = 0
        while self._unwanted and (skipped := stream.read(min(self._unwanted, 1 << 20))):
            self._unwanted -= len(skipped)
            digest = zlib.crc32(skipped, digest)
        if not self._unwanted and self._taken[0] == self.position and self._taken[1] != digest:
            raise FileChangedError

    def _recover(self, error: OSError) -> None:
        self.close(measured=False)
        if not isinstance(error, TransientError):
            if self._pinned and isinstance(error, FileNotFoundError):
                error = FileChangedError("The file was removed while it was being read")
            raise located(error, self.where.shown)
        self._retry = self._retry or Retry(self.where)
        self._retry.pause(error)
