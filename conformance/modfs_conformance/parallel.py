"""Runs parts of a case in several threads at once, or in a forked child."""

import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from modfs_conformance.checks import Mismatch, expect

T = TypeVar("T")

RACERS = 6
# A child that takes longer is taken to be deadlocked.
CHILD_SECONDS = 60


def together(work: Callable[[int], T], count: int = RACERS) -> list[T]:
    """The results of `work(0)`, `work(1)`, ..., which all start at the same moment."""
    start, results = threading.Barrier(count), [Future[T]() for _ in range(count)]

    def run(number: int) -> None:
        start.wait()
        try:
            results[number].set_result(work(number))
        except BaseException as error:
            results[number].set_exception(error)

    # Daemons, so that a backend which hangs cannot keep the process from ending.
    threads = [threading.Thread(target=run, args=(n,), daemon=True) for n in range(count)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # or each thread would finish before the next one began
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    return [result.result() for result in results]


def sole_winner(attempt: Callable[[int], object], loses_with: type[OSError]) -> int:
    """Races `attempt`. Exactly one must succeed, and its number is returned."""

    def wins(number: int) -> bool:
        try:
            attempt(number)
        except loses_with:
            return False
        return True

    won: Sequence[bool] = together(wins)
    expect(sum(won), 1, f"the number of winners among {len(won)}")
    return won.index(True)


def in_child(work: Callable[[], object], meanwhile: Callable[[], object] = lambda: None) -> None:
    """Runs `work` in a forked child, and fails if that does."""
    receiving, sending = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # forking with threads is the point
        child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(CHILD_SECONDS)
            with open(sending, "wb") as pipe:
                pickle.dump(_failure_of(work), pipe)
        finally:
            os._exit(0)
    os.close(sending)
    try:
        with open(receiving, "rb") as pipe:
            meanwhile()
            report = pipe.read()
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if failure := pickle.loads(report) if report else ("an answer", "that it died or hung"):
        raise Mismatch(f"{failure[0]} in the forked child", failure[1])


def _failure_of(work: Callable[[], object]) -> tuple[str, str] | None:
    try:
        work()
    except Mismatch as mismatch:
        return mismatch.expected, mismatch.found
    except BaseException as error:
        return "no error", "".join(traceback.format_exception(error, limit=-3)).rstrip()
    return None
