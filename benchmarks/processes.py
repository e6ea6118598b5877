"""Runs one function in a new process, so that no run inherits caches, threads or memory."""

import importlib
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent


class RunFailed(Exception):
    pass


def in_new_process(function, *arguments, env=None, timeout=None):
    """The result of `function(*arguments)`. Arguments and result travel as JSON."""
    command = [sys.executable, "-m", __name__, function.__module__, function.__name__]
    ended = subprocess.run(
        command,
        input=json.dumps(arguments),
        env=env,
        cwd=CHECKOUT,
        timeout=timeout,
        capture_output=True,
        text=True,
    )
    if ended.returncode:
        raise RunFailed(ended.stderr.strip() or f"exit status {ended.returncode}")
    return json.loads(ended.stdout.splitlines()[-1])


def peak_memory():
    """The most bytes that this process has had in memory."""
    if sys.platform == "linux":  # where getrusage would count the parent's memory at the fork
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) << 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report_and_exit(result):
    print(json.dumps(result), flush=True)
    os._exit(0)  # some peers' threads hang or abort while the interpreter shuts down


if __name__ == "__main__":
    if os.environ.get("BENCHMARK_LOOPBACK"):
        import tests.support.loopback  # noqa: F401
    wanted = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
    report_and_exit(wanted(*json.load(sys.stdin)))
