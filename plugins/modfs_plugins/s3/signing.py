"""Signature Version 4."""

import hashlib
import hmac
import time
from collections.abc import Mapping
from functools import lru_cache

from botocore.auth import S3SigV4QueryAuth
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

    `path` and `query` are in canonical form already. botocore's signer would parse them again, and
    derive its key for each request, which together take longer than the rest of a small read.
    """
    moment, scope, keyed = _signer(credentials.secret_key, region, int(time.time()))
    headers["x-amz-date"] = moment
    if credentials.token:
        headers["x-amz-security-token"] = credentials.token
    names = sorted(headers)
    signed = ";".join(names)
    fields = "".join([f"{name}:{' '.join(headers[name].split())}\n" for name in names])
    canonical = f"{method}\n{path}\n{query}\n{fields}\n{signed}\n{headers['x-amz-content-sha256']}"
    signature = keyed.copy()
    signature.update(hashlib.sha256(canonical.encode()).hexdigest().encode())
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={credentials.access_key}/{scope},"
        f" SignedHeaders={signed}, Signature={signature.hexdigest()}"
    )


@lru_cache(16)
def _signer(secret: str, region: str, second: int) -> tuple[str, str, hmac.HMAC]:
    """The date, the scope, and an HMAC that lacks only the hash of the request."""
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(second))
    key, steps = f"AWS4{secret}".encode(), (moment[:8], region, "s3", "aws4_request")
    for step in steps:
        key = hmac.new(key, step.encode(), "sha256").digest()
    scope = "/".join(steps)
    return moment, scope, hmac.new(key, f"AWS4-HMAC-SHA256\n{moment}\n{scope}\n".encode(), "sha256")


def presign(
    credentials: ReadOnlyCredentials, region: str, url: str, query: Mapping[str, str], expires: int
) -> str:
    request = AWSRequest("GET", url, params=dict(query))
    S3SigV4QueryAuth(credentials, "s3", region, expires).add_auth(request)
    return str(request.url)
