"""`modfs conformance`: runs the suite against a store."""

import dataclasses
import signal
import sys
import textwrap
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import click
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

import modfs
from modfs import urls
from modfs.cli.common import parse_options
from modfs_conformance import Outcome, Result, Runner, Target, all_cases, reports
from modfs_conformance.catalogue import Case
from modfs_conformance.running import unique_name

_REPORT = click.Path(dir_okay=False, writable=True, path_type=Path)
_TOML = click.Path(exists=True, dir_okay=False, path_type=Path)


class TooSlow(BaseException):
    """No Exception, so that nothing retries it or takes it for the error that a case expects."""


@click.command()
@click.argument("url")
@click.option("--plugin", "plugins", multiple=True, metavar="MODULE_OR_FILE", help="Load it first.")
@click.option("--option", "options", multiple=True, metavar="NAME=VALUE", help="For the backend.")
@click.option("--seed", metavar="URL", help="Where to write the files of a read-only URL.")
@click.option("--deviations", type=_TOML, help='A TOML file of lines case_name = "reason".')
@click.option("--only", multiple=True, metavar="TEXT", help="An area, or part of a case's name.")
@click.option("--timeout", default=120, type=click.IntRange(1, 86400), help="Seconds for a case.")
@click.option("--json", "json_file", type=_REPORT, help="Also write the results as JSON.")
@click.option("--junit", "junit_file", type=_REPORT, help="Also write the results as JUnit XML.")
def conformance(
    url: str,
    plugins: Sequence[str],
    options: Sequence[str],
    seed: str | None,
    deviations: Path | None,
    only: Sequence[str],
    timeout: int,
    json_file: Path | None,
    junit_file: Path | None,
) -> None:
    """Check that the plugin for URL behaves as modfs promises.

    It works only in a new directory below URL, which it removes.
    """
    cases = _chosen(only)
    wanted = [(json_file, reports.as_json), (junit_file, reports.as_junit)]
    for file, _ in wanted:
        if file and not file.parent.is_dir():
            raise click.UsageError(f"the directory for the report {str(file)!r} does not exist")
    for plugin in plugins:
        modfs.load_plugin(plugin)
    target = Target(url, deviations=_read_deviations(deviations))
    target = dataclasses.replace(
        target, options={urls.split(url)[0] or "file": parse_options(options)}
    )
    with _workspace(target, seed) as runner:
        results = _run(runner, cases, timeout)
    for file, render in wanted:
        if file:
            file.write_bytes(render(urls.redacted(url), results))
    _summarise(results)
    sys.exit(int(any(result.outcome is Outcome.FAILED for result in results)))


def _chosen(only: Sequence[str]) -> list[Case]:
    cases = list(all_cases().values())
    areas = dict.fromkeys(case.area for case in cases)
    names: set[str] = set()
    for text in only:
        word = "_".join(text.lower().replace("-", " ").split())
        found = {c.name for c in cases if (c.area == word if word in areas else word in c.name)}
        if not found:
            raise click.UsageError(f"no case matches {text!r}; the areas are {', '.join(areas)}")
        names |= found
    return [case for case in cases if not only or case.name in names]


def _read_deviations(file: Path | None) -> dict[str, str]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except ValueError as error:
        raise ValueError(f'{file} must hold lines case_name = "reason": {error}') from None


@contextmanager
def _workspace(target: Target, seed: str | None) -> Iterator[Runner]:
    """A runner in one new directory. A store that cannot be used at all raises here."""
    name = unique_name()
    top = target.below(name)
    with ExitStack() as stack:
        fs = stack.enter_context(modfs.FileSystem(options=target.options))
        writable = Target(seed).below(name) if seed else top
        target = dataclasses.replace(target, url=top)
        if seed:
            decode = unquote if urls.split(top)[0] in ("http", "https") else str

            def write(url: str, data: bytes) -> None:
                fs.write_bytes(writable + decode(url.removeprefix(top)), data, parents=True)

            target = dataclasses.replace(target, seed=write)
        if {"write", "list"} <= fs.abilities(writable):
            stack.callback(_remove, fs, writable, _missing_parents(fs, writable))
        runner = stack.enter_context(Runner(target))
        trial = runner.site({})
        trial.prepare()
        trial.file()
        with suppress(OSError):  # the cases will say what is wrong with removing
            trial.clear()
        yield runner


def _missing_parents(fs: modfs.FileSystem, url: str) -> list[str]:
    """The directories that the run will have to make above its own, deepest first."""
    where, missing = fs.locate(url), []
    while where.store.is_tree and (where := where.at(where.path.rpartition("/")[0])).path:
        if fs.exists(where.url):
            break
        missing.append(where.url)
    return missing


def _remove(fs: modfs.FileSystem, url: str, parents: Sequence[str]) -> None:
    try:
        if fs.exists(url):
            fs.rmtree(url)
    except OSError as error:
        click.echo(reports.printable(f"Files may be left behind: {error}"), err=True)
    for parent in parents:
        with suppress(OSError):  # someone else has put files there since
            fs.rmdir(parent)


def _run(runner: Runner, cases: Sequence[Case], timeout: int) -> list[Result]:
    def give_up(*_: object) -> None:
        raise TooSlow(f"the case was still running after {timeout} s")

    results = []
    console = Console(stderr=True)
    previous = signal.signal(signal.SIGALRM, give_up)
    # No refreshing thread: some cases fork.
    bar = Progress(
        console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    )
    try:
        with bar:
            task, area = bar.add_task("", total=len(cases)), ""
            for number, case in enumerate(cases):
                if case.area != area and not console.is_terminal:
                    click.echo(f"[{number:3}/{len(cases)}] {case.area}", err=True)
                bar.update(task, description=(area := case.area), completed=number, refresh=True)
                signal.setitimer(signal.ITIMER_REAL, timeout, timeout)
                results.append(runner.run(case))
                signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    return results


def _summarise(results: Sequence[Result]) -> None:
    for case, outcome, detail, _ in results:
        if outcome is Outcome.FAILED:
            click.secho(f"FAILED {case.name}", fg="red", bold=True)
            click.echo(reports.printable(detail) + "\n")
    table = Table("area", box=box.SIMPLE_HEAD, show_edge=False)
    for outcome in Outcome:
        table.add_column(outcome.value, justify="right")
    for area, found in reports.by_area(results).items():
        counts = reports.count(found)
        cells = [str(number or "") for number in counts.values()]
        table.add_row(area, *cells, style="red" if counts[Outcome.FAILED] else None)
    Console().print(table)
    click.echo()
    if lacking := reports.lacking(results):
        click.echo(textwrap.fill(f"Not offered: {lacking}", 80, subsequent_indent="  "))
    if deviated := [result for result in results if result.outcome is Outcome.DEVIATED]:
        click.echo(f"{len(deviated)} failed as named deviations, and are counted apart:")
        for result in deviated:
            click.echo(reports.printable(f"  {result.case.name}: {result.detail}"))
    click.echo(reports.closing_line(results))
