"""The files that fsspec's users write to, and the judgement whether a `close` means success."""

import errno
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType
from typing import IO, TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer


class WritingFile(io.BufferedIOBase):
    """modfs's writer, for callers that call `close` whether they succeeded or not.

    `fsspec.open`, pandas and pyarrow all do, so `close` has to work out which it was.
    """

    # A plain attribute: a text layer asks for it on every write.
    closed = False

    def __init__(self, fs: Any, path: str, file: IO[bytes], mode: str, autocommit: bool) -> None:
        self.fs, self.path, self.mode, self.autocommit = fs, path, mode, autocommit
        self._file: Any = file
        # What calls go to: the file, or a compressor that writes to it.
        self._top: Any = file
        self._handled_at_open = sys.exception()
        self._opened_by_finalizer = _is_finalizer(_nearest_cleanup(None))
        self._wrapper_was_dropped = False

    @property
    def version(self) -> str | None:
        """The version that was published."""
        return getattr(self._file, "version", None)

    @property
    def full_name(self) -> str:
        return str(self.fs.unstrip_protocol(self.path))

    def compress_with(self, compressor: Callable[[Any], Any]) -> None:
        # Some compressors close what they write to, which must not publish it.
        self._top = compressor(WritingFile(self.fs, self.path, self._file, self.mode, False))

    def readable(self) -> bool:
        return "+" in self.mode

    seekable = readable

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer", /) -> int:
        return int(self._open_file().write(data))

    def read(self, size: int | None = -1, /) -> bytes:
        return bytes(self._open_file().read(size))

    def read1(self, size: int = -1, /) -> bytes:
        return self.read(size)

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        return int(self._open_file().readinto(buffer))

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return int(self._open_file().seek(offset, whence))

    def tell(self) -> int:
        return int(self._open_file().tell())

    def truncate(self, size: int | None = None, /) -> int:
        return int(self._open_file().truncate(size))

    def flush(self, force: bool = False) -> None:
        if not self.closed:
            self._top.flush()

    def close(self) -> None:
        """Publishes the file, unless it seems that whatever was writing it has failed."""
        if self.closed:
            return
        error = sys.exception()
        if error is self._handled_at_open:
            error = None
        caller = _nearest_cleanup(error)
        if self._wrapper_was_dropped or (_is_finalizer(caller) and not self._opened_by_finalizer):
            # Being collected is no sign of success. Whoever else holds the file may yet close it.
            self._wrapper_was_dropped = False
        elif error is None:
            self._finish()
        else:
            self.discard()
            if not (caller and _was_given(caller, error)):
                raise OSError(
                    errno.ECANCELED,
                    f"The write is discarded, as it was closed while handling {error!r}."
                    " If the file is complete, call its commit() in place of close()",
                    self.full_name,
                ) from error

    def commit(self) -> None:
        """Publishes the file, come what may."""
        self._seal()
        self._file.close()

    def discard(self) -> None:
        """Closes the file without publishing it."""
        self.closed, self._handled_at_open = True, None
        self._file.discard()
        with suppress(OSError, ValueError):  # a compressor has nowhere to put its last bytes
            self._top.close()

    def _finish(self) -> None:
        self._seal()
        if self.autocommit:
            self._file.close()

    def _seal(self) -> None:
        self.closed, self._handled_at_open = True, None
        if self._top is not self._file:
            try:
                self._top.close()
            except BaseException:
                self._file.discard()
                raise

    def _open_file(self) -> Any:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        return self._top

    def _dealloc_warn(self, wrapper: object) -> None:
        """A text or buffer layer that is being collected calls this, and then `close`."""
        self._wrapper_was_dropped = True

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self.discard()
        elif not self.closed:
            self._finish()

    def __del__(self) -> None:
        """Does not close, as the base class would. modfs's writer then warns and discards."""


class WritingText(io.TextIOWrapper):
    """The text layer of a `WritingFile`, which passes on how the write ended."""

    def __init__(self, file: WritingFile, **text_options: Any) -> None:
        # With nothing held back here, the file below can end the write by itself.
        super().__init__(cast(Any, file), write_through=True, **text_options)
        self.commit, self.discard, self._file = file.commit, file.discard, file

    def __exit__(self, *outcome: Any) -> None:
        self._file.__exit__(*outcome)


class Deferred:
    """A file's place in a transaction."""

    def __init__(self, file: WritingFile) -> None:
        self._file, self.discard = file, file.discard

    def commit(self) -> None:
        if not self._file.closed:  # a layer above it may still hold data
            reason = "The transaction ended before this file was closed, so it is discarded"
            raise OSError(errno.ECANCELED, reason, self._file.full_name)
        self._file.commit()


def _nearest_cleanup(error: BaseException | None) -> FrameType | None:
    """The innermost `__exit__` or `__del__` of others on the stack, inside `error`'s handler."""
    handler = error.__traceback__.tb_frame if error and error.__traceback__ else None
    frame: FrameType | None = sys._getframe(1)
    while frame and frame is not handler:
        if frame.f_code.co_name in ("__exit__", "__del__"):
            return frame
        frame = frame.f_back
    return None


def _is_finalizer(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code.co_name == "__del__"


def _was_given(frame: FrameType, error: BaseException) -> bool:
    """Whether `error` is leaving a `with` block. It then needs no second error to report it."""
    return any(value is error for value in _arguments(frame))


def _arguments(frame: FrameType) -> Iterator[object]:
    for value in frame.f_locals.values():
        yield from value if isinstance(value, tuple) else [value]
