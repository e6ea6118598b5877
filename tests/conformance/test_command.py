"""`modfs conformance`."""

import json
import re
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import modfs
from modfs.cli import main
from modfs_conformance import all_cases
from modfs_plugins.posix.backend import PosixBackend
from tests.conformance.faulty_keys import FAULTS, changed
from tests.conformance.reference import Keys, without

RANGES = "backend_read_gives_every_range_of_a_small_file"
# With an inclusive range end: one passes, one fails and one is not offered.
THREE = ("--only", "a_file_exists", "--only", RANGES, "--only", "backend_mmap_keeps")


def conformance(*arguments):
    return CliRunner().invoke(main, ["conformance", *map(str, arguments)])


def closing_line(run):
    return run.stdout.splitlines()[-1]


@pytest.fixture
def serve():
    yield lambda backend: modfs.register("tried", backend, replace=True)
    modfs.unregister("tried")


@pytest.fixture
def inclusive(serve):
    serve(FAULTS["inclusive_range_end"][0])
    return "tried://host/dir"


def test_a_whole_run_shows_progress_a_table_and_the_closing_line():
    run = conformance("memory://")
    counts = re.fullmatch(r"(\d+) passed, 0 failed, (\d+) not offered", closing_line(run))
    assert run.exit_code == 0 and counts, run.output
    passed, not_offered = map(int, counts.groups())
    assert passed >= 250 and passed + not_offered == len(all_cases())
    for area in {case.area for case in all_cases().values()}:
        assert re.search(rf"^ *{area} +\d+", run.stdout, re.MULTILINE)
        assert f"] {area}\n" in run.stderr
    assert re.search(r"Not offered: .*Backend\.upload \(\d+\)", run.stdout, re.DOTALL)


def test_a_failure_is_shown_and_sets_the_exit_code(inclusive):
    run = conformance(inclusive, *THREE)
    assert (run.exit_code, closing_line(run)) == (1, "1 passed, 1 failed, 1 not offered")
    assert f"FAILED {RANGES}\nrule:" in run.stdout


def test_the_reports_hold_each_case(inclusive, tmp_path):
    conformance(inclusive, *THREE, "--json", tmp_path / "r.json", "--junit", tmp_path / "r.xml")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["counts"] == {"passed": 1, "failed": 1, "not offered": 1, "deviated": 0}
    (failed,) = (case for case in report["cases"] if case["outcome"] == "failed")
    assert (failed["name"], failed["area"]) == (RANGES, "backend_reads")
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find(f"testcase[@name='{RANGES}']/failure").text == failed["detail"]
    assert suite.find("testcase/skipped").get("type") == "not offered"


def test_a_plugins_message_stays_text_in_the_terminal_and_in_xml(serve, tmp_path):
    def resolve(self, path):
        if path.endswith("file"):
            raise OSError("\x1b[2J[bold]<&>\0\udc80")
        return Keys.resolve(self, path)

    serve(changed(Keys, resolve=resolve))
    run = conformance("tried://host", "--only", "backend_resolve", "--junit", tmp_path / "r.xml")
    shown = r"\x1b[2J[bold]<&>\x00\udc80"
    assert shown in run.stdout
    assert shown in ElementTree.parse(tmp_path / "r.xml").findtext(".//failure")


def test_a_password_reaches_no_output(inclusive, tmp_path):
    reports = "--json", tmp_path / "r.json", "--junit", tmp_path / "r.xml"
    run = conformance("tried://me:hunter2@host/dir", "--only", RANGES, *reports)
    assert "FAILED" in run.stdout
    assert "hunter2" not in run.output + "".join(file.read_text() for file in tmp_path.iterdir())


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_deviations_are_counted_apart(start, inclusive, tmp_path):
    (file := tmp_path / "known.toml").write_text(f'{start}{RANGES} = "an old server"\r\n')
    run = conformance(inclusive, *THREE, "--deviations", file)
    assert (run.exit_code, closing_line(run)) == (0, "1 passed, 0 failed, 1 not offered")
    assert f"{RANGES}: an old server" in run.stdout


