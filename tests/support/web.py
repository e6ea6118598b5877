"""Web servers over a directory: nginx, Python's own, and one with the quirks of others."""

import os
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

from tests.support.cloud_stub import Refusal, Stub, md5_of, ranged
from tests.support.servers import free_port, program, serving

# Below /compressed/ and /dated/ are the same files: gzipped on request, and without an ETag.
# `user` counts only if root runs it, when nginx would otherwise look for a group "nobody".
NGINX = """
user root; daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 1000; }}
http {{
    access_log off; sendfile on; tcp_nodelay on;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} backlog=1024;
        root files;
        location /compressed/ {{ alias files/; gzip on; gzip_types *; }}
        location /dated/ {{ alias files/; etag off; }}
    }}
}}
"""
# From yesterday, so that each file has a time of its own that is safely past.
_past = count(int(time.time()) - 80_000)


@dataclass
class WebServer:
    url: str
    root: Path

    def seed(self, url, data, mtime=None):
        """Makes or replaces the file at `url`."""
        path = self.root / unquote(urlsplit(url).path).lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := self.root / f".draft-{os.urandom(8).hex()}").write_bytes(data)
        os.utime(draft, (mtime or next(_past),) * 2)
        draft.replace(path)
        return url


@contextmanager
def nginx(folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    (folder / "files").mkdir()
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    with serving([program("nginx"), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], url):
        yield WebServer(url, folder / "files")


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class _QuietServer(ThreadingHTTPServer):
    def handle_error(self, request, address):
        """Clients hang up on replies that they do not want."""


@contextmanager
def python_server(folder):
    """As `python -m http.server`: no ranges, no ETag, and a connection for each request."""
    with _QuietServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield WebServer(f"http://127.0.0.1:{server.server_port}", folder)
        finally:
            server.shutdown()


class WebStub(Stub):
    """Serves `files`, by path, with the quirks that are named.

    "no_ranges", "no_length", "no_total" (a Content-Range ends in *), "no_validator", "weak_etag",
    "short_ranges" (at most 100 kB) and "range_as_200".
    """

    def __init__(self, *quirks, tls=None):
        super().__init__(tls)
        self.quirks, self.files, self.redirects, self.log = quirks, {}, {}, []

    def seed(self, url, data):
        self.files[unquote(urlsplit(url).path)] = data, f'"{md5_of(data)}"'
        return url

    def refuse(self, call, refusal):
        return refusal.status, {}, f"<Code>{refusal.code}</Code> for {call.target}".encode()

    def route(self, call):
        if call.method != "GET":
            raise Refusal(405, "MethodNotAllowed")
        if call.path in self.redirects:
            return 302, {"Location": self.redirects[call.path]}, b"moved"
        if unquote(call.path) not in self.files:
            raise Refusal(404, "NoSuchKey")
        (data, etag), quirks = self.files[unquote(call.path)], self.quirks
        headers = (
            {} if "no_validator" in quirks else {"ETag": "W/" * ("weak_etag" in quirks) + etag}
        )
        if call.headers.get("if-none-match") == etag:
            return 304, headers, b""
        if "no_length" in quirks:
            headers["Transfer-Encoding"] = "chunked"
        if "no_ranges" in quirks:
            return 200, headers, data
        if "short_ranges" in quirks and "range" in call.headers:
            first, last = map(int, re.findall(r"\d+", call.headers["range"]))
            call.headers["range"] = f"bytes={first}-{min(last, first + 99_999)}"
        status, headers, body = ranged(call, data, headers)
        if "no_total" in quirks and status == 206:
            headers["Content-Range"] = headers["Content-Range"].partition("/")[0] + "/*"
        return 200 if "range_as_200" in quirks else status, headers, body
