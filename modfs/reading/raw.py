"""What every raw file that reads from a backend has in common."""

import errno
import io
import operator
from typing import Any

from modfs.store import Location

# The buffer in front of a raw file. Each seek to a new place copies this much.
BUFFER_SIZE = 16 << 10


class RawReader(io.RawIOBase):
    mode = "rb"
    # A plain attribute: the layers above ask for it on every call, and for every line.
    closed = False

    def __init__(self, where: Location, version: str | None) -> None:
        self.name = where.shown
        self.version = version
        self.position = 0

    def length(self) -> int:
        raise NotImplementedError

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
        self.closed = True


class Reader(io.BufferedReader):
    """A remote file, open for reading. It is one `version` from start to end."""

    def __init__(self, raw: RawReader) -> None:
        super().__init__(raw, BUFFER_SIZE)
        self.version = raw.version

    def __reduce_ex__(self, protocol: Any) -> Any:
        raise TypeError("an open file cannot be pickled; pass its URL, Path or Entry instead")
