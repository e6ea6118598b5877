"""Plans of faults for the proxy, and a way to run a program of its own against it."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import loopback, servers  # noqa: F401
from tests.support.proxy import at_random

CHECKOUT = Path(__file__).parents[2]
# More than one part.
LARGE = 17 << 20


def is_part(request):
    return "partNumber=" in request.target


def is_completion(request):
    return request.method == "POST" and "uploadId=" in request.target


def is_put(request):
    return request.method == "PUT"


def first(wanted, *kinds):
    """A `fault` that gives the first wanted requests these kinds, in turn."""
    left = list(kinds)
    return lambda request: left.pop(0) if left and wanted(request) else None


def at_random_faults(share, seed):
    kinds = ["throttle", "error", "reset", "lost_reply", "cut", "stall", "drip"]
    usual = at_random(share, kinds, seed)
    # Only a completion can bring an error in a 200.
    late = at_random(share, [*kinds, "late_error"], seed)
    return lambda request: late(request) if is_completion(request) else usual(request)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)


def resident_mib(field="VmRSS"):
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


@contextmanager
def program(code, endpoint="http://127.0.0.1:9"):
    """A running Python process that has imported `modfs`, and can reach only loopback."""
    variables = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(CHECKOUT),
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": servers.KEY,
        "AWS_SECRET_ACCESS_KEY": servers.SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    command = [
        sys.executable,
        "-c",
        f"import tests.support.loopback, modfs\n{textwrap.dedent(code)}",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=variables, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def run_program(code, *endpoint, timeout=120):
    """Runs a `program` to its end, which must be a good one."""
    with program(code, *endpoint) as process:
        output, errors = process.communicate(timeout=timeout)
    assert process.returncode == 0, errors
    return subprocess.CompletedProcess(process.args, 0, output, errors)
