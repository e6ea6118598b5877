"""Keeps every test on loopback, and offers the S3 servers."""

import ipaddress
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

import modfs
from tests.support import servers

for name in list(os.environ):
    if name.startswith(("AWS_", "MODFS_", "AZURE_", "GOOGLE_")) or name.lower().endswith("_proxy"):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID=servers.KEY,
    AWS_SECRET_ACCESS_KEY=servers.SECRET,
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def is_loopback(host):
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_loopback(host.decode() if isinstance(host, bytes) else host):
        raise RuntimeError(f"tests may reach only loopback, not {host!r}")


sys.addaudithook(refuse_other_hosts)


@pytest.fixture(scope="session")
def moto_server():
    with servers.moto() as server:
        yield server


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def s3(minio_server, monkeypatch):
    """The URL of a new bucket on MinIO, which the standard variables then lead to."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio_server.url)
    modfs.configure()
    yield f"s3://{minio_server.new_bucket()}"
    modfs.configure()
