"""An open file whose calls are awaited."""

import asyncio
import io
from collections.abc import Callable, Coroutine, Generator, Iterable
from functools import partial
from typing import IO, TYPE_CHECKING, Any, AnyStr, Generic, Self, TypeVar

from modfs.aio.calls import acquire, call, change
from modfs.workers import Task
from modfs.writing.files import BUFFER_SIZE, TextWriter, Writer

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

T = TypeVar("T")

# A trip to a worker costs as much as hundreds of small reads, so a run of them is read ahead.
SMALL_READ = 128 << 10
MAX_HELD = 512 << 10
MAX_CHARACTER_BYTES = 4


def discard(file: IO[Any]) -> None:
    """Closes any file that `open` returned, and publishes nothing that can be held back."""
    getattr(file, "discard", file.close)()


class File(Generic[AnyStr]):
    """As the file that `modfs.open` returns. Calls take effect in the order they were made.

    A cancelled call closes the file and discards what was written, since nobody could tell how
    far the call had got.
    """

    def __init__(self, file: IO[AnyStr], newline: str | None = None) -> None:
        self._file: IO[Any] = file
        self._text = isinstance(file, io.TextIOBase)
        self._writes = file.writable()
        # StringIO cannot split lines at "\r" or "\r\n" without rewriting them.
        self._reads_ahead = not self._writes and file.seekable() and newline in (None, "", "\n")
        self._newline = "" if newline == "" else "\n"
        self._turn = asyncio.Lock()
        # Calls that are running or waiting. It stays above 0 once the file is closed.
        self._busy = 0
        self._closed_by: str | None = None
        # What was read ahead, where in the file it starts, and how much was read since a seek.
        self._held: IO[Any] = self._hold("" if self._text else b"")
        self._held_from: int | None = None
        self._run_length = 0
        # Bytes that the file's own buffer is sure to take without blocking.
        self._capacity = BUFFER_SIZE if isinstance(file, Writer | TextWriter) else 0
        self._room = self._capacity

    @property
    def name(self) -> Any:
        return self._file.name

    @property
    def mode(self) -> str:
        return self._file.mode

    @property
    def version(self) -> str | None:
        """The version being read, or the one that `close` published."""
        return getattr(self._file, "version", None)

    @property
    def closed(self) -> bool:
        return self._closed_by is not None

    def readable(self) -> bool:
        return self._file.readable()

    def writable(self) -> bool:
        return self._writes

    def seekable(self) -> bool:
        return self._file.seekable()

    async def read(self, size: int | None = -1, /) -> AnyStr:
        size = -1 if size is None else size
        if size > 0 and not self._busy and self._held_from is not None:
            start = self._held.tell()
            data: AnyStr = self._held.read(size)
            if len(data) == size:
                return data
            self._held.seek(start)
        return await self._in_turn(self._read, size)

    async def readline(self, size: int = -1, /) -> AnyStr:
        if size < 0:
            empty: AnyStr = self._held.read(0)
            return await anext(self, empty)
        line: AnyStr = await self._settled(self._file.readline, size)
        return line

    async def readlines(self, hint: int = -1, /) -> list[AnyStr]:
        return await self._settled(self._file.readlines, hint)

    async def readinto(self, buffer: "WriteableBuffer", /) -> int:
        # Filled here, because a worker could still write to it after a cancellation.
        view = memoryview(buffer).cast("B")
        data: Any = await self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> AnyStr:
        line: Any
        if not self._busy and (line := self._held.readline()):
            if self._text or line[-1] == 10:
                return line  # type: ignore[no-any-return]
            self._held.seek(-len(line), io.SEEK_CUR)
        if found := await self._in_turn(self._read_line):
            return found
        raise StopAsyncIteration

    async def write(self, data: AnyStr, /) -> int:
        size = len(data) * MAX_CHARACTER_BYTES if isinstance(data, str) else memoryview(data).nbytes
        if size < self._room and not self._busy:
            self._room -= size
            return self._file.write(data)
        return await self._in_turn(self._write, data)

    async def writelines(self, lines: Iterable[AnyStr], /) -> None:
        for line in lines:
            await self.write(line)

    async def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_CUR:
            return await self._settled(self._file.seek, offset, whence)
        return await self._in_turn(self._jump, offset, whence)

    async def tell(self) -> int:
        return await self._settled(self._file.tell)

    async def truncate(self, size: int | None = None, /) -> int:
        return await self._settled(self._file.truncate, size)

    async def flush(self) -> None:
        """Publishes nothing, as for any modfs file."""
        await self._in_turn(self._file.flush)

    async def close(self) -> None:
        """Publishes what was written."""
        if self._writes and self._closed_by == "a cancelled call":
            raise ValueError("a call on this file was cancelled, so what was written is discarded")
        await self._finish(self._file.close)

    async def discard(self) -> None:
        """Closes the file without publishing it."""
        await self._finish(partial(discard, self._file))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await (self.discard() if kind else self.close())

    async def _finish(self, close: Callable[[], None]) -> None:
        def finish() -> None:
            self._mark_closed("close")
            close()

        if not self.closed:
            await self._in_turn(finish, closing=True)

    def _mark_closed(self, cause: str) -> None:
        self._closed_by = self._closed_by or cause

    async def _in_turn(self, method: Callable[..., T], *arguments: Any, closing: bool = False) -> T:
        self._busy += 1
        try:
            async with self._turn:
                if self._closed_by and not (closing and self._closed_by == "close"):
                    cause = "" if self._closed_by == "close" else f": closed by {self._closed_by}"
                    raise ValueError(f"I/O operation on closed file{cause}")
                return await (change if self._writes else call)(method, *arguments)
        except asyncio.CancelledError:
            self._mark_closed("a cancelled call")
            if self._writes:
                async with self._turn:
                    await change(discard, self._file)
            else:
                Task(self._file.close).start()
            raise
        finally:
            self._busy -= not self.closed

    async def _settled(self, method: Callable[..., T], *arguments: Any) -> T:
        def run() -> T:
            if self._held_from is not None:
                taken = self._held.tell()
                self._jump(self._held_from, io.SEEK_SET)
                self._file.read(taken)
            self._run_length = 0
            return method(*arguments)

        return await self._in_turn(run)

    # The rest runs on a worker.

    def _read(self, size: int) -> AnyStr:
        data: AnyStr = self._held.read(size)
        if size < 0 or len(data) < size:
            data += self._file.read(size - len(data) if size > 0 else size)
            self._read_ahead(len(data))
        return data

    def _read_line(self) -> AnyStr:
        line: AnyStr = self._held.readline()
        if not (line and (isinstance(line, str) or line.endswith(b"\n"))):
            line += self._file.readline()
            self._read_ahead(len(line))
        return line

    def _read_ahead(self, just_read: int) -> None:
        """Holds a few times what the run of reads has taken, so one read alone costs no more."""
        size = min(MAX_HELD, 4 * self._run_length) if 0 < just_read < SMALL_READ else 0
        self._held_from = None
        self._run_length += just_read
        if size and self._reads_ahead:
            start, data = self._file.tell(), self._file.read(size)
            self._held = self._hold(data + self._file.readline() if self._text else data)
            self._held_from = start
            self._run_length += size

    def _hold(self, data: str | bytes) -> IO[Any]:
        return io.StringIO(data, self._newline) if isinstance(data, str) else io.BytesIO(data)

    def _jump(self, offset: int, whence: int) -> int:
        position = self._file.seek(offset, whence)
        self._held.seek(0, io.SEEK_END)
        self._held_from, self._run_length = None, 0
        return position

    def _write(self, data: AnyStr) -> int:
        count = self._file.write(data)
        if self._capacity:
            self._file.flush()
            self._room = self._capacity
        return count


class Opening(Coroutine[Any, Any, File[AnyStr]]):
    """What `open` returns: await it for the file, or use it in `async with`."""

    def __init__(self, opener: Callable[[], IO[AnyStr]], writes: bool, newline: str | None) -> None:
        async def open_file() -> File[AnyStr]:
            return File(await (acquire(opener, discard) if writes else call(opener)), newline)

        self._steps: Coroutine[Any, Any, File[AnyStr]] = open_file()

    def __await__(self) -> Generator[Any, None, File[AnyStr]]:
        return self._steps.__await__()

    def send(self, value: Any, /) -> Any:
        return self._steps.send(value)

    def throw(self, *error: Any) -> Any:
        return self._steps.throw(*error)

    def close(self) -> None:
        self._steps.close()

    async def __aenter__(self) -> File[AnyStr]:
        self._file: File[AnyStr] = await self
        return self._file

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._file.__aexit__(kind)
