"""The contract's methods as Cloud Storage requests."""

import errno
import json
import os
from collections.abc import Mapping, Sequence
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
    Upload,
    Want,
    WriteOptions,
)
from modfs.errors import TransientError
from modfs_plugins.gcs import objects
from modfs_plugins.gcs.account import GcsOptions
from modfs_plugins.gcs.client import JSON, Client, error_of, json_of, object_route
from modfs_plugins.gcs.upload import begin_upload
from modfs_plugins.rest.batch import delete_batch
from modfs_plugins.rest.objects import (
    content_md5,
    naming_conflicts,
    options_of,
    past_the_end,
    range_header,
)
from modfs_plugins.rest.replies import chunk_of
from modfs_plugins.rest.transport import Response

# Between locations or storage classes, one call must answer within the idle timeout.
REWRITE_STEP = 128 << 20


class GcsBackend(Backend):
    traits = Traits(
        ordered=True,
        exclusive_create=True,
        compare_and_swap=True,
        metadata=True,
        old_versions=True,
        copies_across_hosts=True,
        max_path_bytes=1024,
        min_part_size=5 << 20,
        max_deletes=100,
    )

    def __init__(self, root: Root, **options: Any) -> None:
        super().__init__(root)
        self._client = Client(root.host, options_of(GcsOptions, "gs", options))
        # Some emulators do not.
        self._downloads_name_generation = True

    def stat(self, path: str) -> Info:
        return self._describe(path, None)

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        if start < stop and self._downloads_name_generation:
            response = self._download(path, start, stop, want)
            generation = response.headers.get("x-goog-generation")
            if response.status < 300 and generation:
                return chunk_of(response, start, generation)
            response.close()
            if response.status == 304:
                return None
            if response.status == 416:
                return past_the_end(self._describe(path, want.version_id), start, stop)
            self._downloads_name_generation = False
        return self._read_between_stats(path, start, stop, want)

    def scan(self, query: Query) -> Page:
        asked = {
            "prefix": query.prefix,
            "delimiter": "/" if query.shallow else None,
            "startOffset": query.after,
            "pageToken": query.token,
            "maxResults": str(query.limit or ""),
            "fields": objects.LISTED_FIELDS,
            "prettyPrint": "false",
        }
        response = self._client.send("GET", f"/storage/v1/b/{self.root.host}/o", asked)
        return objects.page_of(json_of(response), query.after)

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str | None:
        resource = objects.resource_for(path, options) | {"md5Hash": content_md5(data)}
        boundary = os.urandom(16).hex()
        head = (
            f"--{boundary}\r\nContent-Type: application/json\r\n\r\n{json.dumps(resource)}\r\n"
            f"--{boundary}\r\nContent-Type: {resource['contentType']}\r\n\r\n"
        )
        if not resource["contentType"].isprintable():
            raise ValueError("the content type holds a control character")
        body = b"".join([head.encode(), data, f"\r\n--{boundary}--\r\n".encode()])
        route = f"/upload/storage/v1/b/{self.root.host}/o"
        query = {"uploadType": "multipart", **objects.conditions(options)}
        headers = {"content-type": f"multipart/related; boundary={boundary}"}
        with naming_conflicts(options):
            response = self._client.send("POST", route, query, headers, body)
        return objects.generation_of(json_of(response))

    def upload(self, path: str, options: WriteOptions) -> Upload:
        return begin_upload(self._client, path, options)

    def copy(self, source: Source, path: str, options: WriteOptions) -> str | None:
        origin = object_route(source.backend.root.host, source.info.path)
        route = f"/storage/v1{origin}/rewriteTo{object_route(self.root.host, path)}"
        query = objects.conditions(options) | {
            "ifSourceGenerationMatch": objects.generation_match(source.info.version),
            "maxBytesRewrittenPerCall": str(REWRITE_STEP),
        }
        body = json.dumps(objects.resource_for(path, options)).encode()
        while True:
            with naming_conflicts(options, source):
                reply = json_of(self._client.send("POST", route, query, JSON, body))
            if reply.get("done"):
                return objects.generation_of(reply.get("resource") or {})
            if not reply.get("rewriteToken"):
                raise TransientError(errno.EPROTO, "The store gave no way to finish the copy")
            query["rewriteToken"] = reply["rewriteToken"]

    def delete(self, path: str, version: str | None) -> None:
        query = {"ifGenerationMatch": objects.generation_match(version)}
        self._client.send("DELETE", self._client.route(path), query).close()

    def delete_many(self, paths: Sequence[str]) -> Mapping[str, OSError]:
        client = self._client
        return delete_batch(
            paths,
            lambda path: (client.target(client.route(path)), {}),
            lambda headers, body: client.send("POST", "/batch/storage/v1", None, headers, body),
            error_of,
        )

    def presign(self, path: str, expires: int) -> str:
        return self._client.presign(path, expires)

    def close(self) -> None:
        self._client.close()

    def _describe(self, path: str, generation: str | None) -> Info:
        query = {"generation": generation, "prettyPrint": "false"}
        return objects.describe(json_of(self._client.send("GET", self._client.route(path), query)))

    def _download(self, path: str, start: int, stop: int, want: Want) -> Response:
        query = {
            "alt": "media",
            "generation": want.version_id,
            "ifGenerationMatch": objects.generation_match(want.version),
            "ifGenerationNotMatch": want.unless
            if objects.is_generation(want.unless or "")
            else None,
        }
        # Otherwise an object that is stored compressed comes unpacked, whole and without a size.
        headers = {"range": range_header(start, stop), "accept-encoding": "gzip"}
        route = "/download" + self._client.route(path)
        response = self._client.send("GET", route, query, headers, accept=(304, 416))
        sent = response.headers.get("content-encoding", "identity")
        stored = response.headers.get("x-goog-stored-content-encoding", sent)
        if response.status < 300 and sent != stored:
            response.close()
            raise OSError(errno.EPROTO, "The object was recoded on its way, perhaps by a proxy")
        return response

    def _read_between_stats(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        """Generations never recur, so one seen both before and after a download is its own."""
        before = self._describe(path, want.version_id)
        if want.version_id not in (None, before.version):
            raise FileNotFoundError(errno.ENOENT, "No such generation")
        if want.unless == before.version:
            return None
        if start >= min(stop, before.size):
            return past_the_end(before, start, stop)
        response = self._download(path, start, stop, want)
        data = response.content(before.size + stop)
        if self._describe(path, want.version_id).version != before.version:
            raise TransientError("The file changed between two requests")
        return Chunk(data, before.size, before.version, whole=response.status == 200)
