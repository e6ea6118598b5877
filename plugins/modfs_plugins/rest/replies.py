"""Reads what stores answer: statuses, ranges, dates and XML."""

import errno
import re
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from modfs.backend import Chunk
from modfs.errors import FileChangedError, TransientError
from modfs_plugins.rest.transport import Response

# Ten times a page of the longest keys, each fully escaped.
MAX_REPLY = 32 << 20
_CONTENT_RANGE = re.compile(r"bytes (\d{1,20})-(\d{1,20})/(\d{1,20}|\*)", re.ASCII)


def status_error(status: int, code: str = "", message: str = "") -> OSError:
    """The error for an HTTP status, with the store's own `code` and `message` in its text."""
    text = f"{code or 'HTTP'} ({status})" + (f": {message[:400]}" if message else "")
    text = "".join(character if character.isprintable() else " " for character in text)
    if status in (404, 410):
        return FileNotFoundError(errno.ENOENT, text)
    if status in (401, 403):
        return PermissionError(errno.EACCES, text)
    if status == 412:
        return FileChangedError(errno.ESTALE, f"The file has changed: {text}")
    if status in (408, 429, 500, 502, 503, 504):
        answered = status not in (502, 504)  # those come from a gateway that got no reply
        return TransientError(errno.EIO, text, throttled=status in (429, 503), answered=answered)
    return OSError(errno.EINVAL if status == 400 else errno.EIO, text)


def chunk_of(response: Response, start: int, version: str | None) -> Chunk:
    """The chunk in a 200 or 206 reply to a request for the range that begins at `start`."""
    if response.status != 206:
        length = response.headers.get("content-length")
        return Chunk(response, int(length) if length else None, version, whole=True)
    found = _CONTENT_RANGE.fullmatch(response.headers.get("content-range", ""))
    if not found or int(found[1]) != start:
        response.close()
        raise OSError(errno.EPROTO, "The server sent another range than the one asked for")
    return Chunk(response, None if found[3] == "*" else int(found[3]), version)


def http_time(text: str | None) -> float | None:
    try:
        moment = parsedate_to_datetime(text or "")
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def parse_xml(body: bytes, harvest: Callable[[Element], object] = lambda root: None) -> Element:
    """The root element. A broken reply counts as transient, as a cut one does.

    `harvest` sees the root as it grows, and may take away any child but the last. A tree that stays
    small spares the garbage collector, which would otherwise take as long as the parser.
    """
    # Entities need a document type, and a NUL would mean an encoding that could hide one.
    if b"<!DOCTYPE" in body or b"\0" in body:
        raise OSError(errno.EPROTO, "The store's reply is not plain XML")
    builder, body = TreeBuilder(), body.lstrip()
    holder, parser = builder.start("", {}), XMLParser(target=builder, encoding="utf-8")
    # A parser reads an unfinished tag again with each step, so the steps of a long reply are long.
    step = max(8 << 10, len(body) // 64)
    try:
        for start in range(0, len(body), step):
            parser.feed(body[start : start + step])
            if len(holder):
                harvest(holder[0])
        parser.close()
    except ParseError as error:
        raise TransientError(errno.EPROTO, f"The store's reply is not XML: {error}") from None
    return holder[0]


def xml_text(text: str) -> str:
    """`text` for an XML element. A parser would turn a literal CR into LF."""
    return text.translate({ord(character): f"&#{ord(character)};" for character in "&<>\r\n\t"})
