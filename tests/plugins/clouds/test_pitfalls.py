"""What goes wrong in other libraries, and needs a server that misbehaves on request."""

import itertools
import os
import random

import fsspec
import pytest

import modfs
from modfs.errors import PartialFailureError
from tests.support.cloud_stub import Refusal
from tests.support.proxy import Proxy, at_random

LARGE = random.Random(1).randbytes((17 << 20) + 3)


def refusing(when, status, code, times=1 << 30):
    left = iter(range(times))

    def before(call):
        if when(call) and next(left, None) is not None:
            raise Refusal(status, code)

    return before


def through(proxy, cloud):
    endpoint = cloud.options["endpoint_url"].replace(cloud.stub.url, proxy.url)
    return cloud.client(endpoint_url=endpoint)


def test_a_denied_delete_is_named_and_the_others_are_done(cloud):
    fs = cloud.client()
    fs.write_many((f"{cloud.url}/d/{name}", b"x") for name in ("a", "kept", "z"))
    cloud.stub.before = refusing(lambda c: c.method == "DELETE" and "kept" in c.path, 403, "Denied")
    with pytest.raises(PartialFailureError, match=r"d/kept.*Denied") as caught:
        fs.rmtree(f"{cloud.url}/d")
    assert [type(error) for _, error in caught.value.failures] == [PermissionError]
    assert fs.listdir(f"{cloud.url}/d") == ["kept"]


def test_a_tree_is_removed_in_batches_and_throttled_deletes_are_repeated(cloud):
    fs = cloud.client()
    fs.write_many((f"{cloud.url}/d/{n} ä+?", b"") for n in range(300))
    cloud.stub.before = refusing(lambda call: call.method == "DELETE", 503, "Busy", times=1)
    fs.rmtree(f"{cloud.url}/d")
    assert len(cloud.calls("POST", "batch")) == {"gs": 3, "az": 2}[cloud.url[:2]] + 1
    assert fs.listdir(cloud.url) == []


def test_a_server_without_batches_still_deletes(cloud):
    fs = cloud.client()
    fs.write_many((f"{cloud.url}/d/{n}", b"") for n in range(5))
    cloud.stub.before = refusing(lambda call: "batch" in call.target, 400, "NotSupported")
    fs.rmtree(f"{cloud.url}/d")
    assert fs.listdir(cloud.url) == []


def test_reads_and_writes_need_no_right_to_list(cloud):
    fs, url = cloud.client(), f"{cloud.url}/d/file"
    cloud.stub.before = refusing(lambda call: "prefix" in call.query, 403, "Denied")
    fs.write_bytes(url, b"x")
    with fs.open(url, "ab") as file:
        file.write(b"y")
    assert fs.read_bytes(url) == b"xy"
    with pytest.raises(PermissionError):
        fs.listdir(f"{cloud.url}/d")


def test_a_glob_with_a_stem_is_one_request(cloud):
    fs = cloud.client()
    fs.write_many((f"{cloud.url}/logs/{a}{b}", b"") for a in "abc" for b in "abcdefgh")
    cloud.stub.page_size, cloud.stub.log = 5, []
    assert fs.glob(f"{cloud.url}/logs/ab*") == [f"{cloud.url}/logs/ab"]
    assert len(cloud.stub.log) == 1


def test_an_unchanged_file_is_not_fetched_again(cloud):
    fs, url = cloud.client(), f"{cloud.url}/file"
    cloud.client().write_bytes(url, b"old")
    cloud.stub.log = []
    for _ in range(2):
        with fs.open(url, "rb") as file:
            assert file.read() == b"old"
    assert (len(cloud.stub.log), fs.stats().bytes_fetched) == (2, 3)


@pytest.mark.parametrize("mode", ["wb", "xb"])
def test_a_large_file_survives_a_bad_link(cloud, mode):
    kinds = ["throttle", "error", "reset", "lost_reply", "cut"]
    with Proxy(cloud.stub.url, fault=at_random(0.3, kinds, seed=3)) as proxy:
        fs = through(proxy, cloud)
        with fs.open(f"{cloud.url}/file", mode) as file:
            file.write(LARGE)
        assert fs.read_bytes(f"{cloud.url}/file") == LARGE
        assert sum(proxy.counts[kind] for kind in kinds) > 2


