"""Copies or moves a whole tree, many files at a time."""

import errno
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain

from modfs.backend import Info
from modfs.listing.scan import Item, descendants, path_of
from modfs.store import Location
from modfs.trees.copying import Oversight, copy_file
from modfs.trees.failures import Failures
from modfs.trees.removing import remove_directories, remove_files
from modfs.workers import MAX_THREADS, as_completed
from modfs.writing.directories import delete_unchanged, makedirs, write_marker
from modfs.writing.many import BYTES_A_SLOT

SLOTS = MAX_THREADS // 2
MAX_LINK_DEPTH = 16


def slots_for(size: int) -> int:
    """Large files take more, so that they go few at a time."""
    return min(SLOTS // 8, 1 + size // BYTES_A_SLOT)


class TreeTransfer:
    def __init__(
        self,
        source: Location,
        target: Location,
        overwrite: bool = True,
        move: bool = False,
        progress: Callable[[int], object] = lambda size: None,
    ) -> None:
        self.source, self.target = source, target
        self._from, self._to = source.as_directory(), target.as_directory()
        self._overwrite, self._move = overwrite, move
        self._oversight = Oversight(progress, threading.Event())
        self._failures = Failures("move" if move else "copy", source)
        self._origin, self._inside = _as_prefix(source.resolved()), _as_prefix(target.resolved())
        self._directories = [self._from.path]
        self._make_once = lru_cache(1024)(self._make_directory)

    def run(self) -> None:
        self._refuse_what_cannot_work()
        items = self._items(self.source, 0)
        first = next(items, None)  # a missing source raises before the target is made
        self._make_target()
        pending = self._without_implied(chain([first] if first else [], items))
        copied: list[tuple[str, str | None]] = []
        stopping = self._oversight.stopping
        for item, task in as_completed(self._copy, pending, SLOTS, self._weigh, stopping):
            if self._failures.note(self._from.at(path_of(item)), task) and self._move:
                copied.append((path_of(item), task.result()))
        self._failures.raise_any()
        if self._move:
            self._remove_source(copied)

    def _refuse_what_cannot_work(self) -> None:
        self.target.require("write", "write")
        if self._move:
            self.source.require("write", "remove files")
        if self._inside.startswith(self._origin):
            raise OSError(errno.EINVAL, "A tree cannot go into itself", self.target.shown)

    def _make_target(self) -> None:
        if self.target.store.is_tree:
            makedirs(self.target)

    def _items(self, directory: Location, depth: int) -> Iterator[Item]:
        for batch in descendants(directory, onerror=self._failures.add):
            for item in batch:
                if not (isinstance(item, Info) and item.is_link):
                    yield item
                    continue
                link = directory.at(item.path)
                holder = _as_prefix(link.at(item.path[:-1].rpartition("/")[0] or ".").resolved())
                goal = _as_prefix(link.resolved())
                if self._move:
                    reason = "A link to a directory cannot be moved to another store"
                    self._failures.add(link, OSError(errno.EXDEV, reason))
                elif (
                    depth >= MAX_LINK_DEPTH
                    or holder.startswith(goal)
                    or self._inside.startswith(goal)
                ):
                    self._failures.add(link, link.error(errno.ELOOP))
                else:
                    yield item.path
                    yield from self._items(link, depth + 1)

    def _without_implied(self, items: Iterator[Item]) -> Iterator[Item]:
        """Leaves out the directories of a tree that hold something: their files will make them."""
        if not self.source.store.is_tree:
            yield from items
            return
        waiting: str | None = self._from.path
        for item in items:
            path = path_of(item)
            if waiting is not None and not path.startswith(waiting):
                yield waiting
            waiting = path if path[-1] == "/" else None
            if waiting is None:
                yield item
            elif self._move:
                self._directories.append(path)
        if waiting is not None:
            yield waiting

    def _weigh(self, item: Item) -> int:
        if self.source.store.native and self.target.store.native:
            return SLOTS // 4
        if isinstance(item, str):
            try:
                item = (
                    self.source.store.backend.stat(item) if self.source.store.native else Info(item)
                )
            except OSError:
                return 1
        return slots_for(item.size)

    def _copy(self, item: Item) -> str | None:
        path = path_of(item)
        self._prepare(target := self._target_for(path))
        if path[-1:] not in "/":
            return copy_file(self._from.at(path), target, self._overwrite, self._oversight)
        if not target.store.is_tree and target.path:
            write_marker(target)
        return None

    def _target_for(self, path: str) -> Location:
        relative = path[len(self._from.path) :]
        target = self._to.at(self._to.path + relative)
        if target.store.is_tree:
            names = relative.removesuffix("/").split("/") if relative else []
            if {"", ".", ".."} & set(names) or "\0" in relative:
                raise OSError(errno.EINVAL, "The name has no safe form in the target", target.shown)
        return target

    def _prepare(self, target: Location) -> None:
        if target.store.is_tree:
            self._make_once(target.path.rpartition("/")[0] + "/")
        if target.path[-1:] not in "/":
            self._check_inside(target)

    def _make_directory(self, path: str) -> None:
        self._check_inside(self._to.at(path))
        makedirs(self._to.at(path))

    def _check_inside(self, target: Location) -> None:
        resolved = _as_prefix(target.resolved())
        if not resolved.startswith(self._inside):
            raise OSError(errno.EINVAL, "A link leads outside the target", target.shown)
        # There it would be listed again, or replace a file that is not yet copied.
        if resolved.startswith(self._origin):
            raise OSError(errno.EINVAL, "It would land inside the source", target.shown)

    def _remove_source(self, copied: list[tuple[str, str | None]]) -> None:
        """Runs only once every file has arrived."""
        is_tree = self.source.store.is_tree
        files = [(self._from.at(path), version) for path, version in copied if path[-1:] not in "/"]
        width = 4 if self.source.store.native else SLOTS
        for (where, _), task in as_completed(lambda file: delete_unchanged(*file), files, width):
            self._failures.note(where, task)
        if is_tree:
            remove_directories(self.source, self._directories, self._failures)
        elif not self._failures:
            markers = (path for path, _ in copied if path[-1] == "/")
            remove_files(self.source, markers, self._failures)
        self._failures.raise_any()


def _as_prefix(resolved: str) -> str:
    return resolved if resolved.endswith("/") else resolved + "/"
