"""The contract's methods as GET requests. Not HEAD, which presigned URLs refuse."""

import errno
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any, NamedTuple

from cachetools import LRUCache

from modfs.backend import Backend, Chunk, Info, Root, Want
from modfs.errors import FileChangedError, TransientError
from modfs_plugins.http.client import Address, Client, HttpOptions
from modfs_plugins.http.versions import Mark, mark_of, scope_of, unless_headers
from modfs_plugins.rest.objects import options_of, range_header
from modfs_plugins.rest.replies import chunk_of, http_time


class _Reply(NamedTuple):
    chunk: Chunk
    mark: Mark
    headers: Mapping[str, str]

    def close(self) -> None:
        if not isinstance(self.chunk.data, bytes):
            self.chunk.data.close()


class HttpBackend(Backend):
    def __init__(self, root: Root, **options: Any) -> None:
        super().__init__(root)
        self._client = Client(root, options_of(HttpOptions, root.scheme, options))
        # Where each path's redirects last led.
        self._destinations: LRUCache[str, Address] = LRUCache(1024)
        self._lock = threading.Lock()

    def stat(self, path: str) -> Info:
        reply = self._get(path, 0, 1)
        assert reply
        with closing(reply):
            size, body = reply.chunk.size, reply.chunk.data
            if size is None and not isinstance(body, bytes):
                size = sum(map(len, iter(lambda: body.read(1 << 20), b"")))
        return Info(
            path,
            size or 0,
            http_time(reply.headers.get("last-modified")),
            reply.mark.text if reply.mark.settled else None,
            content_type=reply.headers.get("content-type"),
        )

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        pinned = want.version or want.stamp
        reply = self._by_shortcut(path, start, stop, pinned) if pinned else None
        if not (reply := reply or self._get(path, start, stop, want.unless)):
            return None
        # Comparing works on every server. If-Match needs a strong ETag, and a server that heeds it.
        mark = reply.mark.text or None
        if pinned not in (None, mark):
            reply.close()
            raise FileChangedError
        if want.unless and want.unless == mark:
            reply.close()
            return None
        if want.version or (reply.mark.settled and not want.stamp):
            return reply.chunk._replace(version=mark)
        return reply.chunk._replace(stamp=mark)

    def close(self) -> None:
        self._client.close()

    def _by_shortcut(self, path: str, start: int, stop: int, pinned: str) -> _Reply | None:
        """Skips the redirects, unless where they led has expired or holds something else now."""
        with self._lock:
            destination = self._destinations.get(path)
        with suppress(OSError):
            if destination and (reply := self._get(path, start, stop, at=destination)):
                if reply.mark.text == pinned:
                    return reply
                reply.close()
        return None

    def _get(
        self, path: str, start: int, stop: int, unless: str | None = None, at: Address | None = None
    ) -> _Reply | None:
        """None if the server says that the file is still the version `unless`."""
        asked, span = self._client.address(path), {"range": range_header(start, stop)}
        response, reached = self._client.get(
            at or asked, lambda hop: span | unless_headers(unless, scope_of(asked, hop))
        )
        scope = scope_of(asked, reached)
        with self._lock:
            if reached == asked:
                self._destinations.pop(path, None)
            else:
                self._destinations[path] = reached
        if response.status == 304 and unless_headers(unless, scope):
            response.close()
            return None
        past_the_end = response.status == 416
        if past_the_end or response.headers.get("content-range", "").endswith("/*"):
            # Neither names the size. The first byte does, or else the whole file.
            response.close()
            if past_the_end and start and (first := self._get(path, 0, 1, at=reached)):
                return _beyond(first, start)
            response, _ = self._client.get(reached, lambda hop: {})
        if response.status >= 300:
            response.close()
            raise OSError(errno.EPROTO, f"The server's reply ({response.status}) fits no request")
        if "content-range" in response.headers:  # some send a range with the status of a whole
            response.status = 206
        chunk = chunk_of(response, start, None)
        reply = _Reply(chunk, mark_of(response.headers, chunk.size, scope), response.headers)
        return reply if start < stop else _emptied(reply)


def _beyond(first: _Reply, start: int) -> _Reply:
    """The reply for a range that the server has refused, from one for the file's `first` byte."""
    if first.chunk.whole:
        return first
    if start < (first.chunk.size or 0):
        first.close()
        raise TransientError("The server refused a range that lies within the file")
    return _emptied(first)


def _emptied(reply: _Reply) -> _Reply:
    reply.close()
    return reply._replace(chunk=Chunk(b"", reply.chunk.size))
