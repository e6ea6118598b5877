"""Shared Key signatures, for requests and for URLs."""

import base64
import hmac
import time
from collections.abc import Mapping
from urllib.parse import quote, urlencode

# The oldest with all that is used here is 2021-02-12.
VERSION = "2023-11-03"
_SIGNED = (
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
)


def shared_key(
    account: str,
    key: bytes,
    method: str,
    path: str,
    query: Mapping[str, str],
    headers: Mapping[str, str],
) -> str:
    """The Authorization header. Names are lower-case, and a length of 0 is left out."""
    own = sorted([name for name in headers if name.startswith("x-ms-")], key=_collation)
    lines = [method, *[headers.get(name, "") for name in _SIGNED]]
    lines += [f"{name}:{headers[name]}" for name in own]
    lines += [f"/{account}{path}", *[f"{name}:{query[name]}" for name in sorted(query)]]
    return f"SharedKey {account}:{_sign(key, lines)}"


def read_only_sas(account: str, key: bytes, container: str, blob: str, seconds: int) -> str:
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
    resource = f"/blob/{account}/{container}/{blob}"
    # The empty lines are the fields of a service SAS that are not used.
    signature = _sign(key, ["r", "", expiry, resource, "", "", "", VERSION, "b", *[""] * 7])
    pairs = {"sp": "r", "se": expiry, "sv": VERSION, "sr": "b", "sig": signature}
    return urlencode(pairs, quote_via=quote)


def _collation(name: str) -> str:
    """Azure ignores hyphens, and puts an underscore before the digits."""
    return name.replace("-", "").replace("_", " ")


def _sign(key: bytes, lines: list[str]) -> str:
    return base64.b64encode(hmac.new(key, "\n".join(lines).encode(), "sha256").digest()).decode()
