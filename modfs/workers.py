"""The process's worker threads. Work that someone waits for goes ahead of guesses."""

import _thread
import queue
import resource
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from modfs import forks

T = TypeVar("T")
R = TypeVar("R")

# With more threads, their TLS handshakes and their fight for the interpreter outweigh the gain.
# Each may hold a socket, so half of the descriptors are left to the program.
_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
MAX_THREADS = 192 if _descriptors < 0 else max(8, min(192, _descriptors // 2))
IDLE_SECONDS = 10.0


class Latch:
    """An event that is set once. It costs a tenth of a `threading.Event`."""

    __slots__ = ("_gate", "done")

    def __init__(self) -> None:
        self.done = False
        self._gate = _thread.allocate_lock()
        self._gate.acquire()

    def finish(self) -> None:
        if not self.done:
            self.done = True
            self._gate.release()

    def wait(self, timeout: float | None = None) -> bool:
        # The wait is cut into slices, in case Ctrl-C stops another waiter from passing the gate on.
        while not self.done:
            if self._gate.acquire(timeout=1.0 if timeout is None else timeout):
                self._gate.release()
            elif timeout is not None:
                break
        return self.done


class Task(Latch, Generic[T]):
    """A call on a worker. If it is run twice, the first run to end gives the result."""

    __slots__ = ("_arguments", "_call", "_unclaimed", "_value", "active_at", "error", "repeats")

    def __init__(self, call: Callable[..., T], *arguments: Any) -> None:
        super().__init__()
        self._call, self._arguments = call, arguments
        self._unclaimed = [True]
        self.error: BaseException | None = None
        # When it began or last made progress; 0 while it is queued.
        self.active_at = 0.0
        self.repeats = 0

    def start(self, guess: bool = False) -> "Task[T]":
        _pool.submit(self.run, guess)
        return self

    def run(self) -> None:
        """Makes the call here, unless some thread already has."""
        try:
            self._unclaimed.pop()
        except IndexError:
            return
        self._execute()

    def urge(self) -> None:
        """Starts the call now, past the queue and the limit on threads."""
        if self._unclaimed and not _pool.force(self.run):
            self.run()

    def repeat(self) -> None:
        """Makes the call a second time, beside the first."""
        self.repeats += 1
        self.active_at = time.monotonic()
        _pool.force(self._execute)

    def cancel(self) -> None:
        """Keeps the call from starting. Nobody may wait for the task afterwards."""
        self._unclaimed.clear()

    def result(self) -> T:
        # Running queued work here means that tasks which wait for tasks cannot exhaust the pool.
        self.run()
        self.wait()
        if self.error:
            raise self.error
        return self._value

    def _execute(self) -> None:
        self.active_at = time.monotonic()
        try:
            value = self._call(*self._arguments)
        except BaseException as error:
            if not self.done:
                self.error = error
        else:
            if not self.done:
                self._value = value
        self.finish()


class _Pool:
    def __init__(self) -> None:
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()  # a finalizer may start a task while its thread holds this
        self._demands: deque[Callable[[], None]] = deque()
        self._guesses: deque[Callable[[], None]] = deque()
        self._idle: list[queue.SimpleQueue[Callable[[], None]]] = []
        self._threads = 0

    def submit(self, job: Callable[[], None], guess: bool) -> None:
        if sys.is_finalizing():  # whoever waits for the job will run it
            return
        limit = MAX_THREADS * 3 // 4 if guess else MAX_THREADS
        with self._lock:
            if self._threads - len(self._idle) >= limit or not self.force(job):
                (self._guesses if guess else self._demands).append(job)

    def force(self, job: Callable[[], None]) -> bool:
        if sys.is_finalizing():  # no other thread will run again
            return False
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
                return True
            try:
                # Unlike Thread.start, this does not wait for the thread to be scheduled.
                _thread.start_new_thread(self._work, ([job],))
            except RuntimeError:  # out of threads, or the interpreter is exiting
                return False
            self._threads += 1
            return True

    def _work(self, jobs: list[Callable[[], None]]) -> None:
        inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        while True:
            jobs.pop()()  # no name holds the job, so an idle thread keeps no result alive
            with self._lock:
                if waiting := self._demands or self._guesses:
                    jobs.append(waiting.popleft())
                    continue
                self._idle.append(inbox)
            try:
                jobs.append(inbox.get(timeout=IDLE_SECONDS))
            except queue.Empty:
                with self._lock:
                    if inbox.empty():
                        if inbox in self._idle:
                            self._idle.remove(inbox)
                        self._threads -= 1
                        return
                jobs.append(inbox.get())


_pool = _Pool()


def as_completed(
    call: Callable[[T], R],
    items: Iterable[T],
    width: int,
    weigh: Callable[[T], int] = lambda item: 1,
    stopping: threading.Event | None = None,
) -> Iterator[tuple[T, Task[R]]]:
    """Calls `call` on each item, with at most `width` of weight at once, and yields ended tasks.

    If the loop is left early, it sets `stopping` and gives running calls a moment to clean up.
    """
    ended: queue.SimpleQueue[int] = queue.SimpleQueue()
    running: dict[int, tuple[T, Task[R], int]] = {}
    load = 0

    def run(number: int, item: T) -> R:
        try:
            return call(item)
        finally:
            ended.put(number)

    def next_ended() -> tuple[T, Task[R]]:
        nonlocal load
        if ended.empty():
            next(iter(running.values()))[1].urge()
        item, task, weight = running.pop(ended.get())
        load -= weight
        task.wait()
        return item, task

    try:
        for number, item in enumerate(items):
            weight = weigh(item)
            while running and load + weight > width:
                yield next_ended()
            running[number] = item, (task := Task(run, number, item)), weight
            load += weight
            task.start()
        while running:
            yield next_ended()
    finally:
        if stopping and running:
            stopping.set()
        for _, task, _ in running.values():
            task.cancel()
        deadline = time.monotonic() + 2
        for _, task, _ in running.values():
            if task.active_at:
                task.wait(max(0, deadline - time.monotonic()))
