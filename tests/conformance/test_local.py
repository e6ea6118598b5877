import pytest

from modfs_conformance import Suite, Target


class TestPosix(Suite):
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("posix")
        yield Target(folder)
        assert not list(folder.iterdir())


class TestMemory(Suite):
    @pytest.fixture
    def target(self):
        return Target("memory://")
