"""A fixture that runs a test in an empty directory of each kind of store."""

import uuid

import pytest

import modfs


@pytest.fixture(params=["local", "memory", "s3"])
def root(request, tmp_path):
    if request.param == "local":
        yield str(tmp_path)
    elif request.param == "s3":
        yield request.getfixturevalue("s3")
    else:
        modfs.mkdir(url := f"memory://{uuid.uuid4().hex}")
        yield url
        modfs.rmtree(url)
