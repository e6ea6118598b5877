"""TLS over a socket that is read in large pieces.

`ssl.SSLSocket` makes two or three system calls for each 16 KiB record, and lets go of the
interpreter's lock around each. With many connections that costs more than the decryption.
"""

import socket
import ssl
from contextlib import suppress

# The most plain text in a record, and the most of a record that OpenSSL may be holding.
RECORD, HELD = 16 << 10, 19 << 10
# Small enough to stay in the processor's cache between two copies.
STEP = 256 << 10


class TlsSocket:
    """As much of a socket as the transport uses."""

    def __init__(self, connection: socket.socket, context: ssl.SSLContext, host: str) -> None:
        self._socket, self.close, self.fileno = connection, connection.close, connection.fileno
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        # Decrypted, but beyond what was asked for.
        self._rest = b""
        self._ended = False
        while True:
            with suppress(ssl.SSLWantReadError):
                self._tls.do_handshake()
                return  # its last message goes out with the first request
            connection.sendall(self._outgoing.read())
            self._fetch(0)

    def sendall(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), STEP):
            self._tls.write(data[start : start + STEP])
            self._socket.sendall(self._outgoing.read())

    def recv(self, size: int, flags: int = 0) -> bytes:
        """Up to `size` bytes; with `MSG_WAITALL`, fewer only if the connection ends."""
        pieces, found = [self._rest] if self._rest else [], len(self._rest)
        while found < (size if flags else 1) and not self._ended:
            if not self._incoming.pending:
                # Encrypted, the bytes that are still to come are no fewer.
                self._fetch(min(size - found - HELD, STEP) if flags else 0)
            try:
                while found < size and self._incoming.pending:
                    if not (piece := self._tls.read(RECORD)):
                        self._ended = True
                        break
                    pieces.append(piece)
                    found += len(piece)
            except ssl.SSLWantReadError:
                continue
        self._rest = b""
        if (excess := found - size) > 0:
            pieces[-1], self._rest = pieces[-1][:-excess], pieces[-1][-excess:]
        return b"".join(pieces)

    def _fetch(self, certain: int) -> None:
        """Takes from the socket the bytes that are `certain` to come, or else what it has."""
        if certain > 0:
            data = self._socket.recv(certain, socket.MSG_WAITALL)
        else:
            data = self._socket.recv(4 * RECORD)
        if not data:  # without a closure alert, an end cannot be told from a cut
            raise ConnectionResetError("the server closed the connection")
        self._incoming.write(data)
