"""Forked processes read, overwrite and list through a faulty link, and check every result.

python -m tests.faults.soak --seconds 600
"""

import argparse
import json
import mmap
import multiprocessing
import random
import struct
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import modfs
from tests.faults.support import at_random_faults, resident_mib, run_program
from tests.support import servers
from tests.support.proxy import Proxy

PROCESSES, THREADS = 4, 8
# Each thread alone writes one key, so that its versions have an order. All write the shared ones.
OWNED, SHARED = PROCESSES * THREADS, 4
NAMES = [f"{key:02}" for key in range(OWNED + SHARED)]
HEAD = struct.Struct("qqq")


def content(key, writer, number):
    dice = random.Random(f"{key} {writer} {number}")
    size = dice.choices([0, 3_000, 70_000, 600_000, 9 << 20], [5, 50, 35, 9.7, 0.3])[0]
    pattern = dice.randbytes(1009)
    return HEAD.pack(key, writer, number) + (pattern * (size // 1009 + 1))[:size]


class Soak:
    def __init__(self, folder, seconds, seed):
        self.folder, self.seconds, self.seed = folder, seconds, seed
        self.fs = modfs.FileSystem(cache_size="1MiB")
        # By key, and shared between the processes: the latest write begun, and acknowledged.
        self.begun, self.acknowledged = (
            memoryview(mmap.mmap(-1, 8 * len(NAMES))).cast("q") for _ in range(2)
        )

    def url(self, key):
        return f"{self.folder}/{NAMES[key]}"

    def write(self, dice, writer, number):
        key = writer if dice.random() < 0.8 else OWNED + dice.randrange(SHARED)
        data, self.begun[key] = content(key, writer, number), number
        if dice.random() < 0.5:
            self.fs.write_bytes(self.url(key), data)
        else:
            with self.fs.open(self.url(key), "wb") as file:
                file.write(data)
        self.acknowledged[key] = number

    def read(self, dice, *_):
        self.check(dice.randrange(len(NAMES)), dice.choice([None, 50_000, 400_000]))

    def check(self, key, step=None):
        oldest = self.acknowledged[key]
        if step is None:
            data = self.fs.read_bytes(self.url(key))
        else:
            with self.fs.open(self.url(key), "rb") as file:
                data = b"".join(iter(lambda: file.read(step), b""))
        _, writer, number = HEAD.unpack_from(data)
        assert data == content(key, writer, number), f"key {key} is no written version"
        if key < OWNED:
            assert oldest <= number <= self.begun[key], f"key {key}: {number} after {oldest}"

    def list(self, *_):
        assert self.fs.listdir(self.folder) == NAMES

    def thread(self, writer):
        dice, counts = random.Random(f"{self.seed} {writer}"), Counter()
        while time.monotonic() < self.deadline or not counts:
            step = dice.choices([self.read, self.write, self.list], [6, 3, 1])[0]
            counts[step.__name__] += 1
            try:
                step(dice, writer, counts.total())
            except modfs.FileChangedError:
                assert step == self.read
                counts["changed"] += 1
            except modfs.OutcomeUnknownError:
                counts["unknown"] += 1
        return counts

    def process(self, number, results):
        samples = []
        try:
            with ThreadPoolExecutor(THREADS) as pool:
                threads = pool.map(self.thread, range(number * THREADS, (number + 1) * THREADS))
                for _ in range(50):
                    time.sleep(self.seconds / 50)
                    samples.append(resident_mib())
                counts = sum(threads, Counter(retries=self.fs.stats().retries))
            results.put((counts, [round(median(samples[at : at + 10])) for at in range(0, 50, 10)]))
        except BaseException:
            results.put(None)
            raise

    def run(self):
        self.fs.write_many((self.url(key), content(key, key, 0)) for key in range(len(NAMES)))
        context = multiprocessing.get_context("fork")
        results, self.deadline = context.SimpleQueue(), time.monotonic() + self.seconds
        # The children are forked from under a thread that is using the same FileSystem.
        reader = threading.Thread(target=lambda: [self.check(key) for key in range(OWNED)])
        reader.start()
        for number in range(PROCESSES):
            context.Process(target=self.process, args=(number, results)).start()
        reports = [results.get() for _ in range(PROCESSES)]
        assert all(reports), "a process failed"
        for key in range(len(NAMES)):
            self.check(key)
        counts = sum((counts for counts, _ in reports), Counter())
        return {**counts, "resident MiB by fifth": [memory for _, memory in reports]}


def soak(server, seconds, seed=1):
    """The counts of operations and faults. It raises if any result was wrong."""
    with Proxy(server.url, fault=at_random_faults(0.1, seed), stall=0.3) as proxy:
        program = f"""
            import json
            from tests.faults.soak import Soak
            print(json.dumps(Soak("s3://{server.new_bucket()}/soak", {seconds}, {seed}).run()))
        """
        # Apart from the proxy, whose sockets a forked child would hold open.
        ended = run_program(program, proxy.url, timeout=seconds + 120)
        return json.loads(ended.stdout) | {"proxy": dict(proxy.counts)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder, servers.minio(folder) as server:
        print(json.dumps(soak(server, **vars(parser.parse_args()))))
