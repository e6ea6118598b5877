"""The pluggy hooks through which plugins offer backends. I/O never passes through them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pluggy

from modfs.backend import Backend

hookspec = pluggy.HookspecMarker("modfs")
hookimpl = pluggy.HookimplMarker("modfs")


@dataclass(frozen=True)
class Plugin:
    """A backend class and the scheme that it serves."""

    scheme: str
    factory: type[Backend]
    # Other spellings of the scheme, which reach the same files.
    aliases: tuple[str, ...] = ()
    # The contract version that the backend was written for. The default never moves: a plugin
    # that does not say was written for the first.
    contract: int = 1


@hookspec
def modfs_plugins() -> Iterable[Plugin]:
    """The backends that a module offers."""
    raise NotImplementedError


@hookspec(firstresult=True)
def modfs_fallback(scheme: str) -> Plugin | None:
    """A backend for a scheme that no plugin claims."""
