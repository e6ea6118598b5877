"""One case's directory, and the means to fill and inspect it."""

import dataclasses
import glob
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, TypeVar, cast
from urllib.parse import quote

from modfs import Backend, Chunk, FileSystem, Query, Source, TransientError, Want, WriteOptions
from modfs.settings import Arguments
from modfs.store import Retry
from modfs_conformance.checks import brief, confirm, expect, raises

T = TypeVar("T")

DATA = b"test"
BLOCK = 1024
# With these, a file of a few hundred KiB takes many requests, and each is made only on demand.
SMALL_BLOCKS: Arguments = {"block_size": BLOCK, "cache_size": "4MiB", "readahead": False}


@lru_cache(8)
def noise(size: int, seed: int = 0) -> bytes:
    """Bytes in which a slice from the wrong place, or the wrong file, shows."""
    return random.Random(seed).randbytes(size)


def drain(chunk: Chunk | None) -> bytes:
    confirm(isinstance(chunk, Chunk), "a Chunk", chunk)
    assert chunk
    if not hasattr(chunk.data, "read"):
        return bytes(chunk.data)
    try:
        return b"".join(iter(lambda: chunk.data.read(1 << 20), b""))  # type: ignore[union-attr]
    finally:
        chunk.data.close()  # type: ignore[union-attr]


class _Recording:
    """Stands in for an object, and notes each call of a method for the failure report."""

    def __init__(self, subject: object, label: str, site: "Site", patient: bool) -> None:
        self._subject, self._label, self._site, self._patient = subject, label, site, patient

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._subject, name)

        def recorded(*arguments: object, **keywords: object) -> object:
            self._site.call = f"{self._label}.{name}", arguments, keywords
            call = partial(method, *arguments, **keywords)
            return self._site.patiently(call) if self._patient else call()

        return recorded if callable(method) else method


