"""fsspec's calls that copy, move and remove."""

import errno
import io
import mimetypes
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from glob import has_magic
from typing import Any, NamedTuple

from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import isfilelike, other_paths, stringify_path

from modfs.errors import located
from modfs.fsspec import options
from modfs.fsspec.content import Content, overwrites
from modfs.fsspec.listing import expand, is_several
from modfs.store import Location
from modfs.trees.copying import Oversight, copy_file, refuse_same_file
from modfs.trees.failures import Failures
from modfs.trees.removing import remove_files
from modfs.trees.transfer import SLOTS, slots_for
from modfs.workers import Task, as_completed
from modfs.writing.directories import make_parents, write_marker
from modfs.writing.files import PUMP_SIZE


class Step(NamedTuple):
    source: str
    target: str
    # None if the source was named outright, and has not been looked at.
    is_dir: bool | None = None
    size: int | None = None


def plan(
    source_fs: Any, sources: Any, target_fs: Any, target: Any, recursive: bool, maxdepth: int | None
) -> list[Step]:
    """Where each file goes, by fsspec's rules for slashes, patterns and existing directories."""
    several = is_several(sources)
    if several and is_several(target):
        pairs = zip(sources, target, strict=True)
        return [Step(source_fs._strip_protocol(a), target_fs._strip_protocol(b)) for a, b in pairs]
    into = None if is_several(target) else Task(_is_directory, target_fs, target).start()
    found = expand(source_fs, sources, recursive, maxdepth)
    top = None if several else source_fs._strip_protocol(sources)
    named = top in found
    if top is not None and (not recursive or maxdepth is not None):
        found = {name: one for name, one in found.items() if not _holds_files(source_fs, name, one)}
    names = sorted(found)
    if not names:
        return []
    if into is None:
        targets = [target_fs._strip_protocol(one) for one in target]
    else:
        keeps_name = into.result() and not _has_slash(sources) if named else len(names) == 1
        base = target_fs._strip_protocol(target)
        # Below a directory, names count from there, whatever else they have in common.
        anchor = [top] if named and top not in found else []
        targets = other_paths(anchor + names, base, keeps_name, flatten=several)[len(anchor) :]
        _refuse_escapes(base, targets)
    return [
        Step(name, goal, one and one["type"] == "directory", one and one["size"])  # type: ignore[arg-type]
        for name, goal in zip(names, targets, strict=True)
        for one in [found[name]]
    ]


def _has_slash(path: Any) -> bool:
    return str(stringify_path(path)).endswith("/")


def _is_directory(fs: Any, path: Any) -> bool:
    # Credentials that may write but not list can still upload a file.
    with suppress(PermissionError):
        return _has_slash(path) or bool(fs.isdir(path))
    return False


def _holds_files(fs: Any, name: str, details: dict[str, Any] | None) -> bool:
    return bool((details or fs.info(name))["type"] == "directory")


def _refuse_escapes(base: str, targets: list[str]) -> None:
    for target in targets:
        if ".." in target[len(base) :].split("/"):
            raise OSError(errno.EINVAL, "The name would lead outside the target", target)


def run(steps: list[Step], work: Callable[[Step, Any], None], callback: Any) -> None:
    """Does the steps, many at a time, as if in order."""

    def watched(step: Step) -> None:
        with callback.branched(step.source, step.target) as child:
            work(step, child)

    def weigh(step: Step) -> int:
        return slots_for(step.size or 0)

    targets = {step.target for step in steps}
    independent = len(targets) == len(steps) and targets.isdisjoint(step.source for step in steps)
    callback.set_size(len(steps))
    for _, task in as_completed(watched, steps, SLOTS if independent else 1, weigh):
        task.result()
        callback.relative_update(1)


