"""The commands that read and list."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any, BinaryIO

import click

from modfs import Entry, FileSystem, urls
from modfs.cli.common import file_command, for_each
from modfs.cli.output import say, size_text
from modfs.settings import parse_size
from modfs.writing.files import PUMP_SIZE

_JSON = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
_HUMAN = click.option(
    "-h", "--human-readable", "human", is_flag=True, help="Sizes such as 1.5 GiB."
)


def _span(_: click.Context, __: click.Parameter, text: str | None) -> slice | None:
    def offset(part: str) -> int | None:
        return (-1 if part[0] == "-" else 1) * parse_size(part.removeprefix("-")) if part else None

    if text is None:
        return None
    try:
        start, stop = (offset(part.strip()) for part in text.split(":"))
    except ValueError:
        raise click.BadParameter(
            "write it as a slice, whose end is left out: 0:100, 1MiB: or -100:"
        ) from None
    return slice(start, stop)


@file_command
@click.argument("locations", metavar="URL...", nargs=-1, required=True)
@click.option("--range", "span", metavar="START:STOP", callback=_span, help="As a Python slice.")
def cat(fs: FileSystem, locations: Sequence[str], span: slice | None) -> None:
    """Write files to standard output."""
    for_each(locations, lambda url: write_out(fs, url, span))


def write_out(fs: FileSystem, url: str, span: slice | None = None) -> None:
    with fs.open(url, "rb") as file:
        left = sys.maxsize
        if span:
            start, stop, _ = span.indices(file.seek(0, 2))
            left = stop - file.seek(start)
        pump(file, sys.stdout.buffer, left)


def pump(source: BinaryIO, target: BinaryIO, left: int = sys.maxsize) -> None:
    while left > 0 and (data := source.read(min(left, PUMP_SIZE))):
        target.write(data)
        left -= len(data)


@file_command
@click.argument("locations", metavar="[URL]...", nargs=-1)
@click.option("-l", "--long", is_flag=True, help="With sizes and times.")
@click.option("-R", "-r", "--recursive", is_flag=True, help="Every file below.")
@_HUMAN
@_JSON
def ls(
    fs: FileSystem,
    locations: Sequence[str],
    long: bool,
    recursive: bool,
    human: bool,
    as_json: bool,
) -> None:
    """List directories."""

    def show(url: str) -> None:
        base = fs.locate(url).as_directory().url
        for entry in _entries(fs, url, recursive):
            if as_json:
                say(json.dumps(_details(entry)))
                continue
            relative = len(locations) < 2 and entry.url.startswith(base)
            name = entry.url[len(base) :] if relative else urls.redacted(entry.url)
            name += "/" * (entry.is_dir and not name.endswith("/"))
            say(f"{_columns(entry, human)}  {name}" if long else name)

    for_each(locations or ["."], show)


def _entries(fs: FileSystem, url: str, recursive: bool) -> Iterable[Entry]:
    """Those of a directory, or the one of a file."""
    if "list" not in fs.abilities(url):
        return [fs.stat(url)]
    entries = fs.find(url) if recursive else fs.scandir(url)
    try:
        return chain(list(islice(entries, 1)), entries)
    except NotADirectoryError as error:
        if error.filename != fs.locate(url).shown:
            raise
        return [fs.stat(url)]


def _columns(entry: Entry, human: bool) -> str:
    if entry.is_dir:
        return f"{'-':>12}  {'-':20}"
    try:
        size, modified = size_text(entry.size) if human else entry.size, _time(entry.mtime)
    except FileNotFoundError:  # a broken link, or removed meanwhile
        size, modified = "?", None
    return f"{size:>12}  {modified or '-':20}"


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _details(entry: Entry) -> dict[str, Any]:
    url = urls.redacted(entry.url)
    details: dict[str, Any] = {"url": url, "name": url.removesuffix("/").rpartition("/")[2]}
    details |= {"is_dir": entry.is_dir, "size": None, "mtime": None, "version": None}
    with suppress(FileNotFoundError):  # a broken link, or removed meanwhile
        details |= {"size": entry.size, "mtime": entry.mtime, "version": entry.version}
    return details


@file_command
@click.argument("locations", metavar="URL...", nargs=-1, required=True)
@_JSON
def stat(fs: FileSystem, locations: Sequence[str], as_json: bool) -> None:
    """Describe files or directories."""

    def show(url: str) -> None:
        entry = fs.stat(url)
        details = _details(entry) | {"content_type": entry.content_type}
        metadata = dict(entry.metadata or {})
        if as_json:
            say(json.dumps(details | {"metadata": metadata}))
            return
        details["mtime"] = _time(entry.mtime)
        details |= {f"metadata.{name}": value for name, value in metadata.items()}
        for name, value in details.items():
            if value is not None:
                say(f"{name + ':':13} {value}")

    for_each(locations, show)


@file_command
@click.argument("locations", metavar="[URL]...", nargs=-1)
@_HUMAN
@_JSON
def du(fs: FileSystem, locations: Sequence[str], human: bool, as_json: bool) -> None:
    """Add up the sizes of the files below directories."""

    def show(url: str) -> None:
        size = files = 0
        for entry in _entries(fs, url, recursive=True):
            with suppress(FileNotFoundError):  # a broken link, or removed meanwhile
                size, files = size + entry.size, files + 1
        if as_json:
            say(json.dumps({"url": urls.redacted(url), "size": size, "files": files}))
        else:
            say(f"{size_text(size) if human else size}  {urls.redacted(url)}")

    for_each(locations or ["."], show)
