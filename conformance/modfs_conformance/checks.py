"""The assertions of the cases. Each says what it expected and what it found."""

import errno
import io
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from modfs import FileChangedError

# A class of error, or an errno.
Kind: TypeAlias = int | type[BaseException]

_CLASSES: dict[int, type[OSError]] = {
    errno.ESTALE: FileChangedError,
    errno.ENOTSUP: io.UnsupportedOperation,
}

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 160
_brief.maxlist = _brief.maxdict = _brief.maxtuple = _brief.maxset = 12
brief = _brief.repr


class Mismatch(AssertionError):
    def __init__(self, expected: str, found: str) -> None:
        super().__init__(expected, found)
        self.expected, self.found = expected, found

    def __str__(self) -> str:
        return f"expected {self.expected}, found {self.found}"


class Interruption(Exception):
    """What a case raises inside a `with` block, to see the write discarded."""


def expect(found: object, expected: object, about: object = None) -> None:
    """`about` tells the turns of a loop apart."""
    if found != expected or isinstance(found, bool) != isinstance(expected, bool):
        context = "" if about is None else f" for {brief(about)}"
        raise Mismatch(brief(expected) + context, brief(found) + _difference(found, expected))


def confirm(holds: object, expected: str, found: object) -> None:
    if not holds:
        raise Mismatch(expected, brief(found))


def _difference(found: object, expected: object) -> str:
    """Points to what `brief` may have cut out."""
    if isinstance(found, bytes | list) and type(found) is type(expected) and len(found) > 12:
        assert isinstance(expected, bytes | list)
        pairs = enumerate(zip(found, expected, strict=False))
        at = next((at for at, (x, y) in pairs if x != y), min(len(found), len(expected)))
        return f" (length {len(found)} against {len(expected)}; they differ from index {at})"
    return ""


def _class_of(kind: Kind) -> type[BaseException]:
    return (_CLASSES.get(kind) or type(OSError(kind, ""))) if isinstance(kind, int) else kind


def _describe(kind: Kind) -> str:
    number = f" ({errno.errorcode[kind]})" if isinstance(kind, int) else ""
    return _class_of(kind).__name__ + number


def is_kind(error: BaseException, kind: Kind) -> bool:
    number = getattr(error, "errno", None)
    return isinstance(error, _class_of(kind)) and (not isinstance(kind, int) or number == kind)


@contextmanager
def raises(*kinds: Kind, naming: str = "") -> Iterator[None]:
    """The block must raise one of `kinds`, with `naming` in the message."""
    expected = " or ".join(map(_describe, kinds))
    try:
        yield
    except Mismatch:
        raise
    except Exception as error:
        found = f"{type(error).__name__}: {error}"
        if not any(is_kind(error, kind) for kind in kinds):
            raise Mismatch(expected, found) from error
        if naming not in str(error):
            raise Mismatch(f"{expected} with the URL in its message", found) from error
    else:
        raise Mismatch(expected, "no error")
