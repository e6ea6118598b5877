import pytest

from modfs_conformance import Suite, Target


class TestSqlite(Suite):
    @pytest.fixture
    def target(self, tmp_path):
        options = {"directory": tmp_path, "durable": False}
        return Target("sqlite://test.db", options={"sqlite": options})
