"""Translates between modfs's records and S3's headers and documents."""

import errno
import re
from collections.abc import Iterable, Mapping
from operator import attrgetter
from urllib.parse import quote, unquote_plus
from xml.etree.ElementTree import Element

from modfs.backend import Info, Page, Source, WriteOptions
from modfs_plugins.rest.objects import etag_version, header_text, iso_time, plain_text
from modfs_plugins.rest.replies import http_time, xml_text
from modfs_plugins.s3.options import ENCRYPTION, S3Options

# Begins the name of an object that exists only while conditions are tried out. Listings omit it.
PROBE = ".modfs-probe-"
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_METADATA = "x-amz-meta-"
_WRITE_ID = "modfs-write-id"
_METADATA_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_ATTRIBUTES = (
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "expires",
)
# These go with a file only within its bucket. Another has defaults, keys and classes of its own.
_BUCKET_ATTRIBUTES = ("x-amz-storage-class", ENCRYPTION, f"{ENCRYPTION}-aws-kms-key-id")


def describe(key: str, headers: Mapping[str, str], place: str) -> Info:
    metadata = {
        name.removeprefix(_METADATA): plain_text(value)
        for name, value in headers.items()
        if name.startswith(_METADATA)
    }
    kept = {name: headers[name] for name in _ATTRIBUTES + _BUCKET_ATTRIBUTES if name in headers}
    if kept.get(ENCRYPTION) == "AES256":  # the least there is, and below some buckets' default
        del kept[ENCRYPTION]
    return Info(
        key,
        int(headers.get("content-length", 0)),
        http_time(headers.get("last-modified")),
        etag_version(headers.get("etag")),
        key[-1:] == "/",
        content_type=headers.get("content-type"),
        write_id=metadata.pop(_WRITE_ID, None),
        metadata=metadata,
        attributes=kept | {"place": place},
    )


def description_headers(options: WriteOptions, settings: S3Options, place: str) -> dict[str, str]:
    old, chosen = options.attributes, settings.creation_headers
    names = _ATTRIBUTES + (_BUCKET_ATTRIBUTES if old.get("place") == place else ())
    if ENCRYPTION in chosen or settings.key_headers:
        names = tuple(name for name in names if not name.startswith(ENCRYPTION))
    headers = {name: old[name] for name in names if name in old} | chosen
    for name, value in {**options.metadata, _WRITE_ID: options.write_id}.items():
        if not _METADATA_NAME.fullmatch(name):
            raise ValueError(f"the metadata name {name!r} has a character that S3 does not take")
        headers[_METADATA + name.lower()] = header_text(value)
    if options.content_type:
        headers["content-type"] = options.content_type.strip()
    return headers


def source_headers(source: Source, settings: S3Options) -> dict[str, str]:
    headers = {"x-amz-copy-source": f"/{source.backend.root.host}/{quote(source.info.path)}"}
    if source.info.version:
        headers["x-amz-copy-source-if-match"] = f'"{source.info.version}"'
    for name, value in settings.key_headers.items():
        headers[name.replace("x-amz-", "x-amz-copy-source-")] = value
    return headers


def receipt(number: int, etag: str | None, checksum: str | None) -> str:
    fields = {"PartNumber": str(number), "ETag": etag, "ChecksumCRC32": checksum}
    inner = "".join(f"<{tag}>{xml_text(text)}</{tag}>" for tag, text in fields.items() if text)
    return f"<Part>{inner}</Part>"


def completion(receipts: Iterable[str]) -> bytes:
    return f"<CompleteMultipartUpload>{''.join(receipts)}</CompleteMultipartUpload>".encode()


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
                iso_time(item.findtext(modified)),
                etag_version(item.findtext(etag)),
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
    found = [info for info in entries + folders if PROBE not in info.path]
    return Page(sorted(found, key=attrgetter("path")), token)
