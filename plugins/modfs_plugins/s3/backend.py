"""The contract's methods as S3 requests."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from modfs.backend import (
    Backend,
    Chunk,
    Info,
    Page,
    Query,
    Root,
    Source,
    Traits,
    Want,
    WriteOptions,
)
from modfs.errors import TransientError
from modfs_plugins.rest.replies import chunk_of, xml_text
from modfs_plugins.s3 import objects
from modfs_plugins.s3.account import S3Options
from modfs_plugins.s3.client import Client, error_of
from modfs_plugins.s3.upload import S3Upload, naming_conflicts


class S3Backend(Backend):
    traits = Traits(
        ordered=True,
        exclusive_create=True,
        compare_and_swap=True,
        metadata=True,
        old_versions=True,
        copies_across_hosts=True,
        max_path_bytes=1024,
        min_part_size=5 << 20,
        max_copy_size=5 * 10**9,
    )

    def __init__(self, root: Root, **options: Any) -> None:
        super().__init__(root)
        known = [field.name for field in fields(S3Options)]
        if unknown := options.keys() - set(known):
            raise ValueError(f"s3:// has no option {min(unknown)!r}; it takes: {', '.join(known)}")
        self._client = Client(root.host, S3Options(**options))

    def stat(self, path: str) -> Info:
        return self._head(path, None)

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        headers = {"range": f"bytes={start}-{max(start, stop - 1)}"}
        if want.version:
            headers["if-match"] = f'"{want.version}"'
        if want.unless:
            headers["if-none-match"] = f'"{want.unless}"'
        query = {"versionId": want.version_id} if want.version_id else None
        response = self._client.send("GET", path, query, headers, accept=(304, 416))
        if response.status < 300 and start < stop:
            return chunk_of(response, start, objects.version_of(response.headers.get("etag")))
        response.close()
        if response.status == 304:
            return None
        # The range is empty, and a refusal of it names no version.
        info = self._head(path, query)
        if min(stop, info.size) > start:
            raise TransientError("The file grew between two requests")
        return Chunk(b"", info.size, info.version)

    def scan(self, query: Query) -> Page:
        asked = {
            "list-type": "2",
            "encoding-type": "url",
            "prefix": query.prefix,
            "delimiter": "/" if query.shallow else "",
            "start-after": "" if query.token else query.after,
            "continuation-token": query.token,
            "max-keys": str(query.limit or ""),
        }
        given = {name: value for name, value in asked.items() if value}
        return objects.page_of(self._client.document("GET", query=given))

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str | None:
        headers = objects.description_headers(options) | objects.condition_headers(options)
        with naming_conflicts(options):
            response = self._client.send("PUT", path, None, headers, data)
        response.close()
        return objects.version_of(response.headers.get("etag"))

    def upload(self, path: str, options: WriteOptions) -> S3Upload:
        return S3Upload(self._client, path, options)

    def copy(self, source: Source, path: str, options: WriteOptions) -> str | None:
        headers = objects.description_headers(options) | objects.condition_headers(options)
        headers |= objects.source_headers(source) | {"x-amz-metadata-directive": "REPLACE"}
        with naming_conflicts(options):
            reply = self._client.document("PUT", path, None, headers)
        return objects.version_of(reply.findtext("{*}ETag"))

    def delete(self, path: str, version: str | None) -> None:
        headers = {"if-match": f'"{version}"'} if version else None
        self._client.send("DELETE", path, None, headers).close()

    def delete_many(self, paths: Sequence[str]) -> Mapping[str, OSError]:
        keys = "".join(f"<Object><Key>{xml_text(path)}</Key></Object>" for path in paths)
        body = f"<Delete><Quiet>true</Quiet>{keys}</Delete>".encode()
        digest = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
        reply = self._client.document("POST", "", {"delete": ""}, {"content-md5": digest}, body)
        errors = {
            item.findtext("{*}Key") or "": error_of(item, 400) for item in reply.findall("{*}Error")
        }
        return {k: e for k, e in errors.items() if not isinstance(e, FileNotFoundError)}

    def presign(self, path: str, expires: int) -> str:
        return self._client.presign(path, expires)

    def resolve(self, path: str) -> str:
        return f"{self._client.service}/{self.root.host}/{path}"

    def close(self) -> None:
        self._client.close()

    def _head(self, path: str, query: Mapping[str, str] | None) -> Info:
        response = self._client.send("HEAD", path, query)
        response.close()
        return objects.describe(path, response.headers)
