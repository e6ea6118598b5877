"""OAuth access tokens, renewed once for all threads."""

import errno
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.transport import Response

# Less than the five minutes from which the vendors' own caches give a new token.
RENEW_BEFORE = 200.0


class Tokens:
    """`fetch` returns a token and when it expires, in seconds since the epoch."""

    def __init__(self, fetch: Callable[[], tuple[str, float]], origin: Origin) -> None:
        if not origin.is_private:
            raise ValueError(
                f"an access token would travel unencrypted to {origin}; use an https:// endpoint,"
                " or set the option anonymous=True"
            )
        self._fetch = fetch
        self._lock = threading.Lock()
        self._header, self._renew_at = "", 0.0

    def header(self, refused: str | None = None) -> str:
        """The value for an Authorization header."""
        with self._lock:
            if self._header == refused or time.time() >= self._renew_at:
                token, expires = self._fetch()
                left = expires - (now := time.time())
                self._header = f"Bearer {token}"
                self._renew_at = now + max(left - RENEW_BEFORE, left / 2)
            return self._header

    def send(self, request: Callable[[str], Response]) -> Response:
        """Calls `request` with the header, and again if the token was revoked before its time."""
        response = request(header := self.header())
        if response.status != 401:
            return response
        response.close()
        return request(self.header(refused=header))


@contextmanager
def needing_extra(extra: str, library: str) -> Iterator[None]:
    """Names the extra to install if the block's imports fail."""
    try:
        yield
    except ImportError as error:
        reason = f"These credentials need {library}: pip install 'modfs[{extra}]'"
        raise PermissionError(errno.EACCES, reason) from error
