"""Serves any scheme that fsspec knows and no modfs plugin claims."""

import pkgutil
from functools import cache
from typing import Any

import fsspec
from fsspec.implementations.cached import CachingFileSystem
from fsspec.registry import known_implementations

from modfs.backend import Traits
from modfs.errors import PluginError
from modfs.hookspecs import Plugin, hookimpl
from modfs_plugins.fsspec_bridge.backend import Bridge, WritingBridge
from modfs_plugins.fsspec_bridge.ftp import FtpSession
from modfs_plugins.fsspec_bridge.session import Session
from modfs_plugins.fsspec_bridge.sftp import SftpSession

_SESSIONS = {
    "fsspec.implementations.ftp": FtpSession,
    "fsspec.implementations.sftp": SftpSession,
}


@hookimpl
def modfs_fallback(scheme: str) -> Plugin | None:
    try:
        driver = _driver(scheme)
    except ImportError as error:
        raise PluginError(f"{scheme}:// needs a package that is missing: {error}") from error
    # A caching wrapper would serve stale bytes, and has no files of its own.
    if driver is None or issubclass(driver, CachingFileSystem):
        return None
    return _plugin(scheme, driver)


def _driver(scheme: str) -> Any:
    if scheme not in fsspec.registry and scheme not in known_implementations:
        return None
    driver = fsspec.get_filesystem_class(scheme)
    if not any(base.__module__.startswith("modfs.") for base in driver.__mro__):
        return driver
    # `modfs.fsspec.install` has put modfs in the driver's place, which would lead back here.
    original = known_implementations.get(scheme, {}).get("class", "modfs.")
    return None if original.startswith("modfs.") else pkgutil.resolve_name(original)


@cache
def _plugin(scheme: str, driver: Any) -> Plugin:
    def has_own(method: str) -> bool:
        return getattr(driver, method) is not getattr(fsspec.AbstractFileSystem, method)

    # fsspec's default `mv` copies and then removes, so it cannot publish a file in one step.
    writes = all(map(has_own, ("mv", "mkdir", "rmdir"))) and any(map(has_own, ("rm_file", "_rm")))
    has_host = driver._strip_protocol(f"{scheme}://host/name").strip("/") == "name"
    members = {
        "__module__": __name__,
        "driver": driver,
        "session": _SESSIONS.get(driver.__module__, Session),
        "traits": Traits(has_host=has_host),
    }
    return Plugin(scheme, type(driver.__name__, (WritingBridge if writes else Bridge,), members))
