"""A file or directory as a listing or `stat` found it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from modfs import urls
from modfs.backend import Info
from modfs.errors import FileChangedError
from modfs.listing.lookup import stat_file
from modfs.listing.scan import Item, path_of
from modfs.opening import open_location
from modfs.reading.lookahead import LookAhead
from modfs.reading.opened import Opened, read_opened, read_whole
from modfs.store import Location

if TYPE_CHECKING:
    from modfs.stores import Stores


class _Batch(NamedTuple):
    """What the entries of one page share."""

    origin: Location
    look_ahead: LookAhead | None = None
    files: Sequence[Info] = ()
    first: int = 0


class Entry:
    """A snapshot: its attributes do not follow later changes to the file."""

    __slots__ = ("_batch", "_index", "_item")

    def __init__(self, item: Item, batch: _Batch, index: int = -1) -> None:
        self._item = item
        self._batch = batch
        self._index = index

    @classmethod
    def of(cls, where: Location, info: Info) -> "Entry":
        return cls(info._replace(path=where.path), _Batch(where))

    @property
    def url(self) -> str:
        """A directory's has no closing slash, unless it would then name something else."""
        item = self._item
        path = item if isinstance(item, str) else item.path
        if path[-1:] == "/" and path[-2:-1] not in "/":
            path = path[:-1]
        return self._batch.origin.prefix + path

    @property
    def name(self) -> str:
        return path_of(self._item).removesuffix("/").rpartition("/")[2]

    @property
    def is_dir(self) -> bool:
        item = self._item
        return item[-1] == "/" if isinstance(item, str) else item.is_dir

    @property
    def size(self) -> int:
        return 0 if self.is_dir else self.info.size

    @property
    def mtime(self) -> float | None:
        """Seconds since the epoch, if the store knows."""
        return self.info.mtime

    @property
    def version(self) -> str | None:
        return None if self.is_dir else self.info.version

    @property
    def content_type(self) -> str | None:
        """Like `metadata`, known after `stat`; most stores leave it out of listings."""
        return self.info.content_type

    @property
    def metadata(self) -> Mapping[str, str] | None:
        return self.info.metadata

    @property
    def info(self) -> Info:
        """The plugin's own record."""
        if isinstance(self._item, str):
            self._item = stat_file(self._where())._replace(path=self._item)
        return self._item

    def read_bytes(self) -> bytes:
        """The listed version; or the current one, if that is gone or was changed from here."""
        if listed := self._listed(whole=True):
            with suppress(FileChangedError):
                return read_opened(listed)
        return read_whole(self._where().as_file())

    def open(self, mode: str = "r", **options: Any) -> IO[Any]:
        """As `modfs.open`. Reading gives the same version as `read_bytes`."""
        reads = set(mode) <= set("rbt") and not options.get("version_id")
        return open_location(self._where(), mode, self._listed(False) if reads else None, **options)

    def _where(self) -> Location:
        return self._batch.origin.at(path_of(self._item))

    def _listed(self, whole: bool) -> Opened | None:
        _, look_ahead, files, first = self._batch
        if look_ahead and self._index >= 0:
            return look_ahead.visit(files, first, self._index, whole)
        return None

    def __modfs_url__(self) -> str:
        # The slash tells a directory from a file of the same name.
        return self._where().as_directory().url if self.is_dir else self.url

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Entry):
            return NotImplemented
        return (self.url, self.is_dir, self.version) == (other.url, other.is_dir, other.version)

    def __hash__(self) -> int:
        return hash(self.url)

    def __repr__(self) -> str:
        return f"<Entry {urls.redacted(self.url)!r}{' (directory)' if self.is_dir else ''}>"

    def __reduce__(self) -> tuple[Any, ...]:
        where = self._where()
        return _revive, (where.store.owner, where.url, self._item)


def _revive(stores: "Stores", url: str, item: Item) -> Entry:
    return Entry(item, _Batch(stores.locate(url)))


def entries(
    where: Location, batches: Iterable[Sequence[Item]], dirs: bool
) -> Iterator[list[Entry]]:
    """The entries for each batch of a listing of `where`; of directories too, if `dirs`."""
    plain = _Batch(where)
    look_ahead = None if where.store.native else LookAhead(where)
    first = 0
    for items in batches:
        if look_ahead is None:
            if not dirs and items and where.store.is_tree and path_of(items[-1])[-1] == "/":
                items = items[:-1]  # in a tree's descendants, only a batch's last is a directory
            if dirs or where.store.is_tree:
                yield [Entry(item, plain) for item in items]
                continue
        files: list[Info] = []
        batch, found = _Batch(where, look_ahead, files, first), []
        for item in items:
            if path_of(item)[-1] == "/":
                if dirs:
                    found.append(Entry(item, plain))
            elif isinstance(item, str):
                found.append(Entry(item, plain))
            else:
                found.append(Entry(item, batch, len(files)))
                files.append(item)
        first += len(files)
        yield found
