"""The half of `Path` that reaches files."""

import errno
import glob
import io
import os
import pathlib
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Self, TextIO, Unpack, overload

from modfs import urls
from modfs.errors import located, os_error
from modfs.opening import WriteArguments
from modfs.path.parsing import parse, parse_local
from modfs.path.pure import PurePath
from modfs.urls import UrlLike

if TYPE_CHECKING:
    from _typeshed import OpenBinaryMode, OpenTextMode, ReadableBuffer


def _local_only(name: str) -> Callable[..., Any]:
    def method(self: "Path", *args: Any, **kwargs: Any) -> Any:
        if not self.is_local:
            reason = f"{name} works only on local files"
            raise located(io.UnsupportedOperation(reason), self._shown())
        result = getattr(pathlib.Path(self), name)(*args, **kwargs)
        return self._from_local(result) if isinstance(result, pathlib.Path) else result

    return method


def _local_kind(name: str) -> Callable[["Path"], bool]:
    return lambda self: self.is_local and bool(getattr(pathlib.Path(self), name)())


class Path(PurePath):
    """A file or directory in any store, with the methods and rules of `pathlib.Path`."""

    __slots__ = ()

    @classmethod
    def cwd(cls) -> Self:
        return cls(os.getcwd())

    @classmethod
    def home(cls) -> Self:
        return cls(pathlib.Path.home())

    # Reading and writing

    @overload
    def open(self, mode: "OpenTextMode" = "r", *args: Any, **options: Any) -> TextIO: ...
    @overload
    def open(self, mode: "OpenBinaryMode", *args: Any, **options: Any) -> BinaryIO: ...
    @overload
    def open(self, mode: str, *args: Any, **options: Any) -> IO[Any]: ...
    def open(
        self,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        **options: Any,
    ) -> IO[Any]:
        """As `modfs.open`, which chooses its own buffering."""
        text = {"encoding": encoding, "errors": errors, "newline": newline}
        options |= {name: value for name, value in text.items() if value is not None}
        return self._fs.open(self._text, mode, **options)

    def read_bytes(self) -> bytes:
        return self._fs.read_bytes(self._text)

    def read_text(
        self, encoding: str | None = None, errors: str | None = None, newline: str | None = None
    ) -> str:
        return self._fs.read_text(self._text, encoding or "utf-8", errors, newline)

    def write_bytes(self, data: "ReadableBuffer", **options: Unpack[WriteArguments]) -> int:
        self._fs.write_bytes(self._text, data, **options)
        return memoryview(data).nbytes

    def write_text(
        self,
        data: str,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        **options: Unpack[WriteArguments],
    ) -> int:
        with self.open("w", -1, encoding, errors, newline, **options) as file:
            return file.write(data)

    def touch(self, mode: int = 0o666, exist_ok: bool = True) -> None:
        """Makes an empty file. A remote one that exists is left as it is, time included."""
        if self.is_local:
            pathlib.Path(self).touch(mode, exist_ok)
        elif not self.exists():
            with suppress(*[FileExistsError] * exist_ok):
                self.open("xb").close()
        elif not exist_ok:
            raise os_error(errno.EEXIST, self._shown())

    # Looking

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """Of a remote file: the kind, size and time. `modfs.stat(path)` gives the rest."""
        if self.is_local:
            return os.stat(self, follow_symlinks=follow_symlinks)
        entry = self._fs.stat(self._text)
        mode = stat.S_IFDIR | 0o777 if entry.is_dir else stat.S_IFREG | 0o666
        mtime = entry.mtime or 0.0
        times = dict.fromkeys(("st_atime", "st_mtime", "st_ctime"), mtime)
        exact = times | {f"{name}_ns": round(mtime * 1e6) * 1000 for name in times}
        return os.stat_result((mode, 0, 0, 1, 0, 0, entry.size, *[int(mtime)] * 3), exact)

    def lstat(self) -> os.stat_result:
        return self.stat(follow_symlinks=False)

    def exists(self, *, follow_symlinks: bool = True) -> bool:
        return (not follow_symlinks and self.is_symlink()) or self._fs.exists(self._text)

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return (follow_symlinks or not self.is_symlink()) and self._fs.isdir(self._text)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return (follow_symlinks or not self.is_symlink()) and self._fs.isfile(self._text)

    def samefile(self, other_path: UrlLike) -> bool:
        paths = self, self.with_segments(other_path)
        ours, theirs = (path.stat() for path in paths)
        if all(path.is_local for path in paths):
            return os.path.samestat(ours, theirs)
        return len({self._fs.locate(path).resolved() for path in paths}) == 1

    def iterdir(self) -> Iterator[Self]:
        return map(self._child, self._fs.listdir(self._text))

    def glob(self, pattern: UrlLike, *, case_sensitive: bool | None = None) -> Iterator[Self]:
        """The sorted matches below this directory, whose own name is never a pattern."""
        text = urls.as_text(pattern)
        if not text:
            raise ValueError("Unacceptable pattern: ''")
        if text[0] == "/" or "://" in text:
            raise NotImplementedError("Non-relative patterns are unsupported; use modfs.glob")
        if case_sensitive is False:
            raise NotImplementedError("Patterns are case-sensitive; filter with Path.match")
        anchor, names, _ = self._pieces
        base = (anchor or "./") + "".join(glob.escape(name) + "/" for name in names)
        return (self._derived(parse(url)) for url in self._fs.glob(base + text))

    def rglob(self, pattern: UrlLike, *, case_sensitive: bool | None = None) -> Iterator[Self]:
        return self.glob(os.path.join("**", urls.as_text(pattern)), case_sensitive=case_sensitive)

    def walk(
        self, top_down: bool = True, on_error: Callable[[OSError], object] | None = None
    ) -> Iterator[tuple[Self, list[str], list[str]]]:
        """As `modfs.walk`."""
        for url, directories, files in self._fs.walk(self._text, top_down, on_error):
            yield self._derived(parse(url)), directories, files

    def absolute(self) -> Self:
        return self if self.anchor else self.with_segments(os.getcwd(), self)

    def resolve(self, strict: bool = False) -> Self:
        """A remote path stays as it is: `..` is an ordinary name in a key."""
        if self.is_local:
            return self._from_local(pathlib.Path(self).resolve(strict))
        if strict:
            self.stat()
        return self

    def expanduser(self) -> Self:
        return self._from_local(pathlib.Path(self).expanduser()) if self.is_local else self

    # Changing

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        if self.is_local:
            pathlib.Path(self).mkdir(mode, parents, exist_ok)
            return
        try:
            self._fs.mkdir(self._text)
        except FileNotFoundError:
            if not parents:
                raise
            self._fs.makedirs(self._text, exist_ok)
        except FileExistsError:
            if not (exist_ok and self.is_dir()):
                raise

    def unlink(self, missing_ok: bool = False) -> None:
        with suppress(*[FileNotFoundError] * missing_ok):
            self._fs.remove(self._text)

    def rmdir(self) -> None:
        self._fs.rmdir(self._text)

    def rmtree(self) -> None:
        self._fs.rmtree(self._text)

    def rename(self, target: UrlLike) -> Self:
        """Moves to exactly `target`, in any store, and replaces a file that is there."""
        moved = self.with_segments(target)
        if not self.is_local and not moved.anchor:
            raise ValueError(
                f"{moved!r} is relative, so {self!r} would move to the local working directory;"
                " use path.with_name(name), or an absolute path"
            )
        self._fs.rename(self._text, moved)
        return moved

    replace = move = rename

    def copy(self, target: UrlLike) -> Self:
        """Copies a file or a directory to exactly `target`, in any store."""
        copied = self.with_segments(target)
        (self._fs.copytree if self._fs.stat(self).is_dir else self._fs.copy)(self, copied)
        return copied

    def move_into(self, target_dir: UrlLike) -> Self:
        return self.move(self._inside(target_dir).absolute())

    def copy_into(self, target_dir: UrlLike) -> Self:
        return self.copy(self._inside(target_dir))

    chmod = _local_only("chmod")
    lchmod = _local_only("lchmod")
    owner = _local_only("owner")
    group = _local_only("group")
    readlink = _local_only("readlink")
    symlink_to = _local_only("symlink_to")
    hardlink_to = _local_only("hardlink_to")
    is_symlink = _local_kind("is_symlink")
    is_mount = _local_kind("is_mount")
    is_fifo = _local_kind("is_fifo")
    is_socket = _local_kind("is_socket")
    is_block_device = _local_kind("is_block_device")
    is_char_device = _local_kind("is_char_device")

    def _child(self, name: str) -> Self:
        return self._named((*self._pieces.names, name))

    def _inside(self, directory: UrlLike) -> Self:
        # A key may end in "..", which would lead out of a local directory.
        if self.name in ("", ".", ".."):
            raise ValueError(f"{self!r} has no name of its own")
        return self.with_segments(directory)._child(self.name)

    def _from_local(self, path: pathlib.Path) -> Self:
        return self._derived(parse_local(path))

    def _shown(self) -> str:
        return urls.redacted(self._text)
