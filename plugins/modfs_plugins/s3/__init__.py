"""`s3://` and `s3a://`: Amazon S3 and the stores that speak its protocol."""

from modfs.hookspecs import Plugin, hookimpl
from modfs_plugins.s3.backend import S3Backend


@hookimpl
def modfs_plugins() -> list[Plugin]:
    return [Plugin("s3", S3Backend, aliases=("s3a",))]
