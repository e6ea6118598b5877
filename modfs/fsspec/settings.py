"""Which `modfs.FileSystem` serves an fsspec instance."""

from collections.abc import Mapping
from typing import Any

from cachetools import LRUCache

from modfs import forks
from modfs.filesystem import FileSystem, default
from modfs.fsspec.options import IDENTITY, Options

Configured = Mapping[str, Mapping[str, Any]]

# Kept, so that the instances which libraries make again and again share connections and blocks.
_siblings: "LRUCache[tuple[int, str], tuple[object, FileSystem]]" = LRUCache(64)


def configured_for(schemes: tuple[str, ...]) -> Configured:
    """What `modfs.configure` was told about these schemes and their hosts."""
    targets = default.settings.options.items()
    return {target: options for target, options in targets if target.split(":")[0] in schemes}


def filesystem_for(
    schemes: tuple[str, ...], given: Options, settings: Options, inherited: Configured | None
) -> FileSystem:
    """The default one, or one with its cache and counters in which `given` overrides its options.

    `inherited` is what was configured in the process that pickled the instance.
    """
    if not (given or settings or inherited):
        return default
    displaced = IDENTITY if any(map(given.get, IDENTITY)) else frozenset()
    targets = {f"{schemes[0]}://": {}, **(inherited or configured_for(schemes))}
    merged = {target: _without(options, displaced) | given for target, options in targets.items()}
    current = default.settings
    with forks.setup_lock:
        key = id(current), repr((merged, settings))
        if key not in _siblings:
            _siblings[key] = current, default.with_settings(options=merged, **settings)
        return _siblings[key][1]


def _without(options: Mapping[str, Any], names: frozenset[str]) -> Options:
    return {name: value for name, value in options.items() if name not in names}
