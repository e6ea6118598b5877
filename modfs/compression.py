"""The compression formats that `open` takes."""

import importlib
import io
import sys
from typing import IO, Any, Protocol, cast

_SUFFIXES = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zstd": "zstd"}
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
    elif (found := _SUFFIXES.get(name.lstrip("."))) is None:
        raise ValueError(f"compression must be infer, {', '.join(_MODULES)}; not {compression!r}")
    if found:
        _module(found)
    return found


def compressor(name: str) -> Compressor:
    if name == "gzip":
        import zlib

        return zlib.compressobj(wbits=31)
    kind = {"bz2": "BZ2Compressor", "xz": "LZMACompressor", "zstd": "ZstdCompressor"}[name]
    return cast(Compressor, getattr(_module(name), kind)())


class Decompressed(io.BufferedReader):
    """The content of a compressed file, which it closes with itself."""

    mode = "rb"

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._file = file
        self.version: str | None = getattr(file, "version", None)
        super().__init__(_module(name).open(file, "rb"), 1 << 16)

    @property
    def name(self) -> Any:
        return self._file.name

    def fileno(self) -> int:
        # A library that read from the descriptor would get the compressed bytes.
        raise io.UnsupportedOperation("fileno")

    def close(self) -> None:
        with self._file:
            super().close()


class Compressed(io.BufferedWriter):
    """Compresses into a file that is written in place, which it closes with itself."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._file = file
        super().__init__(_module(name).open(file, "wb"))

    def close(self) -> None:
        with self._file:
            super().close()


def _module(name: str) -> Any:
    try:
        return importlib.import_module(_MODULES[name])
    except ModuleNotFoundError:
        if name == "zstd":
            raise ModuleNotFoundError("zstd needs an extra: pip install 'modfs[zstd]'") from None
        raise
