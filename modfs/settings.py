"""A FileSystem's settings, from its arguments and the MODFS_* variables."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypedDict

_SIZE = re.compile(
    r"([0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})\s*(?:([kmgtp])(i?)(b?)|b|bytes?)?"
)
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SWITCH = {"1": True, "true": True, "yes": True, "on": True}
_SWITCH |= {"0": False, "false": False, "no": False, "off": False}


class Arguments(TypedDict, total=False):
    """What `FileSystem` and `configure` take."""

    cache_size: int | str
    block_size: int | str
    eviction: str
    max_age: float | str
    max_staleness: float | str
    readahead: bool | str
    retry_for: float | str
    options: Mapping[str, Mapping[str, Any]]
    clock: Callable[[], float]


def parse_size(value: object) -> int:
    """Bytes, from a number or from text such as `512MB` (10^6), `512 MiB` or `512M` (2^20)."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    found = _SIZE.fullmatch(str(value).strip().lower().replace("_", ""))
    if not found or ("." in found[1] and not found[2]):
        raise ValueError(f"{value!r} is not a size; write it as 536870912, 512MiB or 0.5GB")
    number, unit, binary, byte = found.groups()
    base = 1000 if byte and not binary else 1024
    return int(Decimal(number) * base ** ("kmgtp".index(unit) + 1 if unit else 0))


def parse_seconds(value: object) -> float:
    """Seconds, from a number or from text such as `30`, `500ms` or `5 min`."""
    text = str(value).strip().lower()
    unit = max((unit for unit in _SECONDS if text.endswith(unit)), key=len)
    try:
        seconds = float(text.removesuffix(unit)) * _SECONDS[unit]
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise ValueError(f"{value!r} is not a duration; write it as 30, 500ms or 5min")
    return seconds


def parse_switch(value: object) -> bool:
    try:
        return _SWITCH[str(value).strip().lower()]
    except KeyError:
        raise ValueError(f"{value!r} is neither true nor false") from None


def _block_size(value: object) -> int:
    if size := parse_size(value):
        return size
    raise ValueError("must be above 0; cache_size=0 turns the cache off")


def _eviction(value: object) -> str:
    if (order := str(value).strip().lower()) in ("lru", "lra"):
        return order
    raise ValueError(f"{value!r} is neither 'lru' nor 'lra'")


def _options(value: object) -> dict[str, dict[str, Any]]:
    if not isinstance(value, Mapping) or not all(isinstance(v, Mapping) for v in value.values()):
        raise ValueError("must map a scheme or host to its options: {'s3': {'anonymous': True}}")
    clean: dict[str, dict[str, Any]] = {}
    for target, options in value.items():
        scheme, _, host = str(target).strip().partition("://")
        if "/" in (host := host.rstrip("/")):
            raise ValueError("apply to a scheme or a whole host, such as 's3://bucket', not a path")
        clean.setdefault(f"{scheme.lower()}://{host}", {}).update(options)
    return clean


_PARSERS: dict[str, Callable[[object], Any]] = {
    "cache_size": parse_size,
    "block_size": _block_size,
    "eviction": _eviction,
    "max_age": parse_seconds,
    "max_staleness": parse_seconds,
    "readahead": parse_switch,
    "retry_for": parse_seconds,
}
CACHE_ARGUMENTS = frozenset({"cache_size", "block_size", "eviction", "max_age", "clock"})


@dataclass(frozen=True)
class Settings:
    cache_size: int = 512 << 20
    # Small enough that a scattered read costs little more than its round trip.
    block_size: int = 16 << 10
    eviction: str = "lru"
    max_age: float = 0.0
    max_staleness: float = 0.0
    readahead: bool = True
    # With one more idle timeout on top, an outage still surfaces within 30 s.
    retry_for: float = 15.0
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    clock: Callable[[], float] | None = None

    @classmethod
    def of(cls, arguments: Arguments) -> "Settings":
        given: dict[str, Any] = dict(arguments)
        if unknown := given.keys() - Arguments.__annotations__.keys():
            known = ", ".join(Arguments.__annotations__)
            raise TypeError(f"unknown setting {min(unknown)!r}; the settings are {known}")
        for name, parse in _PARSERS.items():
            variable = f"MODFS_{name.upper()}"
            if name in given:
                given[name] = _parsed(name, parse, given[name])
            elif text := os.environ.get(variable, "").strip():
                given[name] = _parsed(variable, parse, text)
        given["options"] = _parsed("options", _options, given.get("options") or {})
        return cls(**given)


def _parsed(name: str, parse: Callable[[object], Any], value: object) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
