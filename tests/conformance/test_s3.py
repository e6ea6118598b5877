"""Each case that is named as a deviation of one server passes on the other."""

import pytest

from modfs_conformance import Suite, Target
from tests.support.deviations import known

pytestmark = pytest.mark.usefixtures("little_patience")


class TestMinio(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, minio_server):
        url, options = f"s3://{minio_server.new_bucket()}/dir", {"s3": minio_server.options}
        return Target(url, options=options, deviations=known("minio"))


class TestMoto(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, moto_server):
        url, options = f"s3://{moto_server.new_bucket()}/dir", {"s3": moto_server.options}
        return Target(url, options=options, deviations=known("moto"))


def test_no_case_is_excused_on_both():
    assert not known("minio").keys() & known("moto").keys()
