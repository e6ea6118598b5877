"""Counters of what a FileSystem has done."""

from dataclasses import dataclass


@dataclass(slots=True)
class Stats:
    # Calls to backends, retries included. Local and in-memory files are not counted.
    requests: int = 0
    retries: int = 0
    # Slow requests that were sent a second time.
    asked_again: int = 0
    bytes_fetched: int = 0
    bytes_written: int = 0
    # Reads that found their blocks cached or on the way, and reads that had to ask for them.
    hits: int = 0
    misses: int = 0
    # In the cache that the FileSystem uses, which it may share with others.
    cached_bytes: int = 0

    @property
    def hit_rate(self) -> float:
        return self.hits / (self.hits + self.misses or 1)
