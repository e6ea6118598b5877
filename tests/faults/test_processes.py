"""Ctrl-C, exit, kill -9, a full disk and fork, each in a process of its own."""

import errno
import os
import signal

import pytest

import modfs
from tests.faults.support import (
    LARGE,
    eventually,
    is_part,
    is_put,
    program,
    run_program,
)
from tests.support.proxy import at_random

# Longer than any test: a call that waited for such a request would never end.
FOR_EVER = 1000
# Timeouts would end a call too, so they are put out of reach.
PATIENT = f"modfs.configure(retry_for={FOR_EVER}, options={{'s3': {{'timeout': {FOR_EVER}}}}})"


def stall(rig, wanted):
    rig.meet(lambda request: "stall" if wanted(request) else None, stall=FOR_EVER)


def is_past_the_head(request):
    return not request.headers.get("range", "bytes=0-").startswith("bytes=0-")


INTERRUPTED = {
    "read": ("modfs.read_bytes(url)", is_past_the_head),
    "open": ("modfs.open(url)", bool),
    "read_many": ("list(modfs.read_many([url] * 50))", bool),
    "glob": ("modfs.glob(url + '*')", bool),
    "write": ("modfs.write_bytes(url, b'new')", is_put),
    "write_many": ("modfs.write_many((f'{url}{n}', b'new') for n in range(50))", is_put),
    "upload": (f"modfs.write_bytes(url, bytes({LARGE}))", is_part),
    "stream": (
        "with modfs.open(url, 'wb') as file: [file.write(bytes(1 << 20)) for _ in range(999)]",
        is_part,
    ),
}


@pytest.mark.parametrize("name", INTERRUPTED)
def test_ctrl_c_ends_a_call_that_hangs_and_discards_its_writes(rig, name):
    call, wanted = INTERRUPTED[name]
    rig.put(old := bytes(2 << 20))
    stall(rig, wanted)
    # A test run that was started in the background hands down an ignored SIGINT.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with program(f"{listen}; {PATIENT}; url = {rig.url!r}\n{call}", rig.proxy.url) as process:
        eventually(lambda: rig.requests(wanted))
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert errors.endswith("KeyboardInterrupt\n")
    assert (rig.get(), rig.uploads()) == (old, [])


def test_an_interrupted_write_many_does_not_go_on_retrying(rig):
    def pairs():
        yield rig.url, b"new"
        eventually(rig.requests)
        raise KeyboardInterrupt

    rig.meet(lambda request: "throttle")
    with pytest.raises(KeyboardInterrupt):
        rig.fs.write_many(pairs())
    assert len(rig.requests()) < 5


def test_a_discard_does_not_wait_for_parts_in_flight_and_leaves_none(rig):
    stall(rig, is_part)
    file = rig.filesystem(timeout=FOR_EVER, retry_for=0).open(rig.url, "wb")
    file.write(bytes(LARGE))
    eventually(lambda: len(rig.requests(is_part)) == 2)
    file.discard()
    assert rig.uploads() == []
    assert not rig.fs.exists(rig.url)


@pytest.mark.parametrize("hangs", [is_part, lambda request: request.method != "POST"])
def test_exit_discards_an_open_writer_and_waits_for_no_request(rig, hangs):
    rig.put(b"old")
    stall(rig, hangs)
    code = f"{PATIENT}; file = modfs.open({rig.url!r}, 'wb'); file.write(bytes({LARGE})); input()"
    with program(code, rig.proxy.url) as process:
        eventually(lambda: len(rig.requests(is_part)) == 2)
        _, errors = process.communicate("\n", timeout=60)
    assert process.returncode == 0
    assert errors.count("RuntimeWarning") == 1
    assert "Traceback" not in errors
    assert rig.get() == b"old"
    assert rig.requests(lambda request: request.method == "DELETE")


def test_exit_does_not_wait_for_read_ahead(rig):
    rig.put(bytes(LARGE))
    stall(rig, lambda request: len(rig.requests()) > 3)
    code = f"""
        import threading
        {PATIENT}
        threading.Thread(target=modfs.open({rig.url!r}, "rb").read, daemon=True).start()
        input()
    """
    with program(code, rig.proxy.url) as process:
        eventually(lambda: rig.proxy.counts["stall"])
        assert process.communicate("\n", timeout=60) == ("", "")
    assert process.returncode == 0


