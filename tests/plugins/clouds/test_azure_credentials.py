"""Keys and SAS against Azurite, which checks signatures; tokens against an issuer on loopback."""

import io
import ssl
import time
import urllib.request
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import unquote

import azure.identity
import pytest
import trustme
from azure.storage.blob import generate_container_sas

import modfs
from tests.support.azure import ACCOUNT, KEY
from tests.support.cloud_stub import Issuer

URL = "az://container/file"


def client(**options):
    return modfs.FileSystem(options={"az": options}, retry_for=0)


def exercise(fs, url):
    fs.write_bytes(f"{url}/d/a b", b"data")
    fs.copy(f"{url}/d/a b", f"{url}/d/c")
    assert (fs.stats().bytes_fetched, fs.read_bytes(f"{url}/d/c")) == (0, b"data")
    fs.rmtree(f"{url}/d")
    assert fs.listdir(url) == []


@pytest.fixture
def place(azurite):
    name, expiry = azurite.new_container(), datetime.now(UTC) + timedelta(hours=1)
    sas = generate_container_sas(ACCOUNT, name, KEY, permission="racwdl", expiry=expiry)
    return SimpleNamespace(url=f"az://{name}", endpoint=f"{azurite.url}/{ACCOUNT}", sas=sas)


@pytest.mark.parametrize(
    "options",
    [
        {"endpoint_url": "{endpoint}/", "account_key": "{key}\n"},
        {"endpoint_url": "{endpoint}", "sas_token": "?{sas}"},
        {"endpoint_url": "{endpoint}", "sas_token": "{raw_sas}"},
        {"endpoint_url": "{endpoint}?{sas}"},
        {"connection_string": "BlobEndpoint={endpoint};SharedAccessSignature={sas}"},
        {"connection_string": '"accountname={name}; accountkey={key}; blobendpoint={endpoint};"\n'},
    ],
)
def test_options_as_people_write_them(place, options):
    values = vars(place) | {"key": KEY, "name": ACCOUNT, "raw_sas": unquote(place.sas)}
    exercise(client(**{name: text.format(**values) for name, text in options.items()}), place.url)


@pytest.mark.parametrize("variable", ["ACCOUNT_KEY", "KEY", "SAS_TOKEN", "CONNECTION_STRING"])
def test_variables(azurite, place, variable, monkeypatch):
    values = {"SAS_TOKEN": place.sas, "CONNECTION_STRING": azurite.connection_string()}
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", ACCOUNT)
    monkeypatch.setenv(f"AZURE_STORAGE_{variable}", values.get(variable, KEY))
    options = {} if variable == "CONNECTION_STRING" else {"endpoint_url": place.endpoint}
    exercise(client(**options), place.url)


def test_a_wrong_key_wins_over_variables_and_stays_secret(azurite, place, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azurite.connection_string())
    for given in ({"account_key": "aHVzaA=="}, {"sas_token": place.sas + "aHVzaA"}):
        with pytest.raises(PermissionError) as caught:
            (fs := client(**given)).exists(f"{place.url}/file")
        assert "aHVzaA" not in f"{caught.value!r} {caught.value} {fs!r}"


def test_anonymous_access(azurite, place, az):
    public = azurite.new_container(public_access="container")
    azurite.outside.get_blob_client(public, "file").upload_blob(b"data")
    fs = client(endpoint_url=place.endpoint, anonymous=True)
    assert fs.read_bytes(f"az://{public}/file") == b"data"
    with pytest.raises(PermissionError):
        fs.exists(f"{place.url}/file")
    az.stub.before = lambda call: (404, {"x-ms-error-code": "ResourceNotFound"}, b"")
    with pytest.raises(PermissionError, match="not public"):
        az.client(anonymous=True).exists(URL)


def test_a_presigned_url_reads_one_blob_only(azurite, place):
    fs = client(**azurite.options)
    fs.write_many((f"{place.url}/{name}", b"data") for name in ("a ä", "b"))
    signed = fs.presign(f"{place.url}/a ä")
    assert urllib.request.urlopen(signed).read() == b"data"
    for request in (
        signed.replace("a%20%C3%A4", "b"),
        urllib.request.Request(signed, method="DELETE"),
    ):
        with pytest.raises(HTTPError, match="403"):
            urllib.request.urlopen(request)
    with pytest.raises(io.UnsupportedOperation):
        client(endpoint_url=place.endpoint, sas_token=place.sas).presign(f"{place.url}/b")


