import asyncio
import pickle
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import fsspec
import pytest
from fsspec.callbacks import Callback

import modfs
from tests.support import servers
from tests.support.keystore import KeyStore


def test_install_covers_aliases_and_can_be_undone():
    def served():
        return [name for name, kind in fsspec.registry.items() if "modfs" in kind.__module__]

    assert {"s3", "s3a", "gs", "gcs", "az", "abfs", "keys"} <= set(served())
    assert "file" not in served()
    modfs.fsspec.uninstall()
    assert served() == []


@pytest.mark.parametrize("nested", [False, True])
def test_s3fs_options_are_honoured(minio_server, nested):
    endpoint = {"endpoint_url": minio_server.url}
    options = {"key": servers.KEY, "secret": servers.SECRET, "default_block_size": 1}
    options |= {"client_kwargs": endpoint} if nested else endpoint
    fsspec.filesystem("s3", **options).pipe(f"{(bucket := minio_server.new_bucket())}/a", b"data")
    assert (
        pickle.loads(pickle.dumps(fsspec.filesystem("s3", **options))).cat(f"{bucket}/a") == b"data"
    )
    with pytest.raises(PermissionError):
        fsspec.filesystem("s3", anon=True, **endpoint).cat(f"{bucket}/a")


@pytest.mark.parametrize(
    ("scheme", "options", "named"),
    [
        ("s3", {"session": object()}, "session"),
        ("s3", {"s3_additional_kwargs": {"GrantRead": "x"}}, "GrantRead"),
        ("s3", {"made_up": 1}, "made_up"),
        ("gs", {"token": "browser"}, "browser"),
        ("az", {"location_mode": "secondary"}, "location_mode"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(scheme, options, named):
    with pytest.raises(ValueError, match=named):
        fsspec.filesystem(scheme, **options).exists("bucket/a")


def test_s3fs_write_settings_reach_the_store(moto_server):
    extra = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": "key-1", "CacheControl": "no-store"}
    fs = fsspec.filesystem("s3", endpoint_url=moto_server.url, s3_additional_kwargs=extra)
    fs.pipe_file(f"{(bucket := moto_server.new_bucket())}/a", b"", ContentType="text/x")
    head = moto_server.outside.head_object(Bucket=bucket, Key="a")
    assert (extra | {"ContentType": "text/x"}).items() <= head.items()


def test_close_while_handling_another_error_raises_and_commit_publishes(fs, bucket):
    closed, committed = fs.open(f"{bucket}/closed", "wb"), fs.open(f"{bucket}/committed", "wb")
    try:
        raise KeyError
    except KeyError:
        with pytest.raises(OSError, match="discarded"):
            closed.close()
        committed.commit()
        with fsspec.open(f"s3://{bucket}/log", "w") as file:
            file.write("opened inside the handler")
    assert modfs.listdir(f"s3://{bucket}") == ["committed", "log"]


@pytest.mark.parametrize("fails", [False, True])
def test_a_transaction_publishes_at_its_end_or_never(fs, bucket, fails):
    with suppress(KeyError), fs.transaction:
        with fs.open(f"{bucket}/a", "w") as file:
            file.write("one")
        fs.pipe(f"{bucket}/b", b"two")
        assert fs.ls(bucket) == []
        if fails:
            raise KeyError
    assert len(fs.ls(bucket)) == (0 if fails else 2)


@pytest.mark.parametrize("chain", ["", "simplecache::", "blockcache::"])
def test_chained_urls(s3, chain, tmp_path):
    with modfs.open(f"{s3}/a.zip", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("inner.txt", "text")
    cache = {chain[:-2]: {"cache_storage": str(tmp_path)}} if chain else {}
    with fsspec.open(f"zip://inner.txt::{chain}{s3}/a.zip", "r", **cache) as file:
        assert file.read() == "text"
    with fsspec.open(f"{chain}{s3}/a.zip", **cache) as file:
        assert file.read(2) == b"PK"
    assert file.closed


def test_callbacks_count_files_and_bytes(fs, bucket, tmp_path):
    fs.pipe({f"{bucket}/d/{n}": b"12345" for n in range(3)})
    fs.get(f"{bucket}/d/*", f"{tmp_path}/", callback=(files := Callback()))
    fs.put_file(tmp_path / "0", f"{bucket}/back", callback=(size := Callback()))
    assert (files.value, files.size, size.value, size.size) == (3, 3, 5, 5)


def test_a_file_that_threads_take_turns_with_has_one_position(fs, bucket):
    fs.pipe(f"{bucket}/a", b"0123456789")
    with fs.open(f"{bucket}/a") as file, ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two:
        one.submit(file.seek, 8).result()
        two.submit(file.seek, 2).result()
        assert one.submit(file.read, 2).result() == b"23"


def test_a_name_with_brackets_is_removed_and_not_its_match(fs, bucket):
    fs.pipe({f"{bucket}/a[1]": b"", f"{bucket}/a1": b""})
    fs.rm(f"{bucket}/a[1]")
    assert fs.ls(bucket) == [f"{bucket}/a1"]


@pytest.mark.parametrize("call", ["cat", "cat_ranges", "get", "async"])
def test_many_files_are_read_at_once(call, tmp_path):
    store, together = KeyStore(), threading.Barrier(40, timeout=60)
    names = [store.put(f"d/{n}", b"x")[7:] for n in range(40)]
    store.before_read = lambda *_: together.wait()
    fs = fsspec.filesystem("keys", store=store, skip_instance_cache=True)

    async def gather():
        return await asyncio.gather(*map(fs._cat_file, names))

    {
        "cat": lambda: fs.cat(names),
        "cat_ranges": lambda: fs.cat_ranges(names, 0, 1, on_error="raise"),
        "get": lambda: fs.get("host/d", str(tmp_path), recursive=True),
        "async": lambda: asyncio.run(gather()),
    }[call]()
    assert len(store.reads) == 40
