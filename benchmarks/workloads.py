"""What the clients race at.

A workload is a function of the scale. It returns a `Job`: the files to store first, and what a
client then does. The right answer comes from doing the same with plain bytes in memory.
"""

import io
import json
import random
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

MIB = 1 << 20
WORKLOADS = {}


class Job(NamedTuple):
    # Gives the content of each file by name. Called only where the files are stored.
    files: Callable[[], dict[str, bytes]]
    run: Callable[[object], object]
    # The client's methods that `run` calls, with "seek" if it jumps about in a file.
    needs: frozenset[str] = frozenset({"open"})
    # What `run` goes through, for a client that has its own code for the workload.
    plan: object = None
    # A file that `run` writes. The answer is then this file's checksum.
    writes: str | None = None


SEEKS = frozenset({"open", "seek"})


def workload(*packages):
    def register(function):
        function.packages = packages
        WORKLOADS[function.__name__] = function
        return function

    return register


def scaled(count, scale):
    return max(1, int(count * scale))


def noise(size, seed=0):
    dice = random.Random(seed)
    return b"".join(dice.randbytes(min(MIB, size - start)) for start in range(0, size, MIB))


def checksum(pieces):
    total = 0
    for piece in pieces:
        total = zlib.crc32(piece, total)
    return total


def read_through(client, name):
    with client.open(name) as file:
        return checksum(iter(partial(file.read, MIB), b""))


@workload()
def sequential(scale):
    """read 256 MiB in order"""
    return Job(
        lambda: {"large": noise(scaled(256 * MIB, scale))},
        lambda client: read_through(client, "large"),
        plan="large",
    )


@workload()
def json_lines(scale):
    """parse 200,000 lines of JSON"""

    def files():
        events = ({"id": n, "text": "lorem " * (n % 80)} for n in range(scaled(200_000, scale)))
        return {"events.jsonl": "".join(json.dumps(event) + "\n" for event in events).encode()}

    def run(client):
        with client.open_lines("events.jsonl") as file:
            return sum(event["id"] + len(event["text"]) for event in map(json.loads, file))

    return Job(files, run, plan="events.jsonl")


@workload()
def reread(scale):
    """read four 16 MiB shards, four times over"""
    names = [f"shard-{number}" for number in range(4)]
    return Job(
        lambda: {name: noise(scaled(16 * MIB, scale), name) for name in names},
        lambda client: [read_through(client, name) for name in names * 4],
        plan=names * 4,
    )


@workload()
def zip_members(scale):
    """read 60 of a zip file's 1,000 members, at random"""
    names = [f"image-{number}" for number in range(scaled(1000, scale))]

    def files():
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name in names:
                archive.writestr(name, noise(32 << 10, name))
        return {"images.zip": buffer.getvalue()}

    def run(client):
        with client.open("images.zip") as file, zipfile.ZipFile(file) as archive:
            return checksum(map(archive.read, random.Random(1).sample(names, scaled(60, scale))))

    return Job(files, run, SEEKS)


@workload("h5py")
def hdf5_walk(scale):
    """read a row of each of an HDF5 file's 60 datasets"""
    import h5py
    import numpy

    def files():
        with h5py.File(buffer := io.BytesIO(), "w") as root:
            for number in range(scaled(60, scale)):
                values = numpy.random.default_rng(number).random((256, 256))
                name = f"station-{number % 8}/sensor-{number}"
                root.create_dataset(name, data=values, chunks=(32, 256)).attrs["gain"] = number
        return {"survey.h5": buffer.getvalue()}

    def run(client):
        with client.open("survey.h5") as file, h5py.File(file, "r") as root:
            sensors = (sensor for station in root.values() for sensor in station.values())
            return checksum((sensor[100] * sensor.attrs["gain"]).tobytes() for sensor in sensors)

    return Job(files, run, SEEKS)


@workload("pyarrow", "numpy")
def parquet_columns(scale):
    """read 2 of a parquet file's 20 columns"""
    import numpy
    import pyarrow.dataset
    import pyarrow.parquet

    def files():
        rows, dice = scaled(400_000, scale), numpy.random.default_rng(1)
        table = pyarrow.table({f"c{number}": dice.random(rows) for number in range(20)})
        pyarrow.parquet.write_table(table, buffer := io.BytesIO(), row_group_size=50_000)
        return {"table.parquet": buffer.getvalue()}

    def run(client):
        with client.open("table.parquet") as file:
            table = pyarrow.parquet.read_table(file, columns=["c3", "c14"])
        return checksum(column.to_numpy().tobytes() for column in table.columns)

    return Job(files, run, SEEKS)


@workload()
def few_reads(scale):
    """read 4 KiB at 10 places in 256 MiB"""
    offsets = random.Random(2).sample(range(scaled(256 * MIB, scale)), 10)

    def run(client):
        with client.open("large") as file:
            return [(file.seek(offset), checksum([file.read(4096)]))[1] for offset in offsets]

    return Job(sequential(scale).files, run, SEEKS, offsets)


def small_files(directory, count, size):
    names = [f"{directory}/{number // 250:03}/{number:06}.bin" for number in range(count)]
    return names, lambda: {name: noise(size, name) for name in names}


@workload()
def many_files(scale):
    """read 1,000 files of 16 KiB, all asked for at once"""
    names, files = small_files("many", scaled(1000, scale), 16 << 10)
    return Job(
        files, lambda client: checksum(client.read_many(names)), frozenset({"read_many"}), names
    )


@workload()
def one_by_one(scale):
    """read 20 files of 16 KiB by name, each after the last"""
    names, files = small_files("single", scaled(20, scale), 16 << 10)
    return Job(files, lambda client: checksum(map(client.read, names)), plan=names)


@workload()
def file_loop(scale):
    """list 60 files and read each in a plain loop"""
    _, files = small_files("loop", scaled(60, scale), 16 << 10)
    return Job(
        files, lambda client: checksum(client.read_each("loop")), frozenset({"read_each"}), "loop"
    )


@workload()
def listing(scale):
    """list 4,000 files"""

    def run(client):
        return checksum(name.encode() for name in sorted(client.find("keys")))

    return Job(small_files("keys", scaled(4000, scale), 1)[1], run, frozenset({"find"}), "keys")


@workload()
def upload(scale):
    """write 128 MiB, by the MiB"""
    pieces = [noise(MIB)] * scaled(128, scale)

    def run(client):
        with client.create("uploaded") as file:
            for piece in pieces:
                file.write(piece)

    return Job(dict, run, frozenset({"create"}), pieces, writes="uploaded")
