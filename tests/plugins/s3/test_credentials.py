"""Each way of getting credentials, from files and stubs of the test's own."""

import hashlib
import json
import re
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

import modfs
from tests.support import servers
from tests.support.cloud_stub import Refusal, Stub


@pytest.fixture
def configure(monkeypatch, tmp_path):
    """Takes the keys out of the environment, and writes an AWS configuration file."""
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    return lambda text: (tmp_path / "config").write_text(re.sub(r"(?m)^ {8}", "", text))


def bare(bucket, **options):
    return bucket.client(access_key_id=None, secret_access_key=None, **options)


def signers(bucket):
    return [re.search(r"=(.*?)/", call.headers["authorization"])[1] for call in bucket.relay.log]


def in_an_hour(**shift):
    return f"{datetime.now(UTC) + timedelta(hours=1, **shift):%Y-%m-%dT%H:%M:%SZ}"


class Issuer(Stub):
    """STS and the SSO portal. Each key is new, and `brief` ones are due for renewal at once."""

    brief = False

    def route(self, call):
        key, ends = f"KEY{len(self.log)}", in_an_hour(minutes=-55 * self.brief)
        if call.path == "/federation/credentials":
            found = {"accessKeyId": key, "secretAccessKey": "s", "sessionToken": "t"}
            found["expiration"] = int(time.time() + 3600) * 1000
            return 200, {}, json.dumps({"roleCredentials": found}).encode()
        action = re.search(rb"Action=(\w+)", call.body)[1].decode()
        fields = {"AccessKeyId": key, "SecretAccessKey": "s", "SessionToken": "t"}
        inner = "".join(f"<{n}>{v}</{n}>" for n, v in (fields | {"Expiration": ends}).items())
        body = f"<{action}Result><Credentials>{inner}</Credentials></{action}Result>"
        return 200, {}, f"<{action}Response>{body}</{action}Response>".encode()


@pytest.fixture
def issuer(monkeypatch):
    with Issuer() as stub:
        stub.log = []
        monkeypatch.setenv("AWS_ENDPOINT_URL", stub.url)
        yield stub


def test_a_profile_gives_keys_and_an_endpoint_and_differs_by_bucket(
    strict, lax, configure, monkeypatch
):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    configure(f"""
        [default]
        endpoint_url = {strict.relay.url}
        aws_access_key_id = {servers.KEY}
        aws_secret_access_key = {servers.SECRET}
        [profile other]
        services = local
        aws_access_key_id = OTHER
        aws_secret_access_key = other
        [services local]
        s3 =
          endpoint_url = {lax.relay.url}
        """)
    with modfs.FileSystem(options={lax.url: {"profile": "other"}}) as fs:
        fs.write_bytes(f"{strict.url}/a", b"data")
        fs.copy(f"{strict.url}/a", f"{lax.url}/b")
    assert (lax.keys(), set(signers(lax))) == (["b"], {"OTHER"})


def test_a_role_is_renewed_in_mid_upload(lax, issuer, configure):
    issuer.brief = True
    configure("""
        [default]
        role_arn = arn:aws:iam::123456789012:role/writer
        source_profile = base
        [profile base]
        aws_access_key_id = BASE
        aws_secret_access_key = base
        """)
    bare(lax).write_bytes(f"{lax.url}/a", bytes(9 << 20))
    assert lax.head("a")["ContentLength"] == 9 << 20
    assert signers(lax)[0] != signers(lax)[-1]
    assert all(call.headers["x-amz-security-token"] == "t" for call in lax.relay.log)


def test_a_web_identity_is_exchanged_once(lax, issuer, configure, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("dummy-token")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/pod")
    bare(lax).write_many((f"{lax.url}/{n}", b"") for n in range(8))
    assert (set(signers(lax)), len(issuer.log)) == ({"KEY1"}, 1)
    assert b"dummy-token" in issuer.log[0].body


def test_an_sso_login_is_used_and_a_missing_one_is_named(
    lax, issuer, configure, tmp_path, monkeypatch
):
    from botocore.credentials import SSOProvider

    monkeypatch.setattr(SSOProvider, "_SSO_TOKEN_CACHE_DIR", str(tmp_path))
    configure("""
        [default]
        sso_start_url = https://127.0.0.1:9/start
        sso_region = us-east-1
        sso_account_id = 123456789012
        sso_role_name = reader
        """)
    with pytest.raises(PermissionError, match="SSO"):
        bare(lax).listdir(lax.url)
    name = hashlib.sha1(b"https://127.0.0.1:9/start").hexdigest()
    login = {"accessToken": "dummy-token", "expiresAt": in_an_hour()}
    (tmp_path / f"{name}.json").write_text(json.dumps(login))
    assert bare(lax).listdir(lax.url) == []
    assert signers(lax) == ["KEY1"]


def test_a_credential_process_is_run(strict, configure, tmp_path):
    keys = {"Version": 1, "AccessKeyId": servers.KEY, "SecretAccessKey": servers.SECRET}
    (tmp_path / "keys.py").write_text(f"print({json.dumps(keys)!r})")
    configure(f"[default]\ncredential_process = {sys.executable} {tmp_path}/keys.py")
    assert bare(strict).listdir(strict.url) == []


def test_without_credentials_the_error_says_what_to_do(strict, configure):
    with pytest.raises(PermissionError, match=r"AWS_ACCESS_KEY_ID.*anonymous"):
        bare(strict).exists(f"{strict.url}/a")
    assert not strict.relay.log


def test_anonymous_requests_are_unsigned(strict):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    statement["Resource"] = f"arn:aws:s3:::{strict.name}/*"
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    strict.server.outside.put_bucket_policy(Bucket=strict.name, Policy=policy)
    strict.server.outside.put_object(Bucket=strict.name, Key="a", Body=b"public")
    fs = strict.client(anonymous=True)
    assert fs.read_bytes(f"{strict.url}/a") == b"public"
    with pytest.raises(PermissionError):
        fs.listdir(strict.url)
    assert not any("authorization" in call.headers for call in strict.relay.log)


def test_a_wrong_secret_is_no_absence_and_is_not_shown(strict):
    fs = strict.client(secret_access_key="hunter2hunter2")
    for call in (fs.exists, fs.isdir, fs.read_bytes):
        with pytest.raises(PermissionError) as caught:
            call(f"{strict.url}/a")
        assert "hunter2" not in f"{caught.value!r} {caught.value} {fs!r}"


def test_blocks_are_not_shared_between_credentials(strict):
    url, fs = f"{strict.url}/a", strict.client()
    fs.write_bytes(url, b"private")
    assert fs.read_bytes(url) == b"private"
    other = strict.server.options | {"endpoint_url": strict.relay.url, "secret_access_key": "wrong"}
    with pytest.raises(PermissionError):
        modfs.FileSystem(options={"s3": other}, max_staleness=60).read_bytes(url)


def test_an_expired_token_is_a_permission_error(lax):
    def before(call):
        raise Refusal(400, "ExpiredToken")

    lax.relay.before = before
    with pytest.raises(PermissionError, match="ExpiredToken"):
        lax.client().read_bytes(f"{lax.url}/a")
