"""The suite catches each faulty backend, and passes those that are merely unusual."""

import io

import pytest

from modfs import Chunk, Page
from modfs_conformance import Outcome
from tests.conformance import faulty_trees  # noqa: F401
from tests.conformance.faulty_keys import FAULTS
from tests.conformance.reference import Keys, without


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(name, run_on, tmp_path):
    backend, case = FAULTS[name]
    root = "host/dir" if backend.traits.has_host else tmp_path
    (sound,) = run_on(backend.__base__, case, root=root).values()
    (faulty,) = run_on(backend, case, root=root).values()
    assert (sound.outcome, faulty.outcome) == (Outcome.PASSED, Outcome.FAILED), sound.detail
    assert faulty.detail.startswith(f"rule:     {faulty.case.rule}\n")
    assert "setting up a directory" not in faulty.detail


class Trickle(io.BytesIO):
    def read(self, size):
        return super().read(min(size, 5000))


class Streaming(Keys):
    """Sends streams in short reads, ignores the hints of a query, and has empty pages."""

    page_size = 3

    def read(self, path, start, stop, want):
        data, info = self.get(path)
        if want.version_id:
            raise FileNotFoundError
        return Chunk(Trickle(data[start:stop]), len(data), info.version)

    def scan(self, query):
        if query.token is None:
            return Page([], query.after or " ")
        return super().scan(query._replace(shallow=False, limit=None))


class Bare(without(Keys, "upload", "copy", "delete_many", "presign")):
    """Has no versions, conditions, metadata or order, and ignores ranges."""

    traits = type(Keys.traits)(process_local=True)

    def describe(self, path, data, options):
        return super().describe(path, data, options)._replace(version=None, mtime=None, md5=None)

    def read(self, path, start, stop, want):
        return Chunk(self.get(path)[0], None, whole=True)

    def scan(self, query):
        entries, token = super().scan(query)
        return Page(entries[::-1], token)


UNUSUAL = {
    "streaming": Streaming,
    "bare": Bare,
    "only_uploads": without(Keys, "write", "copy"),
    "no_listing": without(Keys, "scan", "delete_many", ordered=False),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_what_the_contract_allows_passes(name, run_on):
    results = run_on(UNUSUAL[name]).values()
    assert [r.detail for r in results if r.outcome is Outcome.FAILED] == []
    assert sum(result.outcome is Outcome.PASSED for result in results) > 250
