"""The `onward` command. A verb's module loads only when that verb runs."""

import gc
import io
import signal
import sys
from importlib import import_module
from typing import Any

import click

from onward.core.errors import OnwardError, UsageError, explain
from onward.core.text import printable

SECTIONS = {
    "Set up": ("init", "connect", "disconnect", "doctor"),
    "Hand over": ("save", "resume", "close", "edit", "undo", "log", "show"),
    "Look back": ("search", "sessions", "usage", "dive"),
    "Keep it true": ("check", "sync", "forget", "fleet"),
    "Write and read": ("note", "mirror", "view"),
    "Integrate": ("mcp", "completion"),
}


class Verbs(click.Group):
    """Finds each verb in `onward.cli.<verb>`, and turns expected errors into one sentence."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [verb for verbs in SECTIONS.values() for verb in verbs]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"onward.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, verbs in SECTIONS.items():
            commands = {verb: self.get_command(ctx, verb) for verb in verbs}
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (verb.ljust(10), found.get_short_help_str(90))
                        for verb, found in commands.items()
                        if found
                    ]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (OnwardError, OSError) as error:
            click.echo(f"onward: {printable(explain(error))}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)


@click.group(cls=Verbs, name="onward", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onward", message="onward %(version)s")
@click.option("--project", metavar="DIR", hidden=True)
@click.pass_context
def cli(ctx: click.Context, project: str | None) -> None:
    """Continuity for AI agents: save a handoff, and the next session starts with it."""
    if project and ctx.invoked_subcommand:
        ctx.default_map = {ctx.invoked_subcommand: {"project": project}}


def main() -> None:
    """Run the command line, speaking UTF-8 even where pipes default to a legacy code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.platform != "win32":  # where a parent ignores it, git's exit status would be lost
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Loading modules makes many objects and no garbage, and a collection at exit frees nothing useful.
    gc.set_threshold(50_000)
    try:
        cli(prog_name="onward", windows_expand_args=False)  # a `*` or `%PATH%` in a note is text
    finally:
        gc.freeze()
