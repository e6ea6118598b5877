"""Publishes a write at most once, even when replies get lost."""

import errno
import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar

from modfs.backend import Info, WriteOptions
from modfs.errors import FileChangedError, OutcomeUnknownError, TransientError, located
from modfs.listing.lookup import stat_file
from modfs.store import Location, Retry
from modfs.workers import Task

# Stores round times to seconds, and their clocks differ a little from ours.
CLOCK_MARGIN = 2.0
# The furthest that our clock can be from that of a store which accepts our signatures.
WORST_SKEW = 15 * 60.0
# How long a write whose patience has run out still waits to learn what became of it.
LAST_LOOK = 2.0

# The ids of this process's latest writes and when each ended, which is more exact than an mtime.
_recent: deque[tuple[str, float]] = deque(maxlen=8192)

# Lets whoever handed a write to this thread call it off, until it is sent.
called_off: ContextVar[Callable[[], bool]] = ContextVar("called_off", default=lambda: False)


def check_wanted(where: Location) -> None:
    if called_off.get()():
        raise where.error(errno.ECANCELED)


def publish(
    where: Location,
    options: WriteOptions,
    send: Callable[[], str | None],
    once: bool = False,
    lengthy: bool = True,
) -> str | None:
    """Calls `send` until it works. `once` says that a second call cannot take effect again."""
    try:
        version = _Publication(where, options, once, lengthy).run(send)
    finally:
        where.changed()
    if options.write_id:
        _recent.append((options.write_id, time.monotonic()))
    return version


class _Publication:
    def __init__(self, where: Location, options: WriteOptions, once: bool, lengthy: bool) -> None:
        self._where, self._options, self._lengthy = where, options, lengthy
        self._once = once
        self._guarded = once or options.must_not_exist or options.if_version is not None
        self._retry = Retry(where)
        self._began, self._began_at = time.monotonic(), time.time()
        # The error of an attempt that may have taken effect, or may yet.
        self._doubt: TransientError | None = None

    def run(self, send: Callable[[], str | None]) -> str | None:
        while True:
            check_wanted(self._where)
            try:
                return self._where.attempt(send)
            except TransientError as error:
                landed = self._after_failure(error)
            except OSError as error:
                landed = self._after_refusal(error)
            if landed:
                return landed.version

    def _after_failure(self, error: TransientError) -> Info | None:
        """What the write made, if it landed after all. None says to send it again."""
        retry, earlier = self._retry, self._doubt
        retry.lengthy = self._lengthy
        retry.charge(error)
        retry.lengthy = False
        if error.maybe_applied or (earlier and retry.left <= 0):
            self._doubt = error if error.maybe_applied else earlier
            # At once, before another writer can cover the evidence.
            current = self._look()
            if self._is_ours(current):
                return current
            untouched = current is None or self._predates(current, CLOCK_MARGIN)
            expected = current is not None and current.version == self._options.if_version
            if error.answered and (untouched or expected or not self._guarded):
                self._doubt = earlier  # the store says that it failed, and nothing says otherwise
            # A condition is no guard: where versions are digests, a later write can bring one back.
            if self._doubt and not (untouched or self._once):
                raise self._unknown() from error
        try:
            retry.back_off(error)
        except TransientError:
            if self._doubt:
                raise self._unknown() from error
            raise
        return None

    def _after_refusal(self, error: OSError) -> Info:
        """What the write made, if it was refused for what an earlier attempt of its own did."""
        if self._doubt:
            current = self._look()
            if current and self._is_ours(current):
                return current
            # The caller will take a refusal as leave to make the change again, so it must be sure.
            if not (current and self._predates(current, WORST_SKEW)):
                raise self._unknown() from error
        if self._options.if_version is not None and isinstance(error, FileNotFoundError):
            raise located(FileChangedError("The file is gone"), self._where.shown) from error
        raise error

    def _look(self) -> Info | None:
        look = Task(stat_file, self._where, self._retry)
        if self._retry.left <= 0 and not look.start().wait(LAST_LOOK):
            assert self._doubt
            self._doubt.final = True
            raise self._unknown() from self._doubt
        try:
            return look.result()
        except FileNotFoundError:
            return None
        except PermissionError as error:
            # So it is for a writer without the right to read, and on S3 for a missing key without
            # the right to list. Sending again does no harm if no reply was lost.
            if self._doubt and self._doubt.answered and not self._guarded:
                return None
            raise self._unknown() from error
        except OSError as error:
            raise self._unknown() from error

    def _is_ours(self, current: Info | None) -> bool:
        return bool(current and current.write_id and current.write_id == self._options.write_id)

    def _predates(self, current: Info, margin: float) -> bool:
        """Whether what is stored was there before the write began, which then has not landed."""
        if current.mtime is not None and current.mtime < self._began_at - margin:
            return True
        return dict(_recent.copy()).get(current.write_id or "", self._began) < self._began

    def _unknown(self) -> OSError:
        assert self._doubt
        reason = f"The write may or may not have taken effect: {self._doubt.strerror}"
        return located(OutcomeUnknownError(reason), self._where.shown)
