"""Turns URLs into locations, and keeps the stores that a FileSystem has opened."""

import errno
import inspect
import io
import os
import weakref
from dataclasses import fields
from functools import cache, partial
from typing import Any, cast

from cachetools import LRUCache

from modfs import forks, urls
from modfs.backend import Backend, Root
from modfs.cache import BlockCache
from modfs.counters import Stats
from modfs.errors import located
from modfs.hookspecs import Plugin
from modfs.registry import registry
from modfs.settings import CACHE_ARGUMENTS, Arguments, Settings
from modfs.store import Location, Store

_living: "weakref.WeakValueDictionary[bytes, Stores]" = weakref.WeakValueDictionary()
# Kept, so that each task sent to a worker process finds the connections and blocks of the last.
_unpickled: "LRUCache[bytes, Stores]" = LRUCache(32)


def _cache_for(settings: Settings) -> BlockCache:
    return BlockCache(
        settings.cache_size,
        settings.block_size,
        settings.eviction,
        settings.max_age,
        settings.clock,
    )


@cache
def _shared_cache() -> BlockCache:
    return _cache_for(Settings.of({}))


class Stores:
    def __init__(self, arguments: Arguments) -> None:
        self.settings = Settings.of(arguments)
        self._own_cache = bool(CACHE_ARGUMENTS & arguments.keys())
        with forks.setup_lock:
            self.cache = _cache_for(self.settings) if self._own_cache else _shared_cache()
        self.stats = Stats()
        self._stores: dict[tuple[Plugin, str], Store] = {}
        self._plugins: dict[str, Plugin] = {}
        self._by_prefix: dict[str, tuple[Store, int | None]] = {}
        self._revision = registry.revision
        self._token = os.urandom(16)
        self._from_another_process = False
        _living[self._token] = self

    def locate(self, location: urls.UrlLike) -> Location:
        url = location if type(location) is str else urls.as_text(location)
        if self._revision != registry.revision:
            self._revision, self._plugins, self._by_prefix = registry.revision, {}, {}
        if ":" not in url and url[:1] not in "~":
            scheme, path = "", url
        else:
            scheme, path = urls.split(url)
            if not scheme and (lost := urls.mangled_scheme(path)) and lost in registry.schemes():
                raise ValueError(
                    f"the URL must start with {lost}:// (pathlib drops a slash: use modfs.Path);"
                    f" write ./{lost}:/ for a local directory of that name"
                )
        host = prefix = ""
        if scheme:
            if (self._plugins.get(scheme) or self._plugin(scheme)).factory.traits.has_host:
                host, _, path = path.partition("/")
                prefix = f"{scheme}://{host}/"
            else:
                prefix = f"{scheme}://"
        store, limit = self._by_prefix.get(prefix) or self._open(scheme or "file", host, prefix)
        where = Location(store, path, prefix)
        if limit and len(path) * 4 > limit and len(path.encode(errors="replace")) > limit:
            reason = f"The path is longer than this store's limit of {limit} bytes"
            raise OSError(errno.ENAMETOOLONG, reason, where.shown[:200] + "...")
        return where

    def with_settings(self, arguments: Arguments) -> "Stores":
        """Other stores over the same cache and counters."""
        sibling = Stores(self._arguments() | arguments)
        sibling.cache, sibling.stats = self.cache, self.stats
        return sibling

    def holds(self, store: object) -> bool:
        return isinstance(store, Store) and store.owner is self

    def close(self) -> None:
        with forks.setup_lock:
            stores, self._stores, self._by_prefix = self._stores, {}, {}
        self.cache.drop_matching(lambda key: self.holds(key[0]))
        for store in stores.values():
            store.close()

    def _plugin(self, scheme: str) -> Plugin:
        plugin = self._plugins[scheme] = registry.find(scheme).plugin
        return plugin

    def _open(self, scheme: str, host: str, prefix: str) -> tuple[Store, int | None]:
        with forks.setup_lock:
            plugin = self._plugin(scheme)
            if plugin.factory.traits.process_local and self._from_another_process:
                reason = f"{scheme}:// files live in one process and cannot be reached from another"
                raise located(io.UnsupportedOperation(reason), prefix)
            if (plugin, host) not in self._stores:
                options = self._options(plugin, host)
                build = partial(_build, plugin, Root(plugin.scheme, host), options)
                self._stores[plugin, host] = Store(self, build, kin=(plugin, options))
            store = self._stores[plugin, host]
            found = self._by_prefix[prefix] = store, store.backend.traits.max_path_bytes
            return found

    def _options(self, plugin: Plugin, host: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for target in ("", host):
            for scheme in (plugin.scheme, *plugin.aliases):
                merged.update(self.settings.options.get(f"{scheme}://{target}", {}))
        return merged

    def _arguments(self) -> Arguments:
        kept = {field.name for field in fields(Settings)}
        kept -= set() if self._own_cache else CACHE_ARGUMENTS
        return cast(Arguments, {name: getattr(self.settings, name) for name in sorted(kept)})

    def __reduce__(self) -> tuple[Any, ...]:
        return _revive, (self._token, os.getpid(), self._arguments())


def _revive(token: bytes, pid: int, arguments: Arguments) -> Stores:
    with forks.setup_lock:
        if pid == os.getpid() and (original := _living.get(token)):
            return original
        if token not in _unpickled:
            _unpickled[token] = Stores(arguments)
            _unpickled[token]._from_another_process = pid != os.getpid()
        return _unpickled[token]


def _build(plugin: Plugin, root: Root, options: dict[str, Any]) -> Backend:
    signature = inspect.signature(plugin.factory)
    try:
        signature.bind(root, **options)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:]) or "none"
        raise ValueError(f"options for {root.scheme}://: {error}; it takes: {known}") from None
    backend = plugin.factory(root, **options)
    backend.root = root
    return backend
