"""Signature Version 4, by botocore's signer."""

import time
from types import SimpleNamespace
from typing import Any

from botocore.auth import S3SigV4Auth, S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import ReadOnlyCredentials


def sign(
    credentials: ReadOnlyCredentials,
    region: str,
    method: str,
    path: str,
    query: str,
    headers: dict[str, str],
) -> None:
    """Adds the signature to `headers`, which are lower-case and include the host and body hash.

    `path` and `query` are in canonical form already, which spares the signer from parsing them
    and from building a request object: most of its time.
    """
    headers["x-amz-date"] = moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    if credentials.token:
        headers["x-amz-security-token"] = credentials.token
    names = sorted(headers)
    signed = ";".join(names)
    fields = "".join([f"{name}:{' '.join(headers[name].split())}\n" for name in names])
    canonical = f"{method}\n{path}\n{query}\n{fields}\n{signed}\n{headers['x-amz-content-sha256']}"
    signer = S3SigV4Auth(credentials, "s3", region)
    request: Any = SimpleNamespace(context={"timestamp": moment})
    signature = signer.signature(signer.string_to_sign(request, canonical), request)
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={signer.scope(request)},"
        f" SignedHeaders={signed}, Signature={signature}"
    )


def presign(credentials: ReadOnlyCredentials, region: str, url: str, expires: int) -> str:
    request = AWSRequest("GET", url)
    S3SigV4QueryAuth(credentials, "s3", region, expires).add_auth(request)
    return str(request.url)
