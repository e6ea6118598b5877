"""The cases that each test server is known to fail."""

import tomllib
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "conformance" / "deviations"


def known(server):
    return tomllib.loads((FOLDER / f"{server}.toml").read_text())
