"""The file that fsspec's users read from."""

import io
import sys
import threading
from functools import cached_property
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeAlias

from modfs.reading.raw import BUFFER_SIZE, Reader

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


# A frame and the instruction that it is at. None in a thread that runs only native code.
_Place: TypeAlias = tuple[FrameType, int] | None


def _caller() -> _Place:
    frame = sys._getframe(1).f_back
    return (frame, frame.f_lasti) if frame else None


class ReadingFile(io.BufferedReader):
    """modfs's reader, with the attributes of fsspec's. Like that one, it can be pickled."""

    def __init__(
        self, fs: Any, path: str, file: Any, blocksize: int, version_id: str | None
    ) -> None:
        self.fs, self.path, self.blocksize, self.version_id = fs, path, blocksize, version_id
        self.version: str | None = file.version
        self._source = file.detach() if isinstance(file, Reader) else file
        self._turn = threading.RLock()
        # By thread, each seek that no read has followed yet; and the thread that came last.
        self._sought: dict[int, tuple[int, _Place]] = {}
        self._mover = 0
        super().__init__(self._source, BUFFER_SIZE)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        with self._turn:
            position, self._mover = super().seek(offset, whence), threading.get_ident()
            self._sought[self._mover] = position, _caller()
            return position

    def read(self, size: int | None = -1, /) -> bytes:
        """DuckDB's threads share a file, and each takes its `seek` and `read` for one step.

        So two such calls from one call into native code go together, whatever came between them.
        """
        thread = threading.get_ident()
        with self._turn:
            sought = self._sought.pop(thread, None)
            if self._mover != thread:
                self._mover = thread
                if sought and sought[1] == _caller():
                    super().seek(sought[0])
            return super().read(size)

    def close(self) -> None:
        self._sought.clear()
        super().close()

    @cached_property
    def size(self) -> int:
        with self._turn:
            position = self._source.tell()
            size: int = self._source.seek(0, io.SEEK_END)
            self._source.seek(position)
        return size

    @property
    def details(self) -> dict[str, Any]:
        return {"name": self.path, "size": self.size, "type": "file", "version": self.version}

    def info(self) -> dict[str, Any]:
        return self.details

    @property
    def full_name(self) -> str:
        return str(self.fs.unstrip_protocol(self.path))

    @property
    def cache(self) -> Any:
        return self.raw.cache if isinstance(self.raw, _ThroughCache) else None

    @cache.setter
    def cache(self, cache: Any) -> None:
        """`blockcache::` sets this to keep the blocks on disk."""
        position = self.tell()
        self.detach()
        super().__init__(_ThroughCache(cache, self._source, position), BUFFER_SIZE)
        self.__class__ = _CachedFile

    def _fetch_range(self, start: int, stop: int) -> bytes:
        self._source.seek(start)
        filler = io.BufferedReader(self._source, 1)
        try:
            return filler.read(stop - start)
        finally:
            filler.detach()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        position = 0 if self.closed else self.tell()
        return _reopen, (self.fs, self.path, self.version_id, self.version, position)


class _CachedFile(ReadingFile):
    """`blockcache::` closes a file, and then also sets `closed`."""

    closed = property(lambda self: self.raw.closed, lambda self, value: None)


def _reopen(fs: Any, path: str, version_id: str | None, version: str | None, position: int) -> Any:
    file = fs.open(path, "rb", version_id=version_id, if_version=version)
    file.seek(position)
    return file


class _ThroughCache(io.RawIOBase):
    mode = "rb"

    def __init__(self, cache: Any, source: Any, position: int) -> None:
        self.cache, self._source, self._position, self.name = cache, source, position, source.name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._position = offset + (0, self._position, self.cache.size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        view = memoryview(buffer)
        data = self.cache._fetch(self._position, min(self._position + len(view), self.cache.size))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        super().close()
        self._source.close()