class Transfers(Content):
    def get(
        self,
        rpath: Any,
        lpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **_: Any,
    ) -> None:
        steps = plan(self, rpath, LocalFileSystem(), lpath, recursive, maxdepth)
        run(steps, self._download, callback)

    def get_file(
        self,
        rpath: Any,
        lpath: Any = None,
        callback: Any = DEFAULT_CALLBACK,
        outfile: Any = None,
        **kwargs: Any,
    ) -> None:
        if outfile is None and not isfilelike(lpath):
            target = LocalFileSystem._strip_protocol(lpath)
            self._download(Step(rpath, target), callback, kwargs.get("version_id"))
            return
        with self.open(rpath, **kwargs) as file:
            _pump(file, outfile or lpath, file.size, callback)

    def _download(self, step: Step, callback: Any, version_id: str | None = None) -> None:
        name, version_id = self._split_version(step.source, version_id)
        if not version_id:
            self._carry(self._locate(name), self.modfs.locate(step.target), step, callback)
            return
        with self.modfs.open(step.target, "wb", parents=True) as file:
            self.get_file(name, outfile=file, callback=callback, version_id=version_id)

    def put(
        self,
        lpath: Any,
        rpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **kwargs: Any,
    ) -> None:
        steps = plan(LocalFileSystem(), lpath, self, rpath, recursive, maxdepth)
        run(_without_implied(steps), partial(self._upload, **kwargs), callback)

    def put_file(
        self,
        lpath: Any,
        rpath: Any,
        callback: Any = DEFAULT_CALLBACK,
        mode: str = "overwrite",
        **kwargs: Any,
    ) -> None:
        self._upload(Step(LocalFileSystem._strip_protocol(lpath), rpath), callback, mode, **kwargs)

    def _upload(self, step: Step, callback: Any, mode: str = "overwrite", **kwargs: Any) -> None:
        if os.path.isdir(step.source):
            self._make_directory(self._locate(step.target))
            return
        size = os.path.getsize(step.source)
        guessed = {"content_type": mimetypes.guess_type(step.source)[0]}  # as s3fs does
        how = options.for_writing(kwargs)
        if "metadata" in self.modfs.abilities(self._url(step.target)):
            how = guessed | how
        with (
            open(step.source, "rb") as source,
            self.open(step.target, "wb" if overwrites(mode) else "xb", size_hint=size, **how) as to,
        ):
            _pump(source, to, size, callback)

    def copy(
        self,
        path1: Any,
        path2: Any,
        recursive: bool = False,
        maxdepth: int | None = None,
        on_error: str | None = None,
        callback: Any = DEFAULT_CALLBACK,
        **kwargs: Any,
    ) -> None:
        _refuse_arguments("copy", kwargs)

        def copy(step: Step, callback: Any) -> None:
            with suppress(*[FileNotFoundError] if on_error == "ignore" else []):
                self._carry(self._locate(step.source), self._locate(step.target), step, callback)

        steps = plan(self, path1, self, path2, recursive, maxdepth)
        run(_without_implied(steps), copy, callback)

    def cp_file(
        self, path1: Any, path2: Any, callback: Any = DEFAULT_CALLBACK, **kwargs: Any
    ) -> None:
        _refuse_arguments("copy", kwargs)
        self._carry(self._locate(path1), self._locate(path2), Step(path1, path2), callback)

    def mv(
        self,
        path1: Any,
        path2: Any,
        recursive: bool = False,
        maxdepth: int | None = None,
        **kwargs: Any,
    ) -> None:
        _refuse_arguments("move", kwargs)
        if self._strip_protocol(path1) == self._strip_protocol(path2):
            return
        steps = plan(self, path1, self, path2, recursive, maxdepth)
        if not steps and not has_magic(self._url(path1)):
            raise self._locate(path1).error(errno.EISDIR)
        if len({step.target for step in steps}) < len(steps):
            raise OSError(errno.EINVAL, "Two files would move to one name", str(path2))
        for step in steps:
            if step.target.startswith(step.source + "/"):
                raise OSError(errno.EINVAL, "A tree cannot go into itself", self._url(step.target))

        def move(step: Step, _: Any) -> None:
            if step.is_dir:
                self._make_directory(self._locate(step.target))
            elif step.source != step.target:
                self.modfs.rename(self._url(step.source), self._url(step.target), parents=True)

        run(_without_implied(steps), move, DEFAULT_CALLBACK)
        self._remove([], [step.source for step in steps if step.is_dir and step[0] != step[1]])

    def _carry(self, source: Location, target: Location, step: Step, callback: Any) -> None:
        if step.is_dir:
            self._make_directory(target)
            return
        refuse_same_file(source, target)
        make_parents(target)
        lock = threading.Lock()

        def progress(size: int) -> None:
            with lock:
                callback.relative_update(size)

        if callback is not DEFAULT_CALLBACK:
            callback.set_size(self.modfs.stat(source.url).size if step.size is None else step.size)
        try:
            copy_file(source.as_file(), target.as_file(), True, Oversight(progress))
        except (FileNotFoundError, IsADirectoryError):
            if step.is_dir is False or not self.modfs.isdir(source.url):
                raise
            self._make_directory(target)

    def _make_directory(self, where: Location) -> None:
        if where.store.is_tree or not where.path:
            self.modfs.makedirs(where.url)
        else:
            write_marker(where)

    def mkdir(self, path: Any, create_parents: bool | None = None, **_: Any) -> None:
        where = self._locate(path)
        if where.store.is_tree:
            if create_parents is not False:
                make_parents(where)
            self.modfs.mkdir(where.url)
        elif where.path:
            # Asked for with its parents, it is as free as `makedirs`. pyarrow does that for each
            # partition, and could not read the dataset through s3fs if markers were in it.
            if not create_parents:
                write_marker(where)
        elif self.modfs.exists(where.url):
            raise where.error(errno.EEXIST)
        else:
            raise located(io.UnsupportedOperation("modfs never creates a bucket"), where.shown)

    def makedirs(self, path: Any, exist_ok: bool = False) -> None:
        # Libraries call this before each write, which on an object store needs no directory.
        if not exist_ok or (self._strip_protocol(path) and self._locate(path).store.is_tree):
            self.modfs.makedirs(self._url(path), exist_ok)

    def rmdir(self, path: Any) -> None:
        self.modfs.rmdir(self._url(path))

    def rm_file(self, path: Any, **_: Any) -> None:
        """As in s3fs, a file that is missing is no error."""
        if self._split_version(path)[1]:
            raise io.UnsupportedOperation("modfs does not remove one version of a file")
        # A store would take a directory for a missing file.
        is_dir = Task(_is_directory, self, self._strip_protocol(path)).start()
        self._remove([self._strip_protocol(path)], [])
        if is_dir.result():
            raise self._locate(path).error(errno.EISDIR)

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None, **_: Any) -> None:
        if not is_several(path) and (not has_magic(self._url(path)) or self.exists(path)):
            if not recursive:
                return self.rm_file(path)
            if maxdepth is None:
                try:
                    return self.modfs.rmtree(self._url(path), allow_root=True)
                except NotADirectoryError:
                    return self._remove([self._strip_protocol(path)], [])
        found = expand(self, path, recursive, maxdepth)
        directories = {name for name, one in found.items() if one and one["type"] == "directory"}
        return self._remove(sorted(found.keys() - directories), sorted(directories) * recursive)

    def _remove(self, files: list[str], directories: list[str]) -> None:
        """Removes files, and then the directories (listed parents first) that are empty."""
        by_store: dict[Location, tuple[list[str], list[str]]] = {}
        for is_dir, names in enumerate((files, directories)):
            for where in map(self._locate, names):
                if where.path:
                    paths = by_store.setdefault(where.at(""), ([], []))
                    marker = "/" if is_dir and not where.store.is_tree else ""
                    paths[is_dir and where.store.is_tree].append(where.path + marker)
        for top, (keys, real_directories) in by_store.items():
            top.require("write", "remove files")
            failures = Failures("remove", top)
            remove_files(top, keys, failures)
            failures.raise_any()
            for path in reversed(real_directories):
                if not self.modfs.listdir(url := top.at(path).url):
                    self.modfs.rmdir(url)


def _without_implied(steps: list[Step]) -> list[Step]:
    """Leaves out the subdirectories that hold something, which need no marker."""
    parents = {step.target.rpartition("/")[0] for step in steps}
    directories = {step.target for step in steps if step.is_dir}
    implied = {name for name in directories & parents if name.rpartition("/")[0] in directories}
    return [step for step in steps if not (step.is_dir and step.target in implied)]


def _pump(source: Any, target: Any, size: int, callback: Any) -> None:
    callback.set_size(size)
    while data := source.read(PUMP_SIZE):
        target.write(data)
        callback.relative_update(len(data))


def _refuse_arguments(action: str, arguments: dict[str, Any]) -> None:
    if unknown := options.given(arguments):
        raise ValueError(f"modfs cannot honour {min(unknown)!r} in a {action}")
