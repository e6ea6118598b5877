"""Translates between modfs's records and S3's headers and listings."""

import errno
import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from urllib.parse import quote, unquote_plus
from xml.etree.ElementTree import Element

from modfs.backend import Info, Page, Source, WriteOptions
from modfs_plugins.rest.replies import http_time

_METADATA = "x-amz-meta-"
_WRITE_ID = "modfs-write-id"
_METADATA_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_ATTRIBUTES = (
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "expires",
    "x-amz-storage-class",
)


def version_of(etag: str | None) -> str | None:
    return etag.strip('"') if etag else None


def describe(key: str, headers: Mapping[str, str]) -> Info:
    metadata = {
        name.removeprefix(_METADATA): value
        for name, value in headers.items()
        if name.startswith(_METADATA)
    }
    return Info(
        key,
        int(headers.get("content-length", 0)),
        http_time(headers.get("last-modified")),
        version_of(headers.get("etag")),
        content_type=headers.get("content-type"),
        write_id=metadata.pop(_WRITE_ID, None),
        metadata=metadata,
        attributes={name: headers[name] for name in _ATTRIBUTES if name in headers},
    )


def description_headers(options: WriteOptions) -> dict[str, str]:
    headers = dict(options.attributes)
    for name, value in {**options.metadata, _WRITE_ID: options.write_id}.items():
        if not _METADATA_NAME.fullmatch(name):
            raise ValueError(f"the metadata name {name!r} has a character that S3 does not take")
        headers[_METADATA + name.lower()] = value
    if options.content_type:
        headers["content-type"] = options.content_type
    return headers


def condition_headers(options: WriteOptions) -> dict[str, str]:
    if options.if_version is not None:
        return {"if-match": f'"{options.if_version}"'}
    return {"if-none-match": "*"} if options.must_not_exist else {}


def source_headers(source: Source) -> dict[str, str]:
    headers = {"x-amz-copy-source": f"/{source.backend.root.host}/{quote(source.info.path)}"}
    if source.info.version:
        headers["x-amz-copy-source-if-match"] = f'"{source.info.version}"'
    return headers


@lru_cache(1024)
def _timestamp(text: str | None) -> float | None:
    return datetime.fromisoformat(text).timestamp() if text else None


def page_of(root: Element) -> Page:
    space = root.tag.removesuffix("ListBucketResult")
    if space == root.tag:
        raise OSError(errno.EPROTO, "The store's reply is not a listing")
    encoded = root.findtext(space + "EncodingType") == "url"

    def path_of(text: str | None) -> str:
        if not text:
            raise ValueError("an entry has no key")
        return unquote_plus(text) if encoded and ("%" in text or "+" in text) else text

    key, size, modified, etag = (space + tag for tag in ("Key", "Size", "LastModified", "ETag"))
    try:
        entries = [
            Info(
                path := path_of(item.findtext(key)),
                int(item.findtext(size) or 0),
                _timestamp(item.findtext(modified)),
                version_of(item.findtext(etag)),
                path[-1] == "/",
            )
            for item in root.findall(space + "Contents")
        ]
        folders = [
            Info(path_of(item.findtext(space + "Prefix")), is_dir=True)
            for item in root.findall(space + "CommonPrefixes")
        ]
    except (ValueError, OverflowError) as error:
        raise OSError(errno.EPROTO, f"The store's listing is malformed: {error}") from None
    truncated = root.findtext(space + "IsTruncated") == "true"
    token = root.findtext(space + "NextContinuationToken") if truncated else None
    if truncated and not token:
        raise OSError(errno.EPROTO, "The store cut a listing short and gave no way to go on")
    return Page(sorted(entries + folders, key=lambda info: info.path), token)
