"""fsspec's own tests, on an object store and on a plugin with real directories."""

import fsspec
import pytest
from fsspec.tests import abstract

import modfs
from modfs_plugins.memory import MemoryBackend


class Everything(
    abstract.AbstractFixtures,
    abstract.AbstractCopyTests,
    abstract.AbstractGetTests,
    abstract.AbstractOpenTests,
    abstract.AbstractPipeTests,
    abstract.AbstractPutTests,
):
    pass


class TestS3(Everything):
    @pytest.fixture
    def fs(self, s3):
        return fsspec.filesystem("s3")

    @pytest.fixture
    def fs_path(self, bucket):
        return bucket


class TestPlugin(Everything):
    @pytest.fixture
    def fs(self):
        modfs.register("tree", MemoryBackend)
        modfs.fsspec.install()
        yield fsspec.filesystem("tree")
        modfs.unregister("tree")

    @pytest.fixture
    def fs_path(self, fs, tmp_path):
        fs.mkdir(tmp_path.name)
        yield tmp_path.name
        fs.rm(tmp_path.name, recursive=True)
