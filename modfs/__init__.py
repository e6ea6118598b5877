"""One interface to files wherever they are."""

import importlib
from typing import TYPE_CHECKING

from modfs.backend import (
    Backend,
    Chunk,
    Info,
    Page,
    Query,
    Root,
    Sink,
    Source,
    Traits,
    Upload,
    Want,
    WriteOptions,
)
from modfs.counters import Stats
from modfs.entry import Entry
from modfs.errors import (
    FileChangedError,
    OutcomeUnknownError,
    PartialFailureError,
    PluginError,
    TransientError,
)
from modfs.filesystem import FileSystem
from modfs.filesystem import default as _default
from modfs.hookspecs import Plugin, hookimpl
from modfs.registry import load_plugin, register, schemes, unregister

if TYPE_CHECKING:
    from modfs import aio, fsspec, gfile
    from modfs.path import Path
else:

    def __getattr__(name: str) -> object:
        # The front ends bring in asyncio and fsspec, which most programs should not wait for.
        if name in ("aio", "fsspec", "gfile"):
            return importlib.import_module(f"modfs.{name}")
        if name == "Path":
            return importlib.import_module("modfs.path").Path
        raise AttributeError(f"module 'modfs' has no attribute {name!r}")


abilities = _default.abilities
configure = _default.configure
copy = _default.copy
copytree = _default.copytree
drop_cache = _default.drop_cache
exists = _default.exists
find = _default.find
glob = _default.glob
isdir = _default.isdir
isfile = _default.isfile
listdir = _default.listdir
makedirs = _default.makedirs
mkdir = _default.mkdir
mmap = _default.mmap
open = _default.open
presign = _default.presign
read_bytes = _default.read_bytes
read_many = _default.read_many
read_ranges = _default.read_ranges
read_text = _default.read_text
remove = _default.remove
rename = _default.rename
rmdir = _default.rmdir
rmtree = _default.rmtree
scandir = _default.scandir
stat = _default.stat
stats = _default.stats
sync = _default.sync
walk = _default.walk
write_bytes = _default.write_bytes
write_many = _default.write_many
write_text = _default.write_text

__all__ = [
    "Backend",
    "Chunk",
    "Entry",
    "FileChangedError",
    "FileSystem",
    "Info",
    "OutcomeUnknownError",
    "Page",
    "PartialFailureError",
    "Path",
    "Plugin",
    "PluginError",
    "Query",
    "Root",
    "Sink",
    "Source",
    "Stats",
    "Traits",
    "TransientError",
    "Upload",
    "Want",
    "WriteOptions",
    "abilities",
    "aio",
    "configure",
    "copy",
    "copytree",
    "drop_cache",
    "exists",
    "find",
    "fsspec",
    "gfile",
    "glob",
    "hookimpl",
    "isdir",
    "isfile",
    "listdir",
    "load_plugin",
    "makedirs",
    "mkdir",
    "mmap",
    "open",
    "presign",
    "read_bytes",
    "read_many",
    "read_ranges",
    "read_text",
    "register",
    "remove",
    "rename",
    "rmdir",
    "rmtree",
    "scandir",
    "schemes",
    "stat",
    "stats",
    "sync",
    "unregister",
    "walk",
    "write_bytes",
    "write_many",
    "write_text",
]
