"""The contract's methods as Blob service requests.

A directory may be a blob named `d/`, or an empty one named `d` that is marked as a folder.
The core sees either as `d/`.
"""

import errno
import io
import time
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
from modfs_plugins.azure import blobs
from modfs_plugins.azure.account import AzureOptions
from modfs_plugins.azure.client import Client, error_of
from modfs_plugins.azure.upload import BlockUpload, source_headers
from modfs_plugins.rest.batch import delete_batch
from modfs_plugins.rest.objects import (
    condition_headers,
    content_md5,
    etag_version,
    naming_conflicts,
    options_of,
    past_the_end,
    read_headers,
)
from modfs_plugins.rest.replies import MAX_REPLY, chunk_of, parse_xml

# Five times the size of other stores' pages, and with each blob's metadata.
MAX_LISTING = 4 * MAX_REPLY


class AzureBackend(Backend):
    traits = Traits(
        exclusive_create=True,
        compare_and_swap=True,
        metadata=True,
        old_versions=True,
        copies_across_hosts=True,
        max_part_size=4000 << 20,
        max_parts=50_000,
        max_copy_size=256 << 20,
        max_deletes=256,
    )

    def __init__(self, root: Root, **options: Any) -> None:
        super().__init__(root)
        self.client = Client(root.host, options_of(AzureOptions, "az", options))

    def stat(self, path: str) -> Info:
        return self._describe(path, None)

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        query = {"versionid": want.version_id} if want.version_id else None
        headers = read_headers(start, stop, want)
        response = self.client.send("GET", path, query, headers, accept=(304, 416))
        if response.status < 300 and want.version_id and "x-ms-version-id" not in response.headers:
            response.close()
            raise io.UnsupportedOperation("The store keeps no versions")
        if response.status < 300 and start < stop and response.headers.get("content-length") != "0":
            return chunk_of(response, start, etag_version(response.headers.get("etag")))
        response.close()
        if response.status == 304:
            return None
        return past_the_end(self._describe(path, query), start, stop)

    def scan(self, query: Query) -> Page:
        asked = {
            "restype": "container",
            "comp": "list",
            "include": "metadata",
            "prefix": query.prefix,
            "delimiter": "/" if query.shallow else "",
            "marker": query.token,
            "maxresults": str(query.limit or ""),
        }
        response = self.client.send("GET", "", {name: v for name, v in asked.items() if v})
        entries, token = blobs.page_of(parse_xml(response.content(MAX_LISTING)))
        # A folder is not listed under its own prefix. That matters only where nothing else shows
        # that it exists, and to callers that want every key.
        wanted = not entries or not (query.shallow or query.limit)
        if query.prefix[-1:] == "/" and not query.token and wanted:
            listed = any(info.path == query.prefix for info in entries[:1])
            with suppress(PermissionError):
                if not listed and self._folder(query.prefix):
                    entries = [Info(query.prefix, is_dir=True), *entries]
        return Page(entries, token)

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str | None:
        headers = blobs.description_headers(options) | condition_headers(options)
        headers |= {"x-ms-blob-type": "BlockBlob", "content-md5": content_md5(data)}
        if path[-1] == "/" and self.client.is_hierarchical():
            self._make_folder(path, headers)
            return None
        with naming_conflicts(options):
            response = self.client.send("PUT", path, None, headers, data)
        response.close()
        return etag_version(response.headers.get("etag"))

    def upload(self, path: str, options: WriteOptions) -> BlockUpload:
        return BlockUpload(self.client, path, options)

    def copy(self, source: Source, path: str, options: WriteOptions) -> str | None:
        # Without "sync", the target would be emptied at once and filled some time later.
        headers = source_headers(source) | {"x-ms-requires-sync": "true"}
        headers |= blobs.metadata_headers(options) | condition_headers(options)
        with naming_conflicts(options, source):
            response = self.client.send("PUT", path, None, headers)
        response.close()
        return etag_version(self._await_copy(path, response.headers).get("etag"))

    def delete(self, path: str, version: str | None) -> None:
        if path[-1] == "/" and (folder := self._folder(path)):
            self.delete(path[:-1], etag_version(folder.get("etag")))
        if path[-1] != "/" or not self.client.is_hierarchical():
            headers = {"if-match": f'"{version}"'} if version else None
            accept = (404,) if path[-1] == "/" else ()
            self.client.send("DELETE", path, None, headers, accept=accept).close()

    def delete_many(self, paths: Sequence[str]) -> Mapping[str, OSError]:
        client, query = self.client, {"restype": "container", "comp": "batch"}
        if any(path[-1] == "/" for path in paths):
            raise io.UnsupportedOperation("Each directory needs a look of its own")

        def request_for(path: str) -> tuple[str, dict[str, str]]:
            tokens = client.account.tokens
            headers = {"authorization": tokens.header()} if tokens else {}
            return client.prepare("DELETE", path, {}, headers), headers | {"content-length": "0"}

        return delete_batch(
            paths,
            request_for,
            lambda headers, body: client.send("POST", "", query, headers, body),
            error_of,
        )

    def presign(self, path: str, expires: int) -> str:
        return self.client.presign(path, expires)

    def resolve(self, path: str) -> str:
        account = self.client.account
        return f"az://{account.container.lower()}@{account.name or account.origin.host}/{path}"

    def close(self) -> None:
        self.client.close()

    def _head(self, blob: str, query: Mapping[str, str] | None = None) -> Mapping[str, str]:
        response = self.client.send("HEAD", blob, query)
        response.close()
        return response.headers

    def _describe(self, path: str, query: Mapping[str, str] | None) -> Info:
        if path[-1] == "/" and self.client.is_hierarchical():
            headers = self._folder(path)
        elif blobs.is_folder(headers := self._head(path, query)) and path[-1] != "/":
            headers = None
        if not headers:
            raise FileNotFoundError(errno.ENOENT, "No such file")
        return blobs.describe(path, headers)

    def _folder(self, marker: str) -> Mapping[str, str] | None:
        """The properties of the folder blob that `marker` stands for, if there is one."""
        if marker[-2:-1] in "/":
            return None
        try:
            headers = self._head(marker[:-1])
        except FileNotFoundError:
            return None
        return headers if blobs.is_folder(headers) else None

    def _make_folder(self, marker: str, headers: dict[str, str]) -> None:
        """Never in place of a file of that name. Writing a file below it makes it too."""
        headers |= {blobs.FOLDER: "true", "if-none-match": "*"}
        try:
            with naming_conflicts(WriteOptions(must_not_exist=True)):
                self.client.send("PUT", marker[:-1], None, headers).close()
        except FileExistsError:
            if not self._folder(marker):
                raise

    def _await_copy(self, path: str, headers: Mapping[str, str]) -> Mapping[str, str]:
        """For a server that copies in the background even so."""
        copy, pause = headers.get("x-ms-copy-id"), 0.02
        while (status := headers.get("x-ms-copy-status")) == "pending":
            time.sleep(pause := min(2 * pause, 1.0))
            headers = self._head(path)
        if status != "success" or headers.get("x-ms-copy-id") != copy:
            reason = headers.get("x-ms-copy-status-description", "it was replaced or abandoned")
            raise OSError(errno.EIO, f"The copy did not finish: {reason!r}")
        return headers
