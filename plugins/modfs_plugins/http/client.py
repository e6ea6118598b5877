"""Sends a GET, follows its redirects, and keeps credentials to the host that they are for."""

import base64
import errno
import re
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from modfs.backend import Root
from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.replies import status_error
from modfs_plugins.rest.transport import IDLE_TIMEOUT, Response, Transport

# As in browsers.
MAX_REDIRECTS = 20
_REDIRECTS = (301, 302, 303, 307, 308)
# Not 202, with which a server puts off the file and sends something else.
_ANSWERS = (200, 203, 204, 206, 304, 416)
# These say who asks and for what. Any other of the user's headers may be a secret.
_PUBLIC_HEADERS = ("accept", "accept-language", "user-agent")
# These would change which bytes come back, or where the request ends.
_RESERVED_HEADERS = ("range", "accept-encoding", "content-length", "transfer-encoding")
_HEADER_NAME = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]+")
# How object stores say why they refuse a presigned URL. The rest of the page may quote it.
_STORE_CODE = re.compile(rb"<Code>(\w{1,60})</Code>")


@dataclass(frozen=True)
class HttpOptions:
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # A user name and a password, for basic authentication.
    auth: Sequence[str] | None = field(default=None, repr=False)
    # False, or the path of a CA bundle.
    verify: bool | str = True
    proxy: str | None = field(default=None, repr=False)
    timeout: float = IDLE_TIMEOUT


class Address(NamedTuple):
    origin: Origin
    target: str
    # Reached without leaving the host that the user named.
    at_home: bool = True


class Client:
    def __init__(self, root: Root, options: HttpOptions) -> None:
        if "?" in root.host or "#" in root.host:
            raise ValueError(
                "the URL needs a / after its host; in a password, write ? as %3F and # as %23"
            )
        try:
            self._origin = Origin.of(url := f"{root.scheme}://{root.host}".strip())
        except ValueError:
            # The text is left out, as it may hold a password.
            raise ValueError(
                "the URL's host or port is not valid; in a password, write / as %2F"
            ) from None
        self._private = _checked(options.headers)
        parts, auth = urlsplit(url), options.auth
        if parts.username is not None:
            auth = unquote(parts.username), unquote(parts.password or "")
        if auth is not None:
            self._private["authorization"] = _basic(auth)
        self._public = {n: v for n, v in self._private.items() if n in _PUBLIC_HEADERS}
        self._transport = Transport(options.verify, options.proxy, options.timeout)

    def address(self, path: str) -> Address:
        return Address(self._origin, _target(f"/{path}".encode(errors="surrogateescape")))

    def get(
        self, address: Address, headers_for: Callable[[Address], Mapping[str, str]]
    ) -> tuple[Response, Address]:
        """The last reply, and where it came from. A refusal is raised."""
        for _ in range(MAX_REDIRECTS + 1):
            given = self._private if address.at_home else self._public
            # Ranges and lengths count the bytes as they are sent.
            headers = {"accept": "*/*", "accept-encoding": "identity", **given}
            headers |= headers_for(address)
            response = self._transport.request("GET", address.origin, address.target, headers)
            if response.status in _ANSWERS:
                return response, address
            if response.status not in _REDIRECTS or "location" not in response.headers:
                raise _refusal(response)
            response.close()
            address = _redirected(address, response.headers["location"])
        raise OSError(errno.ELOOP, f"The server redirects more than {MAX_REDIRECTS} times")

    def close(self) -> None:
        self._transport.close()


def _target(text: bytes) -> str:
    """Escapes only what HTTP cannot carry, so that a signed URL stays as it was signed."""
    return quote(text.partition(b"#")[0].rstrip(), safe=string.punctuation)


def _redirected(old: Address, location: str) -> Address:
    try:
        url = urljoin(f"{old.origin}{old.target}", _target(location.encode("latin-1")))
        origin, parts = Origin.of(url), urlsplit(url)
    except ValueError:
        raise OSError(errno.EPROTO, "The server redirects to what is no http[s] URL") from None
    host = origin.host
    secured = (old.origin, origin) == (Origin("http", host, 80), Origin("https", host, 443))
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Address(origin, target, old.at_home and (origin == old.origin or secured))


def _refusal(response: Response) -> OSError:
    try:
        code = _STORE_CODE.search(response.read(2048))
    finally:
        response.close()
    return status_error(response.status, code[1].decode() if code else "")


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise ValueError("the option headers must map names to values")
    checked = {name.strip().lower(): str(value).strip() for name, value in headers.items()}
    for name in checked:
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a header's name must have no colon, space or other separator")
        if name in _RESERVED_HEADERS or name.startswith("if-"):
            raise ValueError(f"the header {name!r} cannot be given, as modfs needs it for itself")
    return checked


def _basic(auth: Sequence[str]) -> str:
    if isinstance(auth, str) or not isinstance(auth, Sequence) or len(auth) != 2:
        raise ValueError("the option auth must be a pair: (user, password)")
    return "Basic " + base64.b64encode(f"{auth[0]}:{auth[1]}".encode()).decode()
