import time

import pytest

from modfs_conformance import Suite, Target
from tests.support.web import WebStub


class TestNginx(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, nginx):
        return Target(f"{nginx.url}/dir", seed=nginx.seed)


class TestNginxWithNewFiles(Suite):
    """Their ETags cannot be trusted yet. The time is ahead, so that they stay new."""

    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, nginx):
        soon = time.time() + 3600
        return Target(f"{nginx.url}/dir", seed=lambda url, data: nginx.seed(url, data, soon))


class TestPythonServer(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, python_server):
        return Target(f"{python_server.url}/dir", seed=python_server.seed)


class TestBareServer(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls):
        with WebStub("no_ranges", "no_length", "no_validator") as stub:
            yield Target(f"{stub.url}/dir", seed=stub.seed)
