"""The paths that no network hides: local files, memory, cache hits, start-up and long listings.

Each case returns its contenders by name, modfs first. All must give the same answer.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import fsspec
from fsspec.spec import AbstractBufferedFile

import modfs
from benchmarks import synthetic
from benchmarks.processes import RunFailed, in_new_process, peak_memory
from benchmarks.workloads import MIB, noise, scaled

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def local_openers():
    return {"modfs": modfs.open, "builtin": open, "fsspec": fsspec.filesystem("file").open}


def each(work, arguments):
    return {name: partial(work, argument) for name, argument in arguments.items()}


@case
def local_small(folder, scale):
    """open and read 4 KiB"""
    (path := folder / "small").write_bytes(noise(4096))

    def read(opener, name=str(path)):
        for _ in range(scaled(3000, scale)):
            with opener(name, "rb") as file:
                data = file.read()
        return data

    return each(read, local_openers())


@case
def local_large(folder, scale):
    """read a large file by the MiB"""
    (path := folder / "large").write_bytes(noise(MIB) * scaled(128, scale))

    def read(opener):
        with opener(str(path), "rb") as file:
            return [(len(data), data[-8:]) for data in iter(partial(file.read, MIB), b"")]

    return each(read, local_openers())


@case
def local_find(folder, scale):
    """every path in a tree, sorted"""
    for number in range(scaled(10_000, scale)):
        directory = folder / f"{number // 1000:02}" / f"{number // 100:03}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"file-{number}").touch()
    top = str(folder)
    return {
        "modfs": lambda: [entry.url for entry in modfs.find(top)],
        "os.walk": lambda: sorted(
            os.path.join(parent, name) for parent, _, names in os.walk(top) for name in names
        ),
        "fsspec": lambda: fsspec.filesystem("file").find(top),
    }


@case
def local_copy(folder, scale):
    """copy a large file to a new name"""
    (source := folder / "source").write_bytes(noise(MIB) * scaled(64, scale))

    def copy(copier, target=folder / "target"):
        copier(str(source), str(target))
        size = target.stat().st_size
        target.unlink()
        return size

    local = fsspec.filesystem("file")
    return each(copy, {"modfs": modfs.copy, "shutil": shutil.copyfile, "fsspec": local.cp_file})


@case
def memory_files(folder, scale):
    """write and read 4 KiB in memory, through open"""
    content = noise(4096)

    def round_trip(opener):
        for number in range(scaled(1000, scale)):
            with opener(f"memory://{number}", "wb") as file:
                file.write(content)
            with opener(f"memory://{number}", "rb") as file:
                data = file.read()
        return data

    return each(round_trip, {"modfs": modfs.open, "fsspec": fsspec.filesystem("memory").open})


@case
def memory_bytes(folder, scale):
    """write and read 4 KiB in memory, in one call each"""
    content, memory = noise(4096), fsspec.filesystem("memory")

    def round_trip(write, read):
        for number in range(scaled(1000, scale)):
            write(f"memory://{number}", content)
            data = read(f"memory://{number}")
        return data

    return {
        "modfs": partial(round_trip, modfs.write_bytes, modfs.read_bytes),
        "fsspec": partial(round_trip, memory.pipe_file, memory.cat_file),
    }


def random_reads(file, offsets, size):
    for offset in offsets:
        file.seek(offset)
        data = file.read(size)
    return data


def scattered(size, count):
    dice = random.Random(1)
    return [dice.randrange(size) for _ in range(count)]


@case
def cached_random(folder, scale):
    """4 KiB at random from a cached file"""
    content = noise(MIB) * scaled(32, scale)

    class Remote(AbstractBufferedFile):
        def _fetch_range(self, start, end):
            return content[start:end]

    def remote(cache_type):
        return Remote(None, "file", size=len(content), cache_type=cache_type)

    files = {
        "modfs": modfs.open(synthetic.one_file(content), "rb"),
        "fsspec blockcache": remote("blockcache"),
        "fsspec mmap": remote("mmap"),  # what a blockcache:: URL uses
    }
    offsets = scattered(len(content) - 4096, scaled(10_000, scale))
    return each(partial(random_reads, offsets=offsets, size=4096), files)


@case
def cached_lines(folder, scale):
    """the text lines of a cached file"""
    content = "".join(f"{n},{'word ' * (n % 23)}\n" for n in range(scaled(300_000, scale))).encode()
    (path := folder / "lines").write_bytes(content)

    def count(opener):
        with opener(encoding="utf-8") as file:
            return sum(map(len, file))

    cached = partial(modfs.open, synthetic.one_file(content))
    return each(count, {"modfs": cached, "local file": partial(open, path)})


@case
def cache_hits(folder, scale):
    """hits among 100,000 cached blocks, and among 100"""
    block = 2048

    def hits(blocks):
        fs = modfs.FileSystem(block_size=block, cache_size="1GiB", readahead=False)
        # Unbuffered, and one request a block, so that every read has a block of its own to find.
        file = fs.open(synthetic.one_file(bytes(block * blocks)), "rb").detach()
        random_reads(file, range(0, block * blocks, block), 1)
        offsets, fetched = scattered(block * blocks, scaled(10_000, scale)), fs.stats().requests
        return lambda: (random_reads(file, offsets, 1), fs.stats().requests - fetched)

    return {"modfs": hits(100 + scaled(99_900, scale)), "100 blocks": hits(100)}


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


def first_byte_with_s3fs(url):
    return python(f"import s3fs; print(s3fs.S3FileSystem().open({url!r}, 'rb').read(1))")


@case
def first_byte(folder, scale):
    """from process start to the first byte from S3"""
    modfs.write_bytes(url := f"{os.environ['BENCHMARK_URL']}/first", b"x")
    code = f"import modfs; print(modfs.open({url!r}, 'rb').read(1))"
    return {"modfs": partial(python, code), "s3fs": partial(first_byte_with_s3fs, url)}


@case
def start(folder, scale):
    """from process start to the end of `import modfs`"""
    with_s3fs = first_byte(folder, scale)["s3fs"]
    return {
        "modfs": partial(python, "import modfs; print(b'x')"),
        "s3fs to its first byte": with_s3fs,
    }


NEED_S3 = {"first_byte", "start"}


def best_times(name, scale, rounds):
    """Each contender's least time. They take turns, after a round that warms caches."""
    with tempfile.TemporaryDirectory() as folder:
        contenders = CASES[name](Path(folder), scale)
        expected, *others = (run() for run in contenders.values())
        if any(answer != expected for answer in others):
            raise RunFailed(f"the contenders in {name} gave different answers")
        times = {label: [] for label in contenders}
        for _ in range(rounds):
            for label, run in contenders.items():
                began = time.perf_counter()
                run()
                times[label].append(time.perf_counter() - began)
        return {label: min(seconds) for label, seconds in times.items()}


def list_keys(count):
    began = time.perf_counter()
    if (found := sum(1 for _ in modfs.find(synthetic.many_keys(count)))) != count:
        raise RunFailed(f"the listing gave {found} keys of {count}")
    return time.perf_counter() - began, peak_memory()


def time_rows(names, scale, rounds, env):
    for name in names:
        few = min(rounds, 2) if name in NEED_S3 else rounds
        times = in_new_process(best_times, name, scale, few, env=env)
        ours = times.pop("modfs")
        for baseline, seconds in times.items():
            yield {
                "Case": f"`{name}`: {CASES[name].__doc__}",
                "modfs": f"{ours * 1000:.1f} ms",
                "Baseline": baseline,
                "Its time": f"{seconds * 1000:.1f} ms",
                "modfs / baseline": f"{ours / seconds:.2f}",
            }


def listing_rows(scale):
    for count in (scaled(100_000, scale), scaled(1_000_000, scale)):
        seconds, peak = in_new_process(list_keys, count)
        yield {
            "Keys listed": f"{count:,}",
            "Time": f"{seconds:.2f} s",
            "Peak memory": f"{peak / MIB:.0f} MiB",
        }
