"""The commands that read, list and copy."""

import shutil
import sys

import click

import modfs


@click.command()
@click.argument("urls", nargs=-1, required=True)
def cat(urls: tuple[str, ...]) -> None:
    """Write files to standard output."""
    for url in urls:
        with modfs.open(url, "rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer, 1 << 20)


@click.command()
@click.argument("url", default=".")
def ls(url: str) -> None:
    """List a directory."""
    for entry in modfs.scandir(url):
        click.echo(entry.name + "/" * entry.is_dir)


@click.command()
@click.argument("source")
@click.argument("target")
def cp(source: str, target: str) -> None:
    """Copy a file."""
    modfs.copy(source, target)


@click.command()
def plugins() -> None:
    """List the schemes that plugins offer."""
    click.echo("\n".join(modfs.schemes()))
