"""Writing files whose bytes are all at hand, one or many."""

import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from modfs.errors import is_outage, partial_failure
from modfs.store import Location
from modfs.workers import MAX_THREADS, as_completed
from modfs.writing.directories import make_parents
from modfs.writing.outcome import called_off, check_wanted
from modfs.writing.sinks import write_all, write_options

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A file counts as one more for each such share, which bounds the bytes in flight.
BYTES_A_SLOT = 512 << 10


class _Job(NamedTuple):
    number: int
    where: Location
    data: bytes
    ended: threading.Event


def as_bytes(data: "ReadableBuffer") -> memoryview:
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def write_bytes(where: Location, data: memoryview, parents: bool = False, **how: Any) -> str | None:
    options = write_options(where.as_file(), size_hint=len(data), **how)
    if parents:
        make_parents(where)
    return write_all(where, data, options)


def write_many(
    pairs: Iterable[tuple[Location, "ReadableBuffer"]], parents: bool
) -> list[str | None]:
    versions: list[str | None] = []
    failures: list[tuple[str, Exception]] = []
    # Writes of one path go in the order given, so that the last one stays.
    latest: dict[tuple[object, str], threading.Event] = {}
    stopping, by_caller = threading.Event(), called_off.get()

    def jobs() -> Iterable[_Job]:
        for where, data in pairs:
            check_wanted(where)
            if earlier := latest.get(where[:2]):
                earlier.wait()
            ended = latest[where[:2]] = threading.Event()
            versions.append(None)
            # Copied unless immutable: a generator may fill the same buffer again.
            kept = data if type(data) is bytes else bytes(as_bytes(data))
            yield _Job(len(versions) - 1, where, kept, ended)

    def write(job: _Job) -> None:
        number, where, data, ended = job
        before = called_off.set(lambda: stopping.is_set() or by_caller())
        try:
            versions[number] = write_bytes(where, memoryview(data), parents)
        finally:
            called_off.reset(before)
            del latest[where[:2]]
            ended.set()

    def weigh(job: _Job) -> int:
        return max(MAX_THREADS // 4 if job.where.store.native else 1, len(job.data) // BYTES_A_SLOT)

    for job, task in as_completed(write, jobs(), MAX_THREADS, weigh, stopping):
        if isinstance(task.error, OSError) and not is_outage(task.error):
            failures.append((job.where.shown, task.error))
        else:
            task.result()
    if failures:
        raise partial_failure("write", failures[0][0], failures)
    return versions
