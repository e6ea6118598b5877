"""`modfs plugins`: what is installed, and what each can do."""

import json
import sys

import click
from rich import box
from rich.console import Console
from rich.table import Table

from modfs.backend import ABILITIES, abilities_of
from modfs.cli.output import complain, say
from modfs.errors import PluginError
from modfs.hookspecs import Plugin
from modfs.registry import registry


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def plugins(as_json: bool) -> None:
    """Show the installed plugins and their abilities."""
    found: dict[Plugin, frozenset[str]] = {}
    broken = False
    for scheme in registry.schemes():
        try:
            plugin = registry.find(scheme).plugin
            found[plugin] = abilities_of(plugin.factory)
        except PluginError as error:
            complain(error)
            broken = True
    if as_json:
        for plugin, has in found.items():
            abilities = [ability for ability in ABILITIES if ability in has]
            say(
                json.dumps(
                    {"scheme": plugin.scheme, "aliases": plugin.aliases, "abilities": abilities}
                )
            )
    else:
        table = Table("", box=box.SIMPLE_HEAD, show_edge=False)
        for plugin in found:
            table.add_column("\n".join([plugin.scheme, *plugin.aliases]), vertical="top")
        for ability in ABILITIES:
            table.add_row(ability, *("yes" if ability in has else "-" for has in found.values()))
        Console(width=None if sys.stdout.isatty() else 1000).print(table)
    sys.exit(int(broken))
