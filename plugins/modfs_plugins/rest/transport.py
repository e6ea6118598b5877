"""HTTP/1.1 over pooled sockets, parsed by httptools. One attempt a call: the core retries.

Request targets are sent exactly as given, redirects are not followed, and bodies are not decoded.
"""

import errno
import logging
import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Mapping

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from modfs import forks
from modfs.errors import TransientError
from modfs_plugins.rest.connection import Connection, Origin, Route

log = logging.getLogger("modfs.http")

# Two of these and the back-off between them report an outage within 30 s.
IDLE_TIMEOUT = 12.0
# S3 closes connections that idle for about 20 s.
KEEP_ALIVE = 15.0
MAX_HEAD = 256 << 10
# Enough for the head and all of a small body in one call.
_FIRST_READ = 96 << 10
# Reading this much of an unwanted body costs less than a new connection.
_WORTH_DRAINING = 16 << 10

_Idle = deque[tuple[Connection, float]]


class Response:
    """A reply whose head has arrived. It is a `Stream`: read the body, then close it."""

    def __init__(self, connection: Connection, idle: _Idle, timeout: float) -> None:
        self.status = 0
        # By lower-case name.
        self.headers: dict[str, str] = {}
        self._connection: Connection | None = connection
        self._idle, self._timeout = idle, timeout
        self._parser: HttpResponseParser | None = HttpResponseParser(self)
        self._pieces: list[bytes] = []
        # Bytes of the body that are still on the wire; None if only the parser can tell.
        self._left: int | None = None
        self._complete = self._reusable = self._began = False

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers[name.decode("latin-1").lower()] = value.decode("latin-1").rstrip(" \t")

    def on_headers_complete(self) -> None:
        assert self._parser
        if (status := self._parser.get_status_code()) < 200:
            self.headers = {}
        elif not self.status:
            self.status, self._reusable = status, self._parser.should_keep_alive()

    def on_body(self, body: bytes) -> None:
        if not self._complete:
            self._pieces.append(body)

    def on_message_complete(self) -> None:
        self._complete = bool(self.status)

    def read(self, size: int, /) -> bytes:
        """Up to `size` bytes of the body; empty at its end."""
        try:
            if self._left is None:
                while not self._pieces and not self._complete:
                    self._parse_more()
            if self._pieces:
                piece = b"".join(self._pieces)
                self._pieces = [piece[size:]] if len(piece) > size else []
                return piece[:size]
            return self._receive(min(size, self._left)) if self._left else b""
        except (OSError, HttpParserError, HttpParserUpgrade) as error:
            self._drop()
            raise _failure(error, self._timeout) from error

    def content(self, limit: int) -> bytes:
        """The whole body, which must not be longer than `limit`. Closes the response."""
        try:
            pieces, size = [], 0
            while size <= limit and (piece := self.read(1 << 20)):
                pieces.append(piece)
                size += len(piece)
        finally:
            self.close()
        if size > limit:
            raise OSError(errno.EMSGSIZE, f"The store's reply is over the limit of {limit} bytes")
        return b"".join(pieces)

    def close(self) -> None:
        if self._connection and self._left and self._left <= _WORTH_DRAINING and self._reusable:
            try:
                if _readable(self._connection):
                    self._left -= len(self._connection.recv(self._left))
            except OSError:
                pass
        if self._connection and self._reusable and (self._complete or self._left == 0):
            self._idle.append((self._connection, time.monotonic()))
            self._connection = None
        self._drop()

    def _drop(self) -> None:
        connection, self._connection, self._parser = self._connection, None, None
        if connection:
            connection.close()

    def _read_head(self, method: str) -> None:
        received = 0
        while not self.status:
            if received > MAX_HEAD:
                raise HttpParserError("the head is too long")
            received += self._parse_more()
            self._began = True
        if method == "HEAD" or self.status in (204, 304) or self._complete:
            self._left = 0
        elif "content-length" in self.headers and "transfer-encoding" not in self.headers:
            # The parser has checked the length, and such a body has no syntax to parse.
            self._left = int(self.headers["content-length"]) - sum(map(len, self._pieces))
        if self._left is not None:
            self._parser = None

    def _parse_more(self) -> int:
        if not (self._connection and self._parser):
            raise ConnectionError("the response is closed")
        if data := self._connection.recv(_FIRST_READ):
            self._parser.feed_data(data)
        elif self.status and "transfer-encoding" not in self.headers:
            self._complete, self._reusable = True, False  # the body runs to the connection's end
        else:
            raise ConnectionResetError("the server closed the connection")
        return len(data)

    def _receive(self, size: int) -> bytes:
        if not (connection := self._connection) or self._left is None:
            raise ConnectionError("the response is closed")
        if not (data := connection.recv(size, socket.MSG_WAITALL)):
            raise ConnectionResetError("the server closed the connection in mid-reply")
        self._left -= len(data)
        return data


