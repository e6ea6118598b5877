"""On a MinIO that has TLS and a key service, and so really encrypts."""

import base64
import dataclasses
import random

import pytest
import trustme

import modfs
from tests.support import servers

LARGE = random.Random(1).randbytes((9 << 20) + 3)


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_pem.write_to_path(folder / "private.key")
    issued.cert_chain_pems[0].write_to_path(folder / "public.crt")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    key = f"key-1:{base64.b64encode(bytes(32)).decode()}"
    with (
        servers.minio(tmp_path_factory.mktemp("minio"), folder, MINIO_KMS_SECRET_KEY=key) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AWS_CA_BUNDLE", str(folder / "ca.pem"))
        yield server


@pytest.mark.parametrize("data", [b"small", LARGE], ids=["small", "large"])
@pytest.mark.parametrize("how", [{"sse_kms_key_id": "key-1"}, {"sse_customer_key": "k" * 32}])
def test_an_encrypted_file_is_written_appended_to_and_copied(secure, how, data):
    url = f"s3://{(bucket := secure.new_bucket())}/a"
    fs = modfs.FileSystem(options={"s3": secure.options | how})
    fs.write_bytes(url, data)
    with fs.open(url, "ab") as file:
        file.write(b"more")
    backend = fs.locate(url).store.backend
    backend.traits = dataclasses.replace(backend.traits, max_copy_size=1000)
    fs.copy(url, url + "2")
    assert fs.read_bytes(url + "2") == data + b"more"
    if "sse_kms_key_id" in how:
        assert secure.outside.head_object(Bucket=bucket, Key="a2")["SSEKMSKeyId"].endswith("key-1")
    else:
        with pytest.raises(OSError, match="400"):
            modfs.FileSystem(options={"s3": secure.options}).read_bytes(url + "2")
