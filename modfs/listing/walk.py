"""`os.walk` for any store."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from modfs import forks
from modfs.backend import Info
from modfs.listing.scan import Item, children, path_of
from modfs.store import Location
from modfs.workers import Task

Step: TypeAlias = tuple[str, list[str], list[str]]

# Directories of a remote store that are listed before the walk reaches them.
LISTED_AHEAD = 32


def walk(
    top: Location, topdown: bool, onerror: Callable[[OSError], object] | None
) -> Iterator[Step]:
    def read(where: Location) -> list[Item]:
        return [item for batch in children(where) for item in batch]

    stack: list[Step | tuple[Location, str]] = [(top, top.url)]
    ahead: dict[str, Task[list[Item]]] = {}
    generation = forks.generation
    while stack:
        step = stack.pop()
        if len(step) == 3:
            yield step
            continue
        where, url = step
        if generation != forks.generation:
            generation, ahead = forks.generation, {}
        if not top.store.native:
            for later in stack[: -LISTED_AHEAD - 1 : -1]:
                if len(later) == 2 and later[0].path not in ahead:
                    ahead[later[0].path] = Task(read, later[0]).start()
        try:
            items = ahead.pop(where.path).result() if where.path in ahead else read(where)
        except OSError as error:
            if onerror:
                onerror(error)
            # Unlike os.walk, only "not there" passes in silence: an outage is no empty directory.
            elif not isinstance(error, FileNotFoundError | NotADirectoryError):
                raise
            continue
        base = where.as_directory().path
        names = [path_of(item)[len(base) :] for item in items]
        directories = sorted(name[:-1] for name in names if name[-1] == "/")
        found = url, directories, [name for name in names if name[-1] != "/"]
        links = {item.path for item in items if isinstance(item, Info) and item.is_link}
        if topdown:
            yield found
        else:
            stack.append(found)
        for name in reversed(directories):
            if (path := f"{base}{name}/") not in links:
                stack.append((where.at(path), where.prefix + (path[:-1] if name else path)))
