"""A move never removes what has not arrived whole."""

import pytest

import modfs
from tests.support.keystore import KeyStore


@pytest.fixture
def store():
    store = KeyStore()
    for name in "abc":
        store.put(f"d/{name}", name.encode() * 3)
    return store


@pytest.mark.parametrize("name", ["d", "d/b"])
def test_a_source_that_changed_after_it_was_copied_stays(store, tmp_path, name):
    def overwrite(_):
        if store.files["d/b"][0] == b"bbb" and any(path == "d/b" for path, *_ in store.reads):
            store.put("d/b", b"newer")

    with pytest.raises(OSError, match="changed while being moved"):
        store.filesystem().rename(f"keys://host/{name}", tmp_path / "moved", progress=overwrite)
    assert store.files["d/b"][0] == b"newer"


def test_a_tree_stays_whole_if_one_file_did_not_arrive(store, tmp_path):
    def deny(path, *_):
        if path == "d/b":
            raise PermissionError

    store.before_read = deny
    with pytest.raises(modfs.PartialFailureError) as caught:
        store.filesystem().rename("keys://host/d", tmp_path / "moved")
    assert [url for url, _ in caught.value.failures] == ["keys://host/d/b"]
    assert store.keys() == ["d/a", "d/b", "d/c"]


def test_another_spelling_of_the_source_is_still_the_source(s3):
    modfs.write_bytes(f"{s3}/d/a", b"data")
    alias = s3.replace("s3://", "S3A://")
    modfs.rename(f"{s3}/d/a", f"{alias}/d/a")
    with pytest.raises(OSError, match="into itself"):
        modfs.rename(f"{s3}/d", f"{alias}/d/inner")
    assert modfs.read_bytes(f"{s3}/d/a") == b"data"
