"""Encryption, checksums and conditions, on stores that heed them and on stores that do not."""

import base64
import io
import random
import urllib.request

import pytest

import modfs
from modfs.errors import PartialFailureError
from tests.support.cloud_stub import Refusal

LARGE = random.Random(1).randbytes((9 << 20) + 3)
SIZES = pytest.mark.parametrize("data", [b"s" * 5000, LARGE], ids=["small", "large"])
SSE = "x-amz-server-side-encryption"


def refusing(when, status, code):
    def before(call):
        if when(call):
            raise Refusal(status, code)

    return before


def everything(fs, folder, data=LARGE):
    """Makes each kind of request."""
    fs.write_bytes(f"{folder}/d/small", b"x")
    fs.write_bytes(f"{folder}/d/a", data)
    with fs.open(f"{folder}/d/small", "ab") as file:
        file.write(b"y")
    fs.rename(f"{folder}/d/a", f"{folder}/d/b")
    assert list(fs.read_many(fs.find(f"{folder}/d"))) == [data, b"xy"]
    fs.rmtree(f"{folder}/d")


def test_requester_pays_goes_with_every_request(strict):
    everything(fs := strict.client(requester_pays=True), strict.url)
    assert {call.headers.get("x-amz-request-payer") for call in strict.relay.log} == {"requester"}
    fs.write_bytes(url := f"{strict.url}/a b+ä", b"data")
    assert "x-amz-request-payer=requester" in (signed := fs.presign(url))
    assert urllib.request.urlopen(signed).read() == b"data"


@SIZES
def test_kms_class_and_headers_go_only_with_the_request_that_begins_an_object(lax, data):
    options = {"sse_kms_key_id": "key-1", "storage_class": "standard_ia"}
    fs = lax.client(**options, write_headers={"Cache-Control": "no-store"})
    fs.write_bytes(url := f"{lax.url}/a", data, content_type="text/x", metadata={"By": "ä"})
    assert (fs.read_bytes(url), fs.stat(url).metadata) == (data, {"by": "ä"})
    head, names = lax.head("a"), ("SSEKMSKeyId", "StorageClass", "CacheControl", "ContentType")
    assert [head[name] for name in names] == ["key-1", "STANDARD_IA", "no-store", "text/x"]
    assert [SSE in call.headers for call in lax.relay.log].count(True) == 1


def test_a_kms_key_stays_with_a_file_within_its_bucket_only(lax):
    lax.client(sse_kms_key_id="key-1").write_bytes(url := f"{lax.url}/a", b"x")
    fs, other = lax.client(), lax.server.new_bucket()
    with fs.open(url, "ab") as file:
        file.write(b"y")
    fs.copy(url, f"{lax.url}/b")
    assert [lax.head(key)["SSEKMSKeyId"] for key in "ab"] == ["key-1", "key-1"]
    fs.copy(url, f"s3://{other}/a")
    assert SSE not in lax.relay.log[-1].headers


def test_a_customers_key_goes_with_each_request_for_content(lax):
    key = base64.b64encode(bytes(range(32))).decode()
    everything(lax.client(sse_customer_key=key), lax.url)
    for call in lax.relay.log:
        about_content = call.method != "DELETE" and call.path != f"/{lax.name}"
        assert call.headers.get(f"{SSE}-customer-key") == (key if about_content else None)
        source_key = call.headers.get("x-amz-copy-source-server-side-encryption-customer-key")
        assert source_key == (key if "x-amz-copy-source" in call.headers else None)


def test_an_earlier_version_is_read_and_not_taken_for_the_current_one(strict):
    outside, fs, url = strict.server.outside, strict.client(), f"{strict.url}/a"
    outside.put_bucket_versioning(Bucket=strict.name, VersioningConfiguration={"Status": "Enabled"})
    old = outside.put_object(Bucket=strict.name, Key="a", Body=LARGE)["VersionId"]
    fs.write_bytes(url, b"new")
    with fs.open(url, "rb", version_id=old) as file:
        assert file.read() == LARGE
    assert fs.read_bytes(url) == b"new"


def test_reads_and_writes_need_no_right_to_list(strict):
    fs, url = strict.client(), f"{strict.url}/d/a"
    strict.relay.before = refusing(lambda call: "list-type" in call.query, 403, "AccessDenied")
    fs.write_bytes(url, LARGE)
    fs.rename(url, url + "2")
    assert fs.read_bytes(url + "2") == LARGE
    fs.remove(url + "2")
    assert strict.keys() == []


@SIZES
@pytest.mark.parametrize("times", [1, 1000])
def test_bytes_damaged_on_the_way_are_sent_again_and_never_stored(strict, data, times):
    left = iter(range(times))

    def damage(call):
        if len(call.body) >= 5000 and next(left, None) is not None:
            call.body = b"damage" + call.body[6:]

    strict.relay.before, fs = damage, strict.client()
    if times == 1:
        fs.write_bytes(f"{strict.url}/a", data)
        assert fs.read_bytes(f"{strict.url}/a") == data
    else:
        with pytest.raises(OSError, match="Mismatch"):
            fs.write_bytes(f"{strict.url}/a", data)
        assert strict.keys() == []


