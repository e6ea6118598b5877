"""Asks a second time for what is slow to come, within the link's budget for that."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from modfs.store import Store
from modfs.workers import Latch, Task

T = TypeVar("T")

# Below this latency a hand-over to a worker costs more than asking again could save.
REMOTE_LATENCY = 0.004
MAX_REPEATS = 2
# With this many requests in flight the interpreter is the limit, and hand-overs hurt.
CROWD = 64


def chase(store: Store, task: Task[Any], size: int) -> None:
    """Repeats a read-only `task` if its next `size` bytes are overdue."""
    if task.active_at and not task.done and task.repeats < MAX_REPEATS:
        allowed = store.link.patience(size, store.active) * (1 + task.repeats)
        if time.monotonic() - task.active_at > allowed and store.link.may_ask_again():
            store.stats.asked_again += 1
            task.repeat()


def watch(store: Store, goal: Latch, check: Callable[[], object]) -> None:
    """Waits for `goal`, and calls `check` a few times in each round trip."""
    pause = max(REMOTE_LATENCY, store.link.outlook.latency / 4)
    while not goal.wait(pause):
        check()
        pause = min(0.25, pause * 1.1)


def awaited(store: Store, task: Task[T], size: int = 0) -> T:
    """The result of a read-only `task`, started or not."""
    if not task.done and store.link.outlook.latency > REMOTE_LATENCY and store.active < CROWD:
        task.urge()
        watch(store, task, lambda: chase(store, task, size))
    return task.result()
