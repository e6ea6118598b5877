"""`modfs.Path`: pathlib's methods for every scheme."""

from modfs.path.concrete import Path

__all__ = ["Path"]
