"""Each library with its default settings, behind the few calls that the workloads make.

A client is built from the URL of a directory, and takes names relative to it.
"""

import asyncio
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import partial
from typing import ClassVar

# For a library that has no call of its own for many files.
THREADS = 32


class Client:
    packages: ClassVar[tuple[str, ...]] = ()
    abilities = frozenset({"open", "seek", "create", "find", "read_many", "read_each"})

    def __init__(self, url):
        self.url = url + "/"
        self.bucket, _, self.prefix = self.url.partition("://")[2].partition("/")

    @classmethod
    def takes(cls, workload, job):
        return job.needs <= cls.abilities

    def prepare(self, workload, job):
        """What is timed."""
        return partial(job.run, self)

    def open_lines(self, name):
        return self.open(name)

    def read(self, name):
        with self.open(name) as file:
            return file.read()

    def read_many(self, names):
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(self.read, names))

    def read_each(self, directory):
        return map(self.read, sorted(self.find(directory)))


class InMemory(Client):
    """Gives the answer that every other client must match."""

    def __init__(self, files):
        self.files = files

    def open(self, name):
        return io.BytesIO(self.files[name])

    def create(self, name):
        self.written = io.BytesIO()
        return nullcontext(self.written)

    def find(self, directory):
        return [name for name in self.files if name.startswith(directory + "/")]


class Modfs(Client):
    def __init__(self, url):
        import modfs

        super().__init__(url)
        self.modfs = modfs
        if options := os.environ.get("BENCHMARK_OPTIONS"):
            modfs.configure(options=json.loads(options))
        modfs.abilities(url)  # loads the plugin, as building a peer's client loads its code

    def open(self, name):
        return self.modfs.open(self.url + name, "rb")

    def create(self, name):
        return self.modfs.open(self.url + name, "wb")

    def find(self, directory):
        return [entry.url[len(self.url) :] for entry in self.modfs.find(self.url + directory)]

    def read(self, name):
        return self.modfs.read_bytes(self.url + name)

    def read_many(self, names):
        return self.modfs.read_many(self.url + name for name in names)

    def read_each(self, directory):
        return (entry.read_bytes() for entry in self.modfs.find(self.url + directory))


class Fsspec(Client):
    def __init__(self, url):
        import fsspec

        super().__init__(url)
        self.fs, self.root = fsspec.url_to_fs(url, **self.options())
        self.root += "/"

    def options(self):
        return {}

    def open(self, name):
        return self.fs.open(self.root + name, "rb")

    def open_lines(self, name):
        return self.fs.open(self.root + name, "r")  # its binary files are very slow at lines

    def create(self, name):
        return self.fs.open(self.root + name, "wb")

    def find(self, directory):
        return [path[len(self.root) :] for path in self.fs.find(self.root + directory)]

    def read(self, name):
        return self.fs.cat_file(self.root + name)

    def read_many(self, names):
        found = self.fs.cat(paths := [self.root + name for name in names])
        return [found[path] for path in paths]


class S3fs(Fsspec):
    packages = ("s3fs",)

    def __init__(self, url):
        super().__init__(url)
        self.fs.connect()


class Gcsfs(Fsspec):
    packages = ("gcsfs",)

    def options(self):
        return {
            "token": "anon",
            "project": "dummy",
            "endpoint_url": os.environ["STORAGE_EMULATOR_HOST"],
        }


class Adlfs(Fsspec):
    packages = ("adlfs",)

    def options(self):
        return {"connection_string": os.environ["AZURE_STORAGE_CONNECTION_STRING"]}


class FsspecHttp(Fsspec):
    packages = ("aiohttp",)


class Obstore(Client):
    packages = ("obstore",)

    def __init__(self, url):
        import obstore.store

        super().__init__(url)
        self.obstore = obstore
        plain = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
        self.store = obstore.store.from_url(url, client_options={"allow_http": plain})

    def open(self, name):
        return io.BufferedReader(ObstoreFile(self.obstore.open_reader(self.store, name)))

    def create(self, name):
        return self.obstore.open_writer(self.store, name)

    def find(self, directory):
        return [item["path"] for item in self.store.list(directory).collect()]

    def read(self, name):
        return self.store.get(name).bytes()

    def read_many(self, names):
        async def read(name, room):
            async with room:
                return await (await self.store.get_async(name)).bytes_async()

        async def read_all():
            room = asyncio.Semaphore(256)
            return await asyncio.gather(*(read(name, room) for name in names))

        return asyncio.run(read_all())


class ObstoreFile(io.RawIOBase):
    """obstore's reader returns its own kind of bytes, which zipfile and json do not take."""

    def __init__(self, reader):
        self.reader, self.seek, self.tell = reader, reader.seek, reader.tell

    def readable(self):
        return True

    seekable = readable

    def readinto(self, buffer):
        data = self.reader.read(len(buffer))
        buffer[: len(data)] = memoryview(data)
        return len(data)


class Pyarrow(Client):
    packages = ("pyarrow",)

    def __init__(self, url):
        from pyarrow import fs

        super().__init__(url)
        self.root, self.selector = f"{self.bucket}/{self.prefix}", fs.FileSelector
        self.fs = fs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))

    def open(self, name):
        return self.fs.open_input_file(self.root + name)

    def open_lines(self, name):
        return io.BufferedReader(self.open(name), 8 << 20)

    def create(self, name):
        return self.fs.open_output_stream(self.root + name)

    def find(self, directory):
        found = self.fs.get_file_info(self.selector(self.root + directory, recursive=True))
        return [info.path[len(self.root) :] for info in found if info.is_file]


class SmartOpen(Client):
    packages = ("smart_open", "boto3")

    def __init__(self, url):
        import boto3
        import smart_open
        from botocore.config import Config

        super().__init__(url)
        self.smart_open = smart_open
        self.s3 = boto3.client("s3", config=Config(max_pool_connections=THREADS))

    def open(self, name, mode="rb"):
        return self.smart_open.open(self.url + name, mode, transport_params={"client": self.s3})

    def create(self, name):
        return self.open(name, "wb")

    def find(self, directory):
        pages = self.s3.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=f"{self.prefix}{directory}/"
        )
        return [
            item["Key"][len(self.prefix) :] for page in pages for item in page.get("Contents", ())
        ]


class TorchConnector(Client):
    """The client of AWS's connector for PyTorch, which is also Mountpoint's. It cannot seek."""

    packages = ("s3torchconnectorclient",)
    abilities = Client.abilities - {"seek"}

    def __init__(self, url):
        from s3torchconnectorclient._mountpoint_s3_client import MountpointS3Client

        super().__init__(url)
        endpoint = os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION", "us-east-1")
        self.s3 = MountpointS3Client(region, endpoint=endpoint, force_path_style=bool(endpoint))

    def open(self, name):
        return io.BufferedReader(
            Parts(self.s3.get_object(self.bucket, self.prefix + name)), 1 << 16
        )

    def create(self, name):
        return closing(self.s3.put_object(self.bucket, self.prefix + name))

    def find(self, directory):
        pages = self.s3.list_objects(self.bucket, f"{self.prefix}{directory}/")
        return [item.key[len(self.prefix) :] for page in pages for item in page.object_info]


class Parts(io.RawIOBase):
    """An iterator of bytes as a file."""

    def __init__(self, parts):
        self.parts, self.current = parts, io.BytesIO()

    def readable(self):
        return True

    def readinto(self, buffer):
        if count := self.current.readinto(buffer):
            return count
        self.current = io.BytesIO(next(self.parts, b""))
        return self.current.readinto(buffer)
