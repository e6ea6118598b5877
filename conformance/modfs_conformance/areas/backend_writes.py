"""Each of the backend's ways to publish a file: `write`, `upload`, `create` and `copy`.

They are separate code in a plugin, so each rule here is a case for each of them.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from modfs import FileChangedError, WriteOptions
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect, raises
from modfs_conformance.parallel import sole_winner, together
from modfs_conformance.site import DATA, Site, noise

RACES = 3


class Staged(NamedTuple):
    """A write of "file" that lacks only its last step."""

    commit: Callable[[], str | None]
    abort: Callable[[], object] = lambda: None


Route: TypeAlias = Callable[[Site, memoryview, WriteOptions], Staged]


def _write(s: Site, data: memoryview, options: WriteOptions) -> Staged:
    return Staged(partial(s.backend.write, s.path("file"), data, options))


def _upload(s: Site, data: memoryview, options: WriteOptions) -> Staged:
    upload = s.recorded(s.backend.upload(s.path("file"), options), "upload")
    return Staged(partial(upload.commit, [upload.part(1, data)]), upload.abort)


def _create(s: Site, data: memoryview, options: WriteOptions) -> Staged:
    made = s.backend.create(s.path("file"), options)
    confirm(made is not None, "a sink for a regular file", made)
    assert made is not None
    sink = s.recorded(made, "sink")
    sink.write(data[:2])
    sink.write(data[2:])
    return Staged(sink.commit, sink.abort)


def _copy(s: Site, data: memoryview, options: WriteOptions) -> Staged:
    name = f"source-{os.urandom(4).hex()}"
    s.put(name, bytes(data), s.write_options(content_type=options.content_type))
    return Staged(partial(s.backend.copy, s.source(name), s.path("file"), options))


ROUTES: dict[str, Route] = {"write": _write, "upload": _upload, "create": _create, "copy": _copy}
IN_STEPS = ("upload", "create")
FROM_MEMORY = ("write", *IN_STEPS)


class Way(NamedTuple):
    s: Site
    route: Route

    @contextmanager
    def staged(self, data: bytes | memoryview, **options: Any) -> Iterator[Staged]:
        staged = self.route(self.s, memoryview(data), self.s.write_options(**options))
        with self.s.aborting(staged.abort):
            yield staged

    def publish(self, data: bytes | memoryview, **options: Any) -> str | None:
        with self.staged(data, **options) as staged:
            return staged.commit()


Rule: TypeAlias = Callable[[Site, Way], None]


def for_each(*needs: str, routes: tuple[str, ...] = tuple(ROUTES)) -> Callable[[Rule], Rule]:
    def declare(rule: Rule) -> Rule:
        for name in routes:
            conditional = {"exclusive_create", "compare_and_swap"} & set(needs)
            more = ["conditional_copy"] if name == "copy" and conditional else []

            def check(s: Site, route: Route = ROUTES[name]) -> None:
                rule(s, Way(s, route))

            case(f"Backend.{name}", *needs, *more, name=f"backend_{name}_{rule.__name__}")(check)
        return rule

    return declare


@for_each()
def stores_a_file_and_returns_its_version(s: Site, way: Way) -> None:
    version = way.publish(data := noise(70_001))
    expect(s.stored(), data)
    s.agrees(version, s.version())


@for_each()
def leaves_nothing_of_a_longer_file(s: Site, way: Way) -> None:
    s.file(data=b"a longer, older file")
    way.publish(DATA)
    expect(s.stored(), DATA)


@for_each(routes=FROM_MEMORY)
def stores_an_empty_file(s: Site, way: Way) -> None:
    s.file()
    way.publish(b"")
    s.holds({"file": b""})


@for_each(routes=FROM_MEMORY)
def does_not_keep_the_callers_buffer(s: Site, way: Way) -> None:
    buffer = bytearray(DATA)
    with way.staged(memoryview(buffer)) as staged:
        if way.route is not _write:
            buffer[:] = b"soon"
        staged.commit()
    buffer[:] = b"late"
    expect(s.stored(), DATA)


@for_each(routes=FROM_MEMORY)
def takes_a_view_of_part_of_a_buffer(s: Site, way: Way) -> None:
    way.publish(memoryview(b"[[test]]")[2:-2])
    expect(s.stored(), DATA)


@for_each(routes=FROM_MEMORY)
def takes_the_size_hint_for_a_hint(s: Site, way: Way) -> None:
    for hint in (1, 1000):
        way.publish(data := b"hinted %d" % hint, size_hint=hint)
        expect(s.stored(), data)


@for_each()
def leaves_one_whole_file_after_a_race(s: Site, way: Way) -> None:
    contents = [noise(20_000 + number, number) for number in range(4)]

    def publish(number: int) -> None:
        # In some stores, one commit drops the parts of the other uploads.
        with suppress(OSError) if way.route is _upload else nullcontext():
            way.publish(contents[number])

    together(publish, len(contents))
    confirm((found := s.stored()) in contents, "one of the files that were written", found)


@for_each("exclusive_create")
def creates_a_file_that_must_not_exist(s: Site, way: Way) -> None:
    way.publish(DATA, must_not_exist=True)
    expect(s.stored(), DATA)


@for_each("exclusive_create")
def spares_a_file_that_must_not_exist(s: Site, way: Way) -> None:
    for old in (DATA, b""):
        s.file(data=old)
        with raises(FileExistsError):
            way.publish(b"new", must_not_exist=True)
        expect(s.stored(), old)


@for_each("exclusive_create", routes=IN_STEPS)
def spares_a_file_that_appeared_before_the_commit(s: Site, way: Way) -> None:
    with way.staged(b"new", must_not_exist=True) as staged:
        s.file()
        with raises(FileExistsError):
            staged.commit()
        staged.abort()
    s.holds({"file": DATA})


@for_each("exclusive_create")
def has_one_winner_in_a_race_to_create(s: Site, way: Way) -> None:
    def create(number: int) -> None:
        way.publish(b"by %d" % number, must_not_exist=True)

    for _ in range(RACES):
        winner = sole_winner(create, FileExistsError)
        expect(s.stored(), b"by %d" % winner)
        s.backend.delete(s.path("file"), None)


@for_each("compare_and_swap")
def replaces_the_version_that_it_names(s: Site, way: Way) -> None:
    s.file()
    old = s.version()
    new = way.publish(b"new!", if_version=old)
    expect((s.stored(), new, new == old), (b"new!", s.version(), False))


@for_each("compare_and_swap")
def spares_a_later_version(s: Site, way: Way) -> None:
    s.file(data=b"old!")
    old = s.version()
    s.file()
    with raises(FileChangedError):
        way.publish(b"new", if_version=old)
    expect(s.stored(), DATA)


@for_each("compare_and_swap")
def does_not_bring_back_a_version_that_was_deleted(s: Site, way: Way) -> None:
    s.file()
    old = s.version()
    s.backend.delete(s.path("file"), None)
    with raises(FileChangedError, FileNotFoundError):  # the core turns the second into the first
        way.publish(b"new", if_version=old)
    expect(s.stored(), None)


@for_each("compare_and_swap", routes=IN_STEPS)
def spares_a_version_that_appeared_before_the_commit(s: Site, way: Way) -> None:
    s.file(data=b"old!")
    with way.staged(b"new", if_version=s.version()) as staged:
        s.file()
        with raises(FileChangedError):
            staged.commit()
        staged.abort()
    s.holds({"file": DATA})


@for_each("compare_and_swap")
def has_one_winner_in_a_race_to_swap(s: Site, way: Way) -> None:
    def swap(turn: int, old: str | None, number: int) -> None:
        way.publish(b"turn %d by %d" % (turn, number), if_version=old)

    s.file()
    for turn in range(RACES):
        winner = sole_winner(partial(swap, turn, s.version()), FileChangedError)
        expect(s.stored(), b"turn %d by %d" % (turn, winner))


@for_each("metadata")
def stores_the_description_and_the_write_id(s: Site, way: Way) -> None:
    described = {"content_type": "text/x-test", "metadata": {"colour": "red"}, "write_id": "ab12"}
    way.publish(DATA, **described)
    info = s.backend.stat(s.path("file"))
    expect({name: getattr(info, name) for name in described}, described)


@for_each(routes=IN_STEPS)
def shows_no_new_file_before_the_commit(s: Site, way: Way) -> None:
    with way.staged(noise(70_001)) as staged:
        s.holds({})
        with raises(FileNotFoundError):
            s.backend.stat(s.path("file"))
        staged.commit()
    s.holds({"file": noise(70_001)})


@for_each(routes=IN_STEPS)
def keeps_the_old_file_until_the_commit(s: Site, way: Way) -> None:
    s.file()
    with way.staged(noise(70_001)) as staged:
        s.holds({"file": DATA})
        staged.commit()


@for_each(routes=IN_STEPS)
def leaves_nothing_after_an_abort(s: Site, way: Way) -> None:
    with way.staged(DATA) as staged:
        staged.abort()
    s.holds({})


@for_each(routes=IN_STEPS)
def keeps_the_old_file_after_an_abort(s: Site, way: Way) -> None:
    s.file()
    with way.staged(b"new") as staged:
        staged.abort()
    s.holds({"file": DATA})


@for_each(routes=IN_STEPS)
def keeps_two_writes_of_one_file_apart(s: Site, way: Way) -> None:
    with way.staged(b"first") as first, way.staged(b"the second") as second:
        second.abort()
        first.commit()
    s.holds({"file": b"first"})
