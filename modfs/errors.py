"""modfs's own errors, and the step that gives any error an errno and a URL."""

import errno
import io
import os
import re
from collections.abc import Sequence
from typing import TypeVar

E = TypeVar("E", bound=OSError)

_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class FileChangedError(OSError):
    """The file is no longer the version that the call depends on."""


class OutcomeUnknownError(OSError):
    """A write's reply was lost, and the store cannot say whether the write landed."""


class PluginError(OSError):
    """A scheme has no plugin, several plugins, or a broken one."""


class PartialFailureError(OSError):
    """A call on many files failed for some. `failures` pairs each URL with its error."""

    failures: Sequence[tuple[str, Exception]] = ()


class TransientError(OSError):
    """An attempt failed in a way that another might not. Plugins raise it; the core retries.

    `throttled` says that the store asked for fewer requests. `maybe_applied=False` says that the
    request certainly changed nothing. `answered` says that the store itself reported the failure,
    so no reply was lost. `waited` is the seconds lost to a timeout, if that is why.
    """

    def __init__(
        self,
        *args: object,
        throttled: bool = False,
        maybe_applied: bool = True,
        answered: bool = False,
        waited: float = 0,
    ) -> None:
        super().__init__(*args)
        self.waited = waited
        self.throttled = throttled
        self.answered = answered
        self.maybe_applied = maybe_applied and not throttled
        # The core has stopped trying.
        self.final = False


def is_outage(error: BaseException | None) -> bool:
    """Whether `error` says that the store is out of reach, so that other files would fail too."""
    if isinstance(error, OutcomeUnknownError):
        return isinstance(error.__cause__, TransientError) and error.__cause__.final
    return isinstance(error, TransientError)


_ERRNO: dict[type[OSError], int] = {
    FileNotFoundError: errno.ENOENT,
    FileExistsError: errno.EEXIST,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
    PermissionError: errno.EACCES,
    TimeoutError: errno.ETIMEDOUT,
    FileChangedError: errno.ESTALE,
    io.UnsupportedOperation: errno.ENOTSUP,
}


def located(error: E, url: str) -> E:
    """Returns `error` in the form of a builtin one: with an errno, a reason, and `url`."""
    if error.errno is None:
        number = next((n for kind, n in _ERRNO.items() if isinstance(error, kind)), errno.EIO)
        reason = str(error.args[0]) if error.args else ""
        if not reason or url.endswith(reason):
            changed = isinstance(error, FileChangedError)
            reason = "The file has changed" if changed else os.strerror(number)
        error.errno, error.strerror = number, reason
        error.args = (number, reason)
    error.filename = url
    return error


def printable(text: str) -> str:
    """Escapes what would act on a terminal, break a line, or is not allowed in XML."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def os_error(number: int, url: str) -> OSError:
    """The error that the operating system would raise for `number`."""
    return OSError(number, os.strerror(number), url)


def partial_failure(
    action: str, url: str, failures: Sequence[tuple[str, Exception]]
) -> PartialFailureError:
    named = [f"{name!r} ({getattr(why, 'strerror', None) or why})" for name, why in failures[:10]]
    if len(failures) > len(named):
        named.append(f"{len(failures) - len(named)} more")
    error = PartialFailureError(errno.EIO, f"Could not {action} {', '.join(named)}", url)
    error.failures = failures
    error.__cause__ = failures[0][1]
    return error
