"""The file that users read from, and what every raw file below it has in common."""

import errno
import io
import operator
from typing import Any

from modfs.store import Location

# The buffer in front of a raw file. Each seek to a new place copies this much.
BUFFER_SIZE = 16 << 10


class RawReader(io.RawIOBase):
    __slots__ = ("buffered", "calm", "position")
    mode = "rb"
    # A plain attribute: the layers above ask for it on every call, and for every line.
    closed = False

    def __init__(self, where: Location, version: str | None) -> None:
        self.name = where.shown
        self.version = version
        self.position = 0
        # The buffer above may hold bytes from before `position`. `readinto` sets it.
        self.buffered = False
        # Of late, every read has found its bytes at hand, so `at_hand` is worth asking.
        self.calm = False

    def length(self) -> int:
        raise NotImplementedError

    def at_hand(self, size: int) -> bytes | None:
        """Reads exactly `size` bytes if that is only a copy, and nothing is buffered."""
        return None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if whence:
            if whence not in (1, 2):
                raise ValueError(f"whence value {whence} unsupported")
            offset += self.position if whence == 1 else self.length()
        if offset < 0:
            raise OSError(errno.EINVAL, "Invalid argument", self.name)
        self.position = operator.index(offset)
        return offset

    def readall(self) -> bytes:
        # BufferedReader is the one way to have `readinto` fill a bytes object with no copy.
        filler = io.BufferedReader(self, 1)
        try:
            return filler.read(max(0, self.length() - self.position))
        finally:
            filler.detach()

    def close(self) -> None:
        self.closed = self.buffered = True


class Reader(io.BufferedReader):
    """A remote file, open for reading. It is one `version` from start to end."""

    __slots__ = ("_raw",)

    def __init__(self, raw: RawReader) -> None:
        super().__init__(raw, BUFFER_SIZE)
        self.version = raw.version
        self._raw = raw

    def seek(self, offset: int, whence: int = 0, /) -> int:
        raw = self._raw
        if not (raw.buffered or whence) and type(offset) is int and offset >= 0:
            raw.position = offset
            return offset
        self.tell()  # the buffer remembers where the raw file was, which may have moved since
        position = super().seek(offset, whence)
        if position == raw.position:
            raw.buffered = False
            self.__class__ = _JumpingReader if raw.calm else Reader
        return position

    def __reduce_ex__(self, protocol: Any) -> Any:
        raise TypeError("an open file cannot be pickled; pass its URL, Path or Entry instead")


class _JumpingReader(Reader):
    """What a `Reader` turns into while it jumps about in cached bytes.

    Filling the buffer for each jump would cost several times the read. It is a class apart so that
    other readers' small reads stay in C.
    """

    __slots__ = ()

    def read(self, size: int | None = -1, /) -> bytes:
        if type(size) is int and (data := self._raw.at_hand(size)):
            return data
        return io.BufferedReader.read(self, size)
