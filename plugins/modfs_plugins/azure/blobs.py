"""Translates between modfs's records and Azure's headers and listings."""

import errno
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from modfs.backend import Info, Page, WriteOptions
from modfs_plugins.rest.objects import etag_version, header_text, plain_text
from modfs_plugins.rest.replies import http_time

# How a hierarchical account shows a directory, and how Hadoop and adlfs mark one on a flat account.
FOLDER = "x-ms-meta-hdi_isfolder"
_METADATA = "x-ms-meta-"
_WRITE_ID = "modfs_write_id"
_ATTRIBUTES = ("cache-control", "content-disposition", "content-encoding", "content-language")
# Azure takes only identifiers as metadata names, so "a-b" is stored as "a_x2d_b".
_TO_ESCAPE = re.compile(r"[^a-z0-9_]|^[0-9]|_(?=x[0-9a-f])")
_ESCAPED = re.compile(r"_x([0-9a-f]{2,5})_")

_listed_time = lru_cache(1024)(http_time)


def is_folder(headers: Mapping[str, str]) -> bool:
    marked = headers.get(FOLDER, "").lower() == "true"
    return marked and headers.get("content-length", "0") == "0"


def describe(path: str, headers: Mapping[str, str]) -> Info:
    metadata = {
        _ESCAPED.sub(lambda found: chr(int(found[1], 16)), name[len(_METADATA) :]): plain_text(text)
        for name, text in headers.items()
        if name.startswith(_METADATA)
    }
    return Info(
        path,
        int(headers.get("content-length", 0)),
        http_time(headers.get("last-modified")),
        etag_version(headers.get("etag")),
        path[-1] == "/",
        content_type=headers.get("content-type"),
        write_id=metadata.pop(_WRITE_ID, None),
        metadata=metadata,
        attributes={name: headers[name] for name in _ATTRIBUTES if headers.get(name)},
    )


def metadata_headers(options: WriteOptions) -> dict[str, str]:
    return {
        _METADATA + _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):02x}_", name.lower()): (
            header_text(text)
        )
        for name, text in {**options.metadata, _WRITE_ID: options.write_id}.items()
    }


def description_headers(options: WriteOptions) -> dict[str, str]:
    settings = {**options.attributes, "content-type": (options.content_type or "").strip()}
    given = {f"x-ms-blob-{name}": value for name, value in settings.items() if value}
    return given | metadata_headers(options)


def page_of(root: Element) -> Page:
    if root.tag != "EnumerationResults":
        raise OSError(errno.EPROTO, "The store's reply is not a listing")
    try:
        entries = [_listed(item) for item in root.iterfind("Blobs/*")]
    except ValueError as error:
        raise OSError(errno.EPROTO, f"The store's listing is malformed: {error}") from None
    return Page(entries, root.findtext("NextMarker") or None)


def _listed(item: Element) -> Info:
    name, properties = item.find("Name"), item.find("Properties")
    if name is None or not name.text:
        raise ValueError("an entry has no name")
    path = unquote(name.text) if name.get("Encoded") == "true" else name.text
    if item.tag == "BlobPrefix" or properties is None:
        return Info(path, is_dir=True)
    size, metadata = int(properties.findtext("Content-Length") or 0), item.find("Metadata")
    if not size and metadata is not None and path[-1] != "/":
        as_headers = {_METADATA + field.tag.lower(): field.text or "" for field in metadata}
        path += "/" * is_folder(as_headers)
    return Info(
        path,
        size,
        _listed_time(properties.findtext("Last-Modified")),
        etag_version(properties.findtext("Etag")),
        path[-1] == "/",
    )