@pytest.mark.parametrize(
    ("host", "options", "expected"),
    [
        ("c", {"account_name": "Acct"}, "https://acct.blob.core.windows.net/c/f"),
        ("c@acct.dfs.core.windows.net", {}, "https://acct.blob.core.windows.net/c/f"),
        (
            "$web@acct.blob.core.chinacloudapi.cn",
            {},
            "https://acct.blob.core.chinacloudapi.cn/$web/f",
        ),
        (
            "c",
            {"endpoint_url": "https://a.dfs.core.windows.net/"},
            "https://a.blob.core.windows.net/c/f",
        ),
        (
            "c",
            {"connection_string": "AccountName=a;EndpointSuffix=x.test"},
            "https://a.blob.x.test/c/f",
        ),
        (
            "c",
            {"connection_string": "UseDevelopmentStorage=true"},
            "http://127.0.0.1:10000/devstoreaccount1/c/f",
        ),
    ],
)
def test_the_endpoint(host, options, expected):
    """An anonymous presign shows the address, and makes no request."""
    assert client(anonymous=True, **options).presign(f"abfs://{host}/f") == expected


def test_one_accounts_secrets_never_go_to_another(az, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=mine;AccountKey=aHVzaA==")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "mine")
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", "sig=hush")
    token = SimpleNamespace(token="entra", expires_on=time.time() + 3600)
    default = SimpleNamespace(get_token=lambda scope: token)
    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", lambda: default)
    client(endpoint_url=az.stub.endpoint).write_bytes("az://container@account/file", b"")
    assert [(call.query, call.headers["authorization"]) for call in az.stub.log] == [
        ({}, "Bearer entra")
    ]


@pytest.mark.parametrize(
    ("host", "options", "message"),
    [
        ("c", {}, "AZURE_STORAGE_ACCOUNT_NAME"),
        ("c@acct.blob.example.invalid", {}, "endpoint_url"),
        ("acct.dfs.core.windows.net", {}, "container@account"),
        ("c:hush@acct", {}, "container@account"),
        ("c", {"account_name": "acct.blob.core.windows.net"}, "no domain"),
        ("c@acct", {"account_key": "hush!"}, "base64"),
        ("c@acct", {"sas_token": "sv=hush"}, "no sig="),
        ("c@acct", {"credential": "hush"}, "get_token"),
        ("c@acct", {"client_secret": "hush"}, "tenant_id"),
        ("c", {"connection_string": "AccountKey=hush"}, "AccountName"),
    ],
)
def test_unusable_settings_are_explained_without_the_secret(host, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        client(**options).locate(f"az://{host}/file")
    assert "hush" not in str(caught.value)


@pytest.fixture
def entra(az, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Issuer(tls) as issuer:
        az.stub.before = issuer.check
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", issuer.url)
        # For any other tenant, the client would first ask Microsoft about the authority.
        monkeypatch.setenv("AZURE_STORAGE_TENANT_ID", "adfs")
        monkeypatch.setenv("AZURE_STORAGE_CLIENT_ID", "dummy")
        yield issuer


def test_a_client_secret_gets_one_token(az, entra, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CLIENT_SECRET", "dummy")
    exercise(client(endpoint_url=az.stub.endpoint), az.url)
    assert entra.issued == 1


def test_a_wrong_client_secret_is_a_permission_error(az, entra, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CLIENT_SECRET", "wrong-hush")
    with pytest.raises(PermissionError, match="invalid_client") as caught:
        client(endpoint_url=az.stub.endpoint).exists(URL)
    assert "hush" not in str(caught.value)


def test_a_token_revoked_in_mid_upload_is_renewed(az, issuer):
    tokens = iter(["first", "second"])
    issuer.valid = {"first", "second"}

    def get_token(scope):
        return SimpleNamespace(token=next(tokens), expires_on=time.time() + 3600)

    def revoke(call):
        if len(az.stub.log) > 1:
            issuer.valid.discard("first")
        issuer.check(call)

    az.stub.before, fs = revoke, az.client(credential=SimpleNamespace(get_token=get_token))
    fs.write_bytes(URL, bytes(17 << 20))
    assert (fs.stat(URL).size, list(tokens)) == (17 << 20, [])


def test_no_credentials_at_all_points_to_anonymous(az, monkeypatch):
    def nothing(scope):
        raise azure.identity.CredentialUnavailableError("None were found.")

    default = SimpleNamespace(get_token=nothing)
    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", lambda: default)
    with pytest.raises(PermissionError, match=r"None were found.*'anonymous': True"):
        client(endpoint_url=az.stub.endpoint).exists(URL)
