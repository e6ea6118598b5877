"""A write is applied once, and its caller is told the truth or that it cannot be known."""

import json
import time

import pytest

import modfs
from tests.faults.support import LARGE, first, is_completion, is_put, run_program
from tests.support.proxy import at_random


def overtaken(rig, wanted, data):
    """Loses the first wanted reply. Another client writes `data` before modfs can look."""
    lose, waiting = first(wanted, "lost_reply"), []

    def fault(request):
        if waiting:
            rig.put(waiting.pop())
        if kind := lose(request):
            waiting.append(data)
        return kind

    rig.meet(fault)


def write(fs, url, data, mode="wb", **options):
    with fs.open(url, mode, **options) as file:
        file.write(data)
    return file.version


@pytest.mark.parametrize(("size", "publishes"), [(10, is_put), (LARGE, is_completion)])
@pytest.mark.parametrize("how", ["replace", "create", "swap", "append"])
@pytest.mark.parametrize(("kind", "sent"), [("lost_reply", 1), ("reset", 2)])
def test_a_write_is_sent_again_only_if_it_did_not_land(rig, size, publishes, how, kind, sent):
    old = None if how == "create" else rig.fs.write_bytes(rig.url, b"old")
    mode = {"create": "xb", "append": "ab"}.get(how, "wb")
    rig.meet(first(publishes, kind))
    options = {"if_version": old} if how == "swap" else {}
    version = write(rig.fs, rig.url, bytes(size), mode, **options)
    assert rig.get() == b"old" * (how == "append") + bytes(size)
    assert version == rig.fs.stat(rig.url).version
    assert len(rig.requests(publishes)) == sent


@pytest.mark.parametrize("theirs", [b"theirs", b"ours", b"old"])
@pytest.mark.parametrize("conditional", [False, True])
def test_a_write_that_was_overtaken_is_unknown_whatever_replaced_it(rig, conditional, theirs):
    version = rig.fs.write_bytes(rig.url, b"old")
    overtaken(rig, is_put, theirs)
    with pytest.raises(modfs.OutcomeUnknownError, match="may or may not") as caught:
        rig.fs.write_bytes(rig.url, b"ours", **{"if_version": version} if conditional else {})
    assert caught.value.filename == rig.url
    assert rig.get() == theirs


def test_an_upload_that_was_overtaken_leaves_the_later_file(rig):
    overtaken(rig, is_completion, b"theirs")
    try:
        rig.fs.write_bytes(rig.url, bytes(LARGE))
    except modfs.OutcomeUnknownError:
        assert rig.get() == b"theirs"
    else:
        pytest.fail("nothing showed that the write had landed")


@pytest.mark.parametrize("ahead", [0, 600])
def test_a_swap_that_landed_is_not_reported_as_refused_if_our_clock_is_ahead(
    rig, monkeypatch, ahead
):
    version, now = rig.fs.write_bytes(rig.url, b"old"), time.time
    monkeypatch.setattr(time, "time", lambda: now() + ahead)
    overtaken(rig, is_put, b"theirs")
    with pytest.raises(modfs.OutcomeUnknownError):
        rig.fs.write_bytes(rig.url, b"ours", if_version=version)
    assert rig.get() == b"theirs"


def test_a_refusal_is_reported_as_one_even_if_it_was_first_lost(rig):
    rig.fs.write_bytes(rig.url, b"old")
    rig.meet(first(is_put, "lost_reply"))
    with pytest.raises(FileExistsError):
        write(rig.fs, rig.url, b"new", "xb")
    rig.meet(first(is_put, "lost_reply"))
    with pytest.raises(modfs.FileChangedError):
        rig.fs.write_bytes(rig.url, b"new", if_version="0" * 32)
    assert rig.get() == b"old"


def test_a_store_that_goes_silent_after_a_write_leaves_it_unknown(rig):
    rig.meet(lambda request: "lost_reply")
    with pytest.raises(modfs.OutcomeUnknownError):
        rig.filesystem(retry_for=0.1).write_bytes(rig.url, b"new")
    assert len(rig.requests(is_put)) == 1


def test_a_removal_whose_reply_was_lost_succeeds_and_spares_a_new_file(rig):
    def is_delete(request):
        return request.method == "DELETE"

    rig.put(b"old")
    overtaken(rig, is_delete, b"new")
    rig.fs.remove(rig.url)
    assert rig.get() == b"new"
    rig.meet(first(is_delete, "lost_reply"))
    rig.fs.remove(rig.url)
    assert not rig.fs.exists(rig.url)


COUNTER = """
    import json, multiprocessing

    def add(worker):
        done, unknown = [], []
        while len(done) + len(unknown) < 25:
            name = f"{worker}.{len(done) + len(unknown)}"
            try:
                with modfs.open(URL) as file:
                    names = json.load(file)
                modfs.write_text(URL, json.dumps([*names, name]), if_version=file.version)
                done.append(name)
            except modfs.FileChangedError:
                continue
            except modfs.OutcomeUnknownError:
                unknown.append(name)
        return done, unknown

    with multiprocessing.get_context("fork").Pool(8) as pool:
        print(json.dumps([sum(lists, []) for lists in zip(*pool.map(add, range(8), 1))]))
"""


def test_eight_processes_count_by_compare_and_swap(rig):
    # The counter is a list of who added to it, so that two errors cannot cancel out.
    rig.put(b"[]")
    rig.meet(at_random(0.1, ["lost_reply"]))
    ended = run_program(f"    URL = {rig.url!r}{COUNTER}", rig.proxy.url)
    (done, unknown), counted = json.loads(ended.stdout), json.loads(rig.get())
    print(f"{len(counted)} counted: {len(done)} acknowledged, {len(unknown)} unknown")
    assert len(counted) == len(set(counted))
    assert set(done) <= set(counted) <= {*done, *unknown}
    assert len(done) + len(unknown) == 200
    assert done
    assert rig.proxy.counts["lost_reply"] > 20
