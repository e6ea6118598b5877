"""One backend as the core uses it: with retries, a limit under throttling, and counters."""

import errno
import io
import logging
import random
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from modfs import forks, urls
from modfs.backend import Backend, abilities_of, methods_of
from modfs.errors import TransientError, located, os_error
from modfs.link import Link

if TYPE_CHECKING:
    from modfs.stores import Stores

T = TypeVar("T")
log = logging.getLogger("modfs")

# Back-off doubles from the first pause to the longest, and each pause is jittered.
FIRST_PAUSE, LONGEST_PAUSE = 0.03, 3.0
# Under throttling, each refusal takes one request off the limit and each other reply adds a tenth.
# The limit then settles where about one request in ten is refused, and stray refusals cost nothing.
MIN_CONCURRENCY, FIRST_LIMIT, GAIN = 4, 64, 0.1
# The limit is lifted this many seconds after the last refusal.
CALM = 5.0

# Finalizing a parent's backend in the child could close connections that the parent still uses.
_inherited: list[Backend] = []
# Jitter must neither follow nor disturb the program's own random sequence.
_dice = random.SystemRandom()


class Store:
    def __init__(self, owner: "Stores", build: Callable[[], Backend], kin: object) -> None:
        self.owner = owner
        self.settings, self.cache, self.stats = owner.settings, owner.cache, owner.stats
        # Equal for stores of one plugin with the same options.
        self.kin = kin
        self._build = build
        backend = build()
        self._backend: Backend | None = backend
        self.has, self.abilities = methods_of(backend), abilities_of(backend)
        self.native = "open_native" in self.has
        self.is_tree = "scandir" in self.has
        self.lists = "list" in self.abilities
        self.link = Link()
        # Counts finished writes and deletes, so that a read can tell that it overlapped one.
        self.changes = 0
        self._reset_limit()
        forks.watch(self)

    @property
    def backend(self) -> Backend:
        if self._backend is None:
            with forks.setup_lock:
                self._backend = self._backend or self._build()
        return self._backend

    def after_fork(self) -> None:
        self._reset_limit()
        if self._backend and not self._backend.traits.process_local:
            _inherited.append(self._backend)
            self._backend = None

    def close(self) -> None:
        if self._backend:
            self._backend.close()

    def _reset_limit(self) -> None:
        self.active = 0
        self._limit: float | None = None
        self._throttled_at = 0.0
        self._vacancy = threading.Condition()

    def enter(self) -> None:
        """Counts a request in. While the store throttles, waits until there is room for it."""
        if self._limit is not None:
            with self._vacancy:
                # Bounded, so that requests which hang cannot hold all others back.
                self._vacancy.wait_for(lambda: self.active < (self._limit or 1e9), timeout=2)
        self.active += 1
        self.stats.requests += 1

    def leave(self) -> None:
        self.active -= 1
        if (limit := self._limit) is not None:
            recovered = time.monotonic() - self._throttled_at > CALM
            self._limit = None if recovered else limit + GAIN
            with self._vacancy:
                if recovered:
                    self._vacancy.notify_all()
                else:
                    self._vacancy.notify(2)

    def slow_down(self) -> None:
        self._throttled_at = time.monotonic()
        limit = self._limit or max(self.active, FIRST_LIMIT)
        self._limit = max(MIN_CONCURRENCY, limit - 1 - GAIN)


class Location(NamedTuple):
    """A path in a store. `prefix + path` is its URL, in the user's spelling of the scheme."""

    store: Store
    path: str
    prefix: str

    @property
    def url(self) -> str:
        return self.prefix + self.path

    @property
    def shown(self) -> str:
        return urls.redacted(self.prefix + self.path)

    def __repr__(self) -> str:
        return f"Location({self.shown!r})"

    def at(self, path: str) -> "Location":
        return Location(self.store, path, self.prefix)

    def as_directory(self) -> "Location":
        """With the slash that the paths of its children start with."""
        return self if not self.path or self.path[-1] == "/" else self.at(self.path + "/")

    def as_file(self) -> "Location":
        if self.path[-1:] in "/" and self.store.lists:
            raise self.error(errno.EISDIR)
        return self

    def error(self, number: int) -> OSError:
        return os_error(number, self.shown)

    def require(self, ability: str, action: str) -> None:
        if ability not in self.store.abilities:
            reason = f"This store cannot {action} (it lacks the ability {ability!r})"
            raise located(io.UnsupportedOperation(reason), self.shown)

    def resolved(self) -> str:
        return self.store.backend.resolve(self.path)

    def changed(self) -> None:
        """Forgets the cached file. Called after anything that may have changed it."""
        if not self.store.native:
            self.store.changes += 1
            self.store.cache.drop((self.store, self.path))

    def attempt(self, method: Callable[..., T], *arguments: Any) -> T:
        """Calls a backend's method once, and puts this URL into any error."""
        store = self.store
        if remote := not store.native:
            log.debug("%s %r", getattr(method, "__name__", "call"), self)
            store.enter()
        try:
            return method(*arguments)
        except OSError as error:
            located(error, self.shown)
            raise
        finally:
            if remote:
                store.leave()

    def call(self, method: Callable[..., T], *arguments: Any, retry: "Retry | None" = None) -> T:
        """As `attempt`, again and again while the errors are transient."""
        began = time.monotonic()
        while True:
            try:
                return self.attempt(method, *arguments)
            except TransientError as error:
                retry = retry or Retry(self, began=began)
                retry.pause(error)


class Retry:
    """The patience of one operation, which failed attempts and the pauses between them use up.

    A `lengthy` attempt, such as a large upload, is slow by nature, so only its timeouts count.
    """

    def __init__(
        self,
        where: Location,
        seconds: float | None = None,
        *,
        began: float | None = None,
        lengthy: bool = False,
    ) -> None:
        self._where, self.lengthy = where, lengthy
        allowed = where.store.settings.retry_for
        self.left = allowed if seconds is None else min(seconds, allowed)
        self._since = began or time.monotonic()
        self._attempts = 0
        self._pause = FIRST_PAUSE

    def pause(self, error: TransientError) -> None:
        """Sleeps before the next attempt, or raises `error` if there is to be none."""
        self.charge(error)
        self.back_off(error)

    def charge(self, error: TransientError) -> None:
        located(error, self._where.shown)
        self._attempts += 1
        now = time.monotonic()
        self.left -= max(error.waited, 0 if self.lengthy else now - self._since)
        self._since = now
        if error.throttled:
            self._where.store.slow_down()

    def back_off(self, error: TransientError) -> None:
        if self.left <= 0:
            if not error.final:
                attempts = "1 attempt" if self._attempts == 1 else f"{self._attempts} attempts"
                error.strerror, error.final = f"{error.strerror} (gave up after {attempts})", True
                error.args = error.errno, error.strerror  # what a copy or a pickle is made from
            raise error
        delay = min(self.left, _dice.uniform(0.1, 1) * self._pause)
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
        self.left -= delay
        self._where.store.stats.retries += 1
        log.info("retry %d in %.2f s: %s", self._attempts, delay, error)
        time.sleep(delay)
        self._since = time.monotonic()
