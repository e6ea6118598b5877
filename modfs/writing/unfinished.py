"""Knows the writes that are under way, so that neither an exit nor a fork leaves a mess."""

import atexit
import time
from typing import Protocol

from modfs import forks
from modfs.workers import Task

# The longest that an exit waits for the stores to drop what was written.
EXIT_SECONDS = 3.0


class Unfinished(Protocol):
    def abandon(self) -> None:
        """Gives the write up, and returns once the store has dropped it."""


class _Register:
    def __init__(self) -> None:
        self.writes: set[Unfinished] = set()
        # A child must not even finalize its parent's writes: that could flush or remove files.
        self._inherited: list[set[Unfinished]] = []
        forks.watch(self)

    def after_fork(self) -> None:
        self._inherited.append(self.writes)
        self.writes = set()


_register = _Register()


def add(write: Unfinished) -> None:
    _register.writes.add(write)


def remove(write: Unfinished) -> None:
    _register.writes.discard(write)


class _LastToLeave:
    """Acts when `atexit` lets go of it: after every handler, while threads still run.

    A plain handler would run before those registered earlier, which may yet close their files.
    """

    exiting = False

    def __call__(self) -> None:
        self.exiting = True

    def __del__(self) -> None:
        if self.exiting:
            tasks = [Task(write.abandon) for write in _register.writes.copy()]
            for task in tasks:
                task.urge()
            deadline = time.monotonic() + EXIT_SECONDS
            for task in tasks:
                task.wait(max(0, deadline - time.monotonic()))


atexit.register(_LastToLeave())