class Site:
    """Files are set up behind the core's back, so to its cache they are another client's writes."""

    def __init__(
        self, filesystem: FileSystem, root: str, seed: Callable[[str, bytes], object] | None
    ) -> None:
        self._where = filesystem.locate(root)
        self.filesystem, self.root, self._seed = filesystem, self._where.url, seed
        store = self._where.store
        self.abilities, self.methods, self.is_tree = store.abilities, store.has, store.is_tree
        self.traits = store.backend.traits
        self.fs = cast(FileSystem, _Recording(filesystem, "fs", self, patient=False))
        self.backend: Backend = self.recorded(store.backend, "backend")
        self.call: tuple[str, tuple[object, ...], dict[str, object]] | None = None
        # On the web, unlike anywhere else, a URL holds a name in its encoded form.
        self._on_web = root.lower().startswith(("http://", "https://"))
        # Every name that a file may have been given, for a store that cannot list.
        self._names: set[str] = set()
        self._directories = {""}

    # Names

    def url(self, name: str) -> str:
        if name[-1:] not in "/":
            self._names.add(name)
        return f"{self.root}/{quote(name) if self._on_web else name}"

    def urls(self, *names: str) -> list[str]:
        return [self.url(name) for name in names]

    def path(self, name: str) -> str:
        """The path by which the backend knows `name`."""
        return self.filesystem.locate(self.url(name)).path

    def pattern(self, pattern: str) -> str:
        """For `glob`, in a directory whose own path may hold wildcards."""
        return f"{self._where.prefix}{glob.escape(self._where.path)}/{pattern}"

    def names(self, urls: Iterable[str]) -> list[str]:
        return [url.removeprefix(f"{self.root}/") for url in urls]

    # Calling the backend

    def recorded(self, subject: T, label: str) -> T:
        """A backend or an upload, whose calls show in the failure report."""
        return cast(T, _Recording(subject, label, self, patient=True))

    def patiently(self, call: Callable[[], T]) -> T:
        """Repeats a call after a `TransientError`, and leaves any other error as it is."""
        retry = Retry(self._where)
        while True:
            try:
                return call()
            except TransientError as error:
                retry.pause(error)

    @contextmanager
    def aborting(self, abort: Callable[[], object]) -> Iterator[None]:
        """Tidies up after a block that raises, without taking its place in the failure report."""
        try:
            yield
        except BaseException:
            call = self.call
            abort()
            self.call = call
            raise

    def source(self, name: str = "file") -> Source:
        path = self.path(name)
        return Source(self._where.store.backend, self.backend.stat(path)._replace(path=path))

    def version(self, name: str = "file") -> str | None:
        return self.backend.stat(self.path(name)).version

    @property
    def last_call(self) -> str | None:
        if self.call is None:
            return None
        method, arguments, keywords = self.call
        shown = [*map(brief, arguments), *(f"{k}={brief(v)}" for k, v in keywords.items())]
        return f"{method}({', '.join(shown)})"

    # Setting up

    def file(self, name: str = "file", data: bytes = DATA) -> str:
        """Makes or replaces a file, with the directories above it, and returns its URL."""
        if self._seed:
            self._seed(self.url(name), data)
        else:
            self._make_parents(name)
            self._where.call(self.put, name, data)
        return self.url(name)

    def files(self, *names: str) -> dict[str, bytes]:
        """Makes files that hold their own names."""
        contents = {name: name.encode() for name in names}
        if self._seed or len(names) < 16 or self._where.store.native:
            for name in names:
                self.file(name, contents[name])
        else:
            for name in names:
                self._make_parents(name)
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(self.file, contents, contents.values()))
        return contents

    def directory(self, name: str = "directory") -> str:
        """Makes a directory, which is empty if the store can write, and returns its URL."""
        if "write" not in self.abilities:
            self.file(f"{name}/filler")
        elif self.is_tree:
            self._make_parents(f"{name}/")
        else:
            self._where.call(self.put, f"{name}/", b"")
        return self.url(name)

    def below_file(self, name: str = "child") -> str:
        """A URL whose parent is a file."""
        self.file("obstacle")
        return self.url(f"obstacle/{name}")

    def put(self, name: str, data: bytes, options: WriteOptions | None = None) -> str | None:
        """Writes with whichever method the backend has, and returns the version."""
        backend, path = self._where.store.backend, self.path(name)
        options = options or self.write_options()
        if "write" in self.methods:
            return backend.write(path, memoryview(data), options)
        if "create" in self.methods:
            sink = backend.create(path, options)
            assert sink, "create returned None for a regular file"
            with self.aborting(sink.abort):
                sink.write(memoryview(data))
                return sink.commit()
        upload = backend.upload(path, options)
        with self.aborting(upload.abort):
            return upload.commit([upload.part(1, memoryview(data))])

    def write_options(self, **fields: Any) -> WriteOptions:
        """As the core would pass them."""
        write_id = random.SystemRandom().randbytes(16).hex() if self.traits.metadata else ""
        return WriteOptions(**{"write_id": write_id, **fields})

    def _make_parents(self, name: str) -> None:
        parent = name.rpartition("/")[0]
        if self.is_tree and parent not in self._directories:
            self._make_parents(parent)
            with suppress(FileExistsError):
                self._where.call(self._where.store.backend.mkdir, self.path(parent))
            self._directories.add(parent)

    # Small limits

    @property
    def part_size(self) -> int:
        """The smallest part worth sending."""
        return min(max(self.traits.min_part_size, 1024), self.traits.max_part_size)

    def limits(self, **traits: Any) -> AbstractContextManager[None]:
        """Tells the core of lower limits than the store has."""
        return self.replacing("traits", dataclasses.replace(self.traits, **traits))

    def small_parts(self) -> AbstractContextManager[None]:
        return self.limits(max_part_size=self.part_size)

    @contextmanager
    def pages_of(self, size: int) -> Iterator[None]:
        """Asks the backend for short pages, if it has pages."""
        scan = self._where.store.backend.scan

        def short_scan(query: Query) -> object:
            return scan(query._replace(limit=min(query.limit or size, size)))

        with self.replacing("scan", short_scan):
            yield

    @contextmanager
    def watching(self, method: str) -> Iterator[list[tuple[Any, ...]]]:
        """Collects the arguments of each call that the core makes of a backend's method."""
        original, calls = getattr(self._where.store.backend, method), []

        def watched(*arguments: object) -> object:
            calls.append(arguments)
            return original(*arguments)

        with self.replacing(method, watched):
            yield calls

    @contextmanager
    def replacing(self, attribute: str, value: object) -> Iterator[None]:
        own = vars(self._where.store.backend)
        before = {attribute: own[attribute]} if attribute in own else {}
        own[attribute] = value
        try:
            yield
        finally:
            del own[attribute]
            own.update(before)

    # Checking

    def raises(self, *numbers: int) -> AbstractContextManager[None]:
        """The block must raise the builtin error of one of these errnos, and name its URL."""
        return raises(*numbers, naming=self.root.rpartition("/")[2])

    def stored(self, name: str = "file") -> bytes | None:
        """A file's bytes as the backend gives them, or None if it is missing."""
        backend, path = self._where.store.backend, self.path(name)
        try:
            return self._where.call(lambda: drain(backend.read(path, 0, 1 << 30, Want())))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def holds(self, contents: Mapping[str, bytes]) -> None:
        """The directory must have exactly these files, at any depth."""
        if "list" in self.abilities:
            expect(self._listed(), sorted(contents), "the files that are left")
        for name in contents if "list" in self.abilities else self._names | set(contents):
            expect(self.stored(name), contents.get(name), name)

    def agrees(self, found: str | None, version: str | None) -> None:
        """Both must name one version. Without compare-and-swap, a store may not know it yet."""
        if "compare_and_swap" in self.abilities:
            confirm(isinstance(version, str) and version, "a version", version)
        elif found is None or version is None:
            return
        expect(found, version, "the version")

    def _listed(self) -> list[str]:
        try:
            return self.names(entry.url for entry in self.filesystem.find(self.root))
        except FileNotFoundError:
            return []

    # The directory itself

    def prepare(self) -> None:
        if "write" not in self.abilities:
            if not self._seed:
                raise ValueError(
                    "this plugin cannot write, so the suite needs another way to make files:"
                    " Target(seed=...) in a test, or --seed for the command"
                )
        elif self.is_tree:
            self.filesystem.makedirs(self.root)

    def clear(self) -> None:
        if {"write", "list"} <= self.abilities:
            try:
                self._remove_tree()
            except TransientError:  # some servers cannot list a name that they have stored
                self._remove_by_name()
                self._remove_tree()
        elif "write" in self.abilities:
            self._remove_by_name()

    def _remove_tree(self) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.rmtree(self.root)

    def _remove_by_name(self) -> None:
        for name in list(self._names):
            with suppress(FileNotFoundError):
                self._where.call(self._where.store.backend.delete, self.path(name), None)
