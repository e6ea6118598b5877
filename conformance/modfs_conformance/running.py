"""Runs cases, each in a new directory that is removed afterwards."""

import enum
import os
import time
from typing import NamedTuple, Self

from modfs import FileSystem
from modfs.settings import Arguments
from modfs_conformance.catalogue import Case
from modfs_conformance.explaining import explain
from modfs_conformance.offers import REFUSALS, first_lacking
from modfs_conformance.site import Site
from modfs_conformance.target import Target


class Outcome(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    # The store lacks what the case needs, and refuses it as it should.
    NOT_OFFERED = "not offered"
    # The case failed, as the target said that it would.
    DEVIATED = "deviated"


class Result(NamedTuple):
    case: Case
    outcome: Outcome
    # The failure, the missing ability, or the reason for the deviation.
    detail: str
    seconds: float


def unique_name() -> str:
    return f"modfs-conformance-{os.urandom(6).hex()}"


class Runner:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._filesystems: dict[str, FileSystem] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._filesystems:
            self._filesystems.popitem()[1].close()

    def site(self, settings: Arguments) -> Site:
        """A directory of a new name, yet to be prepared."""
        if (key := repr(settings)) not in self._filesystems:
            arguments: Arguments = {**settings, "options": self.target.options}
            self._filesystems[key] = FileSystem(**arguments)
        return Site(self._filesystems[key], self.target.below(unique_name()), self.target.seed)

    def run(self, case: Case) -> Result:
        began = time.monotonic()
        try:
            site = self.site(case.settings)
            site.prepare()
            try:
                outcome, detail = self._judge(case, site)
            except KeyboardInterrupt:
                site.clear()
                raise
            outcome, detail = _clear(site, case, outcome, detail)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            outcome, detail = Outcome.FAILED, explain(case, "setting up a directory", error)
        return Result(case, outcome, detail, time.monotonic() - began)

    def _judge(self, case: Case, site: Site) -> tuple[Outcome, str]:
        reason = self.target.deviations.get(case.name)
        try:
            lacking = first_lacking(site, case.needs)
            (REFUSALS[lacking] if lacking else case.check)(site)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # pytest's skip is no Exception, and must be a failure too
            if reason:
                return Outcome.DEVIATED, reason
            return Outcome.FAILED, explain(case, site.last_call, error)
        if reason:
            return Outcome.FAILED, f"It is named as a deviation ({reason}), but did not fail."
        return (Outcome.NOT_OFFERED, f"needs {lacking}") if lacking else (Outcome.PASSED, "")


def _clear(site: Site, case: Case, outcome: Outcome, detail: str) -> tuple[Outcome, str]:
    try:
        site.clear()
        if outcome in (Outcome.FAILED, Outcome.DEVIATED):
            site.clear()  # some stores hide the keys below a file until that is gone
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        left = explain(case, f"removing {site.root}, which may be left behind", error)
        return Outcome.FAILED, f"{detail}\n\n{left}".lstrip()
    return outcome, detail
