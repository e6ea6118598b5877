"""Plain paths and `file://`: the local file system."""

from modfs.hookspecs import Plugin, hookimpl
from modfs_plugins.posix.backend import PosixBackend


@hookimpl
def modfs_plugins() -> list[Plugin]:
    return [Plugin("file", PosixBackend)]
