"""Abilities are strict, deviations must fail, and a failure explains itself."""

import dataclasses
import io
import subprocess
import sys
from pathlib import Path

import pytest

from modfs import Backend, Traits, WriteOptions
from modfs_conformance import Outcome, Target, all_cases
from modfs_conformance.offers import REFUSALS
from tests.conformance.faulty_keys import FAULTS, changed
from tests.conformance.reference import Keys, without

RANGES = "backend_read_gives_every_range_of_a_small_file"
INCLUSIVE = FAULTS["inclusive_range_end"][0]
WRITING = ("write", "upload", "copy", "delete", "delete_many")


def only(results):
    (result,) = results.values()
    return result


def test_every_need_has_a_refusal_to_check():
    assert {need for case in all_cases().values() for need in case.needs} == set(REFUSALS)


def test_a_failure_names_the_rule_the_call_and_both_values(run_on):
    lines = only(run_on(INCLUSIVE, RANGES)).detail.splitlines()
    assert lines[0] == "rule:     backend read gives every range of a small file"
    assert lines[1].startswith("call:     backend.read('dir/modfs-conformance-")
    assert ", 0, 1, Want(" in lines[1]
    assert lines[-2:] == ["expected: b'0' for (0, 1)", "found:    b'01'"]


def test_an_unexpected_error_is_traced_to_the_plugin(run_on):
    backend, case = FAULTS["wrong_error_type"]
    detail = only(run_on(backend, case)).detail
    assert "expected: FileNotFoundError (ENOENT)\nfound:    KeyError" in detail
    assert "in stat__wrong_error_type" in detail


def test_a_failure_in_a_forked_child_is_reported(run_on):
    backend, case = FAULTS["undeclared_process_local"]
    detail = only(run_on(backend, case)).detail
    assert "no error in the forked child" in detail and "FileNotFoundError" in detail


def test_a_missing_ability_is_not_offered_and_never_passed(run_on):
    result = only(run_on(without(Keys, compare_and_swap=False), "a_swap_refuses_a_stale_version"))
    assert (result.outcome, result.detail) == (Outcome.NOT_OFFERED, "needs compare_and_swap")


@pytest.mark.parametrize(
    ("trait", "case"),
    [
        ("exclusive_create", "mode_x_refuses_a_file_even_with_the_same_bytes"),
        ("compare_and_swap", "a_swap_refuses_a_stale_version"),
        ("metadata", "stat_gives_the_description_that_was_written"),
    ],
)
def test_a_declared_ability_must_work(trait, case, run_on):
    boastful = changed(Keys, put=lambda self, p, data, _: Keys.put(self, p, data, WriteOptions()))
    assert only(run_on(boastful, case)).outcome is Outcome.FAILED
    assert only(run_on(without(boastful, **{trait: False}), case)).outcome is Outcome.NOT_OFFERED


def test_an_undeclared_method_must_raise(run_on):
    def smuggle(self, root):
        Keys.__init__(self, root)
        self.delete_many = lambda paths: {}

    sly = changed(without(Keys, "delete_many"), __init__=smuggle)
    result = only(run_on(sly, "backend_delete_many_takes_its_paths_literally"))
    assert result.outcome is Outcome.FAILED
    assert "expected: UnsupportedOperation\nfound:    no error" in result.detail


def test_versions_cannot_be_kept_from_the_suite(run_on):
    def stat(self, path):
        return Keys.stat(self, path)._replace(version=None)

    secretive = changed(without(Keys, compare_and_swap=False), stat=stat)
    result = only(run_on(secretive, "backend_versions_tell_quick_rewrites_of_one_size_apart"))
    assert result.outcome is Outcome.FAILED


def test_a_copy_that_declines_conditions_is_not_offered(run_on):
    def copy(self, source, path, options):
        if options.must_not_exist or options.if_version:
            raise io.UnsupportedOperation
        return Keys.copy(self, source, path, options)

    result = only(run_on(changed(Keys, copy=copy), "backend_copy_spares_a_later_version"))
    assert (result.outcome, result.detail) == (Outcome.NOT_OFFERED, "needs conditional_copy")


def test_a_failed_set_up_is_a_failure_even_for_a_deviation(run_on):
    def refuse(self, root):
        raise PermissionError("no credentials")

    result = only(run_on(changed(Keys, __init__=refuse), RANGES, deviations={RANGES: "known"}))
    assert result.outcome is Outcome.FAILED and "no credentials" in result.detail


