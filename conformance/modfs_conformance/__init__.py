"""The conformance suite: the behaviour that every modfs plugin must have."""

from typing import TYPE_CHECKING

from modfs_conformance.catalogue import all_cases
from modfs_conformance.running import Outcome, Result, Runner
from modfs_conformance.target import Target

if TYPE_CHECKING:
    from modfs_conformance.suite import Suite
else:

    def __getattr__(name: str) -> object:
        # `modfs conformance` works without pytest.
        if name != "Suite":
            raise AttributeError(f"module 'modfs_conformance' has no attribute {name!r}")
        from modfs_conformance.suite import Suite

        return Suite


__all__ = ["Outcome", "Result", "Runner", "Suite", "Target", "all_cases"]
