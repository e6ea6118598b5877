"""`modfs new-plugin`: writes a plugin's project, which passes the conformance suite as it is."""

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import click

import modfs
from modfs.backend import CONTRACT

# What is both a URL scheme and, after `modfs-`, the name of a distribution.
_NAME = re.compile(r"[a-z][a-z0-9]*([-_.][a-z0-9]+)*")
_MAX_NAME = 40
# As `modfs_NAME`, these would hide modfs's own packages.
_RESERVED = ("conformance", "plugins")


@click.command()
@click.argument("name")
@click.argument("directory", required=False, type=click.Path(file_okay=False, path_type=Path))
def new_plugin(name: str, directory: Path | None) -> None:
    """Write an installable plugin for NAME:// into DIRECTORY (by default, modfs-NAME)."""
    scheme = _scheme(name)
    words = re.split(r"[-_.]", scheme)
    names = {
        "scheme": scheme,
        "distribution": "-".join(["modfs", *words]),
        "module": "_".join(["modfs", *words]),
        "Name": "".join(map(str.capitalize, words)),
        "contract": CONTRACT,
    }
    directory = (directory or Path(f"{names['distribution']}")).expanduser()
    if directory.exists() and any(entry.name[0] != "." for entry in directory.iterdir()):
        raise click.UsageError(f"{str(directory)!r} already holds files; name another directory")
    directory.mkdir(parents=True, exist_ok=True)
    for template, target in {
        "README.md.in": "README.md",
        "pyproject.toml.in": "pyproject.toml",
        "backend.py.in": f"{names['module']}.py",
        "test.py.in": "test_conformance.py",
    }.items():
        text = files(__name__).joinpath(template).read_text("utf-8")
        (directory / target).write_text(Template(text).substitute(names), "utf-8")
    click.echo(
        f"Wrote the plugin for {scheme}://. Next:\n\n"
        f"    cd {shlex.quote(str(directory))}\n"
        "    pip install -e '.[test]'\n"
        f"    modfs conformance {scheme}://x\n\n"
        f"Then replace the dictionary in {names['module']}.py with calls to your store."
    )


def _scheme(name: str) -> str:
    scheme = re.sub(r"^modfs[-_]|:?/*$", "", name.strip().lower())
    if not _NAME.fullmatch(scheme) or len(scheme) > _MAX_NAME:
        raise click.UsageError(
            f"{name[:60]!r} cannot be a scheme: use up to {_MAX_NAME} of the letters a-z, digits"
            " and single dashes, starting with a letter"
        )
    if scheme in _RESERVED or scheme in modfs.schemes():
        raise click.UsageError(f"the name {scheme!r} is taken; choose another")
    return scheme
