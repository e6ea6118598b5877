"""Local files, through the operating system's own calls."""

import errno
import io
import mmap
import os
import stat
from collections.abc import Iterable
from typing import Any, BinaryIO

from modfs.backend import Backend, Chunk, Info, Source, Traits, Want, WriteOptions
from modfs.errors import FileChangedError
from modfs_plugins.posix.replacing import (
    TEMPORARY_PREFIX,
    Replacement,
    begin_replacement,
    directory_lock,
    version_of,
)


class PosixBackend(Backend):
    traits = Traits(has_host=False, exclusive_create=True, compare_and_swap=True, in_place=True)

    def stat(self, path: str) -> Info:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return Info(path, 0, status.st_mtime, is_dir=True)
        return Info(path, status.st_size, status.st_mtime, version_of(status))

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            file.seek(start)
            data = file.read(max(0, min(stop, status.st_size) - start))
        return Chunk(data, status.st_size, version_of(status))

    def open_native(self, path: str, mode: str) -> BinaryIO:
        # With a buffer size given, `open` does not spend a system call on asking for a terminal.
        file: Any = open(path, mode, io.DEFAULT_BUFFER_SIZE)
        file.version = version_of(os.fstat(file.fileno())) if mode == "rb" else None
        return file  # type: ignore[no-any-return]

    def mmap(self, path: str) -> memoryview:
        with open(path, "rb") as file:
            if not os.fstat(file.fileno()).st_size:  # empty, or made on demand as in /proc
                return memoryview(file.read())
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def scandir(self, path: str) -> Iterable[Info | str]:
        with os.scandir(path) as found:
            return [
                _directory(entry) if entry.is_dir() else entry.name
                for entry in found
                if not entry.name.startswith(TEMPORARY_PREFIX)
            ]

    def mkdir(self, path: str) -> None:
        os.mkdir(path)

    def rmdir(self, path: str) -> None:
        try:
            os.rmdir(path)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                raise
            # Listings omit what a killed writer left, so it must not keep the directory alive.
            names = os.listdir(path)
            if not all(name.startswith(TEMPORARY_PREFIX) for name in names):
                raise
            for name in names:
                os.unlink(os.path.join(path, name))
            os.rmdir(path)

    def create(self, path: str, options: WriteOptions) -> Replacement | None:
        return begin_replacement(path, options)

    def delete(self, path: str, version: str | None) -> None:
        if version is None:
            _unlink(path)
            return
        with directory_lock(os.path.realpath(path)):
            if version_of(os.stat(path)) != version:
                raise FileChangedError
            _unlink(path)

    def copy(self, source: Source, path: str, options: WriteOptions) -> str | None:
        if not stat.S_ISREG(os.stat(source.info.path).st_mode) or not source.info.size:
            raise io.UnsupportedOperation  # its size says nothing, so the core streams it
        with open(source.info.path, "rb", 0) as file:
            mode = os.fstat(file.fileno()).st_mode
            # A copy of a private file stays private, and of a program, executable.
            if (target := begin_replacement(path, options, mode & 0o777)) is None:
                raise io.UnsupportedOperation
            try:
                target.copy_from(file.fileno())
                if version_of(os.fstat(file.fileno())) != source.info.version:
                    raise FileChangedError("The source changed while it was being copied")
                return target.commit()
            except BaseException:
                target.abort()
                raise

    def rename(self, source: str, path: str, overwrite: bool) -> None:
        if overwrite:
            os.replace(source, path)
        elif stat.S_ISDIR(os.lstat(source).st_mode):
            os.mkdir(path)  # claims the name: a directory may replace an empty one
            try:
                os.replace(source, path)
            except OSError:
                os.rmdir(path)
                raise
        else:
            os.link(source, path, follow_symlinks=False)
            os.unlink(source)

    def resolve(self, path: str) -> str:
        return os.path.realpath(path)


def _directory(entry: os.DirEntry[str]) -> Info | str:
    name = entry.name + "/"
    return Info(name, is_dir=True, is_link=True) if entry.is_symlink() else name


def _unlink(path: str) -> None:
    try:
        os.unlink(path)
    except PermissionError:
        if os.path.isdir(path):  # macOS's answer for a directory
            raise IsADirectoryError from None
        raise
