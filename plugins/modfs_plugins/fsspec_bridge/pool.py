"""Lends sessions to threads: few fsspec drivers can be shared."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from modfs.errors import FileChangedError, TransientError
from modfs_plugins.fsspec_bridge.session import Session

# Servers drop idle connections, and a rename that met a dead one could not be retried.
_IDLE_SECONDS = 30
# After any other error, a session may be in the middle of an exchange.
_ANSWERS = (
    FileChangedError,
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


class Pool:
    def __init__(
        self, kind: type[Session], driver: Any, options: dict[str, Any], size: int
    ) -> None:
        self._kind, self._driver, self._options = kind, driver, options
        self._room = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[tuple[float, Session]] = []

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A session for this thread alone. The driver's errors come out as the contract's."""
        with self._room:
            session, sound = None, False
            try:
                session = self._take()
                yield session
                sound = True
            except Exception as error:
                translated = self._kind.translate(error)
                if isinstance(translated, TransientError):
                    translated.maybe_applied &= session is not None
                    self.close()  # the others have most likely gone the same way
                else:
                    sound = isinstance(translated, _ANSWERS)
                if translated is error:
                    raise
                raise translated from error
            finally:
                if session and sound:
                    with self._lock:
                        self._idle.append((time.monotonic(), session))
                elif session:
                    session.close()

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for _, session in idle:
            session.close()

    def _take(self) -> Session:
        with self._lock:
            since, session = self._idle.pop() if self._idle else (0, None)
        if session and time.monotonic() - since < _IDLE_SECONDS:
            return session
        if session:
            session.close()
        return self._kind(self._driver, self._options)
