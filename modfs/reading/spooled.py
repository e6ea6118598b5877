"""A raw file for stores that ignore ranges or give no size: one pass, kept on local disk."""

import os
import tempfile
from typing import TYPE_CHECKING

from modfs import forks
from modfs.reading.download import Download
from modfs.reading.raw import RawReader

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STEP = 256 << 10
# For a store that honours ranges and gives no size.
RANGE = 16 << 20


class SpooledReader(RawReader):
    def __init__(self, download: Download) -> None:
        """`download` has begun, at the first byte."""
        super().__init__(download.where, download.want.version)
        self._download = download
        if download.whole:  # so that a resumed request asks for all the rest
            download.stop = download.size or 1 << 62
        self._generation = forks.generation
        self._spool = tempfile.TemporaryFile()
        self._held = 0
        self._ended = False

    def length(self) -> int:
        if self._download.size is None:
            self._fill(1 << 62)
            return self._held
        return self._download.size

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        view, self.buffered = memoryview(buffer).cast("B"), True
        self._fill(self.position + 1)
        data = os.pread(self._spool.fileno(), min(len(view), STEP), self.position)
        view[: len(data)] = data
        self.position += len(data)
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._spool.close()
            if self._generation == forks.generation:
                self._download.close(measured=False)

    def _fill(self, stop: int) -> None:
        if self._generation != forks.generation:
            self._leave_parent()
        while self._held < stop and not self._ended:
            download = self._download
            if download.position != self._held:  # an error or Ctrl-C cut a step short
                download.close(measured=False)
                download.position = self._held
            if not download.whole and download.position >= download.stop:
                download.close()
                download.stop = download.position + RANGE
            end = download.size if download.whole else download.stop
            wanted = STEP if end is None else min(STEP, end - self._held)
            data = download.take(wanted)
            self._spool.seek(self._held)
            self._spool.write(data)
            self._spool.flush()
            self._held += len(data)
            if len(data) < wanted or self._held == download.size:
                self._ended = True
                download.close(measured=False)

    def _leave_parent(self) -> None:
        """The connection and the spool's offset belong to the parent, so the child starts again."""
        self._generation = forks.generation
        if not self._ended:
            self._download = self._download.sibling()
            self._spool, self._held = tempfile.TemporaryFile(), 0
