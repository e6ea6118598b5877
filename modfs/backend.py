"""The plugin contract: the class that a plugin extends, and the records that it exchanges.

A backend is synchronous and thread-safe. Each method makes one attempt, raises the builtin error
that fits, and raises `TransientError` where another attempt could succeed. Retries, concurrency,
caching and URLs in messages are the core's work.
"""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple, Protocol

CONTRACT = 1


class Root(NamedTuple):
    """The part of a URL that one backend instance serves: `scheme://host/`."""

    scheme: str
    host: str


@dataclass(frozen=True)
class Traits:
    """What a backend's method signatures cannot show."""

    # URLs are scheme://host/path. If False they are scheme://path. Read from the factory.
    has_host: bool = True
    # The files live in this process: the instance survives a fork and cannot be pickled away.
    process_local: bool = False
    # `scan` returns paths in order and honours `Query.after`, so the core can list in parallel.
    ordered: bool = False
    # Writes honour `WriteOptions.must_not_exist`, atomically.
    exclusive_create: bool = False
    # Writes honour `WriteOptions.if_version`, atomically.
    compare_and_swap: bool = False
    # `content_type`, `metadata`, `attributes` and `write_id` are stored, and `stat` returns them.
    metadata: bool = False
    # `read` honours `Want.version_id`.
    old_versions: bool = False
    # `open_native` takes the modes that write.
    in_place: bool = False
    # `copy` accepts a source on another host of the same plugin, with the same options.
    copies_across_hosts: bool = False
    # The longest path, in UTF-8 bytes.
    max_path_bytes: int | None = None
    # Limits of `upload`. The last part may be smaller than the least size.
    min_part_size: int = 1
    max_part_size: int = 5 << 30
    max_parts: int = 10_000
    equal_parts: bool = False
    # Larger files are copied by `Upload.copy_part`, or else streamed.
    max_copy_size: int | None = None
    # The most paths in one `delete_many`.
    max_deletes: int = 1000


class Info(NamedTuple):
    """What is known of a file or directory. In a listing, a directory's path ends with a slash."""

    path: str
    size: int = 0
    # Seconds since the epoch.
    mtime: float | None = None
    # Opaque; changes whenever the bytes do. None where the store has nothing that reliable.
    version: str | None = None
    is_dir: bool = False
    # A symbolic link to a directory, which recursive calls do not enter.
    is_link: bool = False
    content_type: str | None = None
    metadata: Mapping[str, str] | None = None
    # The store's own settings of the file, which a copy or rewrite hands back to the same plugin.
    attributes: Mapping[str, str] | None = None
    # The `WriteOptions.write_id` of the write that made this version.
    write_id: str | None = None
    # The content's MD5 in hex, only where the store vouches for it.
    md5: str | None = None


class Want(NamedTuple):
    """Conditions on a read. The first two only save traffic: the core checks every reply."""

    # Raise `FileChangedError` unless the file is this version.
    version: str | None = None
    # Return None if the file is still this version.
    unless: str | None = None
    # Read this stored generation. Set only if `Traits.old_versions`.
    version_id: str | None = None
    # The `Chunk.stamp` of this open's first reply.
    stamp: str | None = None


class Stream(Protocol):
    def read(self, size: int, /) -> bytes:
        """Up to `size` bytes; empty only at the end."""

    def close(self) -> None: ...


class Chunk(NamedTuple):
    """The reply to a read. Size and version describe the very file that `data` comes from."""

    data: bytes | Stream
    # Of the whole file; None if unknown.
    size: int | None
    version: str | None = None
    # The store ignored the range: `data` is the file from its first byte to its last.
    whole: bool = False
    # For want of a version: what changes with most writes, such as a recent time. It keeps one
    # open from mixing two files, but nothing is cached under it.
    stamp: str | None = None


class Query(NamedTuple):
    """Asks `scan` for the paths that start with `prefix`."""

    prefix: str
    # A hint: paths with a slash after the prefix may be folded into one that ends at that slash.
    shallow: bool = False
    # Only paths that sort after this one. Set only if `Traits.ordered`.
    after: str = ""
    # The previous page's token.
    token: str | None = None
    # A hint: the caller needs no more than this many.
    limit: int | None = None


class Page(NamedTuple):
    """Part of a listing, possibly empty. Only a `token` of None ends the listing."""

    entries: Sequence[Info]
    token: str | None = None


@dataclass(frozen=True)
class WriteOptions:
    """How to write. A field is set only if the backend's traits say that it is honoured."""

    # Raise `FileExistsError` if there is a file already.
    must_not_exist: bool = False
    # Raise `FileChangedError` if the file is missing or is another version.
    if_version: str | None = None
    content_type: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    attributes: Mapping[str, str] = field(default_factory=dict)
    # Random. Stored with the file, it tells the core whether a write that got no reply landed.
    write_id: str = ""
    size_hint: int | None = None
    # Each part of this upload will come by `Upload.copy_part`.
    copied: bool = False


class Source(NamedTuple):
    """The file to copy: `info` is what `backend.stat` returned, and pins the version."""

    backend: "Backend"
    info: Info


class Sink(Protocol):
    """A file that is written from start to end, and is invisible until `commit`."""

    def write(self, data: memoryview, /) -> object:
        """Takes all of `data`, which is valid only during the call."""

    def commit(self) -> str | None:
        """Publishes the file and returns its version."""

    def abort(self) -> None:
        """Leaves nothing behind. Also called after a `commit` that failed."""


