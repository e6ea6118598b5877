"""Cuts a stream into parts, and uploads them in parallel within a budget of memory."""

import errno
import logging
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from modfs import forks
from modfs.backend import Traits, Upload, WriteOptions
from modfs.store import Location, Retry
from modfs.workers import Task
from modfs.writing.outcome import publish

log = logging.getLogger("modfs")

# Sends the part with the given number, and returns its receipt.
PartSender: TypeAlias = Callable[[Upload, int], str]

# A part's round trip is then about a fifth of its time.
PART_SIZE = 8 << 20
# Parts in flight in the whole process: enough to fill 10 Gbit/s.
UPLOAD_BUDGET = 192 << 20
MAX_PARTS_IN_FLIGHT = 64
# A stream of unknown length doubles its parts this often on the way to the last: 2.4 TiB on S3.
DOUBLINGS = 8
# Where parts cannot grow they start larger: 625 GiB in 10,000.
EQUAL_PART_SIZE = 64 << 20
ABORT_SECONDS = 2.0


def part_size(traits: Traits, number: int, size_hint: int | None) -> int:
    """The size of part `number`, counted from 1."""
    size = max(traits.min_part_size, -(-(size_hint or 0) // traits.max_parts))
    if traits.equal_parts:
        size = max(size, PART_SIZE if size_hint else EQUAL_PART_SIZE)
    elif size_hint and number * max(size, PART_SIZE) < size_hint + max(size, PART_SIZE):
        size = max(size, PART_SIZE)
    else:
        size = max(size, PART_SIZE << (number - 1) * DOUBLINGS // traits.max_parts)
    return min(size, traits.max_part_size)


class _Budget:
    def __init__(self) -> None:
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._freed = threading.Condition()
        self._parts: dict[Task[str], int] = {}

    def start(self, task: Task[str], size: int) -> None:
        """Starts `task` once there is room. A part larger than the budget goes alone."""
        with self._freed:
            while self._parts and (
                sum(self._parts.values()) + size > UPLOAD_BUDGET
                or len(self._parts) >= MAX_PARTS_IN_FLIGHT
            ):
                self._freed.wait()
            self._parts[task] = size
        # Past the queue: the writers that wait here may be holding every worker.
        task.urge()

    def release(self, task: Task[str]) -> None:
        with self._freed:
            self._parts.pop(task, None)
            self._freed.notify_all()


_budget = _Budget()


class Parts:
    """One upload, whose parts are sent in the background."""

    def __init__(self, where: Location, options: WriteOptions) -> None:
        self._where, self._options = where, options
        self._upload = Task(where.call, where.store.backend.upload, where.path, options).start()
        self._tasks: list[Task[str]] = []
        self._failure: BaseException | None = None
        self._aborted = False

    def __len__(self) -> int:
        return len(self._tasks)

    def add(self, send: PartSender, memory: int) -> None:
        """Starts the next part, which holds `memory` bytes until it is sent."""
        if self._failure:
            raise self._failure
        limit = self._where.store.backend.traits.max_parts
        if len(self._tasks) >= limit:
            reason = f"The file needs more than this store's {limit} parts; give a size_hint"
            raise OSError(errno.EFBIG, reason, self._where.shown)
        self._tasks.append(Task(self._send, [send], len(self._tasks) + 1))
        _budget.start(self._tasks[-1], memory)

    def commit(self) -> str | None:
        receipts = [task.result() for task in self._tasks]
        commit = partial(self._upload.result().commit, receipts)
        return publish(self._where, self._options, commit, once=True)

    def abort(self) -> None:
        self._aborted = True
        # Worker threads no longer run while the interpreter exits.
        if self._upload.wait(0 if sys.is_finalizing() else ABORT_SECONDS):
            self._remove()

    def _send(self, holder: list[PartSender], number: int) -> str:
        try:
            upload = self._upload.result()

            def part() -> str:
                return "" if self._aborted or self._failure else holder[0](upload, number)

            receipt = self._where.call(part)
            if self._failure:
                raise self._failure
            return receipt
        except BaseException as error:
            self._failure = self._failure or error
            raise
        finally:
            holder.clear()  # the task outlives the part, and must not keep its bytes
            _budget.release(self._tasks[number - 1])
            if self._aborted:  # a part that was in flight can survive an abort
                self._remove()

    def _remove(self) -> None:
        if not self._upload.error:
            try:
                self._where.call(
                    self._upload.result().abort, retry=Retry(self._where, ABORT_SECONDS)
                )
            except FileNotFoundError:
                pass
            except OSError as error:
                log.warning("the parts of a discarded write may remain: %s", error)


class PartSink:
    """A sink over `Backend.upload`. A file of one part goes through `Backend.write`, if any."""

    def __init__(self, where: Location, options: WriteOptions) -> None:
        self._where, self._options = where, options
        self._traits = where.store.backend.traits
        self._parts: Parts | None = None
        self._size = part_size(self._traits, 1, options.size_hint)
        # The first buffer grows with the file. Later ones are whole, and are used again.
        self._buffer = bytearray()
        self._filled = 0
        self._spare: list[bytearray] = []

    def write(self, data: memoryview, /) -> None:
        while data:
            if self._filled == self._size:
                self._send()
                self._buffer = self._next_buffer()
            piece, data = data[: self._size - self._filled], data[self._size - self._filled :]
            stop = self._filled + len(piece)
            if stop > len(self._buffer):
                self._buffer += piece
            else:
                memoryview(self._buffer)[self._filled : stop] = piece
            self._filled = stop

    def commit(self) -> str | None:
        if self._parts is None and "write" in self._where.store.has:
            return write_whole(self._where, memoryview(self._buffer), self._options)
        return self._send().commit()

    def abort(self) -> None:
        if self._parts is not None:
            self._parts.abort()

    def _send(self) -> Parts:
        if self._parts is None:
            self._parts = Parts(self._where, self._options)
        self._parts.add(partial(self._send_part, self._buffer, self._filled), len(self._buffer))
        self._size = part_size(self._traits, len(self._parts) + 1, self._options.size_hint)
        self._filled = 0
        return self._parts

    def _send_part(self, buffer: bytearray, size: int, upload: Upload, number: int) -> str:
        receipt = upload.part(number, memoryview(buffer)[:size])
        self._where.store.stats.bytes_written += size
        if len(self._spare) * len(buffer) < UPLOAD_BUDGET // 4:
            self._spare.append(buffer)
        return receipt

    def _next_buffer(self) -> bytearray:
        while self._spare:
            if len(buffer := self._spare.pop()) == self._size:
                return buffer
        return bytearray(self._size)


def write_whole(where: Location, data: memoryview, options: WriteOptions) -> str | None:
    def write() -> str | None:
        return where.store.backend.write(where.path, data, options)

    version = publish(where, options, write)
    where.store.stats.bytes_written += 0 if where.store.native else len(data)
    return version
