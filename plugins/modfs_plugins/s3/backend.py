"""The contract's methods as S3 requests."""

import dataclasses
import errno
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from modfs_plugins.rest.objects import (
    content_md5,
    etag_version,
    naming_conflicts,
    options_of,
    past_the_end,
    read_headers,
)
from modfs_plugins.rest.replies import MAX_REPLY, chunk_of, xml_text
from modfs_plugins.s3 import objects
from modfs_plugins.s3.client import Client
from modfs_plugins.s3.conditions import Conditions
from modfs_plugins.s3.options import S3Options
from modfs_plugins.s3.refusals import error_of
from modfs_plugins.s3.upload import S3Upload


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
        self._options = options_of(S3Options, "s3", options)
        self._client = Client(root.host, self._options)
        self._conditions = Conditions(self._client)
        equal_parts = self._options.equal_parts
        if equal_parts is None:
            equal_parts = self._client.host.endswith(".r2.cloudflarestorage.com")
        self.traits = dataclasses.replace(self.traits, equal_parts=equal_parts)

    def stat(self, path: str) -> Info:
        return self._head(path, None)

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        headers = read_headers(start, stop, want) | self._options.key_headers
        query = {"versionId": want.version_id} if want.version_id else None
        response = self._client.send("GET", path, query, headers, accept=(304, 416))
        if response.status < 300 and start < stop and response.headers.get("content-length") != "0":
            return chunk_of(response, start, etag_version(response.headers.get("etag")))
        response.close()
        if response.status == 304:
            return None
        return past_the_end(self._head(path, query), start, stop)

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
        return objects.page_of(self._client.send("GET", query=given).content(MAX_REPLY))

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str | None:
        headers = objects.description_headers(options, self._options, self._client.place)
        self._conditions.require(path, options, in_parts=False)
        headers |= self._conditions.headers(path, options)
        if self._options.anonymous:  # the body's SHA-256 counts only as part of a signature
            headers["content-md5"] = content_md5(data)
        with naming_conflicts(options):
            response = self._client.send("PUT", path, None, headers, data)
        response.close()
        return etag_version(response.headers.get("etag"))

    def upload(self, path: str, options: WriteOptions) -> S3Upload:
        return S3Upload(self._client, self._conditions, path, options)

    def copy(self, source: Source, path: str, options: WriteOptions) -> str | None:
        self._conditions.require_of_copy(options)
        headers = objects.description_headers(options, self._options, self._client.place)
        headers |= objects.source_headers(source, self._options)
        headers |= self._conditions.headers(path, options) | {"x-amz-metadata-directive": "REPLACE"}
        with naming_conflicts(options, source):
            reply = self._client.document("PUT", path, None, headers)
        if not (version := etag_version(reply.findtext("{*}ETag"))):
            raise TransientError(errno.EPROTO, "The store's reply does not confirm the copy")
        return version

    def delete(self, path: str, version: str | None) -> None:
        if version:
            with suppress(io.UnsupportedOperation):
                return self._client.send("DELETE", path, None, {"if-match": f'"{version}"'}).close()
        return self._client.send("DELETE", path).close()

    def delete_many(self, paths: Sequence[str]) -> Mapping[str, OSError]:
        if objects.NOT_IN_XML.search("".join(paths)):
            raise io.UnsupportedOperation("XML cannot hold one of the keys")
        keys = "".join(f"<Object><Key>{xml_text(path)}</Key></Object>" for path in paths)
        body = f"<Delete><Quiet>true</Quiet>{keys}</Delete>".encode()
        try:
            headers = {"content-md5": content_md5(body)}
            reply = self._client.document("POST", "", {"delete": ""}, headers, body)
        except TransientError:
            raise
        except OSError as error:  # if single deletes fail too, each of them will say why
            raise io.UnsupportedOperation(f"The batch was refused: {error.strerror}") from error
        if not reply.tag.endswith("DeleteResult"):
            raise io.UnsupportedOperation("The store's reply does not confirm the batch")
        errors = {
            item.findtext("{*}Key") or "": error_of(item, 400) for item in reply.findall("{*}Error")
        }
        return {k: e for k, e in errors.items() if not isinstance(e, FileNotFoundError)}

    def presign(self, path: str, expires: int) -> str:
        return self._client.presign(path, expires)

    def resolve(self, path: str) -> str:
        return f"{self._client.place}/{path}"

    def close(self) -> None:
        self._client.close()

    def _head(self, path: str, query: Mapping[str, str] | None) -> Info:
        response = self._client.send("HEAD", path, query, self._options.key_headers)
        response.close()
        return objects.describe(path, response.headers, self._client.place)
