"""A loopback proxy that gives an HTTP server the latency, bandwidth and faults of a real link.

It relays bytes unchanged, so signatures stay valid. Tests run it in a thread. Benchmarks run it
as a process: `python -m tests.support.proxy http://127.0.0.1:9000 --latency 0.025`.
"""

import argparse
import asyncio
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from httptools import HttpParserError, HttpRequestParser, HttpResponseParser

SLICE = 256 << 10


def _reply(status, code):
    body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
    return f"HTTP/1.1 {status} {code}\r\nContent-Length: {len(body)}\r\n\r\n", body


# Answered here; the server never sees the request.
CANNED = {
    "throttle": _reply(503, "SlowDown"),
    "error": _reply(500, "InternalError"),
    "late_error": _reply(200, "InternalError"),
}


@dataclass
class Request:
    method: str = ""
    target: str = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Conditions:
    latency: float = 0.0
    # Bytes a second, for one connection and for all together.
    connection: float = float("inf")
    link: float = float("inf")
    # Names the fault that a request meets, or None: a key of CANNED; "reset" (before the server
    # sees it); "lost_reply" (after); "cut" (halfway through the reply); "stall"; "drip".
    fault: Callable[[Request], str | None] = lambda request: None
    stall: float = 2.0


def at_random(share, kinds, seed=1):
    """A `fault` that gives that share of requests one of `kinds`."""
    dice = random.Random(seed)
    return lambda request: dice.choice(kinds) if dice.random() < share else None


class _Message:
    """Finds where one message ends, and keeps its bytes as they came."""

    def __init__(self, parser, headless=False):
        self.parser, self.request, self.pieces = parser(self), Request(), []
        self.headless, self.head_done, self.done = headless, False, False

    def on_url(self, url):
        self.request.target += url.decode("latin-1")

    def on_header(self, name, value):
        self.request.headers[name.decode().lower()] = value.decode("latin-1")

    def _interim(self):
        return isinstance(self.parser, HttpResponseParser) and self.parser.get_status_code() < 200

    def on_headers_complete(self):
        self.head_done = True
        self.done = self.done or (self.headless and not self._interim())

    def on_message_complete(self):
        self.done = not self._interim()

    async def read(self, reader):
        if data := await reader.read(1 << 20):
            self.parser.feed_data(data)
        return data


class Proxy:
    def __init__(self, upstream, **conditions):
        self._upstream = urlsplit(upstream)
        self.conditions = Conditions(**conditions)
        # "requests", "bytes", "connections", and each fault by name.
        self.counts = Counter()
        # Set to a list to record each Request.
        self.log = None
        self._link_free, self._serving = 0.0, set()

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._run(ready),), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _run(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(
            self._serve, "127.0.0.1", 0, backlog=1024, limit=1 << 20
        )
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        ready.set()
        await self._stop.wait()
        server.close()

    async def _serve(self, reader, writer):
        self.counts["connections"] += 1
        upstream = []
        self._serving.add(task := asyncio.current_task())  # the loop holds it only weakly
        task.add_done_callback(self._serving.discard)
        try:
            while await self._exchange(reader, writer, upstream):
                pass
        except (OSError, HttpParserError, asyncio.CancelledError):
            writer.transport.abort()
        finally:
            writer.close()
            if upstream:
                upstream[1].close()

    async def _exchange(self, reader, writer, upstream):
        """Relays one request and its reply. False once the connection is to end."""
        message, began, continued = _Message(HttpRequestParser), None, False
        while not message.done:
            if not (data := await message.read(reader)):
                return False
            began = began or time.monotonic()
            message.pieces.append(data)
            if message.head_done and "expect" in message.request.headers and not continued:
                writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                continued = True
        request, conditions = message.request, self.conditions
        if request.target == "/_proxy/counts":
            body, self.counts = json.dumps(self.counts), Counter()
            writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            return True
        request.method = message.parser.get_method().decode()
        if self.log is not None:
            self.log.append(request)
        fault, size = conditions.fault(request), sum(map(len, message.pieces))
        self.counts.update(["requests", fault] if fault else ["requests"])
        await self._pace(size, began + size / conditions.connection)
        await asyncio.sleep(conditions.latency + (conditions.stall if fault == "stall" else 0))
        if fault == "reset":
            raise ConnectionResetError
        if fault in CANNED:
            head, body = CANNED[fault]
            writer.write((head if request.method == "HEAD" else head + body).encode())
            return True
        if not upstream or upstream[0].at_eof():
            address = self._upstream.hostname, self._upstream.port
            upstream[:] = await asyncio.open_connection(*address, limit=1 << 20)
        for piece in message.pieces:
            upstream[1].write(piece)
            await upstream[1].drain()
        return await self._answer(request, fault, upstream[0], writer)

    async def _answer(self, request, fault, source, writer):
        reply = _Message(HttpResponseParser, headless=request.method == "HEAD")
        began, sent = time.monotonic(), 0
        while not reply.done:
            if not (data := await reply.read(source)):
                return False
            if fault == "lost_reply":
                continue
            length = int(reply.request.headers.get("content-length", 0))
            if fault == "cut" and (reply.done or sent + len(data) > length // 2):
                writer.write(data[: len(data) // 2])
                return False
            step = max(1, len(data) // 8) if fault == "drip" else SLICE
            for at in range(0, len(data), step):
                sent += len(piece := memoryview(data)[at : at + step])
                await self._pace(len(piece), began + sent / self.conditions.connection)
                if fault == "drip":
                    await asyncio.sleep(self.conditions.stall / 8)
                writer.write(piece)
                await writer.drain()
        if fault == "lost_reply":
            raise ConnectionResetError
        return reply.request.headers.get("connection", "").lower() != "close"

    async def _pace(self, size, earliest):
        self.counts["bytes"] += size
        now = time.monotonic()
        self._link_free = max(self._link_free, now - 0.004) + size / self.conditions.link
        if (left := max(self._link_free, earliest) - now) > 0.0005:
            await asyncio.sleep(left)


def main():
    """Prints its URL. GET /_proxy/counts returns the counts as JSON, and resets them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upstream")
    for name in ("latency", "connection", "link"):
        parser.add_argument(f"--{name}", type=float, default=getattr(Conditions, name))
    with Proxy(**vars(parser.parse_args())) as proxy:
        print(proxy.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
