"""An fsspec driver as a tree of directories, with the errors of one.

Drivers report failures vaguely, or do something else without a word: one moves a file into the
directory that it should have refused, another's `rmdir` removes a whole tree. So each change
first looks at what is there.
"""

import errno
import io
import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import unquote

from fsspec.archive import AbstractArchiveFileSystem

from modfs.backend import Backend, Chunk, Info, Root, Want, WriteOptions
from modfs.errors import FileChangedError, TransientError
from modfs_plugins.fsspec_bridge.details import describe, is_directory, is_link, stamp
from modfs_plugins.fsspec_bridge.pool import Pool
from modfs_plugins.fsspec_bridge.session import Details, Session
from modfs_plugins.posix.replacing import TEMPORARY_PREFIX

# FTP and SSH servers commonly refuse a client that opens many more.
CONNECTIONS = 4


class Bridge(Backend):
    driver: ClassVar[Any]
    session: ClassVar[type[Session]]

    def __init__(self, root: Root, connections: int = CONNECTIONS, **options: Any) -> None:
        super().__init__(root)
        if type(connections) is not int or connections < 1:
            raise ValueError(f"connections must be a whole number from 1, not {connections!r}")
        if self.traits.has_host:
            options |= self._options_in_host()
            # A slash, if the driver's paths start with one.
            self._top: str = self.driver._strip_protocol(f"{root.scheme}://host/x")[:-1]
        if issubclass(self.driver, AbstractArchiveFileSystem):
            connections = 1  # each instance would index the archive, and may share its open file
        self._pool = Pool(self.session, self.driver, options, connections)

    def stat(self, path: str) -> Info:
        with self._pool.session() as session:
            return describe(path, _existing(session, self._native(path)))

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk | None:
        native = self._native(path)
        with self._pool.session() as session:
            before = _file(session, native)
            size, version = before.get("size"), describe(path, before).version
            if version and version == want.unless:
                return None
            if want.version not in (None, version):
                raise FileChangedError
            if size is None:
                data = session.read(native, 0, None)
                return Chunk(data, len(data), whole=True)
            if start >= (stop := min(stop, size)):
                return Chunk(b"", size, version)
            data = session.read(native, start, stop)
            # The size and the version must be those of the file that the bytes came from.
            whole = len(data) == size > stop - start
            if stamp(_file(session, native)) == stamp(before) and (
                whole or len(data) == stop - start
            ):
                return Chunk(data, size, version, whole, stamp(before))
        raise TransientError("The file changed, or ended early, while it was being read")

    def scandir(self, path: str) -> list[Info | str]:
        native = self._native(path)
        with self._pool.session() as session:
            return [
                _followed(session, native, name) if is_link(details) else _listed(name, details)
                for name, details in _children(session, native)
                if not name.startswith(TEMPORARY_PREFIX)
            ]

    def resolve(self, path: str) -> str:
        if getattr(self.driver, "local_file", False):
            return os.path.realpath(self._native(path))
        protocols = self.driver.protocol
        scheme = protocols if isinstance(protocols, str) else protocols[0]
        login, _, host = self.root.host.rpartition("@")
        name = posixpath.normpath("/" + self._native(path).lstrip("/"))
        return f"{scheme}://{login.partition(':')[0]}@{host.lower()}{name}"

    def close(self) -> None:
        self._pool.close()

    def _options_in_host(self) -> dict[str, Any]:
        try:
            found = self.driver._get_kwargs_from_urls(f"{self.root.scheme}://{self.root.host}/")
        except ValueError:  # its message may quote a part of the password
            raise ValueError(
                f"expected {self.root.scheme}://[user[:password]@]host[:port]/path,"
                " with any / ? # or @ of the password percent-encoded"
            ) from None
        return {
            name: unquote(value) if name in ("user", "username", "password") else value
            for name, value in found.items()
        }

    def _native(self, path: str) -> str:
        """The driver's name for `path`."""
        if "\0" in path:  # a server that is written in C would take it for the end
            raise OSError(errno.EINVAL, "A name cannot hold a NUL")
        if self.traits.has_host:  # not through the driver's URL parser, which cuts at ? and #
            return self._top + path.strip("/")
        url = f"{self.root.scheme}://{path}"
        if settings := self.driver._get_kwargs_from_urls(url):
            raise io.UnsupportedOperation(f"Give {', '.join(settings)} as options, not in the URL")
        return str(self.driver._strip_protocol(url))


