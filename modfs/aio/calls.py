"""Awaits blocking calls on modfs's own threads. asyncio's pool would allow only a few at once."""

import asyncio
import contextvars
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Generic, ParamSpec, TypeVar

from modfs.workers import Task
from modfs.writing.outcome import called_off

P = ParamSpec("P")
T = TypeVar("T")

# An iterator's items cross to the loop together: all that it gives in this time.
BATCH_SECONDS = 0.002


class _Call(Generic[T]):
    """One call on a worker, which the running loop awaits."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] = self._loop.create_future()
        # Whoever takes this decides whether the call is made: the worker, or a cancellation.
        self._ticket = [True]
        self._called_off = self._ended = False
        self._error: BaseException | None = None
        Task(contextvars.copy_context().run, self._work).start()

    async def result(self, settles: bool, undo: Callable[[T], object] | None = None) -> T:
        try:
            await self._waiter
        except asyncio.CancelledError:
            self._called_off = True
            if not self._take_ticket() and settles:
                await self._end()
                if undo and not self._error:
                    await _Call(partial(undo, self._value)).result(settles)
            raise
        if self._error:
            try:
                raise self._error
            finally:
                self._error = None  # or its traceback would keep the call alive in a cycle
        return self._value

    async def _end(self) -> None:
        self._waiter = self._loop.create_future()
        if not self._ended:
            await self._waiter

    def _take_ticket(self) -> bool:
        try:
            return self._ticket.pop()
        except IndexError:
            return False

    def _work(self) -> None:
        if not self._take_ticket():
            return
        called_off.set(lambda: self._called_off)
        try:
            self._value = self._function()
        except BaseException as error:
            self._error = error
        self._ended = True
        with suppress(RuntimeError):  # the loop has been closed
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if not self._waiter.done():
            self._waiter.set_result(None)


async def call(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Awaits a blocking call. If cancelled, it returns at once and the result is dropped."""
    return await _Call(partial(function, *args, **kwargs)).result(settles=False)


async def change(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """As `call`, for a call that changes files. If cancelled, it waits until the call has stopped.

    A change that went on behind the caller's back could land on top of a later one.
    """
    return await _Call(partial(function, *args, **kwargs)).result(settles=True)


async def acquire(function: Callable[[], T], release: Callable[[T], object]) -> T:
    """As `change`. If cancelled, it hands what the call returned to `release`."""
    return await _Call(function).result(settles=True, undo=release)


async def iterate(
    start: Callable[[], Iterator[T]], seconds: float = BATCH_SECONDS
) -> AsyncGenerator[T, None]:
    """The items of a blocking iterator. With `seconds=0`, none is taken before it is wanted."""
    items: Iterator[T] | None = None

    def take() -> tuple[list[T], Exception | None]:
        nonlocal items
        items = items or start()
        batch: list[T] = []
        deadline = time.monotonic() + seconds
        try:
            for item in items:
                batch.append(item)
                if time.monotonic() >= deadline:
                    break
        except Exception as error:  # raised in its turn, after the items before it
            return batch, error
        return batch, None

    while True:
        batch, error = await call(take)
        for item in batch:
            yield item
        if error:
            raise error
        if not batch:
            return
