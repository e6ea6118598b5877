import pytest

import modfs
from tests.support import web


@pytest.fixture(scope="session")
def nginx(tmp_path_factory):
    with web.nginx(tmp_path_factory.mktemp("nginx")) as server:
        yield server


@pytest.fixture(scope="session")
def python_server(tmp_path_factory):
    with web.python_server(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture
def stub():
    with web.WebStub() as server:
        yield server


@pytest.fixture
def fs():
    with modfs.FileSystem(retry_for=2) as filesystem:
        yield filesystem
