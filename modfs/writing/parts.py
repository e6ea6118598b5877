"""Cuts a stream into parts, and uploads them in parallel within a budget of memory."""

import errno
import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from modfs.backend import Traits, Upload, WriteOptions
from modfs.store import Location, Retry
from modfs.workers import Latch, Task
from modfs.writing import unfinished
from modfs.writing.budget import Buffer, budget
from modfs.writing.outcome import check_wanted, publish

log = logging.getLogger("modfs")

# Sends the part with the given number, and returns its receipt.
PartSender: TypeAlias = Callable[[Upload, int], str]

# A part's round trip is then about a fifth of its time.
PART_SIZE = 8 << 20
# A stream of unknown length doubles its parts this often on the way to the last: 2.4 TiB on S3.
DOUBLINGS = 8
# Where parts cannot grow they start larger: 625 GiB in 10,000.
EQUAL_PART_SIZE = 64 << 20
# A discard waits this long for the store to drop the upload, and then for the parts in flight.
# What takes longer goes on in the background.
ABORT_SECONDS, SETTLE_SECONDS = 2.0, 0.5
# On any link, a write of up to this size takes no longer than other requests.
BRIEF_WRITE = 64 << 10


def part_size(traits: Traits, number: int, size_hint: int | None) -> int:
    """The size of part `number`, counted from 1."""
    # A tenth of the parts is kept for a file that turns out larger than its hint.
    planned = traits.max_parts - traits.max_parts // 10
    size = max(PART_SIZE, traits.min_part_size, -(-(size_hint or 0) // planned))
    if traits.equal_parts:
        size = size if size_hint else max(size, EQUAL_PART_SIZE)
    elif (number - 1) * size >= (size_hint or 0):
        size = max(size, PART_SIZE << (number - 1) * DOUBLINGS // traits.max_parts)
    return min(size, traits.max_part_size)


class Parts:
    """One upload, whose parts are sent in the background."""

    def __init__(self, where: Location, options: WriteOptions) -> None:
        self._where, self._options = where, options
        self._upload = Task(where.call, where.store.backend.upload, where.path, options)
        self._tasks: list[Task[str]] = []
        self._in_flight: set[int] = set()
        self._failure: BaseException | None = None
        self._removal, self._dropped = Task(self._remove), Latch()
        unfinished.add(self)

    def __len__(self) -> int:
        return len(self._tasks)

    def check_room(self, count: int = 1) -> None:
        """Raises unless `count` more parts can be added."""
        check_wanted(self._where)
        if self._failure:
            raise self._failure
        limit = self._where.store.backend.traits.max_parts
        if len(self._tasks) + count > limit:
            reason = f"The file needs more than this store's {limit} parts; give a size_hint"
            raise OSError(errno.EFBIG, reason, self._where.shown)

    def add(self, send: PartSender, memory: int, buffer: Buffer | None = None) -> None:
        """Starts the next part, which holds `memory` bytes, and `buffer`, until it is sent."""
        self.check_room()
        number = len(self._tasks) + 1
        task = Task(self._send, [(send, buffer)], number)
        self._tasks.append(task)
        # Worker threads no longer run while the interpreter exits.
        if not sys.is_finalizing() and budget.reserve(task, memory, self._is_busy):
            self._in_flight.add(number)
            task.urge()  # past the queue: the writers that wait here may be holding every worker
        else:
            # Other uploads hold the budget, and may be stuck. Sending it here takes no more memory.
            task.result()

    def commit(self) -> str | None:
        receipts = [task.result() for task in self._tasks]
        self.check_room(0)
        commit = partial(self._upload.result().commit, receipts)
        version = publish(self._where, self._options, commit, once=True)
        unfinished.remove(self)
        return version

    def abort(self) -> None:
        self._failure = self._failure or self._where.error(errno.ECANCELED)
        if sys.is_finalizing():
            self._removal.run()
        self._removal.urge()
        if self._dropped.wait(ABORT_SECONDS):
            self._removal.wait(SETTLE_SECONDS)

    def abandon(self) -> None:
        self.abort()
        self._dropped.wait()  # parts that are still in flight end with the process

    def _is_busy(self) -> bool:
        return bool(self._in_flight) and not self._failure

    def _send(self, holder: list[tuple[PartSender, Buffer | None]], number: int) -> str:
        send, buffer = holder.pop()  # the task outlives the part, and must not keep its bytes

        def part() -> str:
            if self._failure:
                raise self._where.error(errno.ECANCELED)
            return send(upload, number)

        try:
            if self._failure:
                raise self._failure
            upload = self._upload.result()
            return self._where.call(part, retry=Retry(self._where, lengthy=True))
        except BaseException as error:
            self._failure, buffer = self._failure or error, None
            if isinstance(error, Exception) and error is not self._failure:
                raise self._failure from self._failure.__cause__
            raise
        finally:
            self._in_flight.discard(number)
            budget.release(self._tasks[number - 1], buffer)

    def _remove(self) -> None:
        try:
            unsettled = [task for task in self._tasks if not task.done]
            for task in unsettled:
                if not task.active_at:
                    task.urge()  # it fails at once, and gives its room back
            if self._upload.active_at and self._upload.wait() and not self._upload.error:
                self._drop()
            self._dropped.finish()
            for task in unsettled:
                task.wait()
            # A part that was in flight can survive the abort.
            if unsettled and self._upload.done and not self._upload.error:
                self._drop()
        finally:
            self._dropped.finish()
            unfinished.remove(self)

    def _drop(self) -> None:
        try:
            self._where.call(self._upload.result().abort)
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
        self._buffer: Buffer = bytearray()
        self._filled = 0

    def write(self, data: memoryview, /) -> None:
        while data:
            if self._filled == self._size:
                self._begun().check_room(2)
                self._send_buffer()
                self._buffer = budget.buffer(self._size)
            piece, data = data[: self._size - self._filled], data[self._size - self._filled :]
            stop = self._filled + len(piece)
            if isinstance(self._buffer, bytearray) and stop > len(self._buffer):
                self._buffer += piece
            else:
                memoryview(self._buffer)[self._filled : stop] = piece
            self._filled = stop

    def commit(self) -> str | None:
        if self._parts is None and "write" in self._where.store.has:
            return write_whole(self._where, memoryview(self._buffer), self._options)
        self._send_buffer()
        return self._begun().commit()

    def commit_only(self, data: memoryview) -> str | None:
        """Publishes `data` as the whole file. It stays as it is meanwhile, so it is not copied."""
        while not self._parts or data:
            piece, data = data[: self._size], data[self._size :]
            self._send(piece)
        return self._parts.commit()

    def abort(self) -> None:
        self._buffer = bytearray()
        if self._parts is not None:
            self._parts.abort()

    def _begun(self) -> Parts:
        if self._parts is None:
            self._parts = Parts(self._where, self._options)
        return self._parts

    def _send_buffer(self) -> None:
        self._send(memoryview(self._buffer)[: self._filled], self._buffer)
        self._buffer, self._filled = bytearray(), 0

    def _send(self, data: memoryview, buffer: Buffer | None = None) -> None:
        parts = self._begun()
        parts.add(partial(_send_part, self._where, data), len(buffer or data), buffer)
        self._size = part_size(self._traits, len(parts) + 1, self._options.size_hint)


def _send_part(where: Location, data: memoryview, upload: Upload, number: int) -> str:
    receipt = upload.part(number, data)
    where.store.stats.bytes_written += len(data)
    return receipt


def write_whole(where: Location, data: memoryview, options: WriteOptions) -> str | None:
    def write() -> str | None:
        return where.store.backend.write(where.path, data, options)

    version = publish(where, options, write, lengthy=len(data) > BRIEF_WRITE)
    where.store.stats.bytes_written += 0 if where.store.native else len(data)
    return version
