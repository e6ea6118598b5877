"""What an fsspec instance is made of: options, and the mapping between its names and URLs."""

import re
from asyncio import AbstractEventLoop
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar

from fsspec import AbstractFileSystem
from fsspec.asyn import AsyncFileSystem, get_loop
from fsspec.utils import stringify_path

from modfs import urls
from modfs.filesystem import FileSystem, default
from modfs.fsspec.options import Options, given
from modfs.fsspec.settings import Configured, configured_for, filesystem_for
from modfs.settings import parse_switch
from modfs.store import Location
from modfs.workers import MAX_THREADS, as_completed

T = TypeVar("T")
R = TypeVar("R")

# The settings of a FileSystem that may also be given as storage options.
SETTINGS = ("max_staleness", "readahead", "retry_for")
WIDTH = MAX_THREADS // 2
_SCHEME = re.compile(rf"({urls.SCHEME})(?:://|::)")


class Base(AsyncFileSystem):  # type: ignore[misc]
    protocol: ClassVar[str | tuple[str, ...]]
    # With `version_aware`, what follows this in a name is a version's id.
    version_marker: ClassVar[str | None] = None
    # The blocking methods are the real ones, so they need no event loop and survive a fork.
    mirror_sync_methods = False

    def __init__(
        self,
        *,
        asynchronous: bool = False,
        loop: AbstractEventLoop | None = None,
        version_aware: bool = False,
        **storage_options: Any,
    ) -> None:
        AbstractFileSystem.__init__(self)
        self.asynchronous, self.batch_size, self._loop = asynchronous, None, loop
        self.version_aware = parse_switch(version_aware or False)
        options = given(storage_options)
        self._settings = {name: options.pop(name) for name in SETTINGS if name in options}
        self._given = self.translate(options)
        self._prefix = f"{self.spellings()[0]}://"
        self._inherited: Configured | None = None
        self._served: tuple[object, FileSystem] | None = None

    @staticmethod
    def translate(options: Options) -> Options:
        """The plugin's options, from those of the fsspec package that users know."""
        return options

    @property
    def loop(self) -> Any:
        return self._loop or get_loop()

    @property
    def modfs(self) -> FileSystem:
        """The FileSystem behind this one. It follows `modfs.configure`."""
        settings = default.settings
        if not self._served or self._served[0] is not settings:
            served = filesystem_for(self.spellings(), self._given, self._settings, self._inherited)
            self._served = settings, served
        return self._served[1]

    @classmethod
    def spellings(cls) -> tuple[str, ...]:
        return (cls.protocol,) if isinstance(cls.protocol, str) else cls.protocol

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(one) for one in path]
        if type(path) is not str:
            path = path.__modfs_url__() if hasattr(path, "__modfs_url__") else stringify_path(path)
        if (found := _SCHEME.match(path)) and found[1].lower() in cls.spellings():
            path = path[found.end() :]
        return path.strip("/")

    def _url(self, path: Any) -> str:
        name: str = self._strip_protocol(path)
        return self._prefix + name

    def _locate(self, path: Any) -> Location:
        return self.modfs.locate(self._url(path))

    def _split_version(self, path: Any, version_id: str | None = None) -> tuple[str, str | None]:
        name = self._strip_protocol(path)
        if self.version_aware and self.version_marker and self.version_marker in name:
            bare, _, named = name.rpartition(self.version_marker)
            if self.version_marker != "#" or named.isdigit():
                if version_id not in (None, named):
                    raise ValueError(f"version_id contradicts the version in {name!r}")
                return bare, named
        return name, version_id

    def __reduce__(self) -> tuple[Any, ...]:
        # A configured endpoint decides which files the names mean, so it travels too.
        configured = self._inherited or configured_for(self.spellings())
        return _revive, (type(self), self.storage_options, configured)


def _revive(kind: type[Base], storage_options: Options, configured: Configured) -> Base:
    shared = kind(**storage_options)
    if not configured or configured == configured_for(kind.spellings()):
        return shared
    own = object.__new__(kind)
    own.__dict__ = {**vars(shared), "_intrans": False, "_transaction": None}
    own._inherited, own._served = configured, None
    return own


def in_parallel(call: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. The first error ends it."""
    work = list(items)
    if len(work) < 2:
        return list(map(call, work))
    ended = as_completed(lambda index: call(work[index]), range(len(work)), WIDTH)
    results = {index: task.result() for index, task in ended}
    return [results[index] for index in range(len(work))]
