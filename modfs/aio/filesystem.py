"""The facade's verbs, awaitable."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Iterator
from functools import partial, wraps
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar, Unpack, overload

from modfs import filesystem
from modfs.aio.calls import BATCH_SECONDS, call, change, iterate
from modfs.aio.files import Opening
from modfs.filesystem import FileSystem as Blocking
from modfs.opening import OpenArguments, parse_mode
from modfs.urls import UrlLike
from modfs.writing.outcome import called_off

if TYPE_CHECKING:
    from _typeshed import OpenBinaryMode, OpenTextMode, ReadableBuffer

P = ParamSpec("P")
T = TypeVar("T")


def _awaited(
    method: Callable[Concatenate[Blocking, P], T], run: Callable[..., Awaitable[Any]] = call
) -> Callable[Concatenate["FileSystem", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def verb(self: "FileSystem", /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return await run(method, self.blocking, *args, **kwargs)

    return verb


def _iterated(
    method: Callable[Concatenate[Blocking, P], Iterator[T]], seconds: float = BATCH_SECONDS
) -> Callable[Concatenate["FileSystem", P], AsyncGenerator[T, None]]:
    @wraps(method)
    def verb(self: "FileSystem", /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[T, None]:
        return iterate(partial(method, self.blocking, *args, **kwargs), seconds)

    return verb


async def _transfer(
    method: Callable[..., None], *args: Any, progress: Any = None, **kwargs: Any
) -> None:
    """As `change`, for a copy: its progress callback is the way to stop its other threads."""

    def work() -> None:
        is_cancelled = called_off.get()

        def advance(size: int) -> None:
            if is_cancelled():
                raise asyncio.CancelledError
            if progress:
                progress(size)

        method(*args, progress=advance, **kwargs)

    await change(work)


class FileSystem:
    """A `modfs.FileSystem` for asyncio: by default, the one behind modfs's own functions."""

    def __init__(self, blocking: Blocking = filesystem.default) -> None:
        self.blocking = blocking

    @overload
    def open(
        self, url: UrlLike, mode: "OpenTextMode" = "r", **options: Unpack[OpenArguments]
    ) -> Opening[str]: ...
    @overload
    def open(
        self, url: UrlLike, mode: "OpenBinaryMode", **options: Unpack[OpenArguments]
    ) -> Opening[bytes]: ...
    def open(self, url: UrlLike, mode: str = "r", **options: Unpack[OpenArguments]) -> Opening[Any]:
        """Await it for the file, or use it in `async with`."""
        kind, updates, _ = parse_mode(mode)
        opener = partial(self.blocking.open, url, mode, **options)
        return Opening(opener, updates or kind != "r", options.get("newline"))

    @overload
    def read_many(
        self, urls: Iterable[UrlLike], on_error: Literal["raise"] = "raise"
    ) -> AsyncGenerator[bytes, None]: ...
    @overload
    def read_many(
        self, urls: Iterable[UrlLike], on_error: str
    ) -> AsyncGenerator[bytes | OSError, None]: ...
    def read_many(
        self, urls: Iterable[UrlLike], on_error: str = "raise"
    ) -> AsyncGenerator[bytes | OSError, None]:
        """Each file's bytes, in order."""
        return iterate(partial(self.blocking.read_many, urls, on_error))

    async def write_many(
        self, pairs: Iterable[tuple[UrlLike, "ReadableBuffer"]], *, parents: bool = False
    ) -> list[str | None]:
        """Writes each `(url, data)`. If cancelled, it ends the writes under way and starts none."""

        def work() -> list[str | None]:
            wanted = takewhile(lambda _: not called_off.get()(), pairs)
            return self.blocking.write_many(wanted, parents=parents)

        return await change(work)

    read_bytes = _awaited(Blocking.read_bytes)
    read_text = _awaited(Blocking.read_text)
    read_ranges = _awaited(Blocking.read_ranges)
    mmap = _awaited(Blocking.mmap)
    stat = _awaited(Blocking.stat)
    exists = _awaited(Blocking.exists)
    isdir = _awaited(Blocking.isdir)
    isfile = _awaited(Blocking.isfile)
    listdir = _awaited(Blocking.listdir)
    glob = _awaited(Blocking.glob)
    presign = _awaited(Blocking.presign)

    scandir = _iterated(Blocking.scandir)
    find = _iterated(Blocking.find)
    # Step by step, so that the caller can prune each list of directories.
    walk = _iterated(Blocking.walk, seconds=0)

    write_bytes = _awaited(Blocking.write_bytes, change)
    write_text = _awaited(Blocking.write_text, change)
    mkdir = _awaited(Blocking.mkdir, change)
    makedirs = _awaited(Blocking.makedirs, change)
    remove = _awaited(Blocking.remove, change)
    rmdir = _awaited(Blocking.rmdir, change)
    rmtree = _awaited(Blocking.rmtree, change)
    copy = _awaited(Blocking.copy, _transfer)
    copytree = _awaited(Blocking.copytree, _transfer)
    sync = _awaited(Blocking.sync, _transfer)
    rename = _awaited(Blocking.rename, _transfer)
