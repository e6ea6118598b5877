"""Keeps every test on loopback, and offers the S3 servers."""

import os

import pytest
from hypothesis import HealthCheck, settings

import modfs
from tests.support import loopback, servers  # noqa: F401
from tests.support.roots import root  # noqa: F401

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


@pytest.fixture(scope="session")
def moto_server():
    with servers.moto() as server:
        yield server


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def little_patience(monkeypatch):
    """Emulators answer 500 to what they cannot do, which is otherwise tried for 15 s."""
    monkeypatch.setenv("MODFS_RETRY_FOR", "1")


@pytest.fixture
def s3(minio_server, monkeypatch):
    """The URL of a new bucket on MinIO, which the standard variables then lead to."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio_server.url)
    modfs.configure()
    yield f"s3://{minio_server.new_bucket()}"
    modfs.configure()
