"""An emulator's deviations pass on the stub beside it, but for names that the service refuses."""

import pytest

from modfs_conformance import Suite, Target
from tests.support.azure_stub import AzureStub
from tests.support.deviations import known
from tests.support.gcs import GcsServer
from tests.support.gcs_stub import GcsStub

pytestmark = pytest.mark.usefixtures("little_patience")


class TestGcsStub(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls):
        with GcsStub() as stub:
            server = GcsServer(stub.url)
            yield Target(
                f"gs://{server.new_bucket()}/dir",
                options={"gs": server.options},
                deviations=known("gcs"),
            )


class TestGcsEmulator(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, gcs_emulator):
        bucket = gcs_emulator.new_bucket(softDeletePolicy={"retentionDurationSeconds": "0"})
        return Target(
            f"gs://{bucket}/dir",
            options={"gs": gcs_emulator.options | {"timeout": 120}},
            deviations=known("gcs-emulator"),
        )


class TestAzurite(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, azurite):
        return Target(
            f"az://{azurite.new_container()}/dir",
            options={"az": azurite.options},
            deviations=known("azurite"),
        )


class TestAzureStub(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls):
        with AzureStub() as stub:
            options = {"endpoint_url": stub.endpoint, "account_key": "ZHVtbXk="}
            yield Target("az://container/dir", options={"az": options}, deviations=known("azure"))