def test_files_that_cannot_be_removed_fail_the_case(run_on):
    def refuse(self, path, version):
        raise PermissionError

    result = only(run_on(changed(without(Keys, "delete_many"), delete=refuse), "a_file_exists"))
    assert result.outcome is Outcome.FAILED and "may be left behind" in result.detail


def test_a_deviation_runs_and_must_fail(run_on):
    known = {RANGES: "the server counts the end in"}
    deviated = only(run_on(INCLUSIVE, RANGES, deviations=known))
    assert (deviated.outcome, deviated.detail) == (Outcome.DEVIATED, known[RANGES])
    mended = only(run_on(Keys, RANGES, deviations=known))
    assert mended.outcome is Outcome.FAILED and "did not fail" in mended.detail


@pytest.mark.parametrize(
    ("deviations", "message"),
    [({"a_file_exist": "why"}, "did you mean 'a_file_exists'"), ({RANGES: " "}, "needs a reason")],
)
def test_a_deviation_needs_a_case_and_a_reason(deviations, message):
    with pytest.raises(ValueError, match=message):
        Target("memory://", deviations=deviations)


@pytest.mark.parametrize("lists", [True, False])
def test_a_read_only_plugin_gets_the_read_half_through_a_seed(lists, run_on):
    shelf = Keys(None)
    reader = changed(
        without(Keys, *WRITING, *(() if lists else ["scan"])),
        __init__=lambda self, root: vars(self).update(vars(shelf)),
        traits=Traits(),
    )

    def seed(url, data):
        shelf.put(url.removeprefix("tried://host/"), data, WriteOptions())

    results = run_on(reader, seed=seed)
    assert [r.detail for r in results.values() if r.outcome is Outcome.FAILED] == []
    assert sum(r.outcome is Outcome.PASSED for r in results.values()) > (190 if lists else 120)
    assert results["flush_publishes_nothing"].outcome is Outcome.NOT_OFFERED
    faulty = changed(reader, read=INCLUSIVE.read)
    assert only(run_on(faulty, RANGES, seed=seed)).outcome is Outcome.FAILED


def test_a_read_only_plugin_without_a_seed_fails_and_is_told_why(run_on):
    reader = changed(Backend, stat=Keys.stat, read=Keys.read)
    result = only(run_on(reader, "a_file_exists"))
    assert result.outcome is Outcome.FAILED and "seed" in result.detail


def test_nothing_is_touched_outside_the_new_directories_and_nothing_stays(run_on):
    shelf, touched = Keys(None), set()
    shelf.put("dir/precious", b"mine", WriteOptions())
    before = dict(shelf.files)

    def put(self, path, data, options):
        touched.add(path[: len("dir/modfs-conformance-")])
        return Keys.put(self, path, data, options)

    results = run_on(changed(Keys, __init__=lambda s, root: vars(s).update(vars(shelf)), put=put))
    assert [r.detail for r in results.values() if r.outcome is Outcome.FAILED] == []
    assert (touched, shelf.files) == ({"dir/modfs-conformance-"}, before)


def test_a_target_does_not_show_its_secrets():
    target = Target("ftp://me:hunter2@host/dir", options={"ftp": {"password": "hunter2"}})
    assert "hunter2" not in repr(dataclasses.replace(target))


ADOPTION = f"""
import modfs, pytest
from modfs_conformance import Suite, Target
from tests.conformance.faulty_keys import FAULTS

modfs.register("mine", FAULTS["inclusive_range_end"][0])

class TestMine(Suite):
    @pytest.fixture
    def target(self):
        return Target("mine://host/dir", deviations={{{RANGES!r}: "known"}})
"""


def test_pytest_counts_the_four_outcomes_apart(tmp_path):
    (test := tmp_path / "test_mine.py").write_text(ADOPTION)
    chosen = f"{RANGES} or read_of_an_empty_range or a_file_exists or backend_mmap_keeps"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, test],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    counts = run.stdout.splitlines()[-1]
    assert all(f"1 {word}" in counts for word in Outcome), run.stdout
    assert run.returncode == 1 and "rule:     backend read of an empty range" in run.stdout
