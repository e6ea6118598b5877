"""The commands that copy, move, make and remove."""

import errno
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import click

from modfs import FileSystem, urls
from modfs.cli.common import file_command, for_each
from modfs.cli.looking import pump, write_out
from modfs.cli.output import progress_bar, say

_SOURCES = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
_RECURSIVE = click.option("-r", "-R", "--recursive", is_flag=True, help="Directories too.")
_NO_CLOBBER = click.option("-n", "--no-clobber", is_flag=True, help="Fail where a file exists.")


@file_command
@_SOURCES
@click.argument("target")
@_RECURSIVE
@_NO_CLOBBER
def cp(
    fs: FileSystem, sources: Sequence[str], target: str, recursive: bool, no_clobber: bool
) -> None:
    """Copy files or directories. - is standard input or output.

    A file goes into TARGET if that is a directory. One directory's content goes into TARGET
    itself. Several sources go into it under their names.
    """
    if target == "-":
        for_each(sources, partial(write_out, fs))
    elif "-" in sources:
        if len(sources) > 1:
            raise click.UsageError("standard input must be the only source")
        with fs.open(target, "xb" if no_clobber else "wb", parents=True) as file:
            pump(sys.stdin.buffer, file)
    else:
        copy_tree = fs.copytree if recursive else _refuse_directory
        _transfer(fs, sources, target, not no_clobber, partial(fs.copy, parents=True), copy_tree)


@file_command
@_SOURCES
@click.argument("target")
@_NO_CLOBBER
@click.option("-r", "-R", "--recursive", is_flag=True, expose_value=False, hidden=True)
def mv(fs: FileSystem, sources: Sequence[str], target: str, no_clobber: bool) -> None:
    """Move files or directories, to the places where cp would put them."""
    move = partial(fs.rename, parents=True)
    _transfer(fs, sources, target, not no_clobber, move, move)


def _transfer(
    fs: FileSystem,
    sources: Sequence[str],
    target: str,
    overwrite: bool,
    of_file: Callable[..., None],
    of_directory: Callable[..., None],
) -> None:
    several, directory = len(sources) > 1, fs.locate(target).as_directory().url
    names = [_name_of(fs, source) for source in sources]
    if several and ({"", ".", ".."} & set(names) or len(set(names)) < len(names)):
        raise click.UsageError("each of several sources needs a name of its own in the target")

    def step(source: str) -> None:
        entry, inside = fs.stat(source), directory + _name_of(fs, source)
        if entry.is_dir:
            carry, goal = of_directory, inside if several else target
        else:
            carry, goal = of_file, inside if several or _is_directory(fs, target) else target
        with progress_bar(lambda: entry.size or None) as progress:
            carry(source, goal, overwrite=overwrite, progress=progress)

    for_each(sources, step)


def _name_of(fs: FileSystem, url: str) -> str:
    where = fs.locate(url)
    path = where.path.partition("?")[0] if where.prefix.startswith("http") else where.path
    return path.rstrip("/").rpartition("/")[2]


def _is_directory(fs: FileSystem, url: str) -> bool:
    with suppress(PermissionError):  # credentials that cannot list may still write a file
        return url.endswith("/") or fs.isdir(url)
    return False


def _refuse_directory(source: str, *_: object, **__: object) -> None:
    raise IsADirectoryError(errno.EISDIR, "Is a directory; use -r", urls.redacted(source))


@file_command
@click.argument("source")
@click.argument("target")
@click.option("--delete", is_flag=True, help="Last, remove what the source does not have.")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option("--size-and-time", is_flag=True, help="Skip a file as large and at least as new.")
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
def sync(fs: FileSystem, source: str, target: str, quiet: bool, **how: bool) -> None:
    """Make the directory TARGET like SOURCE, copying only what differs."""

    def report(action: str, url: str) -> None:
        if not quiet:
            say(f"{action} {urls.redacted(url)}")

    with progress_bar() as progress:
        done = fs.sync(source, target, report=report, progress=progress, **how)
    if not quiet:
        summary = f"{done.copied} copied, {done.skipped} unchanged, {done.deleted} deleted"
        sys.stdout.flush()
        click.echo(summary + " (dry run)" * how["dry_run"], err=True)


@file_command
@click.argument("locations", metavar="URL...", nargs=-1, required=True)
@_RECURSIVE
@click.option("-f", "--force", is_flag=True, help="Pass over what is missing.")
@click.option("--allow-root", is_flag=True, help="With -r, also empty a bucket or a root.")
def rm(
    fs: FileSystem, locations: Sequence[str], recursive: bool, force: bool, allow_root: bool
) -> None:
    """Remove files or directories."""

    def remove(url: str) -> None:
        if url.rstrip("/").rpartition("/")[2] in (".", "..") and "directories" in fs.abilities(url):
            raise OSError(errno.EINVAL, "Name the directory itself, not . or ..", url)
        with suppress(*[FileNotFoundError] * force):
            try:
                fs.remove(url)
            except IsADirectoryError:
                if not recursive:
                    _refuse_directory(url)
                try:
                    fs.rmtree(url, allow_root=allow_root)
                except ValueError as error:
                    raise ValueError(
                        str(error).replace("allow_root=True", "--allow-root")
                    ) from None

    for_each(locations, remove)


@file_command
@click.argument("locations", metavar="URL...", nargs=-1, required=True)
@click.option("-p", "--parents", is_flag=True, help="With missing parents; it may exist already.")
def mkdir(fs: FileSystem, locations: Sequence[str], parents: bool) -> None:
    """Make directories."""
    for_each(locations, fs.makedirs if parents else fs.mkdir)
