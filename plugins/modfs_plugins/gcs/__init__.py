"""`gs://` and `gcs://`: Google Cloud Storage."""

from modfs.hookspecs import Plugin, hookimpl
from modfs_plugins.gcs.backend import GcsBackend


@hookimpl
def modfs_plugins() -> list[Plugin]:
    return [Plugin("gs", GcsBackend, aliases=("gcs",))]
