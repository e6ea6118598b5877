"""The options of `s3://`, and the headers that follow from them."""

import base64
import binascii
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from modfs_plugins.rest.objects import content_md5
from modfs_plugins.rest.transport import IDLE_TIMEOUT

ENCRYPTION = "x-amz-server-side-encryption"


@dataclass(frozen=True)
class S3Options:
    endpoint_url: str | None = None
    region: str | None = None
    profile: str | None = None
    access_key_id: str | None = field(default=None, repr=False)
    secret_access_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    anonymous: bool = False
    addressing_style: str | None = None
    # False, or the path of a CA bundle.
    verify: bool | str = True
    proxy: str | None = field(default=None, repr=False)
    timeout: float = IDLE_TIMEOUT
    requester_pays: bool = False
    server_side_encryption: str | None = None
    sse_kms_key_id: str | None = None
    sse_customer_key: bytes | str | None = field(default=None, repr=False)
    storage_class: str | None = None
    acl: str | None = None
    write_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    equal_parts: bool | None = None
    trust_conditions: bool = False

    def __post_init__(self) -> None:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("give both access_key_id and secret_access_key, or neither")
        if self.anonymous and self.requester_pays:
            raise ValueError("requester_pays needs credentials, so it cannot be anonymous")
        if self.sse_customer_key and (self.server_side_encryption or self.sse_kms_key_id):
            raise ValueError("sse_customer_key excludes the other kinds of encryption")

    @cached_property
    def key_headers(self) -> dict[str, str]:
        """For each request that reads or writes the content of an object under SSE-C."""
        if self.sse_customer_key is None:
            return {}
        key = _key_bytes(self.sse_customer_key)
        return {
            f"{ENCRYPTION}-customer-algorithm": "AES256",
            f"{ENCRYPTION}-customer-key": base64.b64encode(key).decode(),
            f"{ENCRYPTION}-customer-key-md5": content_md5(key),
        }

    @cached_property
    def creation_headers(self) -> dict[str, str]:
        """For each request that begins an object. A read would be refused for some of them."""
        headers = {
            ENCRYPTION: self.server_side_encryption or (self.sse_kms_key_id and "aws:kms"),
            f"{ENCRYPTION}-aws-kms-key-id": self.sse_kms_key_id,
            "x-amz-storage-class": self.storage_class and self.storage_class.upper(),
            "x-amz-acl": self.acl,
            **{name.lower(): value for name, value in self.write_headers.items()},
        }
        return {name: value for name, value in headers.items() if value} | self.key_headers


def _key_bytes(given: bytes | str) -> bytes:
    key = given.encode() if isinstance(given, str) else bytes(given)
    if len(key) != 32:
        with suppress(binascii.Error):
            key = base64.b64decode(key.strip(), validate=True)
    if len(key) != 32:
        raise ValueError("sse_customer_key must be 32 bytes, as they are or in base64")
    return key
