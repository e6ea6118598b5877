"""Where the requests for a bucket go."""

import re
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from modfs_plugins.rest.connection import Origin
from modfs_plugins.s3.account import Account

REGION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,254}")
# A name with dots would not match AWS's certificate as part of the host.
_HOST_LABEL = re.compile(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]")
_AWS_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn")


class Address(NamedTuple):
    region: str
    origin: Origin
    # The Host header, and what comes before each key in a request's target.
    host: str
    base: str

    def path(self, key: str) -> str:
        return f"{self.base}/{quote(key)}" if key else self.base or "/"


def address_of(account: Account, bucket: str, region: str) -> Address:
    if not _BUCKET.fullmatch(bucket):
        # The text is left out, as it may be key:secret@bucket.
        raise ValueError("an S3 URL is s3://bucket/key, with a plain bucket name")
    if not REGION.fullmatch(region):
        raise ValueError(f"{region!r} is not the name of a region, such as eu-west-1")
    if bucket.endswith("--x-s3") and is_aws(account):
        raise ValueError("modfs does not support S3 Express directory buckets")
    style = account.addressing_style.lower()
    if style not in ("auto", "path", "virtual"):
        raise ValueError(f"addressing_style must be 'auto', 'path' or 'virtual', not {style!r}")
    endpoint = account.endpoint_url or account.aws_endpoint(region)
    origin, base = Origin.of(endpoint), urlsplit(endpoint).path.rstrip("/")
    by_default = not account.endpoint_url and _HOST_LABEL.fullmatch(bucket)
    if style == "virtual" or (style == "auto" and by_default):
        origin = origin._replace(host=f"{bucket}.{origin.host}")
    else:
        base += f"/{bucket}"
    return Address(region, origin, origin.authority, base)


def is_aws(account: Account) -> bool:
    if not account.endpoint_url:
        return True
    host = Origin.of(account.endpoint_url).host
    # Other stores run on AWS's machines too, under names such as ec2-... and ...elb.
    return host.endswith(_AWS_DOMAINS) and bool(re.search(r"(^|\.)s3[.-]", host))
