"""URLs, redirects and credentials."""

import errno
import random
import ssl
import traceback

import pytest
import trustme

import modfs
from tests.support.cloud_stub import Refusal
from tests.support.web import WebStub

DATA = random.Random(1).randbytes(3 << 20)


@pytest.fixture
def mirror():
    with WebStub() as server:
        yield server


def configured(url, **options):
    return modfs.FileSystem(options={url: options}, retry_for=0)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("", "/"),
        ("/a b/ä", "/a%20b/%C3%A4"),
        ("/a%20b%2f+~?x=%2F/+&y=a%3d&y", "/a%20b%2f+~?x=%2F/+&y=a%3d&y"),
        ("/a/../b//c/", "/a/../b//c/"),
        ("/a#part?x", "/a"),
        ("/a \r\n", "/a"),
        ("/a\r\nX-Added: 1", "/a%0D%0AX-Added:%201"),
    ],
)
def test_only_what_http_cannot_carry_is_escaped(fs, stub, typed, sent):
    stub.before = lambda call: (200, {}, b"data")
    assert fs.read_bytes(stub.url.upper() + typed) == b"data"
    assert [call.target for call in stub.log] == [sent]


@pytest.mark.parametrize(
    "url",
    [
        "http:///file",
        "http://127.0.0.1:port/file",
        "http://127.0.0.1?token=secret",
        "http://user:secret/x@127.0.0.1/file",
        "http://user:secret#@127.0.0.1/file",
    ],
)
def test_a_malformed_host_is_refused_and_not_quoted(fs, url):
    with pytest.raises(ValueError, match="host") as caught:
        fs.read_bytes(url)
    assert "secret" not in str(caught.value)


def test_a_presigned_url_opens_and_seeks(fs, minio_server):
    where = {"Bucket": minio_server.new_bucket(), "Key": "a b+ä%20#?.bin"}
    for data in (DATA, b""):
        minio_server.outside.put_object(**where, Body=data)
        url = minio_server.outside.generate_presigned_url("get_object", where)
        with fs.open(url, "rb") as file:
            file.seek(2 << 20)
            assert file.read(9) == data[2 << 20 :][:9]
        assert fs.stat(url).size == len(data)


def test_an_error_shows_neither_password_nor_signature(fs, stub):
    url = stub.url.replace("//", "//user:hidden@") + "/missing?signature=hidden"
    with pytest.raises(FileNotFoundError, match=r"NoSuchKey.*missing") as caught:
        fs.read_bytes(url)
    assert "hidden" not in "".join(traceback.format_exception(caught.value))


def test_basic_authentication_comes_from_the_url_or_an_option(fs, stub):
    url = stub.seed(f"{stub.url}/file", b"data")
    fs.read_bytes(url.replace("//", "//Aladdin:open%20sesame@"))
    configured(stub.url, auth=("Aladdin", "open sesame")).read_bytes(url)
    sent = [call.headers["authorization"] for call in stub.log]
    assert sent == ["Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="] * 2  # the example in RFC 7617


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"headers": "Token: x"}, "map names"),
        ({"headers": {"Token:": "x"}}, "colon"),
        ({"headers": {"Token": "x\r\nOther: y"}}, "control character"),
        ({"headers": {"Range": "bytes=5-"}}, "'range'"),
        ({"headers": {"Accept-Encoding": "gzip"}}, "'accept-encoding'"),
        ({"auth": "ab"}, "pair"),
        ({"header": {}}, "no option 'header'.*headers"),
    ],
)
def test_a_bad_option_is_named_before_any_request(stub, options, cause):
    with pytest.raises(ValueError, match=cause):
        configured("http", **options).read_bytes(f"{stub.url}/file")
    assert stub.log == []


def test_secrets_follow_a_redirect_only_within_the_host(stub, mirror):
    headers = {"X-Api-Key": "secret", "Cookie": "a=b", "User-Agent": "mine"}
    fs = configured(stub.url, headers=headers, auth=("user", "secret"))
    stub.redirects = {"/a": "b", "/b": f"{mirror.url}/c"}
    mirror.redirects = {"/c": f"{stub.url}/file"}
    stub.seed(f"{stub.url}/file", DATA)
    assert fs.read_bytes(f"{stub.url}/a") == DATA
    private = {"x-api-key", "cookie", "authorization"}
    for call in stub.log + mirror.log:
        assert private & call.headers.keys() == (private if call.path in ("/a", "/b") else set())
        assert call.headers["user-agent"] == "mine"


def test_redirects_are_followed_once_for_each_open(fs, stub, mirror):
    stub.redirects["/file"] = mirror.seed(f"{mirror.url}/blob?sig=a%2Fb+c", DATA)
    assert fs.read_bytes(f"{stub.url}/file") == fs.read_bytes(f"{stub.url}/file") == DATA
    assert len(stub.log) == 2 < len(mirror.log)
    assert {call.target for call in mirror.log} == {"/blob?sig=a%2Fb+c"}
    assert fs.stats().bytes_fetched == len(DATA)


def test_a_redirect_that_expires_in_mid_read_is_asked_for_again(fs, stub, mirror):
    def expire(call):
        if call.query["sig"] == "old":
            raise Refusal(403, "Expired")

    stub.redirects["/file"] = mirror.seed(f"{mirror.url}/blob?sig=old", DATA)
    with fs.open(f"{stub.url}/file", "rb") as file:
        stub.redirects["/file"], mirror.before = f"{mirror.url}/blob?sig=new", expire
        assert file.read() == DATA


def test_a_redirect_to_another_file_with_the_same_etag_is_seen(fs, stub, nginx):
    for name in ("v1", "v2"):
        stub.redirects["/latest"] = nginx.seed(f"{nginx.url}/{name}", name.encode(), mtime=1000)
        assert fs.read_text(f"{stub.url}/latest") == name


@pytest.mark.parametrize(
    ("location", "number"), [("/file", errno.ELOOP), ("file:///file", errno.EPROTO)]
)
def test_a_redirect_that_leads_to_no_web_file_is_refused(fs, stub, location, number):
    stub.redirects["/file"] = location
    with pytest.raises(OSError, match="redirects") as caught:
        fs.read_bytes(f"{stub.url}/file")
    assert caught.value.errno == number


def test_https_checks_the_certificate(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(bundle := str(tmp_path / "ca.pem"))
    with WebStub(tls=tls) as stub:
        url = stub.seed(f"{stub.url}/file", DATA)
        with pytest.raises(ConnectionError, match="not trusted"):
            configured("http", verify=False).read_bytes(url)
        assert configured("https", verify=bundle).read_bytes(url) == DATA
