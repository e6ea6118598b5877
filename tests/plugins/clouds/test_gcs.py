import errno
import gzip
import hashlib
import random
import threading

import pytest

import modfs
from modfs.backend import WriteOptions
from modfs.errors import FileChangedError
from tests.support.cloud_stub import Refusal
from tests.support.gcs import GcsServer
from tests.support.gcs_stub import Bucket

URL = "gs://bucket/file"
LARGE = random.Random(1).randbytes((17 << 20) + 3)


def test_googles_client_sees_the_same_names_and_bytes(gcs_emulator, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator.url)
    bucket, fs = gcs_emulator.outside.bucket(gcs_emulator.new_bucket()), modfs.FileSystem()
    names = sorted(["a#b", "a?b", "a+b c", "a%20b", "a b", "ä", "d/e"])
    for name in names:
        fs.write_bytes(f"gcs://{bucket.name}/{name}", name.encode())
    assert [blob.name for blob in bucket.list_blobs()] == names
    assert [bucket.blob(name).download_as_bytes().decode() for name in names] == names
    (blob := bucket.blob("theirs")).upload_from_string(b"data", "text/x")
    entry = fs.stat(f"gs://{bucket.name}/theirs")
    assert (entry.version, entry.content_type) == (str(blob.generation), "text/x")
    assert entry.info.md5 == hashlib.md5(b"data").hexdigest()


@pytest.mark.parametrize("form", ["{}", "http://{}/", " http://{}/storage/v1\n"])
def test_the_emulator_variable_as_people_write_it(gs, monkeypatch, form):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", form.format(gs.stub.url.removeprefix("http://")))
    assert modfs.FileSystem().listdir(gs.url) == []
    assert "authorization" not in gs.stub.log[0].headers


def test_a_gzip_encoded_object_gives_its_stored_bytes(gs):
    stored = gzip.compress(LARGE[:300_000])
    gs.stub.store("bucket", {"name": "file", "contentEncoding": "gzip"}, stored)
    fs = gs.client()
    with fs.open(URL, "rb") as file:
        file.seek(200_000)
        assert file.read() == stored[200_000:]
    fs.copy(URL, URL + "2")
    assert fs.stat(URL + "2").info.attributes == {"contentEncoding": "gzip"}


def test_an_object_recoded_on_the_way_is_refused(gs):
    headers = {"x-goog-generation": "1", "x-goog-stored-content-encoding": "gzip"}
    gs.stub.before = lambda call: (200, headers, b"unpacked")
    with pytest.raises(OSError, match="recoded"):
        gs.client().read_bytes(URL)


def test_an_old_generation_is_read_by_its_version(gs):
    fs = gs.client()
    old = fs.write_bytes(URL, b"old")
    fs.write_bytes(URL, b"newer")
    with fs.open(URL, "rb", version_id=old) as file:
        assert (file.read(), file.version) == (b"old", old)


@pytest.mark.parametrize("version", ["0", "00", "etag", "-1", "9" * 30])
def test_a_version_that_is_no_generation_never_writes(gs, version):
    with pytest.raises(FileChangedError):
        gs.client().write_bytes(URL, b"data", if_version=version)
    assert not gs.client().exists(URL)


def test_parts_are_uploaded_at_the_same_time(gs):
    together = threading.Barrier(3, timeout=60)
    gs.stub.before = lambda call: "partNumber" in call.query and together.wait() and None
    version = gs.client().write_bytes(URL, LARGE)
    resource, data = gs.stub.buckets["bucket"].live["file"]
    assert (resource["generation"], data == LARGE, together.broken) == (version, True, False)


@pytest.mark.parametrize("mode", ["wb", "xb"])
def test_a_discarded_upload_leaves_nothing(gs, mode):
    fs = gs.client()
    with pytest.raises(KeyError), fs.open(URL, mode) as file:
        file.write(LARGE)
        raise KeyError
    assert (gs.stub.uploads, fs.listdir(gs.url)) == ({}, [])


def test_a_large_conditional_write_loses_to_one_in_between(gs):
    fs = gs.client()
    old = fs.write_bytes(URL, b"old")

    def overtake(call):
        if call.headers.get("content-range", "").endswith(str(len(LARGE))):
            gs.stub.store("bucket", {"name": "file"}, b"theirs")

    gs.stub.before = overtake
    with pytest.raises(FileChangedError):
        fs.write_bytes(URL, LARGE, if_version=old)
    assert fs.read_bytes(URL) == b"theirs"