@pytest.mark.parametrize("quirk", ["refuses", "ignores"])
def test_a_store_without_crc32_gets_md5(lax, quirk):
    def before(call):
        for name in [name for name in call.headers if "checksum" in name]:
            if quirk == "refuses":
                raise Refusal(501, "NotImplemented")
            del call.headers[name]

    lax.relay.before, fs = before, lax.client()
    for name in "ab":
        lax.relay.log.clear()
        fs.write_bytes(f"{lax.url}/{name}", LARGE)
        parts = lax.calls("PUT", "partNumber")
        assert (len(parts), fs.read_bytes(f"{lax.url}/{name}")) == (2, LARGE)
    assert all("content-md5" in call.headers for call in parts)


def test_equal_parts_stay_equal_whatever_the_writes(strict):
    fs = strict.client(equal_parts=True)
    with fs.open(f"{strict.url}/a", "wb", size_hint=1) as file:
        for _ in range(7):
            file.write(LARGE[:3_000_001])
    sizes = sorted(len(call.body) for call in strict.calls("PUT", "partNumber"))
    assert sizes == [7 * 3_000_001 - (16 << 20), 8 << 20, 8 << 20]


@SIZES
@pytest.mark.parametrize("mode", ["xb", "ab"])
def test_a_store_that_ignores_conditions_is_refused_them(lax, data, mode):
    fs, url = lax.client(), f"{lax.url}/d/a"
    fs.write_bytes(url, b"old")
    lax.relay.before = lambda call: any(
        call.headers.pop(name, 0) is None for name in ("if-match", "if-none-match")
    )
    probes = []
    for _ in range(2):
        with (
            pytest.raises(io.UnsupportedOperation, match="ignores If-"),
            fs.open(url, mode) as file,
        ):
            file.write(data)
        probes.append(sum("probe" in call.target for call in lax.relay.log))
    assert probes[0] == probes[1] > 0
    assert (lax.keys(), fs.read_bytes(url)) == (["d/a"], b"old")


def test_the_check_of_conditions_can_be_skipped_where_it_is_denied(strict):
    strict.relay.before = refusing(lambda call: "probe" in call.target, 403, "AccessDenied")
    with pytest.raises(PermissionError, match="trust_conditions"):
        strict.client().open(f"{strict.url}/a", "xb").close()
    strict.client(trust_conditions=True).open(f"{strict.url}/a", "xb").close()
    assert strict.keys() == ["a"]


def test_a_conflict_is_tried_again_on_a_put_and_is_no_exists_on_a_completion(strict):
    fs, once = strict.client(trust_conditions=True), iter([True])
    strict.relay.before = refusing(
        lambda call: next(once, False), 409, "ConditionalRequestConflict"
    )
    fs.open(f"{strict.url}/a", "xb").close()
    strict.relay.before = refusing(
        lambda call: "if-none-match" in call.headers, 409, "ConditionalRequestConflict"
    )
    with (
        pytest.raises(OSError, match="interfered") as caught,
        fs.open(f"{strict.url}/b", "xb") as f,
    ):
        f.write(LARGE)
    assert (type(caught.value), strict.keys()) == (BlockingIOError, ["a"])


def test_a_denied_delete_is_named_and_the_others_are_done(strict):
    fs = strict.client()
    fs.write_many((f"{strict.url}/d/{name}", b"x") for name in ("a", "kept", "z"))

    def before(call):
        if "delete" in call.query:
            for key in ("d/a", "d/z"):
                strict.server.outside.delete_object(Bucket=strict.name, Key=key)
            denied = b"<Error><Key>d/kept</Key><Code>AccessDenied</Code></Error>"
            return 200, {}, b"<DeleteResult>%s</DeleteResult>" % denied
        return None

    strict.relay.before = before
    with pytest.raises(PartialFailureError, match=r"d/kept.*AccessDenied") as caught:
        fs.rmtree(f"{strict.url}/d")
    assert [type(error) for _, error in caught.value.failures] == [PermissionError]


@pytest.mark.parametrize("status", [400, 405, 501])
def test_a_store_without_batches_or_conditional_deletes_still_removes(strict, status):
    fs = strict.client()
    fs.write_many((f"{strict.url}/d/{n}", b"") for n in range(3))
    strict.relay.before = refusing(
        lambda call: (
            "delete" in call.query or (call.method, "if-match" in call.headers) == ("DELETE", True)
        ),
        status,
        "NotImplemented",
    )
    fs.rename(f"{strict.url}/d/0", f"{strict.url}/moved")
    fs.rmtree(f"{strict.url}/d")
    assert strict.keys() == ["moved"]


def test_odd_keys_are_distinct_as_another_client_sees_them(strict):
    keys = sorted(["a#b", "a?b", "a+b c", "a%20b", "a b", "ä"])
    strict.client().write_many((f"{strict.url}/{key}", b"") for key in keys)
    assert strict.keys() == keys


@pytest.mark.parametrize(
    "how", [{"metadata": {"a\r\nb": "c"}}, {"content_type": "a\r\nx-amz-acl: b"}]
)
def test_text_cannot_split_a_header(strict, how):
    with pytest.raises(ValueError, match="character"):
        strict.client().write_bytes(f"{strict.url}/a", b"", **how)
    assert not strict.relay.log


def test_a_bucket_that_is_missing_is_not_made(strict):
    with pytest.raises(FileNotFoundError, match="NoSuchBucket"):
        strict.client().write_bytes("s3://missing-bucket/a", b"", parents=True)
    assert not modfs.FileSystem(options={"s3": strict.server.options}).exists("s3://missing-bucket")
