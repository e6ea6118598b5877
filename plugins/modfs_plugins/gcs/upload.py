"""The two ways to upload in parts. Only one is parallel, and only the other takes conditions."""

import base64
import errno
import hashlib
import json
import re
import threading
from collections.abc import Sequence
from urllib.parse import parse_qsl, quote, urlsplit

from modfs.backend import Upload, WriteOptions
from modfs.errors import TransientError
from modfs_plugins.gcs import objects
from modfs_plugins.gcs.client import JSON, Client, error_of, json_of
from modfs_plugins.rest.objects import content_md5, header_text, naming_conflicts
from modfs_plugins.rest.replies import MAX_REPLY, parse_xml, xml_text

# Every chunk of a resumable upload but the last must be a multiple of this.
CHUNK_UNIT = 256 << 10
# Longer than the core's longest pause between two tries of a part.
TURN_TIMEOUT = 5.0
_HEADER_NAME = re.compile(r"[a-z0-9._-]+")


def begin_upload(client: Client, name: str, options: WriteOptions) -> Upload:
    fits_headers = all(
        _HEADER_NAME.fullmatch(key) and value and header_text(value) == value
        for key, value in options.metadata.items()
    )
    if fits_headers and not options.must_not_exist and options.if_version is None:
        try:
            return MultipartUpload(client, name, options)
        except TransientError:
            raise
        except OSError:
            pass  # emulators lack it, and a role may lack its permissions
    return ResumableUpload(client, name, options)


class MultipartUpload(Upload):
    """Through the XML API."""

    def __init__(self, client: Client, name: str, options: WriteOptions) -> None:
        self._client, self._route = client, f"/{client.bucket}/{quote(name, safe='')}"
        resource = objects.resource_for(name, options)
        headers = {f"x-goog-meta-{key}": value for key, value in resource["metadata"].items()}
        headers |= {objects.ATTRIBUTES[key]: value for key, value in options.attributes.items()}
        headers["content-type"] = resource["contentType"]
        response = client.send("POST", f"{self._route}?uploads", None, headers)
        self._query = {"uploadId": parse_xml(response.content(MAX_REPLY)).findtext("{*}UploadId")}
        if not self._query["uploadId"]:
            raise TransientError(errno.EPROTO, "The store's reply names no upload")

    def part(self, number: int, data: memoryview) -> str:
        query = {**self._query, "partNumber": str(number)}
        headers = {"content-md5": content_md5(data)}
        response = self._client.send("PUT", self._route, query, headers, data)
        response.close()
        etag = xml_text(response.headers.get("etag", ""))
        return f"<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>"

    def commit(self, receipts: Sequence[str]) -> str | None:
        body = f"<CompleteMultipartUpload>{''.join(receipts)}</CompleteMultipartUpload>".encode()
        response = self._client.send("POST", self._route, self._query, None, body)
        if parse_xml(reply := response.content(MAX_REPLY)).tag.endswith("Error"):
            raise error_of(500, reply)
        return response.headers.get("x-goog-generation")

    def abort(self) -> None:
        self._client.send("DELETE", self._route, self._query, accept=(404,)).close()


class ResumableUpload(Upload):
    """The store takes its bytes only in order, so each part waits for its turn."""

    def __init__(self, client: Client, name: str, options: WriteOptions) -> None:
        self._client, self._options = client, options
        self._route = f"/upload/storage/v1/b/{client.bucket}/o"
        query = {"uploadType": "resumable", **objects.conditions(options)}
        resource = objects.resource_for(name, options)
        with naming_conflicts(options):
            response = client.send("POST", self._route, query, JSON, json.dumps(resource).encode())
        response.close()
        # Only the query is followed, so that the token can go to no other host.
        self._query = dict(parse_qsl(urlsplit(response.headers.get("location", "")).query))
        if "upload_id" not in self._query:
            raise TransientError(errno.EPROTO, "The store's reply names no upload")
        self._turn = threading.Condition()
        self._next, self._stored, self._rest = 1, 0, b""
        self._md5 = hashlib.md5(usedforsecurity=False)

    def part(self, number: int, data: memoryview) -> str:
        with self._turn:
            while (turn := self._next) < number:
                if not self._turn.wait(TURN_TIMEOUT) and self._next == turn:
                    raise TransientError(f"Part {turn} is still missing", maybe_applied=False)
            if number == self._next:
                pending = memoryview(self._rest + data) if self._rest else data
                cut = len(pending) - len(pending) % CHUNK_UNIT
                self._append(pending[:cut])
                self._md5.update(data)
                self._next, self._rest = number + 1, bytes(pending[cut:])
                self._turn.notify_all()
        return str(number)

    def commit(self, receipts: Sequence[str]) -> str | None:
        size = self._stored + len(self._rest)
        span = f"{self._stored}-{size - 1}" if self._rest else "*"
        headers = {
            "content-range": f"bytes {span}/{size}",
            "x-goog-hash": f"md5={base64.b64encode(self._md5.digest()).decode()}",
        }
        with naming_conflicts(self._options):
            response = self._client.send("PUT", self._route, self._query, headers, self._rest)
        return objects.generation_of(json_of(response))

    def abort(self) -> None:
        # 499 is success here. An emulator's 501 leaves nothing that could be seen.
        self._client.send("DELETE", self._route, self._query, accept=(404, 410, 499, 501)).close()

    def _append(self, data: memoryview) -> None:
        """The store ignores bytes that it has already, so a second try sends them all again."""
        start = at = self._stored
        while at < (stop := start + len(data)):
            headers = {"content-range": f"bytes {at}-{stop - 1}/*"}
            with naming_conflicts(self._options):
                response = self._client.send(
                    "PUT", self._route, self._query, headers, data[at - start :], accept=(308,)
                )
            response.close()
            kept = re.fullmatch(r"bytes=0-([0-9]{1,20})", response.headers.get("range", ""))
            if not kept or not at <= int(kept[1]) < stop:
                raise TransientError("The store kept none of the part")
            at = int(kept[1]) + 1
        self._stored = at
