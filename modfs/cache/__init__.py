"""The RAM block cache that all files and threads share."""

from modfs.cache.blocks import BlockCache
from modfs.cache.files import CachedFile, Extent

__all__ = ["BlockCache", "CachedFile", "Extent"]
