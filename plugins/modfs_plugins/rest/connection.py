"""Opens a socket to a server: directly or through a proxy, with TLS where asked."""

import base64

# Sockets would import it at first use, when a fork could hand the child a held import lock.
import encodings.idna  # noqa: F401
import ipaddress
import os
import socket
import ssl
import struct
from functools import lru_cache
from http.client import HTTPConnection
from typing import NamedTuple, TypeAlias
from urllib.parse import SplitResult, unquote, urlsplit

from modfs_plugins.rest.tls import TlsSocket

Connection: TypeAlias = socket.socket | TlsSocket

_PORTS = {"http": 80, "https": 443}
CONNECT_TIMEOUT = 6.0


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Origin":
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname:
            raise ValueError("an endpoint must start with http:// or https:// and name a host")
        host = (
            parts.hostname if parts.hostname.isascii() else parts.hostname.encode("idna").decode()
        )
        return cls(parts.scheme, host, parts.port or _PORTS[parts.scheme])

    @property
    def authority(self) -> str:
        """As in a Host header."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def is_private(self) -> bool:
        """Whether a secret may be sent here: over TLS, or within this machine."""
        if self.scheme == "https" or self.host == "localhost":
            return True
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


class Route:
    """The way to one origin."""

    def __init__(
        self, origin: Origin, verify: bool | str, proxy: str | None, timeout: float
    ) -> None:
        self.origin, self._timeout = origin, timeout
        self._tls = _tls_context(verify) if origin.scheme == "https" else None
        self._proxy = _proxy_for(origin, proxy)
        self._proxy_headers = {}
        if self._proxy and self._proxy.username:
            login = f"{unquote(self._proxy.username)}:{unquote(self._proxy.password or '')}"
            token = base64.b64encode(login.encode()).decode()
            self._proxy_headers["Proxy-Authorization"] = f"Basic {token}"
        # A proxy that relays plain HTTP needs the whole URL, and its login, in each request.
        relayed = self._proxy and not self._tls
        self.target_prefix = str(origin) if relayed else ""
        self.headers = self._proxy_headers if relayed else {}

    def connect(self) -> Connection:
        connection = self._reach()
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # With the timeout in the kernel, one call can wait for a whole block, and so needs the
            # interpreter's lock once, where Python's own timeout needs it for every packet.
            connection.settimeout(None)
            interval = struct.pack("ll", int(self._timeout), int(self._timeout % 1 * 1e6))
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, interval)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, interval)
            return TlsSocket(connection, self._tls, self.origin.host) if self._tls else connection
        except BaseException:
            connection.close()
            raise

    def _reach(self) -> socket.socket:
        origin, timeout = self.origin, min(self._timeout, CONNECT_TIMEOUT)
        if not self._proxy:
            return socket.create_connection((origin.host, origin.port), timeout)
        link = HTTPConnection(self._proxy.hostname or "", self._proxy.port or 80, timeout=timeout)
        if self._tls:
            link.set_tunnel(origin.host, origin.port, self._proxy_headers)
        link.connect()
        connection: socket.socket = link.sock
        return connection


def _proxy_for(origin: Origin, proxy: str | None) -> SplitResult | None:
    """The proxy given ("" for none), or the one that the usual variables name."""
    if proxy is None and any(name.lower().endswith("_proxy") for name in os.environ):
        from urllib.request import getproxies, proxy_bypass

        if not proxy_bypass(origin.authority):
            proxies = getproxies()
            proxy = proxies.get(origin.scheme) or proxies.get("all")
    if not proxy:
        return None
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    if parts.scheme != "http":
        raise ValueError(f"only http:// proxies are supported, not {parts.scheme}://")
    return parts


@lru_cache(8)
def _tls_context(verify: bool | str) -> ssl.SSLContext:
    if isinstance(verify, str):
        path = os.path.expanduser(verify)
        where = {"capath" if os.path.isdir(path) else "cafile": path}
        try:
            return ssl.create_default_context(**where)  # type: ignore[arg-type]
        except OSError as error:
            # Not the OSError itself, which would read as "the remote file is missing".
            raise ValueError(f"the CA bundle {path!r} cannot be loaded: {error}") from None
    context = ssl.create_default_context()
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


# Another thread may have been inside a context's own locks at the fork.
os.register_at_fork(after_in_child=_tls_context.cache_clear)
