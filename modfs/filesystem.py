"""The facade. Every function of the `modfs` module is a method of a default `FileSystem`."""

import dataclasses
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Literal, Self, TextIO, Unpack, overload

from modfs import forks
from modfs.counters import Stats
from modfs.entry import Entry, entries
from modfs.listing import lookup, scan
from modfs.listing.glob import glob
from modfs.listing.walk import Step, walk
from modfs.opening import OpenArguments, WriteArguments, check_arguments, open_location
from modfs.reading.many import Range, read_many, read_ranges
from modfs.reading.opened import read_whole
from modfs.settings import Arguments, Settings, parse_seconds
from modfs.store import Location
from modfs.stores import Stores
from modfs.trees.copying import Oversight, copy_file, refuse_same_file
from modfs.trees.removing import rmtree
from modfs.trees.renaming import rename
from modfs.trees.syncing import Report, Sync, Synced
from modfs.trees.transfer import TreeTransfer
from modfs.urls import UrlLike
from modfs.writing import directories
from modfs.writing.many import as_bytes, write_bytes, write_many

if TYPE_CHECKING:
    from _typeshed import OpenBinaryMode, OpenTextMode, ReadableBuffer

# Called, from any thread, with each number of bytes that has been copied.
Progress = Callable[[int], object]


def _unwatched(size: int) -> None:
    pass


