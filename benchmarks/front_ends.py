"""The workloads through `modfs.Path` and `modfs.aio`, to set beside the plain calls."""

import asyncio
import json
import zlib

from benchmarks.clients import Client, Modfs
from benchmarks.workloads import MIB, checksum


class WithPath(Modfs):
    # A path does not remember the listing that it came from, so it has no look-ahead to time.
    abilities = Client.abilities - {"read_each"}

    def __init__(self, url):
        super().__init__(url)
        self.root = self.modfs.Path(url)

    def open(self, name):
        return (self.root / name).open("rb")

    def create(self, name):
        return (self.root / name).open("wb")

    def read(self, name):
        return (self.root / name).read_bytes()

    def find(self, directory):
        return [str(path)[len(self.url) :] for path in (self.root / directory).rglob("*.bin")]

    def read_many(self, names):
        return self.modfs.read_many(self.root / name for name in names)


class WithAio(Modfs):
    """Has a coroutine in place of each workload's own code."""

    def __init__(self, url):
        super().__init__(url)
        self.aio = self.modfs.aio

    @classmethod
    def takes(cls, workload, job):
        return hasattr(cls, workload)

    def prepare(self, workload, job):
        coroutine = getattr(self, workload)
        return lambda: asyncio.run(coroutine(job.plan))

    async def sequential(self, name):
        total = 0
        async with self.aio.open(self.url + name, "rb") as file:
            while data := await file.read(MIB):
                total = zlib.crc32(data, total)
        return total

    async def reread(self, names):
        return [await self.sequential(name) for name in names]

    async def json_lines(self, name):
        total = 0
        async with self.aio.open(self.url + name, "rb") as file:
            async for line in file:
                event = json.loads(line)
                total += event["id"] + len(event["text"])
        return total

    async def few_reads(self, offsets):
        sums = []
        async with self.aio.open(self.url + "large", "rb") as file:
            for offset in offsets:
                await file.seek(offset)
                sums.append(checksum([await file.read(4096)]))
        return sums

    async def many_files(self, names):
        return checksum([data async for data in self.aio.read_many(self.url + n for n in names)])

    async def one_by_one(self, names):
        return checksum([await self.aio.read_bytes(self.url + name) for name in names])

    async def file_loop(self, directory):
        entries = self.aio.find(self.url + directory)
        return checksum([await self.aio.call(entry.read_bytes) async for entry in entries])

    async def listing(self, directory):
        names = [entry.url[len(self.url) :] async for entry in self.aio.find(self.url + directory)]
        return checksum(name.encode() for name in sorted(names))

    async def upload(self, pieces):
        async with self.aio.open(self.url + "uploaded", "wb") as file:
            for piece in pieces:
                await file.write(piece)


class WithGather(WithAio):
    """Many files as a task each, in place of `read_many`."""

    @classmethod
    def takes(cls, workload, job):
        return workload == "many_files"

    async def many_files(self, names):
        return checksum(await asyncio.gather(*(self.aio.read_bytes(self.url + n) for n in names)))