class WritingBridge(Bridge):
    def write(self, path: str, data: memoryview, options: WriteOptions) -> None:
        native = self._native(path)
        temporary = posixpath.join(
            posixpath.dirname(native), TEMPORARY_PREFIX + os.urandom(8).hex()
        )
        begun = sent = False
        try:
            with self._pool.session() as session:
                if (old := _replaceable(session, native)) and is_directory(old):
                    raise IsADirectoryError
                begun = True
                session.store(temporary, data, old)
                sent = True
                session.move(temporary, native)
        except BaseException as error:
            if isinstance(error, TransientError):
                error.maybe_applied = sent
            if begun:
                with suppress(OSError), self._pool.session() as session:
                    session.remove(temporary)
            raise

    def delete(self, path: str, version: str | None) -> None:
        native = self._native(path)
        with self._pool.session() as session:
            found = _find(session, native)
            if found and not is_directory(found):
                if version not in (None, describe(path, found).version):
                    raise FileChangedError
            elif not _is_link(session, native):
                raise IsADirectoryError if found else _absence(session, native)
            session.remove(native)

    def mkdir(self, path: str) -> None:
        native = self._native(path)
        with self._pool.session() as session:
            if _replaceable(session, native):
                raise FileExistsError
            try:
                session.fs.mkdir(native, create_parents=False)
            except Exception:
                if _find(session, native):  # another thread was quicker
                    raise FileExistsError from None
                raise

    def rmdir(self, path: str) -> None:
        native = self._native(path)
        with self._pool.session() as session:
            names = [name for name, _ in _children(session, native)]
            if not all(name.startswith(TEMPORARY_PREFIX) for name in names):
                raise _not_empty()
            # Listings omit what a killed writer left, so it must not keep the directory alive.
            for name in names:
                session.remove(posixpath.join(native, name))
            session.fs.rmdir(native)

    def rename(self, source: str, path: str, overwrite: bool) -> None:
        old, new = self._native(source), self._native(path)
        old_place, new_place = self.resolve(source), self.resolve(path)
        with self._pool.session() as session:
            moves_directory = is_directory(_existing(session, old))
            if source.endswith("/") and not moves_directory:
                raise NotADirectoryError
            replaced = _replaceable(session, new)
            if not overwrite:
                reason = "fsspec cannot rename only if the target is missing"
                raise FileExistsError if replaced else io.UnsupportedOperation(reason)
            if old_place == new_place:
                return
            if new_place.startswith(old_place.rstrip("/") + "/"):
                raise OSError(errno.EINVAL, "A directory cannot move into itself")
            if replaced and is_directory(replaced) != moves_directory:
                raise NotADirectoryError if moves_directory else IsADirectoryError
            if replaced and moves_directory:
                if any(_children(session, new)):
                    raise _not_empty()
                session.fs.rmdir(new)
            session.move(old, new)


def _find(session: Session, path: str) -> Details | None:
    try:
        return session.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _existing(session: Session, path: str) -> Details:
    if found := _find(session, path):
        return found
    raise _absence(session, path)


def _file(session: Session, path: str) -> Details:
    if is_directory(found := _existing(session, path)):
        raise IsADirectoryError
    return found


def _absence(session: Session, path: str) -> OSError:
    """Why nothing is at `path`."""
    while (path := posixpath.dirname(path)).strip("/"):
        if found := _find(session, path):
            return FileNotFoundError() if is_directory(found) else NotADirectoryError()
    return FileNotFoundError()


def _replaceable(session: Session, path: str) -> Details | None:
    """What is at `path`, whose directory must exist."""
    found, parent = _find(session, path), posixpath.dirname(path)
    if not found and parent.strip("/") and not is_directory(_existing(session, parent)):
        raise NotADirectoryError
    return found


def _children(session: Session, path: str) -> Iterator[tuple[str, Details]]:
    if path.strip("/") and not is_directory(_existing(session, path)):
        raise NotADirectoryError
    for details in session.ls(path):
        name = posixpath.basename(details["name"].rstrip("/"))
        # A store of keys lists a directory's own marker.
        if name not in ("", ".", "..") and details["name"] != path + "/":
            yield name, details


def _listed(name: str, details: Details) -> Info | str:
    complete = is_directory(details) or details.get("size") is not None
    return describe(name, details) if complete else name


def _followed(session: Session, directory: str, name: str) -> Info:
    target = _find(session, posixpath.join(directory, name))
    info = describe(name, target) if target else Info(name)
    return info._replace(is_link=info.is_dir)


def _is_link(session: Session, path: str) -> bool:
    directory, wanted = posixpath.split(path)
    return any(name == wanted and is_link(found) for name, found in _children(session, directory))


def _not_empty() -> OSError:
    return OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))
