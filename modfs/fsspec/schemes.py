"""One fsspec class for each store."""

from functools import cache

from modfs.fsspec import options
from modfs.fsspec.awaitable import Adapter

_PREFIX = "Adapter_"


class S3FileSystem(Adapter):
    protocol = ("s3", "s3a")
    translate = staticmethod(options.from_s3fs)
    version_marker = "?versionId="


class GCSFileSystem(Adapter):
    protocol = ("gs", "gcs")
    translate = staticmethod(options.from_gcsfs)
    version_marker = "#"


class AzureBlobFileSystem(Adapter):
    protocol = ("abfs", "az", "abfss", "wasb", "wasbs")
    translate = staticmethod(options.from_adlfs)
    version_marker = "?versionid="


@cache
def adapter_for(scheme: str) -> type[Adapter]:
    for cloud in (S3FileSystem, GCSFileSystem, AzureBlobFileSystem):
        if scheme in cloud.protocol:
            return cloud
    name = _PREFIX + scheme.replace(".", "~")  # pickle would split a name at its dots
    return type(name, (Adapter,), {"protocol": scheme, "__module__": __name__})


def __getattr__(name: str) -> type[Adapter]:
    """Lets pickle and `from_json` find a plugin's class in a process that has yet to make it."""
    if name.startswith(_PREFIX):
        return adapter_for(name.removeprefix(_PREFIX).replace("~", "."))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
