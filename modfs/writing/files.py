"""The files that users write to. Only an explicit `close` publishes."""

import errno
import fcntl
import io
import os
import tempfile
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from modfs import forks
from modfs.backend import Sink
from modfs.errors import located
from modfs.writing import unfinished

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

T = TypeVar("T")

BUFFER_SIZE = 256 << 10
PUMP_SIZE = 1 << 20


class Draft:
    """A write that has yet to be published. The layers of one file share it."""

    def __init__(self, sink: Sink, name: str) -> None:
        self.name = name
        self.version: str | None = None
        # Whoever takes the sink out of this list commits or aborts it, so only one thread can.
        self._sink = [sink]
        self._generation = forks.generation
        self._failed = False
        unfinished.add(self)

    @property
    def inherited(self) -> bool:
        return self._generation != forks.generation

    @property
    def open(self) -> bool:
        return bool(self._sink)

    def check_owner(self) -> None:
        if self.inherited:
            reason = "A file that is open for writing cannot be used in a forked child"
            raise located(io.UnsupportedOperation(reason), self.name)

    def write(self, data: memoryview) -> None:
        self.guarded(lambda data: self._sink[0].write(data), data)

    def guarded(self, write: Callable[[memoryview], T], data: memoryview) -> T:
        """Calls `write`. If that fails the file has a gap, so it can no longer be published."""
        self._check_usable()
        try:
            return write(data)
        except BaseException:
            self._failed = True
            raise

    def commit(self) -> None:
        self._check_usable()
        sink = self._sink.pop()
        try:
            self.version = sink.commit()
        except BaseException:
            sink.abort()
            raise
        finally:
            unfinished.remove(self)

    def discard(self) -> None:
        if self._sink and not self.inherited:
            unfinished.remove(self)
            with suppress(IndexError):
                self._sink.pop().abort()

    def abandon(self) -> None:
        if self._sink and not self.inherited:
            try:
                message = f"{self.name!r} was never closed, so what was written is discarded"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            finally:
                self.discard()

    def _check_usable(self) -> None:
        self.check_owner()
        if self._failed:
            raise OSError(errno.EIO, "An earlier write failed, so nothing is published", self.name)
        if not self._sink:
            raise OSError(errno.ECANCELED, "The write has been discarded", self.name)


class _Drafting:
    """What the binary and the text layer have in common."""

    draft: Draft
    closed: bool
    # The text layer over this one, which may hold text that it has yet to pass down.
    above: "weakref.ref[TextWriter] | None" = None

    @property
    def version(self) -> str | None:
        """The version that `close` published."""
        return self.draft.version

    def discard(self) -> None:
        """Closes the file without publishing it. What was there before stays."""
        try:
            self.draft.discard()
        finally:
            with suppress(OSError, ValueError):
                self._close_layers()

    def close(self) -> None:
        """Publishes the file."""
        try:
            if self.draft.open:
                self.draft.check_owner()
            if not self.closed:
                ((self.above and self.above()) or self)._drain()
                self._close_layers()  # first, so that a late write fails and is not lost
                self.draft.commit()
            elif self.draft.open:
                self.draft.abandon()  # its raw layer was closed behind its back
        except BaseException:
            self.discard()
            raise

    def after_fork(self) -> None:
        # Small writes never leave C, so only a change of method can refuse them.
        if draft := getattr(self, "draft", None):
            vars(self).update(dict.fromkeys(("write", "flush"), lambda *_: draft.check_owner()))

    def _drain(self) -> None:
        raise NotImplementedError

    def _close_layers(self) -> None:
        raise NotImplementedError

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self.discard()

    def __del__(self) -> None:
        if (draft := getattr(self, "draft", None)) and draft.open:
            try:
                draft.abandon()
            finally:
                self.discard()


class _RawWriter(io.RawIOBase):
    def __init__(self, draft: Draft, mode: str, position: int) -> None:
        self._draft, self._position = draft, position
        self.name, self.mode = draft.name, mode
        self.poses_as_seekable = False

    def seekable(self) -> bool:
        return self.poses_as_seekable

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: "ReadableBuffer", /) -> int:
        view = memoryview(data).cast("B")
        self._draft.write(view)
        self._position += len(view)
        return len(view)


class Writer(_Drafting, io.BufferedWriter):
    """A binary file that appears whole at `close`, or not at all."""

    def __init__(self, draft: Draft, mode: str, position: int = 0) -> None:
        io.BufferedWriter.__init__(self, _RawWriter(draft, mode, position), BUFFER_SIZE)
        self.draft = draft
        forks.watch(self)

    def seek(self, *_: object) -> int:
        reason = "A file that is streamed to its store cannot seek; mode 'w+' or 'r+' can"
        raise located(io.UnsupportedOperation(reason), self.name)

    def detach(self) -> Any:
        raise io.UnsupportedOperation("detach")  # closing the raw file would publish nothing

    def _drain(self) -> None:
        self.flush()

    def _close_layers(self) -> None:
        # Not through the buffer, whose lock a thread of a forked child's parent may have held.
        self.raw.close()


class _RawSpool(io.FileIO):
    """A nameless local file, which a forked child must leave alone."""

    def __init__(self, draft: Draft, mode: str) -> None:
        with tempfile.TemporaryFile() as spool:
            super().__init__(os.dup(spool.fileno()), mode)
        if "a" in mode:
            fcntl.fcntl(self, fcntl.F_SETFL, os.O_APPEND)
        self._draft, self.name = draft, draft.name
        forks.watch(self)

    def write(self, data: "ReadableBuffer", /) -> int:
        return self._draft.guarded(super().write, memoryview(data))

    def after_fork(self) -> None:
        self.close()


class Editor(_Drafting, io.BufferedRandom):
    """A binary file for reading and writing, kept on local disk until `close` publishes it."""

    def __init__(
        self, draft: Draft, mode: str, fill: Callable[[Callable[[bytes], object]], None]
    ) -> None:
        self.draft = draft
        try:
            io.BufferedRandom.__init__(self, _RawSpool(draft, mode))
            forks.watch(self)
            fill(self.write)
            self.seek(0, os.SEEK_END if "a" in mode else os.SEEK_SET)
        except BaseException:
            self.discard()
            raise

    def _drain(self) -> None:
        self.flush()
        self.raw.seek(0)
        while data := self.raw.read(PUMP_SIZE):
            self.draft.write(memoryview(data))

    def _close_layers(self) -> None:
        if self.raw:  # there is none if the spool could not be made
            self.raw.close()


class TextWriter(_Drafting, io.TextIOWrapper):
    """A text file that appears whole at `close`, or not at all."""

    def __init__(self, binary: Writer | Editor, **text_options: Any) -> None:
        # Only over a seekable file does the text layer put a byte order mark where it belongs, and
        # answer `tell`. It asks once.
        stream = binary.raw if isinstance(binary.raw, _RawWriter) else None
        if stream:
            stream.poses_as_seekable = True
        io.TextIOWrapper.__init__(self, binary, **text_options)
        if stream:
            stream.poses_as_seekable = False
        self._binary, self.draft = binary, binary.draft
        binary.above = weakref.ref(self)
        forks.watch(self)

    def detach(self) -> Any:
        buffer = io.TextIOWrapper.detach(self)
        self._binary.above = None
        del self.draft  # the write now lives and dies with the binary file
        return buffer

    def _drain(self) -> None:
        self.flush()
        self._binary._drain()

    def _close_layers(self) -> None:
        self._binary._close_layers()
