"""What the commands on files share: their options, and going on past a URL that fails."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

import modfs
from modfs import urls
from modfs.cli.output import complain, size_text


def parse_options(options: Sequence[str]) -> dict[str, Any]:
    """Values are text, unless they are JSON: `timeout=5`, `anonymous=true`, `key='"123"'`."""
    parsed: dict[str, Any] = {}
    for option in options:
        name, equals, text = (part.strip() for part in option.partition("="))
        if not (name and equals):
            raise click.UsageError("--option takes NAME=VALUE")  # the text may be a secret
        try:
            parsed[name] = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except ValueError:
            parsed[name] = text
    return parsed


def file_command(function: Callable[..., None]) -> click.Command:
    """Makes a command with `--option` and `--stats`, and hands it a FileSystem."""

    @functools.wraps(function)
    def run(options: Sequence[str], stats: bool, **arguments: Any) -> None:
        texts = [text for value in arguments.values() for text in _texts(value)]
        schemes = {urls.split(text)[0] for text in texts if "://" in text} - {"", "file", "memory"}
        fs = modfs.FileSystem(options=_by_target(parse_options(options), schemes))
        try:
            function(fs, **arguments)
        finally:
            if stats:
                click.echo(_summary(fs.stats()), err=True)

    command = click.command(run)
    command.params += [
        click.Option(
            ["--option", "options"],
            multiple=True,
            metavar="[STORE:]NAME=VALUE",
            help="An option of the stores, such as anonymous=true or s3:profile=work.",
        ),
        click.Option(["--stats"], is_flag=True, help="Print requests, bytes and the hit rate."),
    ]
    return command


def for_each(locations: Iterable[str], step: Callable[[str], object]) -> None:
    """As the usual tools do, tries them all, and then fails if any did."""
    failed = False
    for location in locations:
        try:
            step(location)
        except BrokenPipeError:
            raise
        except OSError as error:
            complain(error)
            failed = True
    if failed:
        raise click.exceptions.Exit(1)


def _texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, tuple) else [value]) if type(item) is str]


def _by_target(options: dict[str, Any], schemes: set[str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for label, value in options.items():
        target, _, name = label.rpartition(":")
        for chosen in [target] if target else schemes:
            found.setdefault(chosen, {})[name.replace("-", "_")] = value
    return found


def _summary(stats: modfs.Stats) -> str:
    return (
        f"{stats.requests} requests ({stats.retries} retries),"
        f" {size_text(stats.bytes_fetched)} fetched, {size_text(stats.bytes_written)} written,"
        f" hit rate {stats.hit_rate:.0%}"
    )
