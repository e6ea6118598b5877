"""`az://`, `abfs[s]://` and `wasb[s]://`: Azure Blob Storage."""

from modfs.hookspecs import Plugin, hookimpl
from modfs_plugins.azure.backend import AzureBackend


@hookimpl
def modfs_plugins() -> list[Plugin]:
    return [Plugin("az", AzureBackend, aliases=("abfs", "abfss", "wasb", "wasbs"))]
