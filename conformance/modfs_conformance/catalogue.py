"""The cases, which the modules of `areas` declare."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from modfs.settings import Arguments

if TYPE_CHECKING:
    from modfs_conformance.site import Site

Check: TypeAlias = Callable[["Site"], None]

AREAS = "modfs_conformance.areas"


class Case(NamedTuple):
    """One rule. `needs` are keys of `offers.REFUSALS`, and `settings` are the FileSystem's."""

    name: str
    area: str
    check: Check
    needs: tuple[str, ...]
    settings: Arguments

    @property
    def rule(self) -> str:
        return self.name.replace("_", " ")


_declared: dict[str, Case] = {}


def case(
    *needs: str, name: str | None = None, settings: Arguments | None = None
) -> Callable[[Check], Check]:
    """Declares a case. Its name states the rule, and its module is its area."""

    def declare(check: Check) -> Check:
        area = check.__module__.rpartition(".")[2]
        new = Case(name or check.__name__, area, check, needs, settings or {})
        if _declared.setdefault(new.name, new) is not new:
            raise ValueError(f"two cases are named {new.name}")
        return check

    return declare


@cache
def all_cases() -> Mapping[str, Case]:
    """Every case by its name, area after area."""
    for module in pkgutil.iter_modules(importlib.import_module(AREAS).__path__):
        importlib.import_module(f"{AREAS}.{module.name}")
    return MappingProxyType(dict(sorted(_declared.items(), key=lambda item: item[1].area)))
