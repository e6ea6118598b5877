import dataclasses
import errno
import io
import random
import shutil
from contextlib import nullcontext

import pytest
from azure.storage.blob import ContentSettings
from azure.storage.blob._shared.authentication import _storage_header_sort
from hypothesis import given, settings
from hypothesis import strategies as st

import modfs
from modfs.backend import WriteOptions
from modfs.errors import FileChangedError
from modfs_plugins.azure.signing import _collation
from tests.support.azure import ACCOUNT
from tests.support.azure_stub import FOLDER, AzureStub
from tests.support.cloud_stub import Refusal

URL = "az://container/file"


@pytest.fixture
def fs(azurite):
    with modfs.FileSystem(options={"az": azurite.options}) as filesystem:
        yield filesystem


@pytest.fixture
def container(azurite):
    return azurite.new_container()


def test_microsofts_client_sees_the_same_names_and_bytes(azurite, fs, container):
    outside = azurite.outside.get_container_client(container)
    names = sorted(["a#b", "a?b", "a+b c", "a%20b", "a b", "ä", "a//b", "<&>"])
    for name in names:
        fs.write_bytes(f"az://{container}/{name}", name.encode())
    assert list(outside.list_blob_names()) == names
    assert [outside.download_blob(name).readall().decode() for name in names] == names


def test_every_spelling_of_a_blob_is_one_file(fs, container):
    fs.write_bytes(first := f"az://{container}/d/file", b"data")
    for other in (
        f"abfs://{container}/d/file",
        f"az://{container}@{ACCOUNT}/d/file",
        f"ABFSS://{container}@{ACCOUNT}.dfs.core.windows.net/d/file",
        f"wasb://{container}@{ACCOUNT.upper()}.Blob.Core.Windows.Net/d/file",
        f"wasbs://{container}@{ACCOUNT}.blob.core.windows.net/d/file",
    ):
        with pytest.raises(shutil.SameFileError):
            fs.copy(first, other)
        with pytest.raises(OSError, match="into itself"):
            fs.copytree(f"az://{container}/d", other + "s")
        fs.rename(first, other)
        assert fs.read_bytes(other) == b"data"


@pytest.mark.parametrize("name", ["a\\b", "a/./b", "a/c/../b", "a/b.", "a./b", "../other/a/b"])
def test_a_name_that_azure_would_alter_never_reaches_another_blob(az, name):
    fs = az.client()
    fs.write_bytes("az://container/a/b", b"data")
    for call in (fs.read_bytes, fs.remove, lambda url: fs.write_bytes(url, b"new")):
        with pytest.raises(OSError, match="alters") as caught:
            call(f"az://container/{name}")
        assert caught.value.errno == errno.EINVAL
    assert len(az.stub.log) == 1


def test_the_limit_on_names_counts_characters(az):
    az.client().write_bytes("az://container/" + "é" * 1024, b"")
    with pytest.raises(OSError, match="1024 characters"):
        az.client().write_bytes("az://container/" + "e" * 1025, b"")


def test_two_writers_never_mix_their_blocks(fs, container):
    backend = fs.locate(url := f"az://{container}/file").store.backend
    first, second = (backend.upload("file", WriteOptions(write_id=n)) for n in "12")
    ours, theirs = first.part(1, memoryview(b"first")), second.part(1, memoryview(b"second"))
    first.commit([ours])
    with pytest.raises(FileChangedError, match="InvalidBlockList"):
        second.commit([theirs])
    assert fs.read_bytes(url) == b"first"


def test_any_metadata_comes_back_and_is_signed_in_microsofts_order(az, fs, container):
    names = st.text("ab_x2d-09. é", min_size=1, max_size=6)

    @settings(max_examples=40)
    @given(st.dictionaries(names, st.text(max_size=5), max_size=5))
    def check(metadata):
        az.client().write_bytes(URL, b"", metadata=metadata)
        assert az.client().stat(URL).metadata == metadata
        sent = [item for item in az.stub.log[-2].headers.items() if item[0].startswith("x-ms-")]
        assert sorted(sent, key=lambda item: _collation(item[0])) == _storage_header_sort(sent)

    check()
    metadata = {"a_1": "x", "a1": "é", "a": " y ", "ab": "z", "a-b": "w"}
    fs.write_bytes(url := f"az://{container}/file", b"", metadata=metadata)
    assert fs.stat(url).metadata == metadata


def test_an_append_keeps_the_blobs_settings(azurite, fs, container):
    blob = azurite.outside.get_blob_client(container, "file")
    blob.upload_blob(b"x", content_settings=ContentSettings("text/x", cache_control="no-store"))
    with fs.open(f"az://{container}/file", "ab") as file:
        file.write(b"y")
    kept = blob.get_blob_properties().content_settings
    assert (kept.content_type, kept.cache_control) == ("text/x", "no-store")


def test_an_old_version_is_read_by_its_id_or_refused(az, fs, container):
    for data in (b"old", b"newer"):
        az.client().write_bytes(URL, data)
    with az.client().open(URL, "rb", version_id="version-1") as file:
        assert file.read() == b"old"
    fs.write_bytes(url := f"az://{container}/file", b"current")
    with pytest.raises(io.UnsupportedOperation):
        fs.open(url, "rb", version_id="2020-01-01T00:00:00.0000000Z")