class Upload:
    """A file that is written in parts, from several threads, and is invisible until `commit`."""

    def part(self, number: int, data: memoryview) -> str:
        """Stores part `number` (from 1), replacing any earlier try, and returns a receipt.

        `data` is valid only during the call.
        """
        raise NotImplementedError

    def copy_part(self, number: int, source: Source, start: int, stop: int) -> str:
        """Optional: as `part`, from a range of a file on the server."""
        raise io.UnsupportedOperation

    def commit(self, receipts: Sequence[str]) -> str | None:
        """Publishes the parts, in order, and returns the version. It takes effect at most once."""
        raise NotImplementedError

    def abort(self) -> None:
        """Removes the parts. May be called more than once, and after a `commit` that failed."""
        raise NotImplementedError


class Backend:
    """One host's files. `stat` and `read` are required; each other method adds an ability.

    The core builds an instance at first use, as `Backend(root, **options)`, and again in a
    forked child. A path is what follows `scheme://host/`, exactly as the user gave it.
    """

    traits = Traits()

    def __init__(self, root: Root) -> None:
        self.root = root

    def stat(self, path: str) -> Info:
        """Describes `path` or raises `FileNotFoundError`. With `scan`, it need know only files."""
        raise NotImplementedError

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        """The bytes `[start:stop]` of a file, as a slice gives them: fewer or none past the end."""
        raise NotImplementedError

    # Listing: `scan` for a store of keys, or `scandir` for one with real directories.

    def scan(self, query: Query) -> Page:
        """One page of the keys that `query` asks for. A key `name/` marks a directory."""
        raise io.UnsupportedOperation

    def scandir(self, path: str) -> Iterable[Info | str]:
        """The children of a directory, in any order, by bare name; a directory's ends in a slash.

        Give just the name where the rest costs a call; the core asks `stat` when it is needed.
        """
        raise io.UnsupportedOperation

    def mkdir(self, path: str) -> None:
        """As `os.mkdir`. Goes with `scandir`."""
        raise io.UnsupportedOperation

    def rmdir(self, path: str) -> None:
        """As `os.rmdir`. Goes with `scandir`."""
        raise io.UnsupportedOperation

    # Writing: `write`, `upload` or both, or else `create`; and `delete`.

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str | None:
        """Stores a whole file at once and returns its version. Copy `data` to keep it."""
        raise io.UnsupportedOperation

    def upload(self, path: str, options: WriteOptions) -> Upload:
        """Begins a file in parts. The conditions in `options` must hold at the commit."""
        raise io.UnsupportedOperation

    def create(self, path: str, options: WriteOptions) -> Sink | None:
        """Begins a file as a stream. None, with `Traits.in_place`, says to write it in place."""
        raise io.UnsupportedOperation

    def delete(self, path: str, version: str | None) -> None:
        """Removes a file. One that is missing may raise `FileNotFoundError` or pass.

        Given a version, raise `FileChangedError` for any other, as far as the store can check.
        """
        raise io.UnsupportedOperation

    # Shortcuts. The core derives each but `presign` from the methods above.

    def delete_many(self, paths: Sequence[str]) -> Mapping[str, OSError]:
        """Removes files, and returns the errors by path. A missing file is no error."""
        raise io.UnsupportedOperation

    def copy(self, source: Source, path: str, options: WriteOptions) -> str | None:
        """As `write`, from a file on the server. Raises `FileChangedError` if that has changed.

        The content type in `options` is the source's. With `io.UnsupportedOperation`, the core
        streams the file instead.
        """
        raise io.UnsupportedOperation

    def rename(self, source: str, path: str, overwrite: bool) -> None:
        """As `os.rename`, for files and directories. With `EXDEV`, the core copies instead."""
        raise io.UnsupportedOperation

    def presign(self, path: str, expires: int) -> str:
        """A URL from which anyone can read the file for `expires` seconds."""
        raise io.UnsupportedOperation

    def open_native(self, path: str, mode: str) -> BinaryIO:
        """A buffered binary file with a `version` attribute. Reads then skip the block cache."""
        raise io.UnsupportedOperation

    def mmap(self, path: str) -> memoryview:
        """A read-only view of the whole file, without a copy."""
        raise io.UnsupportedOperation

    def resolve(self, path: str) -> str:
        """One name, with slashes, for every spelling of a place. The file need not exist.

        It keeps the core from moving a file onto itself, or a tree into itself.
        """
        return f"{self.root.scheme}://{self.root.host}/{path}"

    def close(self) -> None:
        """Releases connections."""


def methods_of(backend: "Backend | type[Backend]") -> frozenset[str]:
    """The names of the contract's methods that `backend` implements."""
    kind = backend if isinstance(backend, type) else type(backend)
    return frozenset(
        name
        for name, default in vars(Backend).items()
        if callable(default) and name[0] != "_" and getattr(kind, name) is not default
    )


def abilities_of(backend: "Backend | type[Backend]") -> frozenset[str]:
    """What users can do with `backend`, from its methods and traits."""
    offered = _offers(methods_of(backend), backend.traits)
    return frozenset(name for name, present in offered.items() if present)


def _offers(has: frozenset[str], traits: Traits) -> dict[str, bool]:
    writes = bool(has & {"write", "upload", "create"})
    return {
        "read": True,
        "list": bool(has & {"scan", "scandir"}),
        "directories": "scandir" in has,
        "write": writes,
        "exclusive_create": writes and traits.exclusive_create,
        "compare_and_swap": writes and traits.compare_and_swap,
        "append": writes and (traits.compare_and_swap or traits.in_place),
        "in_place": traits.in_place,
        "metadata": traits.metadata,
        "old_versions": traits.old_versions,
        "server_copy": "copy" in has,
        "atomic_rename": "rename" in has,
        "presign": "presign" in has,
    }


ABILITIES = tuple(_offers(frozenset(), Traits()))
