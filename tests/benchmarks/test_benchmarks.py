import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import modfs
from benchmarks import overheads, report, sites
from benchmarks.__main__ import main
from benchmarks.processes import CHECKOUT
from benchmarks.race import CLIENTS, Race, Result
from benchmarks.workloads import WORKLOADS


def command(*arguments):
    ended = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--scale=0.002", "--limit=100", *map(str, arguments)],
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    return [line.strip("| ").split(" | ") for line in ended.stdout.splitlines() if "| `" in line]


def test_a_race_counts_traffic_and_draws_a_chart(tmp_path):
    rows = command("--only=upload, Many_Files", "--clients=modfs", "--chart", tmp_path / "a.svg")
    assert [(row[0], row[4]) for row in rows] == [("`many_files`", "2"), ("`upload`", "1")]
    assert rows[1][5] == "1.0 MB"
    assert len(ElementTree.parse(tmp_path / "a.svg").findall("{*}rect[@x]")) == 2


def test_a_users_bucket_is_left_as_it_was(s3):
    modfs.write_bytes(f"{s3}/data/theirs", b"theirs")
    assert len(command("--url", f"{s3}/data/", "--only=listing", "--clients=modfs")) == 1
    assert [entry.url for entry in modfs.find(s3, directories=True)] == [
        f"{s3}/data",
        f"{s3}/data/theirs",
    ]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_each_front_end_gets_the_right_answer(workload, tmp_path):
    job, url = WORKLOADS[workload](0.004), f"file://{tmp_path}"
    race = Race(sites.Site(url, {}, modfs.Path(url)), 0.004, 1, 100)
    expected = race.store(job)
    for name in ("modfs", "path", "aio", "aio-gather"):
        if CLIENTS[name].takes(workload, job):
            answer = CLIENTS[name](str(tmp_path)).prepare(workload, job)()
            assert race.answer_of(job, answer) == expected, name


def test_a_wrong_answer_gets_no_time(tmp_path, capsys):
    (tmp_path / "large").write_bytes(b"not the stored content")
    site = sites.Site(str(tmp_path), None, modfs.Path(tmp_path), stored={"large"})
    assert list(Race(site, 0.001, 1, 100).results(["sequential"], ["modfs"])) == [
        Result("sequential", "modfs", None)
    ]
    assert "the answer is wrong" in capsys.readouterr().err


def test_the_summary_takes_the_fastest_peer_and_names_losses():
    times = {"a": {"modfs": 1, "x": 8, "y": 9}, "b": {"modfs": 2, "x": 1, "y": None}}
    results = [Result(name, *pair) for name in times for pair in times[name].items()]
    assert "2.00x" in report.summary(results)
    assert "behind on `b` (0.50x)" in report.summary(results)
    assert "No overall figure" in report.summary([*results, Result("c", "modfs", None)])


@pytest.mark.parametrize("case", sorted(overheads.CASES.keys() - overheads.NEED_S3))
def test_the_contenders_of_each_overhead_agree(case):
    assert len(overheads.in_new_process(overheads.best_times, case, 0.002, 1)) > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "sequental"], "choose from sequential"),
        (["--latency", "25"], "write 25ms"),
        (["--bandwidth", "fast"], "not a size"),
        (["--bandwidth", "90"], "90MB/s"),
        (["--url", "bucket/prefix"], "s3://bucket"),
        (["azure", "--url", "s3://bucket"], "only on this machine"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2
    assert cause in result.output
