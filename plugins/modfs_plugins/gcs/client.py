"""Addresses, authorises and sends the requests for one bucket, and turns refusals into errors."""

import errno
import hashlib
import json
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from modfs.errors import TransientError
from modfs_plugins.gcs.account import Account, GcsOptions
from modfs_plugins.rest.replies import MAX_REPLY, parse_xml, status_error
from modfs_plugins.rest.transport import Response, Transport

JSON = {"content-type": "application/json; charset=UTF-8"}
MAX_EXPIRES = 7 * 86400
_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,221}")

# A value that is None or empty is left out.
Parameters = Mapping[str, str | None]


def checked(name: str) -> str:
    if name in (".", "..") or "\r" in name or "\n" in name:
        reason = "Cloud Storage has no names that hold a line break, or that are '.' or '..'"
        raise OSError(errno.EINVAL, reason)
    return name


def object_route(bucket: str, name: str) -> str:
    return f"/b/{bucket}/o/{quote(checked(name), safe='')}"


class Client:
    def __init__(self, bucket: str, options: GcsOptions) -> None:
        if not _BUCKET.fullmatch(bucket):
            raise ValueError("a Cloud Storage URL is gs://bucket/name, with a plain bucket name")
        self.bucket = bucket
        self._account = Account(options)
        self._base = urlsplit(self._account.endpoint).path.rstrip("/").removesuffix("/storage/v1")
        self._transport = Transport(options.verify, options.proxy, options.timeout)

    def route(self, name: str) -> str:
        """Of an object in the JSON API."""
        return "/storage/v1" + object_route(self.bucket, name)

    def target(self, route: str, query: Parameters | None = None) -> str:
        pairs = {**(query or {}), "userProject": self._account.billed_project()}
        text = "&".join([f"{name}={quote(v, safe='')}" for name, v in pairs.items() if v])
        return f"{self._base}{route}{'&' if '?' in route else '?'}{text}".rstrip("?&")

    def send(
        self,
        method: str,
        route: str,
        query: Parameters | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | memoryview = b"",
        accept: tuple[int, ...] = (),
    ) -> Response:
        """A reply with a status of success, or one in `accept`. Any other is raised."""
        account, target = self._account, self.target(route, query)

        def request(authorization: str) -> Response:
            fields = {"authorization": authorization} if authorization else {}
            fields.update(headers or {})
            return self._transport.request(method, account.origin, target, fields, body)

        response = account.tokens.send(request) if account.tokens else request("")
        if response.status < 300 or response.status in accept:
            return response
        raise error_of(response.status, response.content(1 << 20))

    def presign(self, name: str, expires: int) -> str:
        """By the V4 signing process."""
        account, path = self._account, f"{self._base}/{self.bucket}/{quote(name)}"
        if not account.tokens:
            return f"{account.origin}{path}"
        if expires > MAX_EXPIRES:
            raise ValueError("a signed Cloud Storage URL lasts at most 7 days")
        moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{moment[:8]}/auto/storage/goog4_request"
        pairs = {
            "X-Goog-Algorithm": "GOOG4-RSA-SHA256",
            "X-Goog-Credential": f"{account.signer()}/{scope}",
            "X-Goog-Date": moment,
            "X-Goog-Expires": str(expires),
            "X-Goog-SignedHeaders": "host",
            "userProject": account.billed_project(),
        }
        query = urlencode({name: v for name, v in pairs.items() if v}, quote_via=quote)
        request = f"GET\n{path}\n{query}\nhost:{account.origin.authority}\n\nhost\nUNSIGNED-PAYLOAD"
        digest = hashlib.sha256(request.encode()).hexdigest()
        signature = account.sign(f"GOOG4-RSA-SHA256\n{moment}\n{scope}\n{digest}".encode())
        return f"{account.origin}{path}?{query}&X-Goog-Signature={signature.hex()}"

    def close(self) -> None:
        self._transport.close()


def json_of(response: Response) -> dict[str, Any]:
    """A broken reply counts as transient, as a cut one does."""
    try:
        document = json.loads(response.content(MAX_REPLY))
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or "error" in document:
        raise TransientError(errno.EPROTO, "The store's reply is not the JSON that was asked for")
    return document


def error_of(status: int, body: bytes) -> OSError:
    """The JSON API refuses in JSON, the XML API in XML, and a download in plain text."""
    code = message = ""
    try:
        if body[:1] == b"<":
            root = parse_xml(body)
            code, message = root.findtext("Code") or "", root.findtext("Message") or ""
        elif body[:1] == b"{":
            error = json.loads(body)["error"]
            message = str(error["message"])
            code = str(error["errors"][0]["reason"])
        else:
            message = body.decode()
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass  # a proxy's own page
    if "requester pays" in message.lower():
        status, message = 403, f"{message} Name the project to bill in the option user_project."
    return status_error(status, code, message)
