"""One instance of an fsspec file system, used by one thread at a time."""

import errno
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from fsspec.implementations.arrow import ArrowFSWrapper

from modfs.errors import TransientError

# What fsspec's `info` returns: `name`, `type` and `size`, and whatever else the driver knows.
Details: TypeAlias = dict[str, Any]

_PIECE = 4 << 20
_NETWORK_ERRORS = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)


class Session:
    """The calls that the bridge makes. Subclasses mend what a particular driver gets wrong."""

    def __init__(self, driver: Any, options: dict[str, Any]) -> None:
        self.fs = driver(**options, skip_instance_cache=True)

    def info(self, path: str) -> Details:
        self._forget_listings()
        details: Details = self.fs.info(path)
        return details

    def ls(self, path: str) -> list[Details]:
        self._forget_listings()
        return list(self.fs.ls(path, detail=True))

    def read(self, path: str, start: int, stop: int | None) -> bytes:
        # Left to itself, Arrow's wrapper opens a stream for a range at 0, and then fails to seek.
        options = {"seekable": True} if isinstance(self.fs, ArrowFSWrapper) else {}
        return bytes(self.fs.cat_file(path, start=start, end=stop, **options))

    def store(self, path: str, data: memoryview, like: Details | None) -> None:
        """Writes a new file, with the permissions of the file `like` where that can be done."""
        with self.fs.open(path, "wb") as file:
            if like and "mode" in like and hasattr(self.fs, "chmod"):
                self.fs.chmod(path, like["mode"])
            for piece in pieces(data):
                file.write(piece)
        if self.info(path).get("size") not in (None, len(data)):
            raise OSError("The server stored only a part of the file")

    def move(self, source: str, target: str) -> None:
        self.fs.mv(source, target)
        with suppress(FileNotFoundError):
            self.info(source)  # WebHDFS, for one, answers a refused rename with a mere False
            raise io.UnsupportedOperation("The server did not rename the file")

    def remove(self, path: str) -> None:
        self.fs.rm_file(path)

    def close(self) -> None:
        """fsspec has no call for this: a driver lets go when it is collected."""

    @classmethod
    def translate(cls, error: Exception) -> Exception:
        """The error that modfs's contract has for one of the driver's."""
        reason = str(error) or type(error).__name__
        if isinstance(error, ConnectionError | TimeoutError | EOFError):
            return TransientError(reason)
        if isinstance(error, OSError):
            return TransientError(reason) if error.errno in _NETWORK_ERRORS else error
        if isinstance(error, NotImplementedError):
            return io.UnsupportedOperation(f"fsspec's driver cannot do this: {reason}")
        return OSError(f"{type(error).__name__} in fsspec's driver: {reason}")

    def _forget_listings(self) -> None:
        # Some drivers, such as SFTP's, reject `use_listings_cache=False`.
        self.fs.invalidate_cache()
        self.fs.dircache.clear()


def pieces(data: memoryview) -> Iterator[bytes]:
    """Drivers expect bytes, and a copy of all of `data` might not fit in memory."""
    return (bytes(data[at : at + _PIECE]) for at in range(0, len(data), _PIECE))
