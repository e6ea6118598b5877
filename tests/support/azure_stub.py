"""One container of the Blob service in memory, written from the service's documentation.

It has what Azurite lacks: hierarchical accounts, blocks copied from a URL, conditions on a copy's
source, and old versions. It checks no signatures; Azurite does.
"""

import itertools
import re
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import quote, unquote, urlsplit
from xml.sax.saxutils import escape

from tests.support.cloud_stub import Refusal, Stub, md5_of, ranged

FOLDER = "x-ms-meta-hdi_isfolder"


@dataclass
class Blob:
    data: bytes
    headers: dict


class AzureStub(Stub):
    def __init__(self, hierarchical=False):
        super().__init__()
        self.hierarchical = hierarchical
        self.blobs, self.blocks, self.versions = {}, {}, {}
        self.page_size = 5000
        self._numbers = itertools.count(1)

    @property
    def endpoint(self):
        return f"{self.url}/account"

    @property
    def options(self):
        return {"endpoint_url": self.endpoint, "sas_token": "sv=1&sig=dummy"}

    def refuse(self, call, refusal):
        body = f"<Error><Code>{refusal.code}</Code><Message>{refusal.message}</Message></Error>"
        return (
            refusal.status,
            {"x-ms-error-code": refusal.code},
            body.encode() * (refusal.status != 304),
        )

    def route(self, call):
        name, kind = self._name(call.path), call.query.get("comp")
        with self.lock:
            match call.method, kind:
                case "HEAD", "properties":
                    return 200, {"x-ms-is-hns-enabled": str(self.hierarchical).lower()}, b""
                case "GET", "list":
                    return self._list(call.query)
                case "POST", "batch":
                    return self.batch(call, 256, "{}")
                case "GET" | "HEAD", None:
                    return self._get(call, name)
                case "DELETE", None:
                    return self._delete(call, name)
                case "PUT", "block":
                    self.blocks.setdefault(name, {})[call.query["blockid"]] = self._content(call)
                    return 201, {}, b""
                case "PUT", "blocklist":
                    self._check(call, name)
                    ids = re.findall(r"<Uncommitted>(.*?)<", call.body.decode())
                    if not set(ids) <= (held := self.blocks.get(name, {})).keys():
                        raise Refusal(400, "InvalidBlockList")
                    return self.store(name, b"".join(held[block] for block in ids), call.headers)
                case "PUT", None:
                    return self._put(call, name)
        raise Refusal(400, "UnsupportedQueryParameter")

    def store(self, name, data, given=()):
        given = dict(given)
        if self.hierarchical:
            if name.endswith("/"):
                raise Refusal(400, "InvalidUri")
            if self._is_folder(name) or (FOLDER in given and name in self.blobs):
                raise Refusal(409, "PathConflict")
            if (parent := name.rpartition("/")[0]) and not self._is_folder(parent):
                self.store(parent, b"", {FOLDER: "true"})
        number = next(self._numbers)
        headers = {n.removeprefix("x-ms-blob-"): v for n, v in given.items() if _is_kept(n)}
        headers |= {"etag": f'"0x{number:X}"', "x-ms-version-id": f"version-{number}"}
        headers["last-modified"] = formatdate(usegmt=True)
        self.blobs[name] = self.versions[name, f"version-{number}"] = Blob(data, headers)
        self.blocks.pop(name, None)
        return 201, {"etag": headers["etag"]}, b""

    def _name(self, path):
        _, _, container, *parts = unquote(path).replace("\\", "/").split("/")
        if container != "container":
            raise Refusal(404, "ContainerNotFound")
        name = "/".join(part.rstrip(".") for part in parts)
        return re.sub("/+", "/", name).lstrip("/") if self.hierarchical else name

    def _is_folder(self, name):
        return name in self.blobs and FOLDER in self.blobs[name].headers

    def _find(self, name):
        if name not in self.blobs:
            raise Refusal(404, "BlobNotFound")
        return self.blobs[name]

    def _check(self, call, name):
        etag = self.blobs[name].headers["etag"] if name in self.blobs else None
        if call.headers.get("if-match", etag) != etag:
            raise Refusal(412, "ConditionNotMet")
        if etag and call.headers.get("if-none-match") == "*":
            raise Refusal(409, "BlobAlreadyExists")
        if etag and call.headers.get("if-none-match") == etag:
            raise Refusal(304, "ConditionNotMet")

    def _get(self, call, name):
        if version := call.query.get("versionid"):
            if not (blob := self.versions.get((name, version))):
                raise Refusal(404, "BlobNotFound")
        else:
            blob = self._find(name)
            self._check(call, name)
        return ranged(call, blob.data, dict(blob.headers))

    def _delete(self, call, name):
        self._find(name)
        self._check(call, name)
        if self.hierarchical and any(other.startswith(f"{name}/") for other in self.blobs):
            raise Refusal(409, "DirectoryIsNotEmpty")
        del self.blobs[name]
        return 202, {}, b""

    def _source(self, call):
        url = urlsplit(call.headers["x-ms-copy-source"])
        if "sig=" not in url.query and "x-ms-copy-source-authorization" not in call.headers:
            raise Refusal(401, "CannotVerifyCopySource")
        if not (blob := self.blobs.get(self._name(url.path))):
            raise Refusal(404, "CannotVerifyCopySource")
        if call.headers.get("x-ms-source-if-match", etag := blob.headers["etag"]) != etag:
            raise Refusal(412, "SourceConditionNotMet")
        return blob

    def _content(self, call):
        if "x-ms-copy-source" in call.headers:
            first, last = call.headers["x-ms-source-range"].removeprefix("bytes=").split("-")
            return self._source(call).data[int(first) : int(last) + 1]
        if call.headers.get("content-md5", md5 := md5_of(call.body)) != md5:
            raise Refusal(400, "Md5Mismatch")
        return call.body

    def _put(self, call, name):
        self._check(call, name)
        if "x-ms-copy-source" not in call.headers:
            return self.store(name, self._content(call), call.headers)
        source = self._source(call)
        settings = {f"x-ms-blob-{n}": v for n, v in source.headers.items() if n[:5] != "x-ms-"}
        _, headers, _ = self.store(name, source.data, settings | call.headers)
        return 202, headers | {"x-ms-copy-id": "1", "x-ms-copy-status": "success"}, b""

    def _list(self, query):
        prefix, found = query.get("prefix", ""), {}
        for name, blob in self.blobs.items():
            if name.startswith(prefix):
                slash = "/" * (self.hierarchical and self._is_folder(name))
                cut = query.get("delimiter") and (name + slash).find("/", len(prefix)) + 1
                found[(name + slash)[:cut] if cut else name] = None if cut else blob
        order = {name: name.replace("/", "\0") if self.hierarchical else name for name in found}
        marker = bytes.fromhex(query.get("marker", "")).decode()
        names = sorted((name for name in found if order[name] >= marker), key=order.get)
        limit = min(int(query.get("maxresults", 5000)), self.page_size)
        marker = order[names[limit]].encode().hex() if names[limit:] else ""
        items = "".join(_entry(name, found[name]) for name in names[:limit])
        page = f"<Blobs>{items}</Blobs><NextMarker>{marker}</NextMarker>"
        return 200, {}, f"\ufeff<EnumerationResults>{page}</EnumerationResults>".encode()


def _is_kept(header):
    return header.startswith(("x-ms-meta-", "x-ms-blob-content-", "x-ms-blob-cache-"))


def _entry(name, blob):
    plain = name.isprintable()
    tag = f"<Name>{escape(name)}</Name>" if plain else f'<Name Encoded="true">{quote(name)}</Name>'
    if blob is None:
        return f"<BlobPrefix>{tag}</BlobPrefix>"
    fields = {"Content-Length": len(blob.data), "Etag": blob.headers["etag"].strip('"')}
    fields["Last-Modified"] = blob.headers["last-modified"]
    metadata = {n[10:]: v for n, v in blob.headers.items() if n.startswith("x-ms-meta-")}
    properties, metadata = (
        "".join(f"<{key}>{escape(str(value))}</{key}>" for key, value in group.items())
        for group in (fields, metadata)
    )
    return f"<Blob>{tag}<Properties>{properties}</Properties><Metadata>{metadata}</Metadata></Blob>"
