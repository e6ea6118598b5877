"""Goes on past the files that fail, and names them all at the end."""

from collections.abc import Iterable
from typing import Any

from modfs.errors import is_outage, partial_failure
from modfs.store import Location
from modfs.workers import Task

# Retries have run out for this many requests: the store is down, and the rest would only wait too.
OUTAGE = 3


class Failures:
    def __init__(self, action: str, top: Location) -> None:
        self._action, self._top = action, top
        self._found: list[tuple[str, Exception]] = []
        self._exhausted = 0

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, where: Location, error: OSError) -> None:
        self.add_all([where], error)

    def add_all(self, files: Iterable[Location], error: OSError) -> None:
        """For one request that failed for several files."""
        self._found += ((where.shown, error) for where in files)
        self._exhausted += is_outage(error)
        if self._exhausted >= OUTAGE:
            self._action += " everything, and stopped at"
            self.raise_any()

    def note(self, where: Location, task: Task[Any]) -> bool:
        """Whether `task` succeeded. Errors other than `OSError` are faults, and end the call."""
        if isinstance(task.error, OSError):
            self.add(where, task.error)
            return False
        task.result()
        return True

    def raise_any(self) -> None:
        if self._found:
            self._found.sort(key=lambda failure: failure[0])
            raise partial_failure(self._action, self._top.shown, self._found)
