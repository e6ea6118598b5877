"""`http://` and `https://`: files on the web, read-only."""

from modfs.hookspecs import Plugin, hookimpl
from modfs_plugins.http.backend import HttpBackend


@hookimpl
def modfs_plugins() -> list[Plugin]:
    # No aliases: the two may serve different files, and a secret for one must not go to the other.
    return [Plugin("http", HttpBackend), Plugin("https", HttpBackend)]