class FileSystem:
    """Files wherever they are, under one set of settings. Safe to share between threads."""

    def __init__(self, **settings: Unpack[Arguments]) -> None:
        self._stores = Stores(settings)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Stores:
            # The default FileSystem reads MODFS_* at first use, not at import.
            if name != "_stores":
                raise AttributeError(f"'FileSystem' object has no attribute {name!r}")
            with forks.setup_lock:
                return vars(self).setdefault(name, Stores({}))

    def configure(self, **settings: Unpack[Arguments]) -> None:
        """Replaces all settings. Files that are open keep the old ones."""
        old, self._stores = vars(self).get("_stores"), Stores(settings)
        if old:
            old.cache.drop_matching(lambda key: old.holds(key[0]))

    def close(self) -> None:
        """Releases connections and cached blocks. A later call opens them again."""
        self._stores.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {"_stores": self._stores}

    def __repr__(self) -> str:
        return f"<FileSystem {self._stores.settings!r}>"

    # Reading and writing

    @overload
    def open(
        self, url: UrlLike, mode: "OpenTextMode" = "r", **options: Unpack[OpenArguments]
    ) -> TextIO: ...
    @overload
    def open(
        self, url: UrlLike, mode: "OpenBinaryMode", **options: Unpack[OpenArguments]
    ) -> BinaryIO: ...
    @overload
    def open(self, url: UrlLike, mode: str, **options: Unpack[OpenArguments]) -> IO[Any]: ...
    def open(self, url: UrlLike, mode: str = "r", **options: Unpack[OpenArguments]) -> IO[Any]:
        """As the builtin `open`, but a write appears whole at `close`, or not at all."""
        return open_location(self._stores.locate(url), mode, **options)

    def read_bytes(self, url: UrlLike) -> bytes:
        return read_whole(self._stores.locate(url).as_file())

    def read_text(
        self,
        url: UrlLike,
        encoding: str = "utf-8",
        errors: str | None = None,
        newline: str | None = None,
    ) -> str:
        return io.TextIOWrapper(io.BytesIO(self.read_bytes(url)), encoding, errors, newline).read()

    def read_ranges(self, url: UrlLike, ranges: Iterable[Range]) -> list[bytes]:
        """`content[start:stop]` for each range, all from one version and fetched together."""
        return read_ranges(self._stores.locate(url).as_file(), ranges)

    @overload
    def read_many(
        self, urls: Iterable[UrlLike], on_error: Literal["raise"] = "raise"
    ) -> Iterator[bytes]: ...
    @overload
    def read_many(self, urls: Iterable[UrlLike], on_error: str) -> Iterator[bytes | OSError]: ...
    def read_many(
        self, urls: Iterable[UrlLike], on_error: str = "raise"
    ) -> Iterator[bytes | OSError]:
        """Each file's bytes, in order. `on_error="return"` yields an error in a file's place."""
        if on_error not in ("raise", "return"):
            raise ValueError(f"on_error must be 'raise' or 'return', not {on_error!r}")
        if isinstance(urls, str | bytes):
            raise TypeError("read_many takes several URLs; use read_bytes for one")
        return read_many(self._stores.locate, urls, on_error == "return")

    def mmap(self, url: UrlLike) -> memoryview:
        """A read-only view of the whole file: a real mapping where the store is local."""
        where = self._stores.locate(url).as_file()
        if "mmap" in where.store.has:
            return where.call(where.store.backend.mmap, where.path)
        return memoryview(read_whole(where))

    def write_bytes(
        self, url: UrlLike, data: "ReadableBuffer", **options: Unpack[WriteArguments]
    ) -> str | None:
        """Replaces the file and returns its version. `if_version` makes it a compare-and-swap."""
        if options:
            check_arguments(options, WriteArguments)
        return write_bytes(self._stores.locate(url), as_bytes(data), **options)

    def write_text(
        self,
        url: UrlLike,
        text: str,
        encoding: str = "utf-8",
        errors: str | None = None,
        **options: Unpack[WriteArguments],
    ) -> str | None:
        return self.write_bytes(url, str.encode(text, encoding, errors or "strict"), **options)

    def write_many(
        self, pairs: Iterable[tuple[UrlLike, "ReadableBuffer"]], *, parents: bool = False
    ) -> list[str | None]:
        """Writes each `(url, data)`, many at a time, and returns the versions in order."""
        return write_many(((self._stores.locate(url), data) for url, data in pairs), parents)

    # Looking

    def stat(self, url: UrlLike) -> Entry:
        where = self._stores.locate(url)
        return Entry.of(where, lookup.stat(where))

    def exists(self, url: UrlLike) -> bool:
        """False only if the store says that nothing is there. Any other error is raised."""
        return url != "" and lookup.stat_or_none(self._stores.locate(url)) is not None

    def isdir(self, url: UrlLike) -> bool:
        return url != "" and lookup.is_directory(self._stores.locate(url))

    def isfile(self, url: UrlLike) -> bool:
        return url != "" and lookup.is_file(self._stores.locate(url))

    def listdir(self, url: UrlLike) -> list[str]:
        """The sorted names in a directory."""
        where = self._stores.locate(url)
        start = len(where.as_directory().path)
        items = chain.from_iterable(scan.children(where))
        return sorted({scan.path_of(item)[start:].removesuffix("/") for item in items})

    def scandir(self, url: UrlLike) -> Iterator[Entry]:
        """The entries of a directory, lazily."""
        where = self._stores.locate(url)
        return chain.from_iterable(entries(where, scan.children(where), dirs=True))

    def find(self, url: UrlLike, *, directories: bool = False) -> Iterator[Entry]:
        """Every file below a directory, lazily and sorted by path.

        With `directories`, also each directory, just before what it holds.
        """
        where = self._stores.locate(url)
        batches = scan.with_directories(where) if directories else scan.descendants(where)
        return chain.from_iterable(entries(where, batches, dirs=directories))

    def walk(
        self,
        url: UrlLike,
        topdown: bool = True,
        onerror: Callable[[OSError], object] | None = None,
    ) -> Iterator[Step]:
        """As `os.walk`, but without `onerror` any error other than "not there" is raised."""
        return walk(self._stores.locate(url), topdown, onerror)

    def glob(self, pattern: UrlLike) -> list[str]:
        """The sorted URLs that match `*`, `?`, `[...]` and `**`. A leading dot is not special."""
        return glob(self._stores.locate(pattern)) if pattern != "" else []

    # Changing

    def mkdir(self, url: UrlLike) -> None:
        directories.mkdir(self._stores.locate(url))

    def makedirs(self, url: UrlLike, exist_ok: bool = True) -> None:
        directories.makedirs(self._stores.locate(url), exist_ok)

    def remove(self, url: UrlLike) -> None:
        directories.remove(self._stores.locate(url).as_file())

    def rmdir(self, url: UrlLike) -> None:
        directories.rmdir(self._stores.locate(url))

    def rmtree(self, url: UrlLike, *, allow_root: bool = False) -> None:
        """Removes a directory and all below it. A root is only emptied, and only if allowed."""
        rmtree(self._stores.locate(url), allow_root)

    def copy(
        self,
        src: UrlLike,
        dst: UrlLike,
        *,
        overwrite: bool = True,
        parents: bool = False,
        progress: Progress = _unwatched,
    ) -> None:
        """Copies a file to exactly the name `dst`, in any store."""
        source, target = self._stores.locate(src).as_file(), self._stores.locate(dst).as_file()
        refuse_same_file(source, target)
        info = lookup.stat(source)
        if parents and not info.is_dir:
            directories.make_parents(target)
        copy_file(source, target, overwrite, Oversight(progress), info)

    def copytree(
        self, src: UrlLike, dst: UrlLike, *, overwrite: bool = True, progress: Progress = _unwatched
    ) -> None:
        """Copies what is in `src` into `dst`, which is made if it is missing."""
        source, target = self._stores.locate(src), self._stores.locate(dst)
        TreeTransfer(source, target, overwrite, progress=progress).run()

    def sync(
        self,
        src: UrlLike,
        dst: UrlLike,
        *,
        delete: bool = False,
        dry_run: bool = False,
        size_and_time: bool = False,
        report: Report = lambda action, url: None,
        progress: Progress = _unwatched,
    ) -> Synced:
        """As `copytree`, but skips each file that is known to be in `dst` already."""
        source, target = self._stores.locate(src), self._stores.locate(dst)
        sync = Sync(source, target, delete, dry_run, size_and_time, report, progress)
        sync.run()
        return sync.counts

    def rename(
        self,
        src: UrlLike,
        dst: UrlLike,
        *,
        overwrite: bool = True,
        parents: bool = False,
        progress: Progress = _unwatched,
    ) -> None:
        """Moves a file or directory to exactly the name `dst`, in any store."""
        source, target = self._stores.locate(src), self._stores.locate(dst)
        if parents:
            lookup.stat(source)
            directories.make_parents(target)
        rename(source, target, overwrite, progress)

    # The rest

    def presign(self, url: UrlLike, expires: float | str = 3600) -> str:
        """A URL from which anyone can read the file for `expires` seconds."""
        where = self._stores.locate(url).as_file()
        where.require("presign", "make presigned URLs")
        if not 1 <= (seconds := parse_seconds(expires)) < 1e10:
            raise ValueError(f"expires must be at least a second, and finite, not {expires!r}")
        return where.call(where.store.backend.presign, where.path, int(seconds))

    def abilities(self, url: UrlLike) -> frozenset[str]:
        """What the store of `url` can do."""
        return self._stores.locate(url).store.abilities

    def stats(self) -> Stats:
        """A snapshot of the counters."""
        stores = self._stores
        return dataclasses.replace(stores.stats, cached_bytes=stores.cache.cached_bytes)

    def drop_cache(self, url: UrlLike | None = None) -> None:
        """Forgets the cached blocks of one file, of all below one directory, or of all files."""
        stores = self._stores
        if url is None:
            stores.cache.clear()
            return
        where = stores.locate(url)
        below = where.as_directory().path
        stores.cache.drop_matching(
            lambda key: key[0] is where.store and (key[1] == where.path or key[1].startswith(below))
        )

    # For the conformance suite and modfs's own front ends

    def locate(self, url: UrlLike) -> Location:
        return self._stores.locate(url)

    @property
    def settings(self) -> Settings:
        return self._stores.settings

    def with_settings(self, **settings: Unpack[Arguments]) -> "FileSystem":
        """A FileSystem with some other settings, and this one's cache and counters."""
        sibling = FileSystem.__new__(FileSystem)
        sibling._stores = self._stores.with_settings(settings)
        return sibling


default = FileSystem.__new__(FileSystem)
