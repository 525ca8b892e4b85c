"""The `onward` command: its verbs, and the one place where an expected error becomes a sentence."""

import io
import signal
import sys
from contextlib import suppress

import click

from onward.cli import catch_up, guard, hand_over, integrate, keep_true, look_back, set_up, write_and_read
from onward.cli.common import warn
from onward.model.errors import OnwardError, UsageError, explain
from onward.sessions import privacy
from onward.system.processes import collect_garbage_rarely

SECTIONS = {
    "Set up": set_up.COMMANDS,
    "Catch up": catch_up.COMMANDS,
    "Hand over": hand_over.COMMANDS,
    "Look back": look_back.COMMANDS,
    "Keep it true": keep_true.COMMANDS,
    "Write and read": write_and_read.COMMANDS,
    "Integrate": integrate.COMMANDS,
}


class Verbs(click.Group):
    """Lists the verbs by section, and reports expected errors without a traceback."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            rows = [(f"{command.name:<10}", command.get_short_help_str(90)) for command in commands]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except UsageError as error:
            warn(explain(error))
            ctx.exit(2)
        except (OnwardError, OSError) as error:
            warn(explain(error))
            ctx.exit(1)
        if ctx.invoked_subcommand not in ("purge", "completion"):
            enforce_privacy()


@click.group(cls=Verbs, name="onward", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onward", message="onward %(version)s")
@click.option(
    "--anywhere", is_flag=True, help="Let an agent reach beyond its session's project. Its host asks first."
)
def cli(anywhere: bool) -> None:
    """Continuity for AI agents: save a handoff, and the next session starts with it."""


for section in SECTIONS.values():
    for verb in section:
        if verb.callback and verb.name in guard.GUARDED_VERBS:
            verb.callback = guard.guarded(verb.callback)
        cli.add_command(verb)


def main() -> None:
    """Run the command line, speaking UTF-8 even where pipes default to a legacy code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.platform != "win32":  # where a parent ignores it, git's exit status would be lost
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    collect_garbage_rarely()
    cli(prog_name="onward", windows_expand_args=False)  # a `*` or `%PATH%` in a note is text


def enforce_privacy() -> None:
    """Erase what was kept of sessions that have become private, as by an edit to `exclude`."""
    with suppress(OnwardError, OSError):  # in a sandbox; the next hook does it
        if not privacy.is_enforced():
            from onward.erase import erase_private

            erase_private()
            warn(*privacy.hidden_copies())
