"""Whether a file in one place is known to hold the same bytes as one in another."""

import hashlib
import re
from typing import NamedTuple

from modfs.backend import Info
from modfs.listing.lookup import stat_file
from modfs.listing.scan import Item
from modfs.opening import open_reader
from modfs.store import Location
from modfs.writing.files import PUMP_SIZE
from modfs.writing.parts import PART_SIZE, part_size

# An S3 version is often the content's MD5, or that of its parts' MD5s with their number. Where it
# only looks like one, it equals nothing, and the file is copied.
_DIGEST = re.compile(r"[0-9a-f]{32}(?:-([0-9]{1,5}))?")
# The part sizes of the AWS CLI, rclone, MinIO's clients and s3fs.
_USUAL_PARTS = (8 << 20, 5 << 20, 16 << 20, 50 << 20)


class Side(NamedTuple):
    where: Location
    info: Info

    @classmethod
    def of(cls, where: Location, item: Item) -> "Side":
        return cls(where, item if isinstance(item, Info) else stat_file(where))

    @property
    def digest(self) -> re.Match[str] | None:
        return _DIGEST.fullmatch(self.info.md5 or self.info.version or "")


def mark_of(source: Location, info: Info) -> str:
    """Ends the write id of a copy, and so records which version of which file that was made of."""
    if info.version is None:
        return ""
    named = f"{source.resolved()}\0{info.version}".encode(errors="surrogatepass")
    return "-" + hashlib.sha256(named).hexdigest()[:32]


def is_same(source: Side, target: Side, size_and_time: bool) -> bool:
    if source.info.size != target.info.size:
        return False
    if not source.info.size:
        return True
    if size_and_time and source.info.mtime is not None and target.info.mtime is not None:
        return target.info.mtime >= source.info.mtime
    # A request for the record takes longer than hashing a small file, and less than a large one.
    checks = (_digests_match, _is_recorded)
    return any(
        check(source, target) for check in checks[:: -1 if source.info.size > PART_SIZE else 1]
    )


def _is_recorded(source: Side, target: Side) -> bool:
    mark = "metadata" in target.where.store.abilities and mark_of(*source)
    return bool(mark and (stat_file(target.where).write_id or "").endswith(mark))


def _digests_match(source: Side, target: Side) -> bool:
    if source.where.store.native and target.where.store.native:
        return _same_bytes(source.where, target.where)
    near, far = (target, source) if target.where.store.native else (source, target)
    if not (theirs := far.digest):
        return False
    if not near.where.store.native:
        return bool((ours := near.digest) and ours[0] == theirs[0])
    size = near.info.size
    if not theirs[1]:
        return _md5s(near.where, size) == [bytes.fromhex(theirs[0])]
    own = part_size(far.where.store.backend.traits, 1, size)
    return any(
        theirs[0].startswith(
            hashlib.md5(b"".join(_md5s(near.where, part)), usedforsecurity=False).hexdigest()
        )
        for part in dict.fromkeys((own, *_USUAL_PARTS))
        if -(-size // part) == int(theirs[1])
    )


def _md5s(where: Location, part: int) -> list[bytes]:
    """Of each `part` bytes of a file."""
    digests: list[bytes] = []
    with open_reader(where) as file:
        while True:
            digest, left = hashlib.md5(usedforsecurity=False), part
            while left and (data := file.read(min(left, PUMP_SIZE))):
                digest.update(data)
                left -= len(data)
            if left < part or not digests:
                digests.append(digest.digest())
            if left:
                return digests


def _same_bytes(one: Location, other: Location) -> bool:
    with open_reader(one) as first, open_reader(other) as second:
        while data := first.read(PUMP_SIZE):
            if data != second.read(PUMP_SIZE):
                return False
        return not second.read(1)
