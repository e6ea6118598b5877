"""AWS's own host names. A tunnel leads each of them to a stub on loopback."""

import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import boto3
import pytest
from botocore.config import Config

import modfs
from tests.support.cloud_stub import Stub
from tests.support.relay import certified, tunnel

REGIONS = ["us-east-1", "eu-west-1", "cn-north-1", "us-gov-west-1"]


class Aws(Stub):
    """Holds each key, in the region `home`. Others get the reply `misdirected`."""

    home, misdirected = None, None

    def route(self, call):
        signed = re.search(r"/([\w-]+)/s3/aws4_request", call.headers["authorization"])[1]
        if call.method == "HEAD" and call.path in ("/", "/my.bucket"):
            return 403, {"x-amz-bucket-region": self.home or signed}, b""
        if self.home not in (None, signed):
            return self.misdirected
        return 200, {"ETag": '"1"'}, b"data"


@pytest.fixture
def aws(tmp_path, monkeypatch):
    services = [f"s3.{region}.amazonaws.com" for region in REGIONS[:2]]
    names = [*services, *(f"*.{service}" for service in services)]
    context, bundle = certified(tmp_path, *names)
    with Aws(context) as stub, tunnel(stub.url) as (proxy, heads):
        stub.log = []
        monkeypatch.delenv("AWS_ENDPOINT_URL")
        monkeypatch.setenv("HTTPS_PROXY", proxy)
        monkeypatch.setenv("AWS_CA_BUNDLE", bundle)
        with modfs.FileSystem(retry_for=0) as fs:
            yield SimpleNamespace(stub=stub, fs=fs, heads=heads, proxy=proxy)


def asked(aws):
    return [call.headers["host"] + call.path for call in aws.stub.log]


def test_a_bucket_is_a_host_unless_its_name_has_dots(aws):
    for bucket in ("bucket", "my.bucket"):
        assert aws.fs.read_bytes(f"s3://{bucket}/a/../b c") == b"data"
    assert asked(aws) == [
        "bucket.s3.us-east-1.amazonaws.com/a/../b%20c",
        "s3.us-east-1.amazonaws.com/my.bucket/a/../b%20c",
    ]


def test_aws_region_comes_before_aws_default_region(aws, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    aws.fs.stat("s3://bucket/a")
    assert asked(aws) == ["bucket.s3.eu-west-1.amazonaws.com/a"]


def error(code, more=""):
    return f"<Error><Code>{code}</Code>{more}</Error>".encode()


MISDIRECTED = {
    "301": (301, {"x-amz-bucket-region": "eu-west-1"}, error("PermanentRedirect")),
    "307": (307, {"Location": "https://127.0.0.1:9/"}, error("TemporaryRedirect")),
    "body": (400, {}, error("AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>")),
    "opt-in": (400, {}, error("IllegalLocationConstraintException")),
    "bare": (400, {}, b""),
}


@pytest.mark.parametrize("reply", MISDIRECTED)
def test_another_region_is_learned_once(aws, reply):
    aws.stub.home, aws.stub.misdirected = "eu-west-1", MISDIRECTED[reply]
    assert aws.fs.read_bytes("s3://bucket/a") == b"data"
    aws.stub.log.clear()
    aws.fs.write_bytes("s3://bucket/b", b"x", if_version="1")
    assert asked(aws) == ["bucket.s3.eu-west-1.amazonaws.com/b"]


def test_a_redirect_cannot_name_a_host_through_its_region(aws):
    aws.stub.home = "eu-west-1"
    aws.stub.misdirected = 301, {"x-amz-bucket-region": "evil.test/"}, error("PermanentRedirect")
    with pytest.raises(OSError, match="PermanentRedirect"):
        aws.fs.read_bytes("s3://bucket/a")
    assert len(aws.heads) == len(aws.stub.log) == 1


def test_a_presigned_url_is_for_the_buckets_region(aws):
    aws.stub.home = "eu-west-1"
    url = aws.fs.presign("s3://bucket/a")
    assert url.startswith("https://bucket.s3.eu-west-1.amazonaws.com/a?")
    with pytest.raises(ValueError, match="7 days"):
        aws.fs.presign("s3://bucket/a", "8d")


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("variable", ["", "FIPS", "DUALSTACK"])
def test_the_host_is_the_one_that_boto3_uses(aws, monkeypatch, region, variable):
    if (region, variable) == ("cn-north-1", "FIPS"):
        variable = ""  # there is none
    monkeypatch.setenv("AWS_DEFAULT_REGION", region)
    monkeypatch.setenv("AWS_S3_US_EAST_1_REGIONAL_ENDPOINT", "regional")
    monkeypatch.setenv(f"AWS_USE_{variable}_ENDPOINT", "true")
    config = Config(signature_version="s3v4", s3={"addressing_style": "virtual"})
    theirs = boto3.Session().client("s3", config=config)
    url = theirs.generate_presigned_url("get_object", {"Bucket": "bucket", "Key": "a"})
    with modfs.FileSystem(options={"s3": {"verify": False}}) as fs:
        fs.stat("s3://bucket/a")
    assert asked(aws) == [f"{urlsplit(url).netloc}/a"]


def test_an_unknown_certificate_is_refused_before_any_request(aws, monkeypatch):
    monkeypatch.delenv("AWS_CA_BUNDLE")
    with pytest.raises(ConnectionError, match="not trusted"):
        aws.fs.read_bytes("s3://bucket/a")
    assert not aws.stub.log


def test_a_proxys_login_goes_only_to_the_proxy(aws, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", aws.proxy.replace("//", "//me:p%40ss@"))
    aws.fs.stat("s3://bucket/a")
    assert "Basic bWU6cEBzcw==" in aws.heads[0]
    assert "proxy-authorization" not in aws.stub.log[0].headers


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("s3://key:hunter2@bucket/a", {}, "plain bucket name"),
        ("s3://data--use1-az4--x-s3/a", {}, "Express"),
        ("s3://bucket/a", {"region": "eu west"}, "name of a region"),
        ("s3://bucket/a", {"addressing_style": "host"}, "addressing_style"),
        ("s3://bucket/a", {"endpoint_url": "localhost:9000"}, "http://"),
        ("s3://bucket/a", {"anon": True}, "no option 'anon'.*anonymous"),
        ("s3://bucket/a", {"sse_customer_key": "hunter2"}, "32 bytes"),
        (
            "s3://bucket/a",
            {"sse_customer_key": "k" * 32, "endpoint_url": "http://s3.test"},
            "https",
        ),
    ],
)
def test_what_cannot_work_is_named_without_a_request(aws, url, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        modfs.FileSystem(options={"s3": options}).exists(url)
    assert "hunter2" not in str(caught.value)
    assert not aws.heads
