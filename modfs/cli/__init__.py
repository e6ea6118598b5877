"""The `modfs` command."""

import importlib

import click

# Each command is `name` in its module, which is imported only when it is needed.
_COMMANDS = {
    "cat": "files",
    "conformance": "conformance",
    "cp": "files",
    "ls": "files",
    "new-plugin": "new_plugin",
    "plugins": "files",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"modfs.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="modfs")
def main() -> None:
    """Work with files wherever they are."""
