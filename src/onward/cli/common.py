"""What the click commands share: options, and the two ways to print."""

import click

from onward.cli.output import default_project, say, say_json

__all__ = ["ProseCommand", "json_option", "project_option", "say", "say_json", "session_option"]


def _chosen_project(context: click.Context, _option: click.Parameter, folder: str) -> str:
    if context.get_parameter_source("project") is not click.core.ParameterSource.DEFAULT:
        return folder
    session = context.params.get("session")
    return default_project(context.command.name or "", session if isinstance(session, str) else "")


project_option = click.option(
    "--project",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False),
    callback=_chosen_project,
    help="A folder in the project. Default: this one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, never cut to a budget.")
session_option = click.option(
    "--session", default="", metavar="ID", help="The handle in the briefing's footer."
)


class ProseCommand(click.Command):
    """A verb whose last argument is prose."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take "--force is unsafe here" or "- a bullet" for that argument: no option has a space in it."""
        ctx.meta["typed"] = list(args)
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            prose = [
                arg for arg in args if arg.startswith(error.option_name) and " " in arg.partition("=")[0]
            ]
            if len(prose) != 1 or "--" in args:
                raise
            return super().parse_args(ctx, [*(arg for arg in args if arg not in prose), "--", *prose])
