"""Where a race is run: a server on this machine behind the proxy, or the user's own bucket."""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import modfs
from benchmarks.processes import CHECKOUT


class Link(NamedTuple):
    latency: float
    # Bytes a second on one connection.
    bandwidth: float


@dataclass
class Site:
    # The directory that the clients use, and the environment that leads them there.
    url: str
    env: dict[str, str]
    # The same directory without the proxy, for storing and checking files.
    direct: modfs.Path
    proxy: str | None = None
    stored: set[str] = field(default_factory=set)

    def store(self, files):
        new = files.keys() - self.stored
        pairs = ((self.direct / name, files[name]) for name in sorted(new))
        self.direct.fs.write_many(pairs, parents=True)
        self.stored |= new

    def traffic(self):
        """The requests and bytes that the proxy has seen since this was last called."""
        if self.proxy is None:
            return None, None
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.proxy}/_proxy/counts") as reply:
            counts = json.load(reply)
        return counts.get("requests", 0), counts.get("bytes", 0)


def isolated(**variables):
    """An environment with these variables, and none of the user's credentials or endpoints."""
    foreign = ("AWS_", "AZURE_", "GOOGLE_", "GCSFS_", "FSSPEC_", "STORAGE_EMULATOR")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(foreign) and not name.lower().endswith("_proxy")
    }
    return kept | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BENCHMARK_LOOPBACK": "true",
        "NO_GCE_CHECK": "true",
        # Or gcsfs may ask Google about the bucket, whatever its endpoint.
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        **variables,
    }


@contextmanager
def proxied(upstream, link):
    """The URL of a proxy in a process of its own, so that it shares no lock with a client."""
    command = [sys.executable, "-m", "tests.support.proxy", upstream]
    command += ["--latency", str(link.latency), "--connection", str(link.bandwidth)]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="modfs-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def minio(link):
    from tests.support import servers

    with scratch() as folder, servers.minio(folder) as server, proxied(server.url, link) as proxy:
        url = f"s3://{server.new_bucket()}/race"
        env = isolated(
            AWS_ENDPOINT_URL=proxy,
            AWS_ACCESS_KEY_ID=servers.KEY,
            AWS_SECRET_ACCESS_KEY=servers.SECRET,
            AWS_DEFAULT_REGION="us-east-1",
            AWS_REGION="us-east-1",
        )
        with modfs.FileSystem(options={"s3": server.options}) as fs:
            yield Site(url, env, modfs.Path(url, fs=fs), proxy)


@contextmanager
def gcs_stub(link):
    from tests.support import gcs

    with gcs.stub() as server, proxied(server.url, link) as proxy:
        url = f"gs://{server.new_bucket()}/race"
        options = json.dumps({"gs": server.options | {"endpoint_url": proxy}})
        env = isolated(STORAGE_EMULATOR_HOST=proxy, BENCHMARK_OPTIONS=options)
        with modfs.FileSystem(options={"gs": server.options}) as fs:
            yield Site(url, env, modfs.Path(url, fs=fs), proxy)


@contextmanager
def azurite(link):
    from tests.support import azure

    with azure.azurite() as server, proxied(server.url, link) as proxy:
        url = f"az://{server.new_container()}/race"
        env = isolated(AZURE_STORAGE_CONNECTION_STRING=server.connection_string(via=proxy))
        with modfs.FileSystem(options={"az": server.options}) as fs:
            yield Site(url, env, modfs.Path(url, fs=fs), proxy)


@contextmanager
def nginx(link):
    from tests.support import web

    with scratch() as folder, web.nginx(folder) as server, proxied(server.url, link) as proxy:
        yield Site(proxy, isolated(), modfs.Path(server.root), proxy)


@contextmanager
def own_bucket(url):
    """A new directory below `url`, which is removed afterwards."""
    directory = modfs.Path(url) / f"modfs-benchmark-{uuid.uuid4().hex}"
    directory.mkdir()
    try:
        yield Site(str(directory), dict(os.environ), directory)
    finally:
        directory.rmtree()
