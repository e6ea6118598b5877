"""`open`: picks the layers of a file from its mode and from what the backend can do."""

import dataclasses
import errno
import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import IO, Any, BinaryIO, TypedDict, Unpack, cast

from modfs import compression as formats
from modfs.backend import Info, Sink, WriteOptions
from modfs.errors import FileChangedError, located
from modfs.listing.lookup import stat_file
from modfs.reading.opened import Opened, open_blocks, raw_reader
from modfs.reading.raw import Reader
from modfs.settings import parse_size
from modfs.store import Location
from modfs.writing.directories import make_parents
from modfs.writing.files import PUMP_SIZE, Draft, Editor, TextWriter, Writer
from modfs.writing.sinks import CompressingSink, aborting, open_sink, write_options

# Text is decoded in pieces of this size, so that fewer calls reach the Python layers below.
TEXT_CHUNK = 64 << 10


class WriteArguments(TypedDict, total=False):
    parents: bool
    if_version: str | None
    content_type: str | None
    metadata: Mapping[str, str] | None


class OpenArguments(WriteArguments, total=False):
    encoding: str | None
    errors: str | None
    newline: str | None
    compression: str | None
    atomic: bool
    version_id: str | None
    size_hint: int | str | None


_FOR_TEXT = ("encoding", "errors", "newline")
_FOR_WRITING = ("content_type", "metadata")


@cache
def parse_mode(mode: str) -> tuple[str, bool, bool]:
    """The letter r, w, x or a; whether there is a +; and whether it is binary."""
    letters = set(mode)
    kinds = letters & set("rwxa")
    valid = letters <= set("rwxabt+") and len(letters) == len(mode) and not {"b", "t"} <= letters
    if not valid or len(kinds) != 1:
        raise ValueError(f"invalid mode: {mode!r}")
    return kinds.pop(), "+" in letters, "b" in letters


def check_arguments(arguments: Mapping[str, Any], allowed: type) -> None:
    if unknown := arguments.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if "if_version" in arguments and not (
        isinstance(arguments["if_version"], str) and arguments["if_version"]
    ):
        raise ValueError(
            f"if_version must be a version, not {arguments['if_version']!r};"
            " to write only if the file is missing, use mode 'x'"
        )


def open_location(
    where: Location, mode: str, listed: Opened | None = None, /, **arguments: Unpack[OpenArguments]
) -> IO[Any]:
    kind, updates, binary = parse_mode(mode)
    where.as_file()
    if mode == "rb" and not arguments:
        return open_reader(where, listed)
    if mode == "wb" and not arguments:
        return _open_for_writing(where, kind, False, None, arguments)
    check_arguments(arguments, OpenArguments)
    text: dict[str, Any] = {name: arguments.get(name) for name in _FOR_TEXT}
    if binary and (given := [name for name in text if text[name] is not None]):
        raise ValueError(f"binary mode doesn't take an argument {given[0]!r}")
    text["encoding"] = text["encoding"] or "utf-8"
    if not binary and arguments and (kind != "r" or updates):
        io.TextIOWrapper(io.BytesIO(), **text)  # a bad encoding must not truncate a file
    compression = arguments.get("compression")
    compression = formats.choose(compression, where.url) if compression else None
    if kind == "r" and not updates:
        file = _open_for_reading(where, listed, compression, arguments)
    else:
        file = _open_for_writing(where, kind, updates, compression, arguments)
    return file if binary else _as_text(file, mode, text)


def open_reader(
    where: Location, listed: Opened | None = None, version_id: str | None = None
) -> BinaryIO:
    store = where.store
    if store.native and not version_id:
        return where.attempt(store.backend.open_native, where.path, "rb")
    return Reader(raw_reader(listed or open_blocks(where, version_id=version_id)))


def version_of(file: IO[Any]) -> str | None:
    return getattr(file, "version", None)


def _open_for_reading(
    where: Location, listed: Opened | None, compression: str | None, arguments: OpenArguments
) -> BinaryIO:
    if any(arguments.get(name) for name in _FOR_WRITING):
        raise ValueError("content_type and metadata are for writing; stat reads them")
    if version_id := arguments.get("version_id"):
        where.require("old_versions", "read earlier versions")
    file = open_reader(where, listed, version_id)
    if arguments.get("if_version", version_of(file)) != version_of(file):
        file.close()
        raise located(FileChangedError(), where.shown)
    return formats.Decompressed(compression, file) if compression else file


def _as_text(file: BinaryIO, mode: str, options: dict[str, Any]) -> IO[str]:
    text: Any
    if isinstance(file, Writer | Editor):
        text = TextWriter(file, **options)
    else:
        try:
            text = io.TextIOWrapper(file, **options)
        except BaseException:
            file.close()
            raise
        text.version = version_of(file)
        if discard := getattr(file, "discard", None):
            text.discard = discard
        else:
            text._CHUNK_SIZE = TEXT_CHUNK
    text.mode = mode
    return cast(IO[str], text)


