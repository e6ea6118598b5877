"""Input at and past the stated limits. The runaway kinds run with a cap on memory and CPU time."""

import errno
import itertools
import textwrap

import pytest

import modfs
from modfs import Info, Page, Traits
from tests.faults.support import run_program
from tests.support.keystore import KeysBackend


def run_capped(code):
    caps = """
        import resource
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    """
    return run_program(textwrap.dedent(caps) + textwrap.dedent(code)).stdout.split()


def test_a_key_is_measured_in_bytes_and_refused_without_a_request(rig):
    rig.fs.write_bytes(longest := f"{rig.folder}/{'/'.join(['é' * 102] * 5)}", b"x")
    assert len(longest.encode()) == len(rig.folder) + 1 + 1024
    assert rig.fs.read_bytes(longest) == b"x"
    rig.proxy.log.clear()
    for call in (rig.fs.read_bytes, rig.fs.exists, lambda url: rig.fs.open(url, "w")):
        for url in (longest + "x", longest + "x" * 10**7):
            with pytest.raises(OSError, match="limit of 1024 bytes") as caught:
                call(url)
            assert caught.value.errno == errno.ENAMETOOLONG
            assert len(str(caught.value)) < 500
    assert rig.requests() == []


def test_no_pattern_takes_exponential_time():
    code = """
        modfs.write_bytes("memory://wide/" + "a" * 250, b"", parents=True)
        modfs.write_bytes("memory://deep/" + "a/" * 200 + "a", b"", parents=True)
        for pattern in [
            "wide/" + "*a" * 100 + "*b",
            "wide/" + "*" * 4000 + "b",
            "wide/" + "[" * 4000,
            "wide/" + "*[a-z]" * 100 + "[z-a]",
            "deep/" + "**/" * 1000 + "b",
            "deep/" + "**/a/" * 100 + "b",
            "deep/" + "**/*/" * 100 + "a",
        ]:
            print(len(modfs.glob("memory://" + pattern)))
    """
    assert run_capped(code) == ["0"] * 6 + ["101"]


def test_a_pattern_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="limit of 4096"):
        modfs.glob("memory://" + "*" * 4097)


def test_a_tree_deeper_than_pythons_stack_works(tmp_path):
    code = f"""
        import sys
        sys.setrecursionlimit(150)
        for top in "memory://top", {str(tmp_path / "top")!r}:
            modfs.write_bytes(top + "/d" * 300 + "/file", b"x", parents=True)
            modfs.copytree(top, top + "2")
            print(len(list(modfs.walk(top + "2", topdown=False))))
            print(len(modfs.glob(top + "2/**/file")))
            modfs.rmtree(top)
            modfs.rmtree(top + "2")
    """
    assert run_capped(code) == ["301", "1"] * 2
    assert list(tmp_path.iterdir()) == []


def test_a_cycle_of_links_is_not_followed(tmp_path):
    for name in "ab":
        (tmp_path / name).symlink_to(tmp_path)
    (tmp_path / "file").touch()
    assert modfs.glob(tmp_path / "**/file") == [str(tmp_path / "file")]
    assert len(list(modfs.walk(tmp_path))) == 1


class Endless(modfs.Backend):
    """Every directory holds another."""

    def stat(self, path):
        return Info(path, is_dir=True)

    def read(self, path, start, stop, want):
        raise IsADirectoryError

    def scandir(self, path):
        return ["d" * 99 + "/"]


@pytest.mark.parametrize("call", [modfs.find, modfs.walk, lambda url: modfs.glob(url + "**")])
def test_a_tree_without_end_is_an_error(call):
    with pytest.raises(OSError, match="too deep") as caught:
        list(call("endless://host/"))
    assert caught.value.errno == errno.ELOOP


class Looping(KeysBackend):
    """Lists the page that `store` gives for each request's number."""

    def scan(self, query):
        self.requests = getattr(self, "requests", itertools.count())
        number = next(self.requests)
        assert number < 20_000, "it went on"
        names, token = self.store(number)
        return Page([Info(name) for name in names], token)


class Unordered(Looping):
    traits = Traits()


modfs.register("endless", Endless)
modfs.register("looping", Looping)
modfs.register("unordered", Unordered)
LOOPS = {
    "one token": lambda n: ([f"{n:06}"], "same"),
    "a cycle of tokens": lambda n: ([f"{n:06}"], str(n % 3)),
    "one page": lambda n: (["a"], str(n)),
    "empty pages": lambda n: ([], str(n)),
}


@pytest.mark.parametrize("scheme", ["looping", "unordered"])
@pytest.mark.parametrize("loop", LOOPS)
def test_a_listing_that_goes_round_is_an_error(scheme, loop):
    fs = modfs.FileSystem(options={scheme: {"store": LOOPS[loop]}})
    with pytest.raises(OSError, match="repeats itself"):
        fs.listdir(f"{scheme}://host/")
