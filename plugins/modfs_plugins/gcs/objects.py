"""Translates between modfs's records and the JSON API's."""

import base64
import errno
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from modfs.backend import Info, Page, WriteOptions
from modfs.errors import FileChangedError, TransientError
from modfs_plugins.gcs.client import checked
from modfs_plugins.rest.objects import iso_time

LISTED_FIELDS = "items(name,size,updated,generation,md5Hash),prefixes,nextPageToken"
WRITE_ID = "modfs-write-id"
# With the header that sets each in the XML API.
ATTRIBUTES = {
    "cacheControl": "cache-control",
    "contentDisposition": "content-disposition",
    "contentEncoding": "content-encoding",
    "contentLanguage": "content-language",
    "customTime": "x-goog-custom-time",
    "storageClass": "x-goog-storage-class",
}


def generation_match(version: str | None) -> str | None:
    # The store would take 0 for "must not exist", and other text for a malformed request.
    if version is not None and not is_generation(version):
        raise FileChangedError
    return version


def is_generation(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20 and 0 < int(text) < 1 << 63


def conditions(options: WriteOptions) -> dict[str, str | None]:
    match = "0" if options.must_not_exist else generation_match(options.if_version)
    return {"ifGenerationMatch": match}


def resource_for(name: str, options: WriteOptions) -> dict[str, Any]:
    return {
        **options.attributes,
        "name": checked(name),
        "contentType": options.content_type or "application/octet-stream",
        "metadata": {**options.metadata, WRITE_ID: options.write_id},
    }


def generation_of(resource: Mapping[str, Any]) -> str:
    if "generation" not in resource:
        raise TransientError(errno.EPROTO, "The store's reply names no generation")
    return str(resource["generation"])


def describe(resource: Mapping[str, Any]) -> Info:
    metadata = dict(resource.get("metadata") or {})
    attributes = {name: resource[name] for name in ATTRIBUTES if resource.get(name)}
    if attributes.get("storageClass") == "STANDARD":  # a copy then takes its bucket's default
        del attributes["storageClass"]
    return _listed(resource)._replace(
        content_type=resource.get("contentType"),
        write_id=metadata.pop(WRITE_ID, None),
        metadata=metadata,
        attributes=attributes,
    )


def page_of(reply: Mapping[str, Any], after: str) -> Page:
    try:
        entries = [_listed(item) for item in reply.get("items") or ()]
        entries += [Info(prefix, is_dir=True) for prefix in reply.get("prefixes") or ()]
        # The store's own offset includes the name that it is given.
        entries = sorted([info for info in entries if info.path > after], key=attrgetter("path"))
    except TypeError as error:
        raise OSError(errno.EPROTO, f"The store's reply is malformed: {error!r}") from None
    return Page(entries, reply.get("nextPageToken") or None)


def _listed(item: Mapping[str, Any]) -> Info:
    try:
        return Info(
            item["name"],
            int(item["size"]),
            iso_time(item.get("updated")),
            str(item["generation"]),
            item["name"][-1] == "/",
            md5=base64.b64decode(item["md5Hash"]).hex() if item.get("md5Hash") else None,
        )
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise OSError(errno.EPROTO, f"The store's reply is malformed: {error!r}") from None
