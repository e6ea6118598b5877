"""A bucket behind a relay: on MinIO, which checks signatures, or on moto, which takes any call."""

from contextlib import ExitStack

import pytest

import modfs
from tests.support.relay import S3Relay


class Bucket:
    def __init__(self, server):
        self.server, self.name = server, server.new_bucket()
        self.url, self.closing = f"s3://{self.name}", ExitStack()
        self.relay = self.closing.enter_context(S3Relay(server.url))

    def client(self, **options):
        chosen = self.server.options | {"endpoint_url": self.relay.url} | options
        return self.closing.enter_context(modfs.FileSystem(options={"s3": chosen}, retry_for=1))

    def calls(self, method, text=""):
        return [call for call in self.relay.log if call.method == method and text in call.target]

    def keys(self):
        listing = self.server.outside.list_objects_v2(Bucket=self.name)
        return [item["Key"] for item in listing.get("Contents", [])]

    def head(self, key, **more):
        return self.server.outside.head_object(Bucket=self.name, Key=key, **more)


@pytest.fixture
def strict(minio_server):
    with (bucket := Bucket(minio_server)).closing:
        yield bucket


@pytest.fixture
def lax(moto_server):
    with (bucket := Bucket(moto_server)).closing:
        yield bucket
