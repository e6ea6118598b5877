"""Serves modfs's schemes to every library that uses fsspec."""

from collections.abc import Iterable
from typing import Any

# fsspec can register a class, but has no call that takes one away.
from fsspec.registry import _registry, register_implementation

from modfs import forks
from modfs.errors import PluginError
from modfs.fsspec.schemes import adapter_for
from modfs.registry import schemes as offered

__all__ = ["install", "uninstall"]

# fsspec's own classes for these have rules that its users count on, such as listing web pages.
LEFT_ALONE = frozenset({"file", "memory", "http", "https"})

_displaced: dict[str, type | None] = {}


def install(*, schemes: Iterable[str] | str | None = None, client: Any = None) -> None:
    """From now on, fsspec goes through modfs for the clouds and for every other plugin's scheme.

    With a Dask `client`, so does its cluster, under this process's settings.
    """
    chosen = _choose(schemes)
    with forks.setup_lock:
        for scheme in chosen:
            _displaced.setdefault(scheme, _registry.get(scheme))
            register_implementation(scheme, adapter_for(scheme), clobber=True)
    if client is not None:
        from modfs.fsspec.cluster import spread

        spread(client, chosen)


def uninstall(*, client: Any = None) -> None:
    """Gives each scheme back to the class that had it. Existing instances go on working."""
    if client is not None:
        from modfs.fsspec.cluster import withdraw

        withdraw(client)
    with forks.setup_lock:
        while _displaced:
            scheme, previous = _displaced.popitem()
            if _registry.get(scheme) is adapter_for(scheme):
                del _registry[scheme]
                if previous:
                    register_implementation(scheme, previous)


def _choose(schemes: Iterable[str] | str | None) -> list[str]:
    known = sorted(set(offered()) - LEFT_ALONE)
    if schemes is None:
        return known
    chosen: set[str] = set()
    for typed in [schemes] if isinstance(schemes, str) else schemes:
        if (scheme := typed.strip().lower().removesuffix("://")) not in known:
            raise PluginError(f"modfs cannot serve {typed!r} to fsspec; it has {', '.join(known)}")
        chosen.update(adapter_for(scheme).spellings())
    return sorted(chosen)
