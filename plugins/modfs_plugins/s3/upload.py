"""Multipart uploads."""

import base64
import errno
import zlib
from collections.abc import Mapping, Sequence

from modfs.backend import Source, Upload, WriteOptions
from modfs.errors import FileChangedError, TransientError
from modfs_plugins.rest.objects import content_md5, etag_version, has_changed, naming_conflicts
from modfs_plugins.s3.client import Client
from modfs_plugins.s3.conditions import Conditions
from modfs_plugins.s3.objects import completion, description_headers, receipt, source_headers

_CRC32 = "x-amz-checksum-crc32"


class S3Upload(Upload):
    """Each part carries a CRC32, which costs least, or an MD5 where the store knows only that."""

    def __init__(
        self, client: Client, conditions: Conditions, key: str, options: WriteOptions
    ) -> None:
        self._client, self._conditions, self._key, self._options = client, conditions, key, options
        self._source: Source | None = None
        conditions.require(key, options, in_parts=True)
        self._declared_crc32 = client.verifies_crc32 and not options.copied
        try:
            self._begin()
        except OSError as error:
            if isinstance(error, TransientError | FileNotFoundError) or not self._declared_crc32:
                raise
            self._declared_crc32 = False
            self._begin()
            client.verifies_crc32 = False

    def part(self, number: int, data: memoryview) -> str:
        etag = None
        if self._declared_crc32 and self._client.verifies_crc32:
            checksum = base64.b64encode(zlib.crc32(data).to_bytes(4)).decode()
            reply = self._put(number, data, {_CRC32: checksum})
            etag = reply.get("etag")
            if reply.get(_CRC32) == checksum:
                return receipt(number, etag, checksum)
            self._client.verifies_crc32 = False  # a store that checks it repeats it
        digest = content_md5(data)
        if etag_version(etag) != base64.b64decode(digest).hex():
            etag = self._put(number, data, {"content-md5": digest}).get("etag")
        return receipt(number, etag, None)

    def copy_part(self, number: int, source: Source, start: int, stop: int) -> str:
        self._source, options = source, self._client.options
        headers = source_headers(source, options) | options.key_headers
        headers["x-amz-copy-source-range"] = f"bytes={start}-{stop - 1}"
        reply = self._client.document("PUT", self._key, self._part_query(number), headers)
        return receipt(number, reply.findtext("{*}ETag"), reply.findtext("{*}ChecksumCRC32"))

    def commit(self, receipts: Sequence[str]) -> str | None:
        client, options = self._client, self._options
        # Another store may have ignored the condition on the source, and mixed two versions.
        if self._source and not client.on_aws and has_changed(self._source):
            raise FileChangedError("The source changed while it was being copied")
        headers = self._conditions.headers(self._key, options) | client.options.key_headers
        try:
            with naming_conflicts(options):
                body = completion(receipts)
                reply = client.document("POST", self._key, self._query, headers, body)
        except TransientError as error:
            if error.errno != errno.EAGAIN:
                raise
            # After such a race S3 wants the parts again, which are no longer at hand.
            kind = OSError if options.if_version is None else FileChangedError
            raise kind(errno.EAGAIN, f"Another write interfered: {error.strerror}") from error
        if not (version := etag_version(reply.findtext("{*}ETag"))):
            raise TransientError(errno.EPROTO, "The store's reply does not confirm the upload")
        return version

    def abort(self) -> None:
        self._client.send("DELETE", self._key, self._query, accept=(404,)).close()

    def _begin(self) -> None:
        client = self._client
        headers = description_headers(self._options, client.options, client.place)
        if self._declared_crc32:
            headers["x-amz-checksum-algorithm"] = "CRC32"
        reply = client.document("POST", self._key, {"uploads": ""}, headers)
        if not (upload := reply.findtext("{*}UploadId")):
            raise OSError(errno.EPROTO, "The store's reply names no upload")
        self._query = {"uploadId": upload}

    def _put(self, number: int, data: memoryview, checksum: dict[str, str]) -> Mapping[str, str]:
        headers = checksum | self._client.options.key_headers
        headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD"
        response = self._client.send("PUT", self._key, self._part_query(number), headers, data)
        response.close()
        return response.headers

    def _part_query(self, number: int) -> dict[str, str]:
        return {**self._query, "partNumber": str(number)}
