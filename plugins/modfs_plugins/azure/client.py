"""Addresses, signs and sends the requests for one container, and turns refusals into errors."""

import errno
import io
from collections.abc import Mapping
from email.utils import formatdate
from urllib.parse import quote

from modfs.errors import FileChangedError, TransientError
from modfs_plugins.azure import signing
from modfs_plugins.azure.account import Account, AzureOptions
from modfs_plugins.rest.replies import parse_xml, status_error
from modfs_plugins.rest.transport import Response, Transport

MAX_NAME = 1024
# Errors whose status does not say what they mean.
_MEANINGS: dict[str, tuple[type[OSError], int]] = {
    "BlobAlreadyExists": (FileExistsError, errno.EEXIST),
    "DirectoryIsNotEmpty": (OSError, errno.ENOTEMPTY),
    # Another writer's commit has discarded the blocks.
    "InvalidBlockList": (FileChangedError, errno.ESTALE),
    "PublicAccessNotPermitted": (PermissionError, errno.EACCES),
    "LeaseIdMissing": (PermissionError, errno.EACCES),
    "BlobImmutableDueToPolicy": (PermissionError, errno.EACCES),
    "Md5Mismatch": (TransientError, errno.EIO),
    # The core then reads the source of the copy itself, and meets any real obstacle.
    "CannotVerifyCopySource": (io.UnsupportedOperation, errno.ENOTSUP),
    "InvalidSourceBlobType": (io.UnsupportedOperation, errno.ENOTSUP),
    "APINotImplemented": (io.UnsupportedOperation, errno.ENOTSUP),
}


class Client:
    def __init__(self, host: str, options: AzureOptions) -> None:
        self.account = account = Account(host, options)
        self._anonymous = not (account.key or account.sas or account.tokens)
        self._transport = Transport(options.verify, options.proxy, options.timeout)
        self._hierarchical: bool | None = None

    def is_hierarchical(self) -> bool:
        """Asked only by the few calls that differ."""
        if self._hierarchical is None:
            try:
                response = self.send("HEAD", "", {"restype": "account", "comp": "properties"})
                response.close()
                self._hierarchical = response.headers.get("x-ms-is-hns-enabled") == "true"
            except TransientError:
                raise
            except OSError:
                return self.account.named_as_data_lake
        return self._hierarchical

    def prepare(
        self, method: str, blob: str, query: Mapping[str, str], headers: dict[str, str]
    ) -> str:
        """Returns the request's target, and adds its date and any signature to `headers`."""
        account, path = self.account, self._path(blob)
        headers["x-ms-date"] = formatdate(usegmt=True)
        if account.key:
            signed = signing.shared_key(account.name, account.key, method, path, query, headers)
            headers["authorization"] = signed
        pairs = [f"{name}={quote(value, safe='')}" for name, value in query.items()]
        text = "&".join([*pairs, account.sas] if account.sas else pairs)
        return f"{path}?{text}" if text else path

    def send(
        self,
        method: str,
        blob: str,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | memoryview = b"",
        accept: tuple[int, ...] = (),
    ) -> Response:
        """A reply with a status of success, or one in `accept`. Any other is raised."""
        account, fields = self.account, {"x-ms-version": signing.VERSION, **(headers or {})}
        if body:
            fields["content-length"] = str(len(body))
        target = self.prepare(method, blob, query or {}, fields)

        def request(authorization: str) -> Response:
            if authorization:
                fields["authorization"] = authorization
            return self._transport.request(method, account.origin, target, fields, body)

        response = account.tokens.send(request) if account.tokens else request("")
        if response.status < 300 or response.status in accept:
            return response
        code = response.headers.get("x-ms-error-code", "")
        error = error_of(response.status, response.content(1 << 20), code)
        if self._anonymous and code == "ResourceNotFound":
            raise PermissionError(errno.EACCES, f"The container is not public: {error.strerror}")
        raise error

    def presign(self, blob: str, seconds: int) -> str:
        account = self.account
        if not (account.key or self._anonymous):
            raise io.UnsupportedOperation("Only the account's key can sign a URL")
        return self._url(blob, seconds)

    def source_headers(self, blob: str) -> dict[str, str]:
        """What lets the service read `blob` for a copy, which it does as a client of its own."""
        headers = {"x-ms-copy-source": self._url(blob, 3600)}
        if self.account.tokens:
            headers["x-ms-copy-source-authorization"] = self.account.tokens.header()
        return headers

    def close(self) -> None:
        self._transport.close()

    def _url(self, blob: str, seconds: int) -> str:
        account, sas = self.account, self.account.sas
        if account.key:
            sas = signing.read_only_sas(account.name, account.key, account.container, blob, seconds)
        return f"{account.origin}{self._path(blob)}?{sas}".removesuffix("?")

    def _path(self, blob: str) -> str:
        """Refuses the names that Azure would take for others."""
        if len(blob) > MAX_NAME:
            reason = f"The path is longer than this store's limit of {MAX_NAME} characters"
            raise OSError(errno.ENAMETOOLONG, reason)
        if "\\" in blob or "./" in blob + "/":
            reason = "Azure alters a name that holds a backslash, or a part that ends with a dot"
            raise OSError(errno.EINVAL, reason)
        if "//" in "/" + blob and self.is_hierarchical():
            raise OSError(errno.EINVAL, "A hierarchical account has no names with an empty part")
        container = f"{self.account.base}/{self.account.container}"
        return f"{container}/{quote(blob)}" if blob else container


def error_of(status: int, body: bytes, code: str = "") -> OSError:
    message = ""
    try:
        root = parse_xml(body)
        code, message = root.findtext("Code") or code, root.findtext("Message") or ""
    except OSError:  # a HEAD, or a proxy's own page
        pass
    error = status_error(status, code, message.partition("\n")[0])
    if code in _MEANINGS:
        kind, number = _MEANINGS[code]
        return kind(number, error.strerror)
    return error
