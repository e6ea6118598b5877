"""The memory that the parts in flight of all uploads in the process may hold."""

import mmap
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from modfs import forks

Buffer: TypeAlias = bytearray | mmap.mmap

# Enough to fill 10 Gbit/s.
UPLOAD_BUDGET = 192 << 20
MAX_PARTS_IN_FLIGHT = 64


class Budget:
    def __init__(self) -> None:
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._freed = threading.Condition()
        self._held: dict[object, int] = {}
        self._spare: list[Buffer] = []

    def reserve(self, part: object, size: int, worth_waiting: Callable[[], bool]) -> bool:
        """Waits for room, while that is worth it. A part larger than the budget goes alone."""
        with self._freed:
            while self._held and (
                sum(self._held.values()) + size > UPLOAD_BUDGET
                or len(self._held) >= MAX_PARTS_IN_FLIGHT
            ):
                if not worth_waiting():
                    return False
                self._freed.wait()
            self._held[part] = size
            return True

    def release(self, part: object, buffer: Buffer | None) -> None:
        """Takes back a part's room, and a buffer that nothing reads any more."""
        with self._freed:
            self._held.pop(part, None)
            in_use = sum(self._held.values()) + sum(map(len, self._spare))
            if not self._held:
                self._spare.clear()
            elif buffer and in_use + len(buffer) <= UPLOAD_BUDGET:
                self._spare.append(buffer)
            self._freed.notify_all()

    def buffer(self, size: int) -> Buffer:
        """A used buffer if there is one, since fresh pages cost more than filling them does."""
        with self._freed:
            while self._spare:
                if len(spare := self._spare.pop()) == size:
                    return spare
        # Unlike the heap, a mapping takes memory only as it is filled, and gives all of it back.
        fresh = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        with suppress(AttributeError, OSError):  # only Linux has huge pages, and not always
            fresh.madvise(mmap.MADV_HUGEPAGE)
        return fresh


budget = Budget()
