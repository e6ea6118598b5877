"""sqlite://NAME.db/path: files as the rows of an SQLite database, which processes can share."""

import errno
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import modfs
from modfs import Chunk, Info, Page, Query, Want, WriteOptions

SCHEMA = "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, mtime, version, data BLOB)"
INFO = "SELECT path, length(data), mtime, version FROM files"
PAGE = 1000

# SQLite must not be inside a transaction at a fork, so a fork waits for this.
busy = threading.Lock()
os.register_at_fork(before=busy.acquire, after_in_parent=busy.release, after_in_child=busy.release)


class Sqlite(modfs.Backend):
    traits = modfs.Traits(ordered=True, exclusive_create=True, compare_and_swap=True)

    def __init__(self, root: modfs.Root, directory: str = ".", durable: bool = True) -> None:
        self._file = Path(directory, root.host).expanduser().resolve()
        self._setup = f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}; {SCHEMA}"

    def stat(self, path: str) -> Info:
        with self._transaction() as db:
            return _stat(db, path)

    def read(self, path: str, start: int, stop: int, want: Want) -> Chunk:
        with self._transaction() as db:
            info = _stat(db, path)
            (row,) = db.execute("SELECT rowid FROM files WHERE path = ?", [path]).fetchone()
            with db.blobopen("files", "data", row, readonly=True) as blob:
                return Chunk(blob[start:stop], info.size, info.version)

    def scan(self, query: Query) -> Page:
        limit = min(query.limit or PAGE, PAGE)
        # No character of a path is as high as the byte FF, so the range is all with the prefix.
        where = "path >= ?1 AND path < ?1 || x'ff' AND path > ?2 ORDER BY path LIMIT ?3"
        values = query.prefix, query.token or query.after, limit
        with self._transaction() as db:
            found = [Info(*row) for row in db.execute(f"{INFO} WHERE {where}", values)]
        return Page(found, found[-1].path if len(found) == limit else None)

    def write(self, path: str, data: memoryview, options: WriteOptions) -> str:
        version = uuid.uuid4().hex
        with self._transaction("IMMEDIATE") as db:
            old = _find(db, path)
            if old and options.must_not_exist:
                raise FileExistsError
            if options.if_version and not (old and old.version == options.if_version):
                raise modfs.FileChangedError
            db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (path, time.time(), version, data))
        return version

    def delete(self, path: str, version: str | None) -> None:
        with self._transaction("IMMEDIATE") as db:
            if version not in (None, _stat(db, path).version):
                raise modfs.FileChangedError
            db.execute("DELETE FROM files WHERE path = ?", [path])

    def resolve(self, path: str) -> str:
        return f"{self._file}/{path}"

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with busy, closing(sqlite3.connect(self._file, isolation_level=None)) as db, db:
                db.executescript(f"{self._setup}; BEGIN {kind}")
                yield db
        except (sqlite3.DataError, OverflowError) as error:
            raise OSError(errno.EFBIG, "SQLite holds files of up to 1 GB") from error
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise modfs.TransientError(str(error), maybe_applied=False) from error
            raise OSError(str(error)) from error


def _find(db: sqlite3.Connection, path: str) -> Info | None:
    row = db.execute(f"{INFO} WHERE path = ?", [path]).fetchone()
    return Info(*row) if row else None


def _stat(db: sqlite3.Connection, path: str) -> Info:
    if info := _find(db, path):
        return info
    raise FileNotFoundError


@modfs.hookimpl
def modfs_plugins() -> list[modfs.Plugin]:
    return [modfs.Plugin("sqlite", Sqlite)]
