"""The one transport, against a server that sends exactly the bytes it is given."""

import random
import socketserver
import threading
from contextlib import contextmanager, suppress
from itertools import pairwise

import pytest

from modfs import TransientError
from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.transport import Transport
from tests.support.relay import certified

BODY = random.Random(1).randbytes(700_001)
WHOLE = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)
# Both end the connection; the second, under TLS, with a closure alert.
HANG_UP, SIGN_OFF = object(), object()


@pytest.fixture(params=["http", "https"])
def serve(request, tmp_path):
    """Answers each request with the next reply: pieces to send, which may end in HANG_UP."""
    context, bundle = certified(tmp_path)

    @contextmanager
    def serve(*replies, timeout=60):
        left, connections = list(replies), []

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                connections.append(link := self.request)
                with suppress(OSError):
                    if request.param == "https":
                        link = context.wrap_socket(link, server_side=True)
                    with link:
                        while link.recv(1 << 16):
                            for piece in left.pop(0):
                                if piece is SIGN_OFF and request.param == "https":
                                    link.unwrap()
                                if piece in (HANG_UP, SIGN_OFF):
                                    return
                                link.sendall(piece)

        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            origin = Origin(request.param, "127.0.0.1", server.server_address[1])
            transport = Transport(bundle, timeout=timeout)
            try:
                yield lambda method="GET": transport.request(method, origin, "/", {}), connections
            finally:
                transport.close()
                server.shutdown()

    return serve


@pytest.mark.parametrize("seed", range(4))
def test_a_body_is_the_same_however_it_is_sent_and_read(serve, seed):
    dice = random.Random(seed)
    cuts = [0, *sorted(dice.sample(range(len(WHOLE)), 40)), len(WHOLE)]
    reply = [WHOLE[start:stop] for start, stop in pairwise(cuts)]
    with serve(reply, reply) as (send, connections):
        for _ in range(2):
            response, found = send(), b""
            while piece := response.read(size := dice.choice([1, 100, 16384, 40_000, 1 << 20])):
                assert len(piece) <= size
                found += piece
            response.close()
            assert found == BODY
        assert len(connections) == 1


def test_a_chunked_body_follows_an_interim_reply(serve):
    head = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    with serve([head, b"2\r\nab\r\n", b"1\r\nc\r\n0\r\n\r\n"]) as (send, _):
        assert send().content(9) == b"abc"


BROKEN = {
    "cut body": [WHOLE[:400_000], HANG_UP],
    "cut chunks": [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n", HANG_UP],
    "no HTTP": [b"SSH-2.0\r\n"],
    "two lengths": [b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab"],
    "endless head": [b"HTTP/1.1 200 OK\r\n", b"a: b\r\n" * 200_000],
    "silent head": [],
    "silent body": [WHOLE[:400_000]],
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_reply_is_a_transient_error(serve, name):
    timeout = 0.3 if "silent" in name else 60
    with serve(BROKEN[name], timeout=timeout) as (send, _), pytest.raises(TransientError):
        send().content(1 << 20)


def test_a_connection_that_the_server_closed_is_replaced(serve):
    empty = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
    with serve([empty, HANG_UP], [empty]) as (send, connections):
        assert [send().content(0), send().content(0), len(connections)] == [b"", b"", 2]


def test_an_unread_body_is_never_taken_for_the_next_reply(serve):
    with serve([WHOLE], [b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nnext"]) as (send, _):
        send().close()
        assert send().content(9) == b"next"


def test_a_body_without_a_length_ends_with_the_connection(serve):
    with serve([b"HTTP/1.0 200 OK\r\n\r\n", BODY, SIGN_OFF]) as (send, _):
        assert send().content(1 << 20) == BODY


@pytest.mark.parametrize("serve", ["https"], indirect=True)
def test_under_tls_such_a_body_is_whole_only_if_the_server_says_so(serve):
    reply = [b"HTTP/1.0 200 OK\r\n\r\n", BODY, HANG_UP]
    with serve(reply) as (send, _), pytest.raises(TransientError):
        send().content(1 << 20)
