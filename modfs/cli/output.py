"""What the commands print. Names come from stores, so none may act on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from modfs.errors import PartialFailureError, printable

MAX_COMPLAINTS = 100


def say(line: str) -> None:
    """Unlike `click.echo`, it does not flush, which a long listing would wait for."""
    sys.stdout.write(printable(line) + "\n")


def complain(error: Exception, name: str | None = None) -> None:
    """One line for the error, or for each of the files that it is about."""
    if isinstance(error, PartialFailureError):
        for url, failure in error.failures[:MAX_COMPLAINTS]:
            complain(failure, url)
        if untold := len(error.failures[MAX_COMPLAINTS:]):
            click.echo(f"modfs: and {untold} more", err=True)
        return
    name = name or getattr(error, "filename", None)
    reason = getattr(error, "strerror", None) or str(error)
    click.echo(printable(f"modfs: {name}: {reason}" if name else f"modfs: {reason}"), err=True)


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if size < 1024 or unit == "TiB":
            break
        size /= 1024
    return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"


@contextmanager
def progress_bar(total: Callable[[], int | None] = lambda: None) -> Iterator[Callable[[int], None]]:
    """A function that counts bytes. Only on a terminal is anything shown, or `total` asked for."""
    if not sys.stderr.isatty():
        yield lambda size: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.DownloadColumn(True), progress.TransferSpeedColumn()
    with progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("", total=total())
        yield lambda size: bar.advance(task, size)