@pytest.mark.parametrize("data", [b"small", LARGE], ids=["small", "large"])
def test_a_write_whose_replies_are_lost_lands_once(cloud, data):
    seen = set()

    def lose_first_replies(request):
        request = request.method, request.target, request.headers.get("content-range")
        if request[0] in ("PUT", "POST") and request not in seen:
            seen.add(request)
            return "lost_reply"
        return None

    old = cloud.client().write_bytes(url := f"{cloud.url}/file", b"old")
    with Proxy(cloud.stub.url, fault=lose_first_replies) as proxy:
        new = through(proxy, cloud).write_bytes(url, data, if_version=old)
        assert proxy.counts["lost_reply"]
    assert cloud.client().stat(url).version == new != old
    assert cloud.client().read_bytes(url) == data


@pytest.mark.parametrize("mode", ["wb", "xb"])
@pytest.mark.parametrize("data", [b"s" * 5000, LARGE], ids=["small", "large"])
def test_bytes_damaged_on_the_way_are_never_stored(cloud, mode, data):
    def damage(call):
        if len(call.body) >= 5000:
            call.body = call.body[:3000] + b"damage" + call.body[3006:]

    cloud.stub.before = damage
    fs = modfs.FileSystem(options={cloud.url: cloud.options}, retry_for=0)
    with pytest.raises(OSError, match=r"(?i)md5|digest"), fs.open(f"{cloud.url}/f", mode) as file:
        file.write(data)
    assert not fs.exists(f"{cloud.url}/f")


@pytest.mark.parametrize("body", [b"", b"<html>sign in</html>", b'{"error": {}}', b"[1]"])
def test_a_page_that_is_no_listing_is_not_taken_for_an_empty_one(cloud, body):
    cloud.stub.before = lambda call: (200, {}, body)
    fs = modfs.FileSystem(options={cloud.url: cloud.options}, retry_for=0)
    with pytest.raises(OSError, match="reply is not"):
        fs.listdir(cloud.url)


@pytest.mark.parametrize("body", [b'{"items":[{"name":"a","size":1e999}]}', b'{"prefixes":[3]}'])
def test_a_listing_with_values_of_the_wrong_kind_is_an_os_error(gs, body):
    gs.stub.before = lambda call: (200, {}, body)
    with pytest.raises(OSError, match="malformed"):
        gs.client().listdir(gs.url)


def test_a_forked_child_reads_on(cloud):
    fs, url = cloud.client(), f"{cloud.url}/file"
    fs.write_bytes(url, LARGE)
    with fs.open(url, "rb") as file:
        assert file.read(10) == LARGE[:10]
        if not (child := os.fork()):
            try:
                os._exit(file.read() != LARGE[10:])
            finally:
                os._exit(2)
        assert file.read() == LARGE[10:]
    assert os.waitpid(child, 0)[1] == 0


def test_an_unknown_option_is_named(cloud):
    with pytest.raises(ValueError, match=r"no option 'anon'.*anonymous"):
        cloud.client(anon=True).exists(cloud.url)


def test_a_tree_is_copied_and_moved_between_stores(gs, azurite, s3, tmp_path):
    fs = modfs.FileSystem(options={"gs": gs.options, "az": azurite.options})
    files = {"a b/ä#?.txt": b"text", "empty": b"", "large": LARGE}
    metadata = {"made-by": "test", "2nd_x41_": "value"}
    stops = [f"{gs.url}/t", f"abfs://{azurite.new_container()}/t", f"{s3}/t", f"{gs.url}/back"]
    for name, data in files.items():
        fs.write_bytes(f"{stops[0]}/{name}", data, content_type="text/x", metadata=metadata)
    fs.mkdir(f"{stops[0]}/hollow")
    for source, target in itertools.pairwise(stops):
        fs.rename(source, target)
        assert not fs.exists(source)
        for name in files:
            entry = fs.stat(f"{target}/{name}")
            assert (entry.content_type, entry.metadata) == ("text/x", metadata)
    fs.copytree(stops[-1], tmp_path / "t")
    assert {name: (tmp_path / "t" / name).read_bytes() for name in files} == files
    assert (tmp_path / "t" / "hollow").is_dir()


def test_fsspec_takes_the_options_of_gcsfs_and_adlfs(gs, azurite):
    theirs = {
        gs.url: {"token": "anon", "project": "dummy", "endpoint_url": gs.stub.url},
        f"abfs://{azurite.new_container()}": {"connection_string": azurite.connection_string()},
    }
    modfs.fsspec.install()
    try:
        for url, options in theirs.items():
            fs, path = fsspec.url_to_fs(url, **options)
            fs.pipe(f"{path}/d/a", b"data")
            assert ("modfs" in type(fs).__module__, fs.cat(f"{url}/d/*")) == (
                True,
                {f"{path}/d/a": b"data"},
            )
    finally:
        modfs.fsspec.uninstall()
