import fsspec
import pytest

import modfs


@pytest.fixture(autouse=True)
def installed():
    modfs.fsspec.install()
    yield
    modfs.fsspec.uninstall()


@pytest.fixture
def fs(s3):
    return fsspec.filesystem("s3")


@pytest.fixture
def bucket(s3):
    return s3.removeprefix("s3://")
