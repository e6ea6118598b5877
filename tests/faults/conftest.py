"""A new bucket on MinIO, reached through the fault proxy."""

import pytest

import modfs
from tests.support import servers
from tests.support.proxy import Proxy


class Rig:
    def __init__(self, server, proxy):
        self.server, self.proxy, self.bucket = server, proxy, server.new_bucket()
        self.folder = f"s3://{self.bucket}"
        self.url = f"{self.folder}/a"
        self.fs = self.filesystem()
        proxy.log = []

    def filesystem(self, timeout=12, **settings):
        options = self.server.options | {"endpoint_url": self.proxy.url, "timeout": timeout}
        options["trust_conditions"] = True  # or the probe would meet the faults meant for a write
        return modfs.FileSystem(cache_size="64MiB", options={"s3": options}, **settings)

    def meet(self, fault, **conditions):
        """Forgets the requests so far. Those to come meet `fault`."""
        self.proxy.log.clear()
        vars(self.proxy.conditions).update(conditions, fault=fault)

    def requests(self, wanted=lambda request: True):
        return list(filter(wanted, self.proxy.log))

    # These go past the proxy, with another client.

    def put(self, data, key="a"):
        self.server.outside.put_object(Bucket=self.bucket, Key=key, Body=data)

    def get(self, key="a"):
        return self.server.outside.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    def uploads(self):
        return self.server.outside.list_multipart_uploads(Bucket=self.bucket, Prefix="a").get(
            "Uploads", []
        )


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    """One of their own: killed writers leave uploads, which MinIO lists under every bucket."""
    with servers.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def rig(minio_server):
    with Proxy(minio_server.url) as proxy:
        rig = Rig(minio_server, proxy)
        with rig.fs:
            yield rig
