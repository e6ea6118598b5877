"""The `modfs` command."""

import importlib
import os
import signal
import sys
import threading

import click

from modfs.cli.output import complain

# Each command is `name` in its module, which is imported only when it is needed.
_COMMANDS = {
    "cat": "looking",
    "conformance": "conformance",
    "cp": "changing",
    "du": "looking",
    "ls": "looking",
    "mkdir": "changing",
    "mv": "changing",
    "new-plugin": "new_plugin",
    "plugins": "plugins",
    "rm": "changing",
    "stat": "looking",
    "sync": "changing",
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
        if threading.current_thread() is threading.main_thread():
            # A job that is cancelled cleans up as one that is interrupted does.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # Or Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(128 + signal.SIGPIPE)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except (OSError, ValueError) as error:
            complain(error)
            ctx.exit(1)
        return result


@click.group(cls=_Commands)
@click.version_option(package_name="modfs")
def main() -> None:
    """Work with files wherever they are."""
