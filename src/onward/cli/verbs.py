"""The list of verbs. A verb's module loads only when that verb runs."""

from importlib import import_module
from typing import Any

import click

from onward.cli.output import enforce_privacy, say_error
from onward.model.errors import OnwardError

SECTIONS = {
    "Set up": ("init", "connect", "disconnect", "doctor", "purge"),
    "Catch up": ("status", "pickup"),
    "Hand over": ("save", "resume", "close", "edit", "undo", "log", "show"),
    "Look back": ("search", "why", "sessions", "usage", "dive"),
    "Keep it true": ("check", "sync", "forget", "private", "fleet"),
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
            result = super().invoke(ctx)
            if ctx.invoked_subcommand not in ("purge", "completion"):
                enforce_privacy()
            return result
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (OnwardError, OSError) as error:
            ctx.exit(say_error(error))


@click.group(cls=Verbs, name="onward", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onward", message="onward %(version)s")
@click.option("--project", metavar="DIR", hidden=True)
@click.pass_context
def cli(ctx: click.Context, project: str | None) -> None:
    """Continuity for AI agents: save a handoff, and the next session starts with it."""
    if project and ctx.invoked_subcommand:
        ctx.default_map = {ctx.invoked_subcommand: {"project": project}}
