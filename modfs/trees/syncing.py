"""Makes a tree like another, copying only what is not known to be there already."""

import errno
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from modfs.backend import Info
from modfs.listing.lookup import stat_file
from modfs.listing.scan import Item, descendants, path_of
from modfs.store import Location
from modfs.trees.copying import copy_file
from modfs.trees.likeness import Side, is_same, mark_of
from modfs.trees.removing import remove_directories, remove_files
from modfs.trees.transfer import TreeTransfer
from modfs.workers import Task

# Called with "copy" or "delete" and the URL in the target, once that is done.
Report = Callable[[str, str], object]


@dataclass
class Synced:
    """The numbers of files."""

    copied: int = 0
    skipped: int = 0
    deleted: int = 0


class Sync(TreeTransfer):
    def __init__(
        self,
        source: Location,
        target: Location,
        delete: bool,
        dry_run: bool,
        size_and_time: bool,
        report: Report,
        progress: Callable[[int], object],
    ) -> None:
        super().__init__(source, target, progress=progress)
        self._delete, self._dry_run, self._size_and_time = delete, dry_run, size_and_time
        self._report, self._lock = report, threading.Lock()
        self.counts = Synced()
        # What the target holds, by relative path. Whatever the source has too is taken out.
        self._there = Task(self._list_target)
        # The directories of the source, as relative paths.
        self._directories_needed = {""}

    def run(self) -> None:
        self._refuse_what_cannot_work()
        self.target.require("list", "be the target of a sync")
        if self._delete and self._origin.startswith(self._inside):
            reason = "The source is inside the target, so it would be deleted"
            raise OSError(errno.EINVAL, reason, self.target.shown)
        self._there.start()
        super().run()
        if self._delete:
            self._delete_the_rest()

    def _list_target(self) -> dict[str, Item]:
        try:
            items = chain.from_iterable(descendants(self.target, must_exist=False))
            return {path_of(item)[len(self._to.path) :]: item for item in items}
        except FileNotFoundError:
            if not self.target.store.is_tree:
                raise
            return {}

    def _make_target(self) -> None:
        self._there.result()
        if not self._dry_run:
            super()._make_target()

    def _without_implied(self, items: Iterator[Item]) -> Iterator[Item]:
        for item in super()._without_implied(items):
            relative = path_of(item)[len(self._from.path) :]
            while (relative := relative[: relative.rfind("/") + 1]) not in self._directories_needed:
                self._directories_needed.add(relative)
                relative = relative[:-1]
            yield item

    def _copy(self, item: Item) -> str | None:
        path = path_of(item)
        relative = path[len(self._from.path) :]
        old = self._there.result().pop(relative, None)
        if path[-1:] in "/":
            return None if old or self._dry_run else super()._copy(item)
        source, target = self._from.at(path), self._target_for(path)
        listed = item if isinstance(item, Info) else stat_file(source)
        if old and is_same(Side(source, listed), Side.of(target, old), self._size_and_time):
            with self._lock:
                self.counts.skipped += 1
            return None
        if not self._dry_run:
            self._prepare(target)
            if "metadata" in target.store.abilities:
                info = listed if isinstance(item, str) else stat_file(source)
                copy_file(source, target, True, self._oversight, info, mark_of(source, info))
            else:
                copy_file(source, target, True, self._oversight)
        with self._lock:
            self.counts.copied += 1
            self._report("copy", target.url)
        return None

    def _delete_the_rest(self) -> None:
        """Runs only once every file has arrived."""
        if not (self.counts.copied or self.counts.skipped):
            reason = "The source holds no file, so nothing is deleted"
            raise OSError(errno.EINVAL, reason, self.source.shown)
        is_tree = self.target.store.is_tree
        files: list[str] = []
        directories: list[str] = []
        for relative, item in self._there.result().items():
            if relative in self._directories_needed:
                continue
            if isinstance(item, Info) and item.is_link:
                files.append(item.path[:-1])
            else:
                (directories if is_tree and relative[-1] == "/" else files).append(path_of(item))
        if not self._dry_run:
            remove_files(self.target, files, self._failures)
            remove_directories(self.target, directories, self._failures)
            self._failures.raise_any()
        for path in files:
            if path[-1] != "/":
                self.counts.deleted += 1
                self._report("delete", self.target.at(path).url)
