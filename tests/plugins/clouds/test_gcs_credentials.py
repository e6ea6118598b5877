"""Credentials against a token issuer on loopback."""

import io
import json
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import google.auth
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.cloud.storage._signing import generate_signed_url_v4
from google.oauth2 import credentials, service_account

import modfs
from tests.support.cloud_stub import Refusal

URL = "gs://bucket/file"


@pytest.fixture(scope="module")
def private_key():
    forms = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(*forms, serialization.NoEncryption()).decode()


@pytest.fixture
def key(private_key, issuer, gs):
    gs.stub.before, gs.options["anonymous"] = issuer.check, False
    return {
        "type": "service_account",
        "project_id": "own-project",
        "client_email": "dummy@example.invalid",
        "private_key": private_key,
        "token_uri": f"{issuer.url}/token",
    }


@pytest.mark.parametrize("form", ["dict", "text", "path", "object", "variable"])
def test_each_form_of_a_key_gets_one_token_for_all_threads(
    gs, key, issuer, form, tmp_path, monkeypatch
):
    (path := tmp_path / "key.json").write_text(json.dumps(key))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path) if form == "variable" else "/-")
    given = {"dict": key, "text": json.dumps(key), "path": path, "variable": None}
    given["object"] = service_account.Credentials.from_service_account_info(key)
    fs = gs.client(credentials=given[form])
    fs.write_many((f"{URL}/{n}", b"x") for n in range(20))
    fs.rmtree(URL)
    assert (fs.listdir(gs.url), issuer.issued) == ([], 1)


@pytest.mark.parametrize("mode", ["wb", "xb"])
def test_a_token_revoked_in_mid_upload_is_renewed(gs, key, issuer, mode):
    def revoke(call):
        if call.method == "PUT" and issuer.issued == 1:
            issuer.valid.discard("dummy-token-1")
        issuer.check(call)

    gs.stub.before, fs = revoke, gs.client(credentials=key)
    with fs.open(URL, mode) as file:
        file.write(bytes(17 << 20))
    assert (fs.stat(URL).size, issuer.issued) == (17 << 20, 2)


def test_a_token_is_renewed_before_it_expires(gs, key, issuer):
    issuer.lifetime, fs = 0, gs.client(credentials=key)
    fs.write_bytes(URL, b"x")
    fs.read_bytes(URL)
    assert (issuer.issued, len(gs.stub.log)) == (2, 2)


def test_a_ready_token_needs_no_issuer(gs, key, issuer):
    issuer.valid.add("ready")
    assert not gs.client(access_token="ready\n").exists(URL)
    assert not gs.client(credentials=credentials.Credentials("ready")).exists(URL)


def test_a_wrong_token_is_a_permission_error_that_keeps_the_secret(gs, key):
    with pytest.raises(PermissionError, match="401") as caught:
        (fs := gs.client(access_token="hush-hush")).exists(URL)
    assert "hush" not in f"{caught.value!r} {caught.value} {fs!r}"


def test_a_refused_key_is_a_permission_error(gs, key, issuer):
    def refuse(call):
        raise Refusal(400, "invalid_grant")

    issuer.before = refuse
    with pytest.raises(PermissionError, match="invalid_grant"):
        gs.client(credentials=key).exists(URL)


def test_a_missing_key_file_is_not_a_missing_object(gs, key):
    with pytest.raises(ValueError, match="key file") as caught:
        gs.client(credentials="ya29.hush").exists(URL)
    assert "hush" not in str(caught.value)


def test_no_credentials_at_all_points_to_anonymous(gs, key, monkeypatch):
    def nothing(scopes):
        raise google.auth.exceptions.DefaultCredentialsError("None were found.")

    monkeypatch.setattr(google.auth, "default", nothing)
    with pytest.raises(PermissionError, match=r"None were found.*'anonymous': True"):
        gs.client().exists(URL)


def test_a_token_never_crosses_a_network_unencrypted(gs):
    fs = gs.client(endpoint_url="http://store.invalid", anonymous=False, access_token="dummy")
    with pytest.raises(ValueError, match="unencrypted"):
        fs.locate(URL)


def test_requester_pays_bills_the_keys_own_project(gs, key):
    gs.client(credentials=key, requester_pays=True).write_bytes(URL, b"")
    assert gs.stub.log[0].query["userProject"] == "own-project"
    with pytest.raises(ValueError, match="user_project"):
        gs.client(anonymous=True, requester_pays=True).exists(URL)


def test_a_signed_url_equals_googles_own(key):
    fs = modfs.FileSystem(options={"gs": {"credentials": key, "user_project": "payer"}})
    ours = fs.presign("gs://bucket/a b/ä+~", 60)
    assert ours == generate_signed_url_v4(
        service_account.Credentials.from_service_account_info(key),
        "/bucket/a%20b/%C3%A4%2B~",
        60,
        query_parameters={"userProject": "payer"},
        _request_timestamp=parse_qs(urlsplit(ours).query)["X-Goog-Date"][0],
    )
    with pytest.raises(ValueError, match="7 days"):
        fs.presign(URL, "8d")


def test_only_a_service_account_signs(gs, key):
    for given in ({"access_token": "dummy"}, {"credentials": credentials.Credentials("dummy")}):
        with pytest.raises(io.UnsupportedOperation, match="service account"):
            gs.client(**given).presign(URL)


def test_the_vendors_libraries_are_needed_only_for_their_credentials(gs, az):
    script = f"""
import sys, modfs
sys.modules.update(google=None, azure=None)
for url, given in [({gs.url!r}, {gs.options!r}), ({az.url!r}, {az.options!r})]:
    print(modfs.FileSystem(options={{url: given}}).listdir(url))
    try:
        modfs.FileSystem(options={{url: {{"endpoint_url": given["endpoint_url"]}}}}).listdir(url)
    except PermissionError as error:
        print(error.strerror.split()[-1])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["[]", "'modfs[gcs]'", "[]", "'modfs[azure]'"]
