"""Any sequence of calls gives the same results and errors in memory as on a local disk."""

import os
import shutil
import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import modfs

# So few names that calls keep meeting files where they expect directories, and the other way round.
plain = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
paths = st.builds(str.__add__, plain, st.sampled_from(["", "", "", "/"]))
contents = st.binary(max_size=3)
LOOKING = ["exists", "isdir", "isfile", "listdir", "read_bytes", "mmap", "stat", "scandir", "find"]


def comparable(value, root):
    match value:
        case str():
            return value.removeprefix(root)
        case memoryview():
            return bytes(value)
        case modfs.Entry():
            return value.url.removeprefix(root), value.name, value.is_dir, value.size
        case None | bytes() | int():
            return value
    return [comparable(item, root) for item in value]


class BothStores(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.fs, self.folder = modfs.FileSystem(), os.path.realpath(tempfile.mkdtemp())
        self.fs.mkdir("memory://top")

    def teardown(self):
        shutil.rmtree(self.folder)

    def same(self, call):
        def outcome(root):
            try:
                return comparable(call(root + "/"), root)
            except OSError as error:
                return type(error), error.errno

        assert outcome("memory://top") == outcome(self.folder)

    @initialize(files=st.lists(plain, max_size=3))
    def fill(self, files):
        for path in files:
            self.write(path, path.encode(), parents=True)

    @rule(verb=st.sampled_from([*LOOKING, "walk"]), path=paths)
    def look(self, verb, path):
        self.same(lambda root: getattr(self.fs, verb)(root + path))

    @rule(path=plain, tail=st.sampled_from(["*", "/*", "/**", "/*/", "/**/a"]))
    def glob(self, path, tail):
        self.same(lambda root: self.fs.glob(root + path + tail))

    @rule(verb=st.sampled_from(["mkdir", "makedirs", "remove", "rmdir", "rmtree"]), path=paths)
    def change(self, verb, path):
        self.same(lambda root: getattr(self.fs, verb)(root + path))

    @rule(path=paths, data=contents, parents=st.booleans())
    def write(self, path, data, parents):
        self.same(lambda root: bool(self.fs.write_bytes(root + path, data, parents=parents)))

    @rule(path=paths, current=st.booleans())
    def swap(self, path, current):
        def call(root):
            version = (current and self.fs.stat(root + path).version) or "stale"
            self.fs.write_bytes(root + path, b"swapped", if_version=version)

        self.same(call)

    @rule(path=paths, mode=st.sampled_from(["w", "x", "a", "r+", "w+", "x+", "a+"]), data=contents)
    def open(self, path, mode, data):
        def call(root):
            with self.fs.open(root + path, mode + "b") as file:
                file.write(data)
                return file.tell(), (file.seek(0), file.read()) if "+" in mode else None

        self.same(call)

    @rule(
        verb=st.sampled_from(["copy", "copytree", "rename"]),
        source=paths,
        goal=paths,
        overwrite=st.booleans(),
    )
    def transfer(self, verb, source, goal, overwrite):
        call = getattr(self.fs, verb)
        self.same(lambda root: call(root + source, root + goal, overwrite=overwrite))

    @invariant()
    def hold_the_same(self):
        self.same(
            lambda root: [
                (entry, entry.is_dir or entry.read_bytes())
                for entry in self.fs.find(root, directories=True)
            ]
        )


TestBothStores = BothStores.TestCase
TestBothStores.settings = settings(max_examples=60, stateful_step_count=30)
