"""Signs and sends the requests for one bucket, in whichever region that turns out to be."""

import hashlib
import io
from collections.abc import Mapping
from urllib.parse import quote
from xml.etree.ElementTree import Element

from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.replies import MAX_REPLY, parse_xml, status_error
from modfs_plugins.rest.transport import Response, Transport
from modfs_plugins.s3 import signing
from modfs_plugins.s3.account import Account
from modfs_plugins.s3.addressing import REGION, Address, address_of, is_aws
from modfs_plugins.s3.options import S3Options
from modfs_plugins.s3.refusals import error_of, refusal_of

_EMPTY_SHA256 = hashlib.sha256().hexdigest()
_PAYER = {"x-amz-request-payer": "requester"}
MAX_PRESIGNED_SECONDS = 7 * 86400


class Client:
    def __init__(self, bucket: str, options: S3Options) -> None:
        self.bucket, self.options = bucket, options
        self._account = account = Account(options)
        self._address = address_of(account, bucket, account.region)
        self._region_is_known = False
        self.on_aws = is_aws(account)
        # Names the bucket the same from every region and for every kind of address.
        self.place = f"{'s3:/' if self.on_aws else Origin.of(account.endpoint_url or '')}/{bucket}"
        if options.key_headers and not self._address.origin.is_private:
            raise ValueError("sse_customer_key would travel unencrypted; use an https:// endpoint")
        self._always = _PAYER if options.requester_pays else {}
        self._transport = Transport(account.verify, options.proxy, options.timeout)
        # Until it shows otherwise, the store is taken to verify a CRC32 of each part.
        self.verifies_crc32 = True

    @property
    def host(self) -> str:
        return self._address.origin.host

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
        for redirected in (False, True):
            address = self._address
            response = self._request(address, method, key, query, headers, body)
            if response.status < 300 or response.status in accept:
                return response
            error, misdirected, region = refusal_of(response)
            if redirected or not misdirected:
                break
            if region:
                self._move_to(region)
            else:
                self._discover_region()
            if self._address == address:
                break
        raise error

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
        if expires > MAX_PRESIGNED_SECONDS:
            raise ValueError("an S3 URL can be presigned for at most 7 days")
        if self.options.key_headers:
            raise io.UnsupportedOperation("A URL cannot carry sse_customer_key")
        self._discover_region()  # whoever gets the URL cannot sign it again
        address, credentials = self._address, self._account.credentials()
        url = f"{address.origin}{address.path(key)}"
        if credentials is None:
            return url
        return signing.presign(credentials, address.region, url, self._always, expires)

    def close(self) -> None:
        self._transport.close()

    def _request(
        self,
        address: Address,
        method: str,
        key: str = "",
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | memoryview = b"",
    ) -> Response:
        path, text = address.path(key), ""
        if query:
            text = "&".join([f"{name}={quote(query[name], safe='')}" for name in sorted(query)])
        fields = {"host": address.host, **self._always, **(headers or {})}
        if "x-amz-content-sha256" not in fields:
            # Signed, it is a checksum that the store verifies.
            digest = hashlib.sha256(body).hexdigest() if body else _EMPTY_SHA256
            fields["x-amz-content-sha256"] = digest
        if credentials := self._account.credentials():
            signing.sign(credentials, address.region, method, path, text, fields)
        target = f"{path}?{text}" if text else path
        return self._transport.request(method, address.origin, target, fields, body)

    def _discover_region(self) -> None:
        """Any region names a bucket's own, even to those whom it denies access."""
        if not self._region_is_known:
            response = self._request(self._address, "HEAD")
            response.close()
            if response.status >= 500:
                raise status_error(response.status)
            self._move_to(response.headers.get("x-amz-bucket-region", ""))
            self._region_is_known = True

    def _move_to(self, region: str) -> None:
        """Only the region is taken from a redirect, so credentials never go to a host it names."""
        if REGION.fullmatch(region):
            self._address = address_of(self._account, self.bucket, region)
            self._region_is_known = True
