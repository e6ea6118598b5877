"""Multipart uploads."""

import base64
import errno
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from modfs.backend import Source, Upload, WriteOptions
from modfs.errors import FileChangedError
from modfs_plugins.rest.replies import xml_text
from modfs_plugins.s3.client import Client
from modfs_plugins.s3.objects import (
    condition_headers,
    description_headers,
    source_headers,
    version_of,
)


@contextmanager
def naming_conflicts(options: WriteOptions) -> Iterator[None]:
    """S3 has one status for both kinds of failed condition."""
    try:
        yield
    except FileChangedError as error:
        if options.must_not_exist:
            raise FileExistsError(errno.EEXIST, "File exists: PreconditionFailed (412)") from error
        raise


class S3Upload(Upload):
    def __init__(self, client: Client, key: str, options: WriteOptions) -> None:
        self._client, self._key, self._options = client, key, options
        headers = description_headers(options) | {"x-amz-checksum-algorithm": "CRC32"}
        reply = client.document("POST", key, {"uploads": ""}, headers)
        self._query = {"uploadId": reply.findtext("{*}UploadId") or ""}

    def part(self, number: int, data: memoryview) -> str:
        # CRC32 takes a quarter of the CPU of SHA-256.
        checksum = base64.b64encode(zlib.crc32(data).to_bytes(4)).decode()
        headers = {"x-amz-checksum-crc32": checksum, "x-amz-content-sha256": "UNSIGNED-PAYLOAD"}
        query = {**self._query, "partNumber": str(number)}
        response = self._client.send("PUT", self._key, query, headers, data)
        response.close()
        return _receipt(number, response.headers.get("etag"), checksum)

    def copy_part(self, number: int, source: Source, start: int, stop: int) -> str:
        headers = source_headers(source) | {"x-amz-copy-source-range": f"bytes={start}-{stop - 1}"}
        query = {**self._query, "partNumber": str(number)}
        reply = self._client.document("PUT", self._key, query, headers)
        return _receipt(number, reply.findtext("{*}ETag"), reply.findtext("{*}ChecksumCRC32"))

    def commit(self, receipts: Sequence[str]) -> str | None:
        body = f"<CompleteMultipartUpload>{''.join(receipts)}</CompleteMultipartUpload>".encode()
        headers = condition_headers(self._options)
        with naming_conflicts(self._options):
            reply = self._client.document("POST", self._key, self._query, headers, body)
        return version_of(reply.findtext("{*}ETag"))

    def abort(self) -> None:
        self._client.send("DELETE", self._key, self._query, accept=(404,)).close()


def _receipt(number: int, etag: str | None, checksum: str | None) -> str:
    fields = {"PartNumber": str(number), "ETag": etag, "ChecksumCRC32": checksum}
    inner = "".join(f"<{tag}>{xml_text(text)}</{tag}>" for tag, text in fields.items() if text)
    return f"<Part>{inner}</Part>"