@pytest.mark.parametrize("where", ["stub", "azurite"])
def test_a_copy_above_the_limit_keeps_type_and_metadata(az, fs, container, where):
    fs, url = (az.client(), URL) if where == "stub" else (fs, f"az://{container}/file")
    data = random.Random(1).randbytes(2500)
    fs.write_bytes(url, data, content_type="text/x", metadata={"a": "b"})
    backend = fs.locate(url).store.backend
    backend.traits = dataclasses.replace(backend.traits, max_copy_size=100, max_part_size=1000)
    fs.copy(url, url + "2")
    # Azurite cannot copy blocks, so there the bytes are streamed.
    assert fs.stats().bytes_fetched == (0 if where == "stub" else 2500)
    copy = fs.stat(url + "2")
    assert (copy.read_bytes(), copy.content_type, copy.metadata) == (data, "text/x", {"a": "b"})


def test_a_copy_to_another_container_stays_on_the_server(azurite, fs, container):
    fs.write_bytes(f"az://{container}/a b", b"data")
    fs.copy(f"az://{container}/a b", target := f"wasb://{azurite.new_container()}/copy")
    assert (fs.stats().bytes_fetched, fs.read_bytes(target)) == (0, b"data")


def test_a_source_that_the_service_cannot_reach_is_streamed(az):
    def firewall(call):
        if "x-ms-copy-source" in call.headers:
            raise Refusal(403, "CannotVerifyCopySource")

    az.stub.before, fs = firewall, az.client()
    fs.write_bytes(URL, b"data")
    fs.copy(URL, URL + "2")
    assert fs.read_bytes(URL + "2") == b"data"


@pytest.mark.parametrize("ending", ["success", "failed"])
def test_a_move_waits_for_a_pending_copy(az, ending):
    statuses = ["pending", "pending", ending]

    def slowly(call):
        if call.path.endswith("moved") and statuses:
            status, headers, _ = az.stub.route(call)
            return status, headers | {"x-ms-copy-id": "1", "x-ms-copy-status": statuses.pop(0)}, b""
        return None

    fs = az.client()
    fs.write_bytes(URL, b"data")
    az.stub.before = slowly
    with pytest.raises(OSError, match="did not finish") if ending == "failed" else nullcontext():
        fs.rename(URL, "az://container/moved")
    assert (statuses, fs.exists(URL)) == ([], ending == "failed")


class TestFolders:
    """Real ones on a hierarchical account, and the marked blobs of Hadoop on a flat one."""

    @pytest.fixture(params=["hierarchical", "flat"])
    def fs(self, az, request):
        az.stub.hierarchical, az.stub.page_size = request.param == "hierarchical", 2
        for name in ("top", "top/empty", "top/sub", "top/sub/deep"):
            az.stub.store(name, b"", {FOLDER: "true"})
        for name in ("top/a", "top/sub.txt", "top/sub/deep/b"):
            az.stub.store(name, name.encode())
        return az.client()

    def test_they_are_directories_to_every_call(self, fs):
        top = "az://container/top"
        assert fs.listdir(top) == ["a", "empty", "sub", "sub.txt"]
        assert [entry.name for entry in fs.scandir(top) if entry.is_dir] == ["empty", "sub"]
        assert [entry.name for entry in fs.find(top)] == ["a", "sub.txt", "b"]
        empty = f"{top}/empty"
        assert fs.listdir(empty) == []
        assert (fs.isdir(empty), fs.isfile(empty), fs.stat(empty).is_dir) == (True, False, True)
        with pytest.raises((IsADirectoryError, FileNotFoundError)):
            fs.read_bytes(empty)
        with pytest.raises(IsADirectoryError):
            fs.remove(empty)
        with pytest.raises(FileExistsError):
            fs.mkdir(empty)

    def test_they_are_made_and_removed(self, fs, az):
        fs.makedirs("az://container/top/new/inner")
        assert fs.listdir("az://container/top/new") == ["inner"]
        with pytest.raises(OSError, match="not empty"):
            fs.rmdir("az://container/top/sub")
        fs.rmdir("az://container/top/empty")
        assert "top/empty" not in az.stub.blobs
        fs.rmtree("az://container/top")
        assert az.stub.blobs == {}

    def test_they_are_moved(self, fs):
        fs.rename("az://container/top", "az://container/moved")
        assert fs.listdir("az://container") == ["moved"]
        assert fs.listdir("az://container/moved") == ["a", "empty", "sub", "sub.txt"]
        assert fs.read_bytes("az://container/moved/sub/deep/b") == b"top/sub/deep/b"


def test_a_hierarchical_account_never_moves_a_file_onto_itself():
    with AzureStub(hierarchical=True) as stub, modfs.FileSystem(options={"az": stub.options}) as fs:
        fs.write_bytes("az://container/a/b", b"data")
        with pytest.raises(OSError, match="empty part"):
            fs.rename("az://container/a/b", "az://container/a//b")
        assert fs.read_bytes("az://container/a/b") == b"data"