def _open_for_writing(
    where: Location, kind: str, updates: bool, compression: str | None, arguments: OpenArguments
) -> BinaryIO:
    if arguments.get("version_id"):
        raise ValueError("version_id is for reading; if_version makes a write conditional")
    if updates and compression:
        raise ValueError("a compressed file cannot be open for both reading and writing")
    if kind == "x" and "if_version" in arguments:
        raise ValueError("mode 'x' needs the file to be missing, so it takes no if_version")
    size_hint = arguments.get("size_hint")
    options = write_options(
        where,
        must_not_exist=kind == "x",
        if_version=arguments.get("if_version"),
        size_hint=None if size_hint is None else parse_size(size_hint),
        content_type=arguments.get("content_type"),
        metadata=arguments.get("metadata"),
    )
    if not (atomic := arguments.get("atomic", True)):
        where.require("in_place", "write in place (atomic=False)")
    if arguments.get("parents"):
        make_parents(where)
    mode = kind + ("b+" if updates else "b")
    in_place = "in_place" in where.store.abilities
    if not atomic or (kind == "a" and in_place and not options.if_version):
        return _open_in_place(where, mode, compression, options)
    old = None
    if kind in "ra":
        old, options = _rewrite_options(where, kind, options)
    elif where.store.is_tree and "create" not in where.store.has:
        _check_target(where, options)
    if (sink := open_sink(where, options)) is None:
        return _open_in_place(where, mode, compression, options)
    with aborting(sink):
        if updates:
            return Editor(Draft(sink, where.shown), mode, partial(_copy_old, where, old))
        _copy_old(where, old, lambda data: sink.write(memoryview(data)))
        draft = Draft(_compressing(sink, compression), where.shown)
        return Writer(draft, mode, old.size if old else 0)


def _compressing(sink: Sink, compression: str | None) -> Sink:
    return CompressingSink(sink, formats.compressor(compression)) if compression else sink


def _open_in_place(
    where: Location, mode: str, compression: str | None, options: WriteOptions
) -> BinaryIO:
    if options.if_version:
        reason = "A write in place cannot be conditional on a version"
        raise located(io.UnsupportedOperation(reason), where.shown)
    file = where.attempt(where.store.backend.open_native, where.path, mode)
    # With the layer below closed, what the buffers hold is dropped. The rest cannot be taken back.
    vars(file)["discard"] = getattr(file, "raw", file).close
    return formats.Compressed(compression, file) if compression else file


def _check_target(where: Location, options: WriteOptions) -> None:
    """Gives a tree's errors at `open`, as the builtin does, where only the commit would."""
    try:
        info = stat_file(where)
    except FileNotFoundError:
        parent = where.path.rpartition("/")[0]
        with suppress(FileNotFoundError):
            if not parent or stat_file(where.at(parent)).is_dir:
                return
        raise
    if options.must_not_exist or info.is_dir:
        raise where.error(errno.EEXIST if options.must_not_exist else errno.EISDIR)


def _rewrite_options(
    where: Location, kind: str, options: WriteOptions
) -> tuple[Info | None, WriteOptions]:
    """The file that an append or an edit starts from, and options that replace only that."""
    where.require("compare_and_swap", "append to or edit a file safely")
    try:
        old = stat_file(where)
    except FileNotFoundError:
        if options.if_version:
            raise located(FileChangedError("The file is gone"), where.shown) from None
        if kind == "r":
            raise
        where.require("exclusive_create", "append to a missing file safely")
        if where.store.is_tree:
            _check_target(where, options)
        return None, dataclasses.replace(options, must_not_exist=True)
    if old.is_dir:
        raise where.error(errno.EISDIR)
    if old.version is None or options.if_version not in (None, old.version):
        raise located(FileChangedError(), where.shown)
    return old, dataclasses.replace(
        options,
        if_version=old.version,
        size_hint=options.size_hint and options.size_hint + (old.size if kind == "a" else 0),
        content_type=options.content_type or old.content_type,
        metadata=options.metadata or old.metadata or {},
        attributes=old.attributes or {},
    )


def open_version(where: Location, version: str | None) -> BinaryIO:
    """Opens the version that `stat` has just named, or raises `FileChangedError`."""
    file = open_reader(where)
    if version not in (None, version_of(file)):  # `max_staleness` may have served an older one
        file.close()
        where.store.cache.drop((where.store, where.path))
        file = _open_for_reading(where, None, None, {"if_version": version})
    return file


def _copy_old(where: Location, old: Info | None, write: Callable[[bytes], object]) -> None:
    if old:
        with open_version(where, old.version) as file:
            while data := file.read(PUMP_SIZE):
                write(data)
