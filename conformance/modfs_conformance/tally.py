"""A pytest plugin that counts "not offered" and "deviated" apart from "passed"."""

import pytest

from modfs_conformance.running import Outcome

PROPERTY = "modfs_conformance"

_LETTERS: dict[object, str] = {Outcome.NOT_OFFERED.value: "-", Outcome.DEVIATED.value: "d"}


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    if report.when == "call" and report.passed:
        outcome = dict(report.user_properties).get(PROPERTY)
        if outcome in _LETTERS:
            return str(outcome), _LETTERS[outcome], str(outcome).upper()
    return None
