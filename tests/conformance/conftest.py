import pytest

import modfs
from modfs_conformance import Runner, Target, all_cases


@pytest.fixture
def run_on():
    """Runs the named cases, or all, on a backend class, and returns the results by name."""

    def run(backend, *names, root="host/dir", **target):
        modfs.register("tried", backend, replace=True)
        try:
            with Runner(Target(f"tried://{root}", **target)) as runner:
                return {name: runner.run(all_cases()[name]) for name in names or all_cases()}
        finally:
            modfs.unregister("tried")

    return run