@pytest.mark.parametrize("sizes", [(1, 2), (262144, 262144), (300_000, 5, 900_001), (0,)])
def test_a_resumable_upload_takes_any_part_sizes_and_chunks_kept_in_part(gs, sizes):
    gs.stub.chunk_limit = 256 << 10
    backend = gs.client().locate(URL).store.backend
    upload = backend.upload("file", WriteOptions(must_not_exist=True, write_id="1"))
    parts = [LARGE[n : n + size] for n, size in enumerate(sizes)]
    upload.commit([upload.part(n, memoryview(part)) for n, part in enumerate(parts, 1)])
    assert gs.client().read_bytes(URL) == b"".join(parts)


def test_a_large_file_keeps_metadata_that_headers_cannot_carry(gs):
    metadata = {"Mixed Case": "é\n", "empty": ""}
    gs.client().write_bytes(URL, LARGE, metadata=metadata)
    assert gs.client().stat(URL).metadata == metadata


def test_a_role_without_multipart_uploads_still_writes(gs):
    def deny(call):
        if "uploads" in call.query:
            raise Refusal(403, "AccessDenied")

    gs.stub.before = deny
    gs.client().write_bytes(URL, LARGE)
    assert gs.client().read_bytes(URL) == LARGE


def test_a_copy_to_another_bucket_is_rewritten_until_done(gs):
    gs.stub.buckets["other"], data = Bucket(), LARGE[: 3 << 20]
    fs = gs.client()
    fs.write_bytes(URL, data, content_type="text/x", metadata={"a": "b"})
    fs.copy(URL, "gcs://other/copy")
    assert (len(gs.calls("POST", "rewriteTo")), fs.stats().bytes_fetched) == (3, 0)
    copy = fs.stat("gs://other/copy")
    assert (copy.read_bytes() == data, copy.content_type, copy.metadata) == (
        True,
        "text/x",
        {"a": "b"},
    )


def test_the_project_to_bill_goes_with_every_kind_of_request(gs):
    def demand_project(call):
        if call.query.get("userProject") != "payer":
            raise Refusal(400, "required", "Bucket is a requester pays bucket but no user project.")

    gs.stub.before = demand_project
    fs = gs.client(user_project="payer")
    fs.write_bytes(URL, LARGE, if_version=fs.write_bytes(URL, LARGE))
    fs.write_bytes("gs://bucket/d/a", b"a")
    fs.rename("gs://bucket/d/a", "gs://bucket/d/b")
    assert fs.read_bytes("gs://bucket/d/b") == b"a"
    fs.rmtree("gs://bucket/d")
    assert all(call.query.get("userProject") for call in gs.stub.log)
    with pytest.raises(PermissionError, match="user_project"):
        gs.client().read_bytes(URL)


def test_a_long_listing_is_split_by_offsets(gs):
    names = sorted(f"d/{n * 7919 % 1000:03}" for n in range(1000))
    for name in names:
        gs.stub.store("bucket", {"name": name}, b"")
    gs.stub.page_size = 20
    assert [entry.url for entry in gs.client().find(gs.url)] == [f"{gs.url}/{n}" for n in names]
    assert gs.calls("GET", "startOffset")


def test_a_download_without_a_generation_is_never_given_the_wrong_one(gs):
    downloads = []

    def as_an_emulator(call):
        if call.path.startswith("/download"):
            downloads.append(data := gs.stub.buckets["bucket"].live["file"][1])
            if len(downloads) == 2:
                gs.stub.store("bucket", {"name": "file"}, b"new")
            return 200, {}, data
        return None

    gs.stub.store("bucket", {"name": "file"}, b"old")
    gs.stub.before = as_an_emulator
    with gs.client().open(URL, "rb") as file:
        assert (file.read(), file.version) == (b"new", gs.client().stat(URL).version)


def test_the_stub_serves_googles_client(gs):
    """So the stub is not merely a mirror of the plugin."""
    bucket = GcsServer(gs.stub.url).outside.bucket("bucket")
    blob = bucket.blob("a b/ä", chunk_size=256 << 10)
    with blob.open("wb", if_generation_match=0, checksum=None) as file:
        file.write(LARGE[:600_000])
    assert blob.download_as_bytes(start=5, end=9) == LARGE[5:10]
    bucket.blob("copy").rewrite(blob)
    assert [item.name for item in bucket.list_blobs(page_size=1)] == ["a b/ä", "copy"]


@pytest.mark.parametrize("name", ["..", ".", "a\nb"])
def test_names_that_cannot_exist_are_refused(gs, name):
    for call in (gs.client().read_bytes, lambda url: gs.client().write_bytes(url, b"")):
        with pytest.raises(OSError) as caught:
            call(f"{gs.url}/{name}")
        assert caught.value.errno == errno.EINVAL
