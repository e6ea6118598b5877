"""Uploads in blocks."""

import base64
import os
from collections.abc import Mapping, Sequence

from modfs.backend import Source, Upload, WriteOptions
from modfs_plugins.azure.blobs import description_headers
from modfs_plugins.azure.client import Client
from modfs_plugins.rest.objects import (
    condition_headers,
    content_md5,
    etag_version,
    naming_conflicts,
    range_header,
)


def source_headers(source: Source) -> dict[str, str]:
    client: Client = source.backend.client  # type: ignore[attr-defined]
    headers = client.source_headers(source.info.path)
    if source.info.version:
        headers["x-ms-source-if-match"] = f'"{source.info.version}"'
    return headers


class BlockUpload(Upload):
    def __init__(self, client: Client, blob: str, options: WriteOptions) -> None:
        self._client, self._blob, self._options = client, blob, options
        # All writers of a blob share its uncommitted blocks, and equal ids overwrite each other.
        self._stem = os.urandom(15).hex()

    def part(self, number: int, data: memoryview) -> str:
        return self._put_block(number, {"content-md5": content_md5(data)}, data)

    def copy_part(self, number: int, source: Source, start: int, stop: int) -> str:
        headers = source_headers(source) | {"x-ms-source-range": range_header(start, stop)}
        return self._put_block(number, headers, b"")

    def commit(self, receipts: Sequence[str]) -> str | None:
        # As Uncommitted, not Latest, so that a second commit of the same blocks fails.
        blocks = "".join(f"<Uncommitted>{receipt}</Uncommitted>" for receipt in receipts)
        body = f'<?xml version="1.0" encoding="utf-8"?><BlockList>{blocks}</BlockList>'.encode()
        headers = description_headers(self._options) | condition_headers(self._options)
        with naming_conflicts(self._options):
            response = self._client.send("PUT", self._blob, {"comp": "blocklist"}, headers, body)
        response.close()
        return etag_version(response.headers.get("etag"))

    def abort(self) -> None:
        """Azure has no call for this. It drops the blocks at the next commit, or after a week."""

    def _put_block(self, number: int, headers: Mapping[str, str], data: bytes | memoryview) -> str:
        block = base64.b64encode(f"{self._stem}{number:06}".encode()).decode()
        query = {"comp": "block", "blockid": block}
        self._client.send("PUT", self._blob, query, headers, data).close()
        return block
