"""The suite as a pytest class."""

from collections.abc import Iterator

import pytest

from modfs_conformance import tally
from modfs_conformance.catalogue import all_cases
from modfs_conformance.running import Outcome, Runner
from modfs_conformance.target import Target


class Suite:
    """Subclass it as `Test...`, with a fixture `target` of any scope that returns a `Target`."""

    @pytest.fixture(scope="class")
    @classmethod
    def _runners(cls, pytestconfig: pytest.Config) -> Iterator[list[Runner]]:
        """Holds the runner of the latest target, so that cases share its connections."""
        if not pytestconfig.pluginmanager.is_registered(tally):
            pytestconfig.pluginmanager.register(tally, tally.__name__)
        runners: list[Runner] = []
        yield runners
        for runner in runners:
            runner.close()

    @pytest.mark.parametrize("case", all_cases())
    def test_conformance(
        self, case: str, target: Target, _runners: list[Runner], request: pytest.FixtureRequest
    ) -> None:
        if not isinstance(target, Target):
            raise TypeError(f"the fixture `target` must return a Target, not {target!r}")
        if _runners and _runners[0].target is not target:
            _runners.pop().close()
        if not _runners:
            _runners.append(Runner(target))
        result = _runners[0].run(all_cases()[case])
        request.node.user_properties.append((tally.PROPERTY, result.outcome.value))
        if result.outcome is Outcome.FAILED:
            pytest.fail(result.detail, pytrace=False)
