"""The files that users write to. Only an explicit `close` of the outermost layer publishes."""

import errno
import io
import os
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from modfs import forks
from modfs.backend import Sink
from modfs.errors import located

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

BUFFER_SIZE = 256 << 10
PUMP_SIZE = 1 << 20

# A child must not even finalize its parent's sinks: that could flush or remove their files.
_inherited: list[Sink] = []


class Draft:
    """A write that has yet to be published. The layers of one file share it."""

    def __init__(self, sink: Sink, name: str) -> None:
        self.name = name
        self.version: str | None = None
        self._sink: Sink | None = sink
        self._generation = forks.generation
        self._failed = False

    @property
    def pending(self) -> bool:
        return self._sink is not None and self._generation == forks.generation

    def check_owner(self) -> None:
        if self._generation != forks.generation:
            reason = "A file that is open for writing cannot be used in a forked child"
            raise located(io.UnsupportedOperation(reason), self.name)

    def write(self, data: memoryview) -> None:
        """Once the draft is discarded, drops what the buffers above still hold."""
        if self._sink is not None:
            sink = self._usable()
            self._failed = True
            sink.write(data)
            self._failed = False

    def commit(self) -> None:
        self.version = self._usable().commit()
        self._sink = None

    def discard(self) -> None:
        sink, self._sink = self._sink, None
        if sink is not None and self._generation != forks.generation:
            _inherited.append(sink)
        elif sink is not None:
            sink.abort()

    def _usable(self) -> Sink:
        self.check_owner()
        if self._failed or self._sink is None:
            raise OSError(errno.EIO, "An earlier write failed, so nothing is published", self.name)
        return self._sink


class _Drafting:
    """What the binary and the text layer have in common."""

    draft: Draft
    closed: bool

    @property
    def version(self) -> str | None:
        """The version that `close` published."""
        return self.draft.version

    def discard(self) -> None:
        """Closes the file without publishing it. What was there before stays."""
        self.draft.discard()
        with suppress(OSError, ValueError):
            self._close_layers()

    def close(self) -> None:
        """Publishes the file."""
        try:
            self.draft.check_owner()
            if not self.closed:
                self._drain()
                self.draft.commit()
        finally:
            self.discard()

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
        if draft := getattr(self, "draft", None):
            abandoned = draft.pending
            self.discard()
            if abandoned:
                message = f"{draft.name!r} was never closed, so what was written is discarded"
                warnings.warn(message, RuntimeWarning, stacklevel=2)


class _RawWriter(io.RawIOBase):
    def __init__(self, draft: Draft, mode: str, position: int) -> None:
        self._draft, self._position = draft, position
        self.name, self.mode = draft.name, mode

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

    def _drain(self) -> None:
        self.flush()

    def _close_layers(self) -> None:
        # Not through the buffer, whose lock a thread of a forked child's parent may have held.
        self.raw.close()


class _RawSpool(io.FileIO):
    """A nameless local file, which a forked child must leave alone."""

    def __init__(self, name: str) -> None:
        with tempfile.TemporaryFile() as spool:
            super().__init__(os.dup(spool.fileno()), "r+")
        self.name = name
        forks.watch(self)

    def after_fork(self) -> None:
        self.close()


class Editor(_Drafting, io.BufferedRandom):
    """A binary file for reading and writing, kept on local disk until `close` publishes it."""

    def __init__(self, draft: Draft, fill: Callable[[Callable[[bytes], object]], None]) -> None:
        io.BufferedRandom.__init__(self, _RawSpool(draft.name))
        self.draft = draft
        forks.watch(self)
        try:
            fill(self.write)
            self.seek(0)
        except BaseException:
            self.discard()
            raise

    def _drain(self) -> None:
        self.flush()
        self.raw.seek(0)
        while data := self.raw.read(PUMP_SIZE):
            self.draft.write(memoryview(data))

    def _close_layers(self) -> None:
        self.raw.close()


class TextWriter(_Drafting, io.TextIOWrapper):
    """A text file that appears whole at `close`, or not at all."""

    def __init__(self, binary: Writer | Editor, **text_options: Any) -> None:
        io.TextIOWrapper.__init__(self, binary, **text_options)
        self._binary, self.draft = binary, binary.draft
        forks.watch(self)

    def detach(self) -> Any:
        buffer = io.TextIOWrapper.detach(self)
        del self.draft  # the write now lives and dies with the binary file
        return buffer

    def _drain(self) -> None:
        self.flush()
        self._binary._drain()

    def _close_layers(self) -> None:
        self._binary._close_layers()
