"""Lets objects drop what a forked child cannot use: locks, threads and connections."""

# A fork takes the locks of later hooks first. `logging` must have set its own before ours, because
# a thread that holds `setup_lock` may be waiting for the lock of `logging`.
import logging  # noqa: F401
import os
import threading
import weakref
from typing import Protocol


class ForkAware(Protocol):
    def after_fork(self) -> None: ...


# Grows by one in each child, so that an object can tell that it was inherited.
generation = 0

# Held while plugins are imported and built: a fork then would hand the child a held import lock.
setup_lock = threading.RLock()

_watched: weakref.WeakSet[ForkAware] = weakref.WeakSet()


def watch(target: ForkAware) -> None:
    """Calls `target.after_fork()` in each forked child, for as long as `target` lives."""
    _watched.add(target)


def _in_child() -> None:
    global generation
    generation += 1
    setup_lock.release()
    for target in list(_watched):
        target.after_fork()


os.register_at_fork(
    before=setup_lock.acquire, after_in_parent=setup_lock.release, after_in_child=_in_child
)
