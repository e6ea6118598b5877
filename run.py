"""Runs the demo or the tests in an environment of their own, `.venv`. Needs only Python 3.11.

python3 run.py demo
python3 run.py test [pytest's arguments]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
PYTHON = CHECKOUT / ".venv/bin/python"
# The tests spend much of their time waiting on servers, so they gain from more workers than cores.
WORKERS = min(8, (os.cpu_count() or 1) + 2)
# What each job installs, and what it then runs.
JOBS = {
    "demo": ("demo", ["examples/demo.py"]),
    "test": ("test", ["-m", "pytest", "-q", f"--numprocesses={WORKERS}"]),
}


def main(job: str = "", *arguments: str) -> int | str | None:
    if job not in JOBS:
        return __doc__
    if sys.version_info < (3, 11):  # noqa: UP036
        return "modfs needs Python 3.11 or later"
    extra, command = JOBS[job]
    os.chdir(CHECKOUT)
    if not PYTHON.exists():
        venv.create(".venv", with_pip=True, symlinks=True)
    print("Installing into .venv ...", file=sys.stderr)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "-e", f".[{extra}]"]
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", os.defpath)])
    return subprocess.call(install) or subprocess.call(
        [PYTHON, *command, *arguments], env=os.environ | {"PATH": path}
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
