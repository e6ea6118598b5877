"""What the suite runs against."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from modfs import urls
from modfs_conformance.catalogue import all_cases


@dataclass(frozen=True, repr=False)
class Target:
    """A directory in a store. The suite works only in new directories below it."""

    url: urls.UrlLike
    _: KW_ONLY
    # As for `modfs.FileSystem`.
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # The cases that this server is known to fail, each with the reason. They run, and must fail.
    deviations: Mapping[str, str] = field(default_factory=dict)
    # For a plugin that cannot write: makes or replaces a file, and any directories above it.
    seed: Callable[[str, bytes], object] | None = None

    def __post_init__(self) -> None:
        if not urls.as_text(self.url):
            raise ValueError("the URL is empty; give a directory, such as s3://bucket/scratch")
        for name, reason in self.deviations.items():
            if name not in all_cases():
                close = difflib.get_close_matches(name, all_cases(), 1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise ValueError(f"the deviation {name!r} names no case{hint}")
            if not (isinstance(reason, str) and reason.strip()):
                raise ValueError(f"the deviation {name!r} needs a reason")

    def below(self, name: str) -> str:
        url = urls.as_text(self.url)
        return url + name if url.endswith("/") else f"{url}/{name}"

    def __repr__(self) -> str:
        return f"Target({urls.redacted(urls.as_text(self.url))!r})"
