"""The compression formats that `open` takes."""

import importlib
import io
import sys
import zlib
from contextlib import suppress
from typing import IO, Any, Protocol, cast

from modfs import forks

_SUFFIXES = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zstd": "zstd"}
_NAMES = _SUFFIXES | {"bzip2": "bz2", "zstandard": "zstd"}
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {"gzip": "gzip", "bz2": "bz2", "xz": "lzma", "zstd": _ZSTD}


class Compressor(Protocol):
    def compress(self, data: memoryview, /) -> bytes: ...

    def flush(self) -> bytes: ...


def choose(compression: str, url: str) -> str | None:
    """The format that the `compression` argument means for `url`."""
    name = str(compression).strip().lower()
    if name == "infer":
        path = url.partition("?")[0] if url.startswith(("http://", "https://")) else url
        found = _SUFFIXES.get(path.rpartition(".")[2].lower()) if "." in path else None
    elif (found := _NAMES.get(name.lstrip("."))) is None:
        raise ValueError(f"compression must be infer, {', '.join(_MODULES)}; not {compression!r}")
    if found:
        _module(found)
    return found


def compressor(name: str) -> Compressor:
    if name == "gzip":
        return zlib.compressobj(wbits=31)
    kind = {"bz2": "BZ2Compressor", "xz": "LZMACompressor", "zstd": "ZstdCompressor"}[name]
    return cast(Compressor, getattr(_module(name), kind)())


class _Layer:
    """Lies over a compressed file, which it closes with itself."""

    _file: Any

    @property
    def name(self) -> Any:
        return self._file.name

    @property
    def mode(self) -> Any:
        return self._file.mode

    @property
    def version(self) -> str | None:
        return getattr(self._file, "version", None)

    def fileno(self) -> int:
        # A library that used the descriptor would bypass the compression.
        raise io.UnsupportedOperation("fileno")

    def close(self) -> None:
        try:
            super().close()  # type: ignore[misc]
        finally:
            self._file.close()


class Decompressed(_Layer, io.BufferedReader):
    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._file = file
        io.BufferedReader.__init__(self, _module(name).open(file, "rb"), 1 << 16)


class Compressed(_Layer, io.BufferedWriter):
    """Compresses into a file that is written in place."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._file = file
        io.BufferedWriter.__init__(self, _module(name).open(file, "wb"))

    def flush(self) -> None:
        io.BufferedWriter.flush(self)
        self.raw.flush()
        self._file.flush()

    def discard(self) -> None:
        self._file.discard()
        with suppress(ValueError):  # it finds the file closed when it comes to write its trailer
            self.raw.close()


def _module(name: str) -> Any:
    try:
        with forks.setup_lock:
            return importlib.import_module(_MODULES[name])
    except ModuleNotFoundError:
        if name == "zstd":
            raise ModuleNotFoundError("zstd needs an extra: pip install 'modfs[zstd]'") from None
        raise
