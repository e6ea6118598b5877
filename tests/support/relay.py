"""Two go-betweens on loopback: one that can alter what a server gets and says, and a tunnel."""

import http.client
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import trustme

from tests.support.cloud_stub import Stub


class S3Relay(Stub):
    """Passes each call on to `upstream`, after `before` has had its say."""

    def __init__(self, upstream, tls=None):
        super().__init__(tls)
        self.upstream, self.log = urlsplit(upstream).netloc, []
        # May change the headers of each reply.
        self.after = lambda call, headers: None

    def route(self, call):
        connection = http.client.HTTPConnection(self.upstream)
        try:
            connection.request(call.method, call.target, call.body, call.headers)
            reply = connection.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            body = reply.read()
        finally:
            connection.close()
        size = int(headers.pop("content-length", 0))
        headers.pop("transfer-encoding", None), headers.pop("connection", None)
        self.after(call, headers)
        return reply.status, headers, bytes(size) if call.method == "HEAD" else body

    def refuse(self, call, refusal):
        body = f"<Error><Code>{refusal.code}</Code><Message>{refusal.message}</Message></Error>"
        return refusal.status, {}, body.encode()


def certified(folder, *names):
    """A server's TLS context for these names, and the path of a CA bundle that vouches for it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", *names).configure_cert(context)
    authority.cert_pem.write_to_path(bundle := str(folder / "ca.pem"))
    return context, bundle


@contextmanager
def tunnel(server_url):
    """A proxy that leads each CONNECT to one local server. Gives its URL and the request heads."""
    heads = []

    def carry(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            head = b""
            while not head.endswith(b"\r\n\r\n"):
                head += self.request.recv(1)
            heads.append(head.decode())
            with socket.create_connection(("127.0.0.1", urlsplit(server_url).port)) as far:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=carry, args=(far, self.request), daemon=True).start()
                carry(self.request, far)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", heads
        finally:
            server.shutdown()
