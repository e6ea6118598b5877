import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

import modfs
from modfs.cli import main

PROGRAM = [sys.executable, "-c", "import tests.support.loopback, modfs.cli; modfs.cli.main()"]


def run(*arguments, code=0, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(params=["local", "s3"])
def top(request, tmp_path, s3):
    url = f"{tmp_path if request.param == 'local' else s3}/top"
    modfs.write_many([(f"{url}/a", b"0123456789"), (f"{url}/d/b", b"bb")], parents=True)
    return url


def files(url):
    return [entry.url[len(url) + 1 :] for entry in modfs.find(url)]


def test_ls(top):
    assert run("ls", top).stdout == run("ls", top + "/").stdout == "a\nd/\n"
    assert run("ls", "-R", top).stdout == "a\nd/b\n"
    assert run("ls", f"{top}/a").stdout == f"{top}/a\n"
    assert run("ls", "-l", top).stdout.split()[:3:2] == ["10", "a"]
    lines = map(json.loads, run("ls", "--json", top).stdout.splitlines())
    assert [(line["url"], line["size"]) for line in lines] == [(f"{top}/a", 10), (f"{top}/d", 0)]


def test_a_broken_link_is_listed(tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    assert json.loads(run("ls", "--json", tmp_path).stdout)["size"] is None
    assert run("ls", "-l", tmp_path).stdout.split() == ["?", "-", "link"]


def test_stat_and_du(top):
    assert json.loads(run("stat", "--json", f"{top}/a").stdout)["size"] == 10
    assert "is_dir:       True" in run("stat", top).stdout
    assert run("du", top, f"{top}/a").stdout == f"12  {top}\n10  {top}/a\n"


@pytest.mark.parametrize(
    ("span", "text"), [("2:4", "23"), ("-3:", "789"), (":1KiB", "0123456789"), ("5:2", "")]
)
def test_cat_takes_a_slice(top, span, text):
    assert run("cat", "--range", span, f"{top}/a").stdout == text


def test_a_range_whose_end_is_ambiguous_is_refused():
    assert "0:100" in run("cat", "--range", "0-99", "file", code=2).stderr


def test_an_error_is_one_line_and_the_other_files_are_done(top):
    result = run("cat", f"{top}/missing", f"{top}/d/b", code=1)
    assert (result.stdout, result.stderr.count("\n")) == ("bb", 1)
    assert result.stderr.startswith(f"modfs: {top}/missing: ")


def test_cp_and_mv_put_files_into_directories_and_trees_at_their_names(top, s3):
    run("cp", f"{top}/a", f"{s3}/x/")
    run("cp", f"{top}/d/b", f"{s3}/x")
    assert "use -r" in run("cp", top, f"{s3}/x", code=1).stderr
    for _ in range(2):
        run("cp", "-r", f"{top}/d", f"{s3}/x/tree")
    run("cp", "-n", f"{top}/d/b", f"{s3}/x/a", code=1)
    assert files(f"{s3}/x") == ["a", "b", "tree/b"]
    run("mv", f"{s3}/x/a", f"{s3}/x/tree/", f"{top}/new")
    assert (files(f"{s3}/x"), files(f"{top}/new")) == (["b"], ["a", "tree/b"])


def test_two_sources_of_one_name_are_refused(top):
    modfs.write_bytes(f"{top}/b", b"other")
    run("mv", f"{top}/b", f"{top}/d/b", f"{top}/new", code=2)
    assert files(top) == ["a", "b", "d/b"]


def test_a_dash_is_a_pipe(top):
    run("cp", "-", f"{top}/piped", input=b"\xff\r\n")
    assert run("cp", f"{top}/piped", "-").stdout_bytes == b"\xff\r\n"


def test_rm_and_mkdir(top):
    assert "use -r" in run("rm", f"{top}/d", code=1).stderr
    run("rm", f"{top}/missing", code=1)
    run("rm", "-rf", f"{top}/missing", f"{top}/d/")
    run("mkdir", "-p", f"{top}/x/y")
    run("mkdir", f"{top}/x", code=1)
    assert modfs.listdir(top) == ["a", "x"]


def test_rm_spares_a_bucket_and_the_working_directory(s3, tmp_path, monkeypatch):
    modfs.write_many([(f"{s3}/a", b""), (tmp_path / "a", b"")])
    monkeypatch.chdir(tmp_path)
    assert "--allow-root" in run("rm", "-r", s3, code=1).stderr
    run("rm", "-r", "./", code=1)
    assert modfs.listdir(s3) == os.listdir(tmp_path) == ["a"]


def test_sync_says_what_it_does(top, s3):
    modfs.write_bytes(f"{s3}/t/extra", b"")
    said = {f"copy {s3}/t/a", f"copy {s3}/t/d/b", f"delete {s3}/t/extra"}
    for flags in ["--dry-run"], []:
        assert set(run("sync", "--delete", *flags, top, f"{s3}/t").stdout.splitlines()) == said
    again = run("sync", "--stats", top, f"{s3}/t")
    assert again.stdout == ""
    assert "0 copied, 2 unchanged" in again.stderr
    assert "0 B written" in again.stderr


def test_an_option_reaches_the_store(s3):
    for option in ("anonymous=true", "s3:anonymous=True", f"{s3}:anonymous=true"):
        assert "AccessDenied" in run("ls", "--option", option, s3, code=1).stderr


def test_a_name_cannot_act_on_a_terminal(top):
    modfs.write_bytes(f"{top}/d/\x1b[2J\nx", b"")
    assert run("ls", f"{top}/d").stdout == "\\x1b[2J\\nx\nb\n"
    assert "\x1b" not in run("cat", f"{top}/\x1b", code=1, color=True).stderr


def test_plugins_shows_abilities():
    found = {
        line["scheme"]: line
        for line in map(json.loads, run("plugins", "--json").stdout.splitlines())
    }
    assert "presign" in found["s3"]["abilities"]
    assert found["http"]["abilities"] == ["read"]
    assert "compare_and_swap" in run("plugins").stdout


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "a").write_bytes(bytes(4 << 20))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "cat", tmp_path / "a"], **pipes) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_copy_leaves_nothing(tmp_path, number):
    with subprocess.Popen([*PROGRAM, "cp", "-", tmp_path / "a"], stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(1 << 20))
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait() == 130
    assert not os.listdir(tmp_path)


def test_a_terminal_gets_a_progress_bar_and_a_pipe_none(tmp_path):
    (tmp_path / "a").write_bytes(bytes(1 << 20))
    command, (near, far), shown = (
        [*PROGRAM, "cp", tmp_path / "a", tmp_path / "b"],
        pty.openpty(),
        b"",
    )
    with subprocess.Popen(command, stderr=far, env=os.environ | {"TERM": "xterm"}):
        os.close(far)
        with suppress(OSError), open(near, "rb", 0) as terminal:
            while data := terminal.read(4096):
                shown += data
    assert b"1.0/1.0 MiB" in shown
    assert subprocess.run(command, capture_output=True).stderr == b""
