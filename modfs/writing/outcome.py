"""Publishes a write at most once, even when replies get lost."""

import time
from collections.abc import Callable

from modfs.backend import Info, WriteOptions
from modfs.errors import FileChangedError, OutcomeUnknownError, TransientError, located
from modfs.listing.lookup import stat_file
from modfs.store import Location, Retry

# Stores round times to seconds, and their clocks differ a little from ours.
CLOCK_MARGIN = 2.0


def publish(
    where: Location, options: WriteOptions, send: Callable[[], str | None], once: bool = False
) -> str | None:
    """Calls `send` until it works. `once` says that a second call cannot take effect again."""
    try:
        version = _settle(where, options, send, once)
    finally:
        where.changed()
    where.store.recent_writes.append((options.write_id, time.time()))
    return version


def _settle(
    where: Location, options: WriteOptions, send: Callable[[], str | None], once: bool
) -> str | None:
    retry, began = Retry(where), time.time()
    repeatable = once or options.must_not_exist or options.if_version is not None
    # The error of an attempt that may have taken effect.
    doubt: TransientError | None = None
    while True:
        try:
            return where.attempt(send)
        except TransientError as error:
            doubt = error if error.maybe_applied else doubt
            try:
                retry.pause(error)
            except TransientError:
                if doubt is None:
                    raise
                return _landed(where, options, doubt, _current(where, doubt, Retry(where, 0)))
            if error.maybe_applied:
                current = _current(where, error, retry)
                if _is_ours(current, options) or not (repeatable or _older(where, current, began)):
                    return _landed(where, options, error, current)
        except OSError as error:
            # The refusal may be of our own first attempt's doing.
            if doubt and isinstance(error, FileExistsError | FileChangedError | FileNotFoundError):
                return _landed(where, options, doubt, _current(where, doubt, retry))
            if doubt:
                raise _unknown(where, doubt) from error
            if options.if_version is not None and isinstance(error, FileNotFoundError):
                raise located(FileChangedError("The file is gone"), where.shown) from error
            raise


def _current(where: Location, doubt: TransientError, retry: Retry) -> Info | None:
    try:
        return stat_file(where, retry)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _unknown(where, doubt) from error


def _is_ours(current: Info | None, options: WriteOptions) -> bool:
    return bool(current and options.write_id and current.write_id == options.write_id)


def _older(where: Location, current: Info | None, began: float) -> bool:
    """Whether what is stored was there before the write began, which then has not landed."""
    if current is None or (current.mtime is not None and current.mtime < began - CLOCK_MARGIN):
        return True
    earlier = list(where.store.recent_writes)
    return any(known == current.write_id and ended <= began for known, ended in earlier)


def _landed(
    where: Location, options: WriteOptions, doubt: TransientError, current: Info | None
) -> str | None:
    if current and _is_ours(current, options):
        return current.version
    raise _unknown(where, doubt) from doubt


def _unknown(where: Location, doubt: TransientError) -> OSError:
    reason = f"The write may or may not have taken effect: {doubt.strerror}"
    return located(OutcomeUnknownError(reason), where.shown)