class Transport:
    """`verify` may be a CA bundle's path. `proxy` overrides the usual variables; "" means none."""

    def __init__(
        self, verify: bool | str = True, proxy: str | None = None, timeout: float = IDLE_TIMEOUT
    ) -> None:
        self._pools: dict[Origin, tuple[Route, _Idle]] = {}
        if not timeout > 0:
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        self._verify, self._proxy, self._timeout = verify, proxy, timeout

    def request(
        self,
        method: str,
        origin: Origin,
        target: str,
        headers: Mapping[str, str],
        body: bytes | memoryview = b"",
    ) -> Response:
        """`target` is percent-encoded already. Names in `headers` are lower-case."""
        route, idle = self._pools.get(origin) or self._add_pool(origin)
        head = _head(method, route, target, headers, len(body))
        harmless = method in ("GET", "HEAD")
        while True:
            kept = _take(idle, check=not harmless)
            try:
                connection = kept or route.connect()
            except OSError as error:
                raise _failure(error, self._timeout, f" to {origin}") from error
            response = Response(connection, idle, self._timeout)
            try:
                _exchange(connection, response, method, head, body)
            except (OSError, HttpParserError, HttpParserUpgrade) as error:
                response._drop()
                stale = isinstance(error, ConnectionError | ssl.SSLError) and not response._began
                if kept and harmless and stale:  # the server closed it while it idled
                    continue
                raise _failure(error, self._timeout) from error
            except BaseException:
                response._drop()
                raise
            if log.isEnabledFor(logging.DEBUG):
                log.debug("%s %s%s: %d", method, origin, target.partition("?")[0], response.status)
            return response

    def close(self) -> None:
        for _, idle in list(self._pools.values()):
            while connection := _take(idle, check=False):
                connection.close()

    __del__ = close

    def _add_pool(self, origin: Origin) -> tuple[Route, _Idle]:
        with forks.setup_lock:  # threads would otherwise each load the certificates
            if origin not in self._pools:
                route = Route(origin, self._verify, self._proxy, self._timeout)
                self._pools[origin] = route, deque()
            return self._pools[origin]


def _head(method: str, route: Route, target: str, headers: Mapping[str, str], size: int) -> bytes:
    fields = {"host": route.origin.authority, "user-agent": "modfs", **route.headers, **headers}
    if size or method in ("PUT", "POST"):
        fields["content-length"] = str(size)
    lines = [f"{method} {route.target_prefix}{target} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in fields.items()]
    if " " in target or not "".join(lines).isprintable():
        name = next((n for n, v in fields.items() if not f"{n}{v}".isprintable()), "the URL")
        raise ValueError(f"{name!r} holds a control character, which HTTP cannot carry")
    return "\r\n".join([*lines, "", ""]).encode()


def _exchange(
    connection: Connection,
    response: Response,
    method: str,
    head: bytes,
    body: bytes | memoryview,
) -> None:
    try:
        if len(body) <= _FIRST_READ:
            connection.sendall(head + body)
        else:
            connection.sendall(head)
            connection.sendall(body)
    except (ConnectionError, ssl.SSLError):
        # A server may refuse a request and hang up without reading its body.
        response._read_head(method)
        response._reusable = False
    else:
        response._read_head(method)


def _take(idle: _Idle, check: bool) -> Connection | None:
    """The connection that idled least. With `check`, one that the server has not closed."""
    oldest = time.monotonic() - KEEP_ALIVE
    try:
        while idle[0][1] < oldest:
            idle.popleft()[0].close()
        while True:
            connection, _ = idle.pop()
            if not (check and _readable(connection)):
                return connection
            connection.close()
    except IndexError:
        return None


def _readable(connection: Connection) -> bool:
    watcher = select.poll()
    watcher.register(connection, select.POLLIN)
    return bool(watcher.poll(0))


def _failure(error: Exception, timeout: float, connecting: str = "") -> OSError:
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = f"The connection{connecting} is not trusted: {error.verify_message}"
        return ConnectionError(errno.ECONNABORTED, reason)
    if isinstance(error, TimeoutError | BlockingIOError):
        reason = f"The connection{connecting} timed out"
        return TransientError(errno.ETIMEDOUT, reason, maybe_applied=not connecting, waited=timeout)
    reason = f"The connection{connecting} failed: {getattr(error, 'strerror', None) or error}"
    return TransientError(errno.EIO, reason, maybe_applied=not connecting)
