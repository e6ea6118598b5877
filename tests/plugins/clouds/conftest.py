"""The servers for the Cloud Storage and Azure tests, and a store of each kind."""

from contextlib import ExitStack
from dataclasses import dataclass

import pytest

import modfs
from tests.support import azure, gcs
from tests.support.azure_stub import AzureStub
from tests.support.cloud_stub import Issuer, Stub
from tests.support.gcs_stub import Bucket, GcsStub


@pytest.fixture(autouse=True)
def no_ambient_google(monkeypatch):
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.delenv("STORAGE_EMULATOR_HOST", raising=False)


@pytest.fixture(scope="session")
def azurite():
    with azure.azurite() as server:
        yield server


@pytest.fixture(scope="session")
def gcs_emulator():
    with gcs.emulator() as server:
        yield server


@pytest.fixture
def issuer():
    with Issuer() as stub:
        yield stub


@dataclass
class Cloud:
    """A bucket or container on a stub that records its calls."""

    stub: Stub
    url: str
    options: dict
    closing: ExitStack

    def client(self, **options):
        chosen = {self.url.partition(":")[0]: self.options | options}
        return self.closing.enter_context(modfs.FileSystem(options=chosen, retry_for=2))

    def calls(self, method, text=""):
        return [call for call in self.stub.log if call.method == method and text in call.target]


@pytest.fixture
def gs():
    with GcsStub() as stub, ExitStack() as closing:
        stub.log, stub.buckets["bucket"] = [], Bucket(old={})
        yield Cloud(stub, "gs://bucket", gcs.GcsServer(stub.url).options, closing)


@pytest.fixture
def az():
    with AzureStub() as stub, ExitStack() as closing:
        stub.log = []
        yield Cloud(stub, "az://container", stub.options, closing)


@pytest.fixture(params=["gs", "az"])
def cloud(request):
    return request.getfixturevalue(request.param)
