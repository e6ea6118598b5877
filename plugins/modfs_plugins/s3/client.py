"""Addresses, signs and sends the requests for one bucket, and turns refusals into errors."""

import errno
import hashlib
import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit
from xml.etree.ElementTree import Element

from modfs.errors import TransientError
from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.replies import MAX_REPLY, parse_xml, status_error
from modfs_plugins.rest.transport import Response, Transport
from modfs_plugins.s3 import signing
from modfs_plugins.s3.account import Account, S3Options

_EMPTY_SHA256 = hashlib.sha256().hexdigest()
_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,254}")
_HOST_LABEL = re.compile(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]")
# Errors that come with a status which does not say that a retry may work.
_STATUS_OF_CODE = {
    "InternalError": 500,
    "RequestTimeout": 408,
    "SlowDown": 503,
    "ServiceUnavailable": 503,
    "PreconditionFailed": 412,
    "NoSuchKey": 404,
    "AccessDenied": 403,
}


class Client:
    def __init__(self, bucket: str, options: S3Options) -> None:
        if not _BUCKET.fullmatch(bucket):
            # The text is left out, as it may be key:secret@bucket.
            raise ValueError("an S3 URL is s3://bucket/key, with a plain bucket name")
        self.bucket = bucket
        self.account = account = Account(options)
        self._transport = Transport(account.verify, options.proxy, options.timeout)
        endpoint = account.endpoint_url or f"https://s3.{account.region}.amazonaws.com"
        self.service = Origin.of(endpoint)
        base = urlsplit(endpoint).path.rstrip("/")
        style = account.addressing_style
        # A name with dots would not match AWS's certificate as part of the host.
        by_default = not account.endpoint_url and _HOST_LABEL.fullmatch(bucket)
        if style == "virtual" or (style == "auto" and by_default):
            self._origin = self.service._replace(host=f"{bucket}.{self.service.host}")
            self._base = base
        else:
            self._origin, self._base = self.service, f"{base}/{bucket}"
        self._authority = self._origin.authority

    def send(
        self,
        method: str,
        key: str = "",
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | memoryview = b"",
        accept: tuple[int, ...] = (),
    ) -> Response:
        """A reply with a status of success, or one in `accept`. Any other is raised."""
        path = self._path(key)
        pairs = sorted(query.items()) if query else ()
        text = "&".join([f"{name}={quote(value, safe='')}" for name, value in pairs])
        fields = {"host": self._authority, **(headers or {})}
        if "x-amz-content-sha256" not in fields:
            # Signed, it is a checksum that every store verifies.
            digest = hashlib.sha256(body).hexdigest() if body else _EMPTY_SHA256
            fields["x-amz-content-sha256"] = digest
        if credentials := self.account.credentials():
            signing.sign(credentials, self.account.region, method, path, text, fields)
        target = f"{path}?{text}" if text else path
        response = self._transport.request(method, self._origin, target, fields, body)
        if response.status < 300 or response.status in accept:
            return response
        raise _refusal(response)

    def document(
        self,
        method: str,
        key: str = "",
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes = b"",
    ) -> Element:
        """The XML of a reply. S3 may send 200 first, and then an error in the body."""
        root = parse_xml(self.send(method, key, query, headers, body).content(MAX_REPLY))
        if root.tag.rpartition("}")[2] == "Error":
            raise error_of(root, 500)
        return root

    def presign(self, key: str, expires: int) -> str:
        url = f"{self._origin}{self._path(key)}"
        credentials = self.account.credentials()
        return (
            signing.presign(credentials, self.account.region, url, expires) if credentials else url
        )

    def close(self) -> None:
        self._transport.close()

    def _path(self, key: str) -> str:
        return f"{self._base}/{quote(key)}" if key else self._base or "/"


def error_of(element: Element, status: int) -> OSError:
    code, message = element.findtext("{*}Code") or "", element.findtext("{*}Message") or ""
    if code == "ConditionalRequestConflict":
        return TransientError(errno.EAGAIN, f"{code} ({status})", maybe_applied=False)
    return status_error(_STATUS_OF_CODE.get(code, status), code, message)


def _refusal(response: Response) -> OSError:
    try:
        return error_of(parse_xml(response.content(1 << 20)), response.status)
    except OSError:  # a HEAD, or a proxy's own page
        return status_error(response.status)
