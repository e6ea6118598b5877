"""modfs's verbs, files and listings, awaitable from any asyncio loop."""

from modfs.aio.calls import call, change
from modfs.aio.files import File
from modfs.aio.filesystem import FileSystem

_default = FileSystem()

copy = _default.copy
copytree = _default.copytree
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
sync = _default.sync
walk = _default.walk
write_bytes = _default.write_bytes
write_many = _default.write_many
write_text = _default.write_text

__all__ = [
    "File",
    "FileSystem",
    "call",
    "change",
    "copy",
    "copytree",
    "exists",
    "find",
    "glob",
    "isdir",
    "isfile",
    "listdir",
    "makedirs",
    "mkdir",
    "mmap",
    "open",
    "presign",
    "read_bytes",
    "read_many",
    "read_ranges",
    "read_text",
    "remove",
    "rename",
    "rmdir",
    "rmtree",
    "scandir",
    "stat",
    "sync",
    "walk",
    "write_bytes",
    "write_many",
    "write_text",
]
