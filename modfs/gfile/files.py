"""`GFile`: TensorFlow's file, which opens at first use and publishes at each `flush`."""

import codecs
import errno
import io
import weakref
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from modfs import forks, urls
from modfs.filesystem import default as _fs
from modfs.urls import UrlLike

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_MODES = ("r", "w", "a", "r+", "w+", "a+")


class _Output:
    """What has been written since the last `flush`. Each later run of writes is an append."""

    def __init__(self, url: str, appends: bool) -> None:
        self._url = url
        self._generation = forks.generation
        self._file: BinaryIO | None = _fs.open(url, "ab" if appends else "wb")
        self._failed = False
        self.position = self._file.tell() if appends else 0

    def write(self, data: "ReadableBuffer") -> None:
        self._refuse_if_failed()
        self._file = self._file or _fs.open(self._url, "ab")
        self.position += self._file.write(data)

    def publish(self) -> None:
        self._refuse_if_failed()
        file, self._file = self._file, None
        if file:
            self._failed = True
            file.close()
            self._failed = False

    def discard(self) -> None:
        file, self._file = self._file, None
        if file:
            getattr(file, "discard", file.close)()

    def publish_if_ours(self) -> None:
        if self._generation == forks.generation and not self._failed:
            self.publish()

    def _refuse_if_failed(self) -> None:
        if self._failed:  # an append now would leave a gap, or follow the old content
            raise OSError(errno.EIO, "An earlier flush failed", urls.redacted(self._url))


class GFile:
    """As `tf.io.gfile.GFile`. Reading and writing have separate positions, counted in bytes."""

    def __init__(self, name: UrlLike, mode: str = "r") -> None:
        kind = mode.replace("b", "")
        if kind not in _MODES:
            raise ValueError(f"mode must be {', '.join(_MODES)}, with or without b; not {mode!r}")
        self._name, self._mode, self._url = name, mode, urls.as_text(name)
        self._binary = "b" in mode
        self._reads, self._writes = kind not in ("w", "a"), kind != "r"
        self._input: BinaryIO | None = None
        self._output: _Output | None = None
        self.closed = False

    @property
    def name(self) -> UrlLike:
        return self._name

    @property
    def mode(self) -> str:
        return self._mode

    def __repr__(self) -> str:
        return f"<GFile {urls.redacted(self._url)!r}, mode {self._mode!r}>"

    def size(self) -> int:
        return _fs.stat(self._url).size

    def read(self, n: int | None = -1) -> Any:
        """`n` counts bytes, in text too, where the last character is read to its end."""
        file = self._input or self._reader()
        data = file.read(-1 if n is None else n)
        if self._binary:
            return data
        decoder = codecs.getincrementaldecoder("utf-8")()
        text = decoder.decode(data)
        while decoder.getstate()[0]:
            text += decoder.decode(byte := file.read(1), final=not byte)
        return text

    def readline(self) -> Any:
        line = (self._input or self._reader()).readline()
        return line if self._binary else line.replace(b"\r", b"").decode()

    def readlines(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> int:
        file = self._reader()
        given = [value for value in (offset, position) if value is not None]
        if len(given) != 1:
            raise TypeError("seek takes one of offset and position")
        if whence not in (0, 1, 2):
            raise ValueError(f"whence must be 0, 1 or 2, not {whence!r}")
        return file.seek(given[0], whence)

    def tell(self) -> int:
        return self._reader().tell() if self._reads else self._writer().position

    def write(self, file_content: "str | ReadableBuffer") -> None:
        data = file_content.encode() if isinstance(file_content, str) else file_content
        (self._output or self._writer()).write(data)

    def flush(self) -> None:
        """Publishes what has been written so far."""
        if self._output:
            self._output.publish()
            if self._input:  # which is open on the version before
                with self._input as old:
                    self._input = _fs.open(self._url, "rb")
                    self._input.seek(old.tell())

    def close(self) -> None:
        """Publishes the file; in modes w and a, even if nothing was written."""
        try:
            if self._output or (not self.closed and "r" not in self._mode):
                self._writer().publish()
        finally:
            self.discard()

    def discard(self) -> None:
        """Closes the file, and drops what was written since the last `flush`."""
        reader, output = self._input, self._output
        self._input = self._output = None
        self.closed = True
        if reader:
            reader.close()
        if output:
            self._on_collection.detach()
            output.discard()

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return self._reads

    def writable(self) -> bool:
        return self._writes

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self.discard()

    def _reader(self) -> BinaryIO:
        if self._input is None:
            self._check(self._reads, "reading")
            self._input = _fs.open(self._url, "rb")
        return self._input

    def _writer(self) -> _Output:
        if self._output is None:
            self._check(self._writes, "writing")
            self._output = _Output(self._url, appends="a" in self._mode)
            # Unlike __del__, this runs while the file below is still whole, and at exit too.
            self._on_collection = weakref.finalize(self, self._output.publish_if_ours)
        return self._output

    def _check(self, allowed: bool, action: str) -> None:
        if not allowed:
            reason = f"File isn't open for {action}"
            raise PermissionError(errno.EACCES, reason, urls.redacted(self._url))
