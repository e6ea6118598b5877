"""Measures what a process holds after many opens, and at most while it streams a large file.

python -m tests.faults.resources --opens 100000 --mib 2048
"""

import argparse
import gc
import json
import os
import tempfile
import warnings
import zlib
from contextlib import suppress

import modfs
from tests.faults.support import resident_mib, run_program
from tests.support import servers


def held():
    gc.collect()
    return {
        "threads": len(os.listdir("/proc/self/task")),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "objects": len(gc.get_objects()),
        "MiB": round(resident_mib()),
    }


def open_in_eight_ways(folder):
    url, other = f"{folder}/a", f"{folder}/b"
    with modfs.open(url, "rb") as file:
        file.seek(200_000)
        file.read(10)
    modfs.open(url).read(1)
    with modfs.open(other, "w", compression="gzip") as file:
        file.write("text")
    with modfs.open(other, compression="gzip") as file:
        assert file.read() == "text"
    with suppress(FileNotFoundError):
        modfs.open(f"{folder}/missing")
    with suppress(KeyError), modfs.open(other, "r+b"):
        raise KeyError
    modfs.open(other, "wb").write(b"never closed")
    modfs.drop_cache()
    modfs.open(url, "rb").close()


def leaks(folder, count):
    """What is held after a tenth of the opens, and after all."""
    warnings.simplefilter("ignore")
    modfs.write_bytes(f"{folder}/a", bytes(300_000))
    samples = []
    for opens in count // 10, count - count // 10:
        for _ in range(opens // 8):
            open_in_eight_ways(folder)
        samples.append(held())
    return samples


def peaks(folder, mib):
    """The most resident MiB so far, after writing a file and after reading it back."""
    block, written, read = bytearray(os.urandom(1 << 20)), 0, 0
    with modfs.open(f"{folder}/large", "wb") as file:
        for number in range(mib):
            block[:8] = number.to_bytes(8)
            file.write(block)
            written = zlib.crc32(block, written)
    after_writing = resident_mib("VmHWM")
    with modfs.open(f"{folder}/large", "rb") as file:
        while data := file.read(1 << 20):
            read = zlib.crc32(data, read)
    assert read == written
    return round(after_writing), round(resident_mib("VmHWM"))


def measure(function, folder, amount, endpoint):
    """Calls `leaks` or `peaks` in a process of its own."""
    code = f"""
        import json, tests.faults.resources as resources
        print(json.dumps(resources.{function.__name__}({folder!r}, {amount})))
    """
    return json.loads(run_program(code, endpoint, timeout=120 + amount / 20).stdout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opens", type=int, default=100_000)
    parser.add_argument("--mib", type=int, default=2048)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as local, servers.minio(f"{local}/minio") as server:
        for folder in local, f"s3://{server.new_bucket()}":
            for function, amount in (peaks, asked.mib), (leaks, asked.opens):
                if amount:
                    found = measure(function, folder, amount, server.url)
                    print(folder, function.__name__, found, flush=True)
