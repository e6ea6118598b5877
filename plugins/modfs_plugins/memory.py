"""`memory://`: a tree of files in RAM, private to one FileSystem."""

import errno
import io
import itertools
import os
import threading
import time
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple, TypeAlias

from modfs import forks
from modfs.backend import Backend, Chunk, Info, Root, Source, Traits, Want, WriteOptions
from modfs.errors import FileChangedError
from modfs.hookspecs import Plugin, hookimpl


class _File(NamedTuple):
    data: bytes
    version: str
    mtime: float
    options: WriteOptions


_Directory: TypeAlias = dict[str, "_File | _Directory"]


class _Content(io.BytesIO):
    mode = "rb"
    name = ""
    readall = io.BytesIO.read

    def writable(self) -> bool:
        return False


class MemoryBackend(Backend):
    traits = Traits(
        has_host=False,
        process_local=True,
        exclusive_create=True,
        compare_and_swap=True,
        metadata=True,
    )

    def __init__(self, root: Root) -> None:
        super().__init__(root)
        self._top: _Directory = {}
        self._versions = itertools.count(1)
        self._identity = os.urandom(4).hex()
        self.after_fork()
        forks.watch(self)

    def after_fork(self) -> None:
        # Only changes take it: a reader sees each one whole, because each is one step on a dict.
        self._lock = threading.Lock()

    def stat(self, path: str) -> Info:
        return _describe(path, self._node(_names(path)))

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk:
        file = self._file(path)
        return Chunk(file.data[start:stop], len(file.data), file.version)

    def open_native(self, path: str, mode: str) -> BinaryIO:
        file = self._file(path)
        content = _Content(file.data)
        content.name = f"{self.root.scheme}://{path}"
        reader = io.BufferedReader(content)
        vars(reader)["version"] = file.version
        return reader

    def mmap(self, path: str) -> memoryview:
        return memoryview(self._file(path).data)

    def scandir(self, path: str) -> Iterable[Info]:
        return [_describe(*child) for child in self._directory(_names(path)).copy().items()]

    def mkdir(self, path: str) -> None:
        with self._lock:
            parent, name = self._place(path, FileExistsError)
            if name in parent:
                raise FileExistsError
            parent[name] = {}

    def rmdir(self, path: str) -> None:
        with self._lock:
            parent, name = self._place(path, PermissionError)
            if self._directory(_names(path)):
                raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))
            del parent[name]

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str:
        owner = data.obj  # all of an immutable object needs no copy
        kept = owner if type(owner) is bytes and len(owner) == len(data) else bytes(data)
        return self._put(path, kept, options)

    def copy(self, source: Source, path: str, options: WriteOptions) -> str:
        file = self._file(source.info.path)
        if file.version != source.info.version:
            raise FileChangedError
        return self._put(path, file.data, options)

    def delete(self, path: str, version: str | None) -> None:
        with self._lock:
            if version not in (None, self._file(path).version):
                raise FileChangedError
            parent, name = self._place(path, IsADirectoryError)
            del parent[name]

    def rename(self, source: str, path: str, overwrite: bool) -> None:
        old, new = _names(source), _names(path)
        with self._lock:
            old_parent, old_name = self._place(source, PermissionError)
            parent, name = self._place(path, PermissionError)
            node, replaced = self._node(old), parent.get(name)
            if isinstance(node, _File) and source.endswith("/"):
                raise NotADirectoryError
            if replaced is not None and not overwrite:
                raise FileExistsError
            if old == new:
                return
            if new[: len(old)] == old:
                raise OSError(errno.EINVAL, "A directory cannot move into itself")
            if replaced is not None and isinstance(node, _File) != isinstance(replaced, _File):
                raise IsADirectoryError if isinstance(node, _File) else NotADirectoryError
            if isinstance(replaced, dict) and replaced:
                raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))
            parent[name] = node
            del old_parent[old_name]

    def resolve(self, path: str) -> str:
        return f"memory://{self._identity}/{'/'.join(_names(path))}"

    def _put(self, path: str, data: bytes, options: WriteOptions) -> str:
        with self._lock:
            parent, name = self._place(path, IsADirectoryError)
            old = parent.get(name)
            if old is not None and options.must_not_exist:
                raise FileExistsError
            if isinstance(old, dict):
                raise IsADirectoryError
            if options.if_version and (old is None or old.version != options.if_version):
                raise FileChangedError
            version = f"{self._identity}-{next(self._versions)}"
            parent[name] = _File(data, version, time.time(), options)
            return version

    def _node(self, names: list[str]) -> "_File | _Directory":
        node: _File | _Directory | None = self._top
        for name in names:
            if not isinstance(node, dict):
                raise NotADirectoryError
            if (node := node.get(name)) is None:
                raise FileNotFoundError
        assert node is not None
        return node

    def _file(self, path: str) -> _File:
        if isinstance(node := self._node(_names(path)), dict):
            raise IsADirectoryError
        return node

    def _directory(self, names: list[str]) -> _Directory:
        if not isinstance(node := self._node(names), dict):
            raise NotADirectoryError
        return node

    def _place(self, path: str, for_root: type[OSError]) -> tuple[_Directory, str]:
        """The directory that holds `path`, and its name there."""
        if not (names := _names(path)):
            raise for_root
        return self._directory(names[:-1]), names[-1]


def _names(path: str) -> list[str]:
    names: list[str] = []
    for name in path.split("/"):
        if name == "..":
            del names[-1:]
        elif name and name != ".":
            names.append(name)
    return names


def _describe(path: str, node: "_File | _Directory") -> Info:
    if isinstance(node, dict):
        return Info(path, is_dir=True)
    data, version, mtime, options = node
    described = options.content_type, dict(options.metadata), None, options.write_id
    return Info(path, len(data), mtime, version, False, False, *described)


@hookimpl
def modfs_plugins() -> list[Plugin]:
    return [Plugin("memory", MemoryBackend)]
