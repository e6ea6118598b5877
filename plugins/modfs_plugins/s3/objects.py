"""Translates between modfs's records and S3's headers and documents."""

import errno
import re
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from urllib.parse import quote, unquote_plus
from xml.etree.ElementTree import Element

from modfs.backend import Info, Page, Source, WriteOptions
from modfs_plugins.rest.objects import etag_version, header_text, iso_time, plain_text
from modfs_plugins.rest.replies import http_time, parse_xml, xml_text
from modfs_plugins.s3.options import ENCRYPTION, S3Options
from modfs_plugins.s3.refusals import error_of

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


def page_of(body: bytes) -> Page:
    files: list[Info] = []
    others = Element("")

    def harvest(root: Element, stop: int | None = -1) -> None:
        space = root.tag.removesuffix("ListBucketResult")
        key, size, time, etag = (space + tag for tag in ("Key", "Size", "LastModified", "ETag"))
        contents, done = space + "Contents", root[:stop]
        files.extend(
            Info(
                item.findtext(key) or "",
                int(item.findtext(size) or 0),
                iso_time(item.findtext(time)),
                etag_version(item.findtext(etag)),
            )
            for item in done
            if item.tag == contents
        )
        others.extend([item for item in done if item.tag != contents])
        del root[:stop]

    try:
        harvest(root := parse_xml(body, harvest), None)
    except (ValueError, OverflowError) as error:
        raise OSError(errno.EPROTO, f"The store's listing is malformed: {error}") from None
    if root.tag.endswith("Error"):
        raise error_of(others, 500)
    if not root.tag.endswith("ListBucketResult"):
        raise OSError(errno.EPROTO, "The store's reply is not a listing")
    files += (Info(item.text or "") for item in others.iterfind("{*}CommonPrefixes/{*}Prefix"))
    truncated = others.findtext("{*}IsTruncated") == "true"
    token = others.findtext("{*}NextContinuationToken") if truncated else None
    if truncated and not token:
        raise OSError(errno.EPROTO, "The store cut a listing short and gave no way to go on")
    encoded = others.findtext("{*}EncodingType") == "url"
    return Page(sorted(_named(files, encoded), key=attrgetter("path")), token)


def _named(files: list[Info], encoded: bool) -> Iterator[Info]:
    for info in files:
        if not (path := info.path):
            raise OSError(errno.EPROTO, "The store's listing is malformed: an entry has no key")
        if encoded and ("%" in path or "+" in path):
            info = Info(path := unquote_plus(path), *info[1:])
        if PROBE not in path:
            yield info._replace(is_dir=True) if path[-1] == "/" else info
