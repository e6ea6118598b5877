"""What the stubs of stores share: a threaded server, batches and a token issuer."""

import base64
import hashlib
import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Call:
    method: str
    target: str
    headers: dict
    body: bytes = b""
    # Set in `before` to hang up halfway through the reply's body.
    cut: bool = False

    def __post_init__(self):
        self.path, _, query = self.target.partition("?")
        self.query = dict(parse_qsl(query, keep_blank_values=True))


class Refusal(Exception):
    def __init__(self, status, code, message=""):
        self.status, self.code, self.message = status, code, message or code


def md5_of(data):
    return base64.b64encode(hashlib.md5(data).digest()).decode()


def ranged(call, data, headers):
    """The reply to a download of `data`."""
    if not (asked := call.headers.get("range")):
        return 200, headers, data
    first, last = asked.removeprefix("bytes=").split("-")
    start = int(first) if first else max(0, len(data) - int(last))
    stop = min(len(data), int(last) + 1) if first and last else len(data)
    if start >= len(data):
        raise Refusal(416, "InvalidRange")
    headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(data)}"
    return 206, headers, memoryview(data)[start:stop]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, self.path, headers, body)
        status, headers, body = self.server.stub.answer(call)
        self.send_response_only(status, "Stub")
        if "Transfer-Encoding" in headers:
            body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
        else:
            headers = headers | {"Content-Length": len(body)}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if call.cut:
            body, self.close_connection = body[: len(body) // 2], True
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):  # clients hang up on unwanted replies
            super().handle_error(request, address)


class Stub:
    """Subclasses give `route(call)` and `refuse(call, refusal)`: a status, headers and a body."""

    def __init__(self, tls=None, port=0):
        self._tls, self._port = tls, port
        self.lock = threading.RLock()
        # Set to a list to record each Call, those inside batches too.
        self.log = None
        # Sees each Call first. It may raise a Refusal, or return a reply.
        self.before = lambda call: None

    def __enter__(self):
        self._server = server = _Server(("127.0.0.1", self._port), _Handler)
        if self._tls:
            server.socket = self._tls.wrap_socket(server.socket, server_side=True)
        server.stub = self
        self.url = f"http{'s' * bool(self._tls)}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, call):
        if self.log is not None:
            self.log.append(call)
        try:
            return self.before(call) or self.route(call)
        except Refusal as refusal:
            return self.refuse(call, refusal)

    def batch(self, call, limit, content_id, inherited=()):
        """Answers in reverse, as neither service promises an order."""
        boundary = call.headers["content-type"].partition("boundary=")[2].strip('"')
        parts = call.body.decode().replace("\r\n", "\n").split(f"--{boundary}")[1:-1]
        if len(parts) > limit:
            raise Refusal(400, "ExceedsMaxBatchRequestCount")
        reply = b""
        for part in reversed(parts):
            envelope, request = part.strip().split("\n\n")[:2]
            line, _, fields = request.partition("\n")
            headers = {name: call.headers[name] for name in inherited if name in call.headers}
            status, _, body = self.answer(Call(*line.split()[:2], headers | _fields(fields)))
            number = content_id.format(_fields(envelope)["content-id"].strip("<>"))
            head = f"--answers\r\nContent-Type: application/http\r\nContent-ID: {number}\r\n\r\n"
            reply += f"{head}HTTP/1.1 {status} Stub\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            reply += body + b"\r\n"
        return 200, {"Content-Type": "multipart/mixed; boundary=answers"}, reply + b"--answers--"


def _fields(text):
    pairs = (line.split(": ", 1) for line in text.splitlines())
    return {name.lower(): value for name, value in pairs}


class Issuer(Stub):
    """An OAuth token endpoint, for google-auth and for Entra's client."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.valid, self.issued, self.lifetime = set(), 0, 3600

    def check(self, call):
        """For a store's `before`."""
        if call.headers.get("authorization", "").removeprefix("Bearer ") not in self.valid:
            raise Refusal(401, "InvalidAuthenticationInfo")

    def route(self, call):
        if call.path.endswith("/openid-configuration"):
            tenant = f"{self.url}/{call.path.split('/')[1]}"
            reply = {"issuer": f"{tenant}/v2.0", "token_endpoint": f"{tenant}/token"}
            reply["authorization_endpoint"] = f"{tenant}/authorize"
        elif b"wrong" in call.body.partition(b"assertion=")[0]:
            raise Refusal(400, "invalid_client")
        else:
            with self.lock:
                self.issued += 1
                self.valid.add(token := f"dummy-token-{self.issued}")
            reply = {"access_token": token, "expires_in": self.lifetime, "token_type": "Bearer"}
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    def refuse(self, call, refusal):
        body = json.dumps({"error": refusal.code, "error_description": refusal.message})
        return refusal.status, {"Content-Type": "application/json"}, body.encode()
