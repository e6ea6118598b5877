import pytest

from tests.faults.resources import leaks, measure, peaks


@pytest.mark.parametrize("store", ["local", "s3"])
def test_opens_leave_nothing_behind(rig, tmp_path, store):
    folder = rig.folder if store == "s3" else str(tmp_path)
    early, late = measure(leaks, folder, 800, rig.server.url)
    # Each way of opening ran 90 times in between. The pools may have grown by a few.
    assert [name for name in early if late[name] - early[name] > 45] == []


def test_a_stream_larger_than_the_budgets_stays_within_them(rig):
    assert max(measure(peaks, rig.folder, 400, rig.server.url)) < 300