@pytest.mark.parametrize("spelling", ["{}/new/er", "{}/", "FILE://{}", "~", "."])
def test_a_directory_is_left_as_it_was(spelling, tmp_path, monkeypatch):
    (home := tmp_path / "a [b]*").mkdir()
    (home / "precious").write_text("mine")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)
    run = conformance(spelling.format(home), "--only", "lookup", "--only", "glob")
    assert run.exit_code == 0, run.output
    assert [(path.name, path.read_text()) for path in home.iterdir()] == [("precious", "mine")]


def test_a_bucket_is_left_as_it_was(minio_server):
    bucket, outside = minio_server.new_bucket(), minio_server.outside
    outside.put_object(Bucket=bucket, Key="dir/precious", Body=b"mine")
    options = [f"--option={name}={value}" for name, value in minio_server.options.items()]
    run = conformance(f"S3://{bucket}/dir/", "--only", "rmtree_re", *options)
    assert run.exit_code == 0, run.output
    assert [key["Key"] for key in outside.list_objects_v2(Bucket=bucket)["Contents"]] == [
        "dir/precious"
    ]


def test_a_read_only_plugin_is_seeded_through_another_url(serve, tmp_path):
    writing = ("create", "delete", "copy", "rename", "mkdir", "rmdir")
    serve(without(PosixBackend, *writing, in_place=False))
    run = conformance(f"tried://{tmp_path}", "--seed", tmp_path, "--only", "listing")
    assert run.exit_code == 0 and int(closing_line(run).split()[0]) > 20, run.output
    assert not list(tmp_path.iterdir())
    unseeded = conformance(f"tried://{tmp_path}")
    assert unseeded.exit_code and "--seed" in unseeded.stderr


def test_a_case_that_hangs_fails_and_the_run_goes_on(serve):
    serve(changed(Keys, presign=lambda *_: time.sleep(60)))
    run = conformance("tried://host", "--timeout=1", "--only=presigned", "--only=walk_goes")
    assert "still running after 1 s" in run.stdout
    assert closing_line(run) == "1 passed, 1 failed, 0 not offered"


PLUGIN = """
import time, modfs
from modfs_plugins.posix.backend import PosixBackend

class Slow(PosixBackend):
    def mmap(self, path):
        print("hanging", flush=True)
        time.sleep(60)

@modfs.hookimpl
def modfs_plugins():
    return [modfs.Plugin("slow", Slow)]
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_plugin_file_is_loaded_and_an_interrupted_run_cleans_up(number, tmp_path):
    (plugin := tmp_path / "slow.py").write_text(PLUGIN)
    # A shell starts background jobs with SIGINT ignored.
    start = "import signal as s, modfs.cli; s.signal(2, s.default_int_handler); modfs.cli.main()"
    arguments = ["conformance", f"slow://{tmp_path}/work", "--plugin", plugin, "--only=mmap_is"]
    with subprocess.Popen([sys.executable, "-c", start, *arguments], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"hanging\n"
        assert list((tmp_path / "work").rglob("file"))
        run.send_signal(number)
    assert run.returncode and not (tmp_path / "work").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing://x"], "no plugin serves nothing://"),
        ([""], "the URL is empty"),
        (["memory://", "--only", "nonsense"], "the areas are backend_changes"),
        (["memory://", "--option", "hunter2"], "NAME=VALUE"),
        (["memory://", "--option", "colour=red"], "colour"),
        (["memory://", "--plugin", "no_such_module"], "no_such_module"),
        (["memory://", "--json", "no/such/r.json"], "does not exist"),
        (["memory://", "--deviations", __file__], 'case_name = "reason"'),
    ],
)
def test_bad_input_is_refused_before_any_case(arguments, message):
    run = conformance(*arguments)
    assert run.exit_code and message in run.stderr and not run.stdout
    assert "hunter2" not in run.stderr
