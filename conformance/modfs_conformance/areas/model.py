"""Seeded runs of random calls, each compared with a model in memory."""

import io
import random
from collections.abc import Callable
from errno import EEXIST, ENOENT, ENOTEMPTY
from functools import partial

from modfs.settings import Arguments
from modfs_conformance.catalogue import case
from modfs_conformance.checks import Mismatch, expect
from modfs_conformance.site import BLOCK, SMALL_BLOCKS, Site, noise

STEPS = 70
# No file has a directory's name, so that trees and stores of keys behave alike.
DIRECTORIES, FILES = ("d", "d2", "d/e"), ("f", "f.bak")


def _steps(seed: int, step: Callable[[random.Random], str], count: int = STEPS) -> None:
    dice, done = random.Random(seed), list[str]()
    for _ in range(count):
        try:
            done.append(step(dice))
        except Mismatch as mismatch:
            history = f"{mismatch.found}, at step {len(done) + 1}, after {', '.join(done[-8:])}"
            raise Mismatch(mismatch.expected, history) from mismatch.__cause__


class Model:
    """What the store should hold. Each method makes one call and checks its result."""

    def __init__(self, s: Site) -> None:
        self.s, self.files, self.directories = s, dict[str, bytes](), {""}
        s.file("anchor", b"")  # keeps the top in being
        self.files["anchor"] = b""

    def _file(self, dice: random.Random) -> str:
        return f"{dice.choice(sorted(self.directories))}/{dice.choice(FILES)}".lstrip("/")

    def _children(self, directory: str) -> list[str]:
        paths = (path.rpartition("/") for path in (*self.files, *self.directories) if path)
        return sorted(name for parent, _, name in paths if parent == directory)

    def _on(self, present: bool, call: Callable[[], object]) -> bool:
        """Makes a call that needs something to be there."""
        if present:
            call()
        else:
            with self.s.raises(ENOENT):
                call()
        return present

    def write(self, dice: random.Random) -> str:
        name, data = self._file(dice), dice.randbytes(dice.choice((0, 5, 5, 3 * BLOCK)))
        if dice.random() < 0.5:
            self.s.fs.write_bytes(self.s.url(name), data)
        else:
            self.s.file(name, data)
        self.files[name] = data
        return name

    def append(self, dice: random.Random) -> str:
        with self.s.fs.open(self.s.url(name := self._file(dice)), "ab") as file:
            file.write(data := dice.randbytes(3))
        self.files[name] = self.files.get(name, b"") + data
        return name

    def read(self, dice: random.Random) -> str:
        url = self.s.url(name := self._file(dice))
        if self._on(name in self.files, partial(self.s.fs.stat, url)):
            expect(self.s.fs.read_bytes(url), self.files[name], name)
        return name

    def remove(self, dice: random.Random) -> str:
        url = self.s.url(name := self._file(dice))
        self._on(self.files.pop(name, None) is not None, partial(self.s.fs.remove, url))
        return name

    def transfer(self, dice: random.Random) -> str:
        source, target, verb = self._file(dice), self._file(dice), dice.choice(("copy", "rename"))
        call = partial(getattr(self.s.fs, verb), *self.s.urls(source, target))
        if source != target and self._on(source in self.files, call):
            self.files[target] = self.files[source] if verb == "copy" else self.files.pop(source)
        return f"by {verb} {source} to {target}"

    def mkdir(self, dice: random.Random) -> str:
        name = dice.choice([d for d in DIRECTORIES if d.rpartition("/")[0] in self.directories])
        if name in self.directories:
            with self.s.raises(EEXIST):
                self.s.fs.mkdir(self.s.url(name))
        else:
            self.s.fs.mkdir(self.s.url(name))
            self.directories.add(name)
        return name

    def rmdir(self, dice: random.Random) -> str:
        url = self.s.url(name := dice.choice(DIRECTORIES))
        if self._children(name):
            with self.s.raises(ENOTEMPTY):
                self.s.fs.rmdir(url)
        elif self._on(name in self.directories, partial(self.s.fs.rmdir, url)):
            self.directories.remove(name)
        return name

    def rmtree(self, dice: random.Random) -> str:
        url = self.s.url(name := dice.choice(DIRECTORIES))
        self._on(name in self.directories, partial(self.s.fs.rmtree, url))
        self.files = {p: data for p, data in self.files.items() if not p.startswith(f"{name}/")}
        self.directories = {d for d in self.directories if not f"{d}/".startswith(f"{name}/")}
        return name

    def listdir(self, dice: random.Random) -> str:
        name = dice.choice(sorted(self.directories))
        expect(self.s.fs.listdir(self.s.url(name)), self._children(name), name)
        return name

    def run(self, seed: int, weights: dict[str, int]) -> None:
        def step(dice: random.Random) -> str:
            (verb,) = dice.choices(list(weights), list(weights.values()))
            return f"{verb} {getattr(self, verb)(dice)}"

        _steps(seed, step)
        self.s.holds(self.files)


@case("write", settings=SMALL_BLOCKS)
def random_calls_on_files_match_a_model(s: Site) -> None:
    appends = int("append" in s.abilities)
    Model(s).run(1, {"write": 3, "append": appends, "read": 4, "remove": 1, "transfer": 2})


@case("write", "list", settings=SMALL_BLOCKS)
def random_calls_on_a_tree_match_a_model(s: Site) -> None:
    weights = {"write": 4, "read": 2, "remove": 1, "transfer": 2, "listdir": 3}
    Model(s).run(2, weights | {"mkdir": 3, "rmdir": 1, "rmtree": 1})


def _reads_as_bytesio(s: Site, seed: int) -> None:
    model = io.BytesIO(data := noise(150 * BLOCK + 1))
    with s.fs.open(s.file(data=data), "rb") as file:

        def step(dice: random.Random) -> str:
            verb = dice.choice(("seek", "read", "read", "readline"))
            amount = dice.randrange(len(data) + 9 if verb == "seek" else 1 << dice.randrange(16))
            found, expected = ((getattr(f, verb)(amount), f.tell()) for f in (file, model))
            expect(found, expected, f"{verb}({amount})")
            return f"{verb}({amount})"

        _steps(seed, step)


_TINY_CACHE: Arguments = {"block_size": BLOCK, "cache_size": 32 * BLOCK}


@case(settings=SMALL_BLOCKS)
def random_seeks_and_reads_match_bytesio(s: Site) -> None:
    _reads_as_bytesio(s, 3)


@case(settings=_TINY_CACHE)
def random_seeks_and_reads_match_bytesio_with_read_ahead_and_a_tiny_cache(s: Site) -> None:
    _reads_as_bytesio(s, 4)