def test_an_exit_handler_can_still_write_and_close(rig):
    code = f"""
        import atexit
        atexit.register(lambda: (file.write(bytes({LARGE})), file.close()))
        file = modfs.open({rig.url!r}, "wb")
        file.write(b"x")
    """
    assert run_program(code, rig.proxy.url).stderr == ""
    assert rig.get() == b"x" + bytes(LARGE)


def test_kill_in_mid_write_leaves_the_old_files(rig, tmp_path):
    rig.put(b"old")
    (local := tmp_path / "a").write_bytes(b"old")
    code = f"""
        files = [modfs.open(url, "wb") for url in {[rig.url, str(local)]}]
        for file in files:
            file.write(bytes({LARGE}))
            file.flush()
        print(flush=True)
        input()
    """
    with program(code, rig.proxy.url) as process:
        assert process.stdout.readline() == "\n"
        eventually(lambda: rig.requests(is_part))
    assert rig.get() == local.read_bytes() == b"old"
    assert modfs.listdir(tmp_path) == ["a"]


def test_a_disk_that_fills_up_leaves_the_old_file_and_nothing_else(tmp_path):
    (local := tmp_path / "a").write_bytes(b"old")
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        for mode, size in [("wb", 2000), ("wb", 1 << 20), ("r+b", 2000), ("w+b", 1 << 20)]:
            try:
                with modfs.open({str(local)!r}, mode) as file:
                    file.write(bytes(size))
            except OSError as error:
                print(error.errno)
            # A caller that overlooks the error must not publish what did fit.
            file = modfs.open({str(local)!r}, mode)
            for step in lambda: file.write(bytes(size)), file.close:
                try:
                    step()
                except OSError:
                    pass
    """
    ended = run_program(code)
    assert (ended.stdout.split(), ended.stderr) == ([str(errno.EFBIG)] * 4, "")
    assert (local.read_bytes(), os.listdir(tmp_path)) == (b"old", ["a"])


def test_a_child_can_neither_use_nor_harm_its_parents_writers(rig, tmp_path):
    local = str(tmp_path / "a")
    code = f"""
        import io, os, sys
        opened = [({rig.url!r}, "wb"), ({local!r}, "w"), ({local + "2"!r}, "w+b")]
        files = [modfs.open(*each) for each in opened]
        pieces = [bytes({LARGE}), "text", b"edit"]
        for file, piece in zip(files, pieces):
            file.write(piece)
        for tries_them in (True, False):
            if not os.fork():
                for file, piece in zip(files * tries_them, pieces):
                    for use in (lambda: file.write(piece[:1]), file.flush, file.close):
                        try:
                            use()
                        except io.UnsupportedOperation:
                            print("refused")
                sys.exit()
            assert os.wait()[1] == 0
        assert not any(modfs.exists(url) for url, _ in opened)
        for file, piece in zip(files, pieces):
            file.write(piece[:1])
            file.close()
    """
    ended = run_program(code, rig.proxy.url)
    assert (ended.stdout, ended.stderr) == ("refused\n" * 9, "")
    assert rig.get() == bytes(LARGE + 1)
    assert [modfs.read_bytes(local + end) for end in ("", "2")] == [b"textt", b"edite"]


def test_forks_under_load_leave_both_processes_working(rig):
    rig.meet(at_random(0.05, ["throttle", "cut"]))
    code = f"""
        import faulthandler, os, random, signal, threading, time, uuid
        from concurrent.futures import ThreadPoolExecutor
        modfs.configure(cache_size="1MiB")
        data, stop = os.urandom(300_000), threading.Event()

        def work(store):
            modfs.write_bytes(url := f"{{store}}/{{uuid.uuid4()}}", data, parents=True)
            with modfs.open(url, "rb") as file:
                assert file.read(100_000) + file.read() == data
            assert modfs.glob(url + "*") == [url]
            modfs.remove(url)

        def load(store):
            while not stop.is_set():
                work(store)

        with ThreadPoolExecutor(6) as pool:
            loads = pool.map(load, [{rig.folder!r}] * 6)
            for _ in range(25):
                time.sleep(random.random() / 50)
                if not os.fork():
                    faulthandler.register(signal.SIGALRM, chain=True)
                    signal.alarm(40)
                    try:
                        work({rig.folder!r})
                        os._exit(0)
                    finally:
                        os._exit(1)
            statuses = [os.wait()[1] for _ in range(25)]
            stop.set()
            list(loads)
        assert statuses == [0] * 25, statuses
    """
    run_program(code, rig.proxy.url)
