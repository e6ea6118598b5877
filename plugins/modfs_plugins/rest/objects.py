"""What the object stores have in common: options, conditions, checksums and header values."""

import base64
import errno
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import datetime
from email.errors import HeaderParseError
from email.header import decode_header
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from modfs.backend import Chunk, Info, Source, Want, WriteOptions
from modfs.errors import FileChangedError, TransientError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")

_ENCODED_WORDS = re.compile(r"(?:=\?utf-8\?[bq]\?[!->@-~]+\?= ?)+", re.I | re.ASCII)


def options_of(record: type[Options], scheme: str, given: Mapping[str, Any]) -> Options:
    known = [field.name for field in fields(record)]
    if unknown := given.keys() - set(known):
        raise ValueError(
            f"{scheme}:// has no option {min(unknown)!r}; it takes: {', '.join(known)}"
        )
    return record(**given)


def etag_version(etag: str | None) -> str | None:
    return etag.strip('"') if etag else None


def range_header(start: int, stop: int) -> str:
    """HTTP has no empty range, so one byte stands in for it."""
    return f"bytes={start}-{max(start, stop - 1)}"


def read_headers(start: int, stop: int, want: Want) -> dict[str, str]:
    headers = {"range": range_header(start, stop)}
    if want.version:
        headers["if-match"] = f'"{want.version}"'
    if want.unless:
        headers["if-none-match"] = f'"{want.unless}"'
    return headers


def past_the_end(info: Info, start: int, stop: int) -> Chunk:
    """The chunk for an empty range. Its refusal names no version, so `info` is asked after it."""
    if min(stop, info.size) > start:
        raise TransientError("The file grew between two requests")
    return Chunk(b"", info.size, info.version)


def condition_headers(options: WriteOptions) -> dict[str, str]:
    if options.if_version == "*":  # some servers take it for "any version", even in quotes
        raise FileChangedError
    if options.if_version is not None:
        return {"if-match": f'"{options.if_version}"'}
    return {"if-none-match": "*"} if options.must_not_exist else {}


@contextmanager
def naming_conflicts(options: WriteOptions, source: Source | None = None) -> Iterator[None]:
    """Stores have one status for each kind of failed condition, also that on a copy's source."""
    try:
        yield
    except FileChangedError as error:
        if options.must_not_exist and not (source and has_changed(source)):
            detail = str(error.strerror).removeprefix("The file has changed: ")
            raise FileExistsError(errno.EEXIST, f"File exists: {detail}") from error
        raise


def has_changed(source: Source) -> bool:
    return source.backend.stat(source.info.path).version != source.info.version


def content_md5(data: bytes | memoryview) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


@lru_cache(1024)
def iso_time(text: str | None) -> float | None:
    return datetime.fromisoformat(text).timestamp() if text else None


def header_text(text: str) -> str:
    """`text` as a header's value: an RFC 2047 word if it would not come back unchanged."""
    plain = text.isascii() and text.isprintable() and text == " ".join(text.split())
    if plain and not _ENCODED_WORDS.fullmatch(text):
        return text
    return f"=?UTF-8?B?{base64.b64encode(text.encode()).decode()}?="


def plain_text(value: str) -> str:
    """Undoes `header_text`. S3 decodes such a word, and may encode it again in the other way."""
    if not _ENCODED_WORDS.fullmatch(value):
        return value
    try:
        return b"".join(word for word, _ in decode_header(value)).decode()
    except (
        HeaderParseError,
        TypeError,
        ValueError,
    ):  # it only looks like one
        return value
