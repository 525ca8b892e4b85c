"""The verbs that other programs run."""

import click

from onward.cli import guard
from onward.cli.common import project_option
from onward.project.root import find_project


@click.command
@project_option
def mcp_command(project: str) -> None:
    """Serve onward's tools to an MCP client, over stdio.

    The tools are resume, save, close, edit, undo, why, status, search, show, dive, usage, note and private.
    Give --project if the client does not start its servers in the project's folder. The tools keep to that
    project, unless the server is started as `onward --anywhere mcp`.
    """
    find_project(project)  # a wrong folder is reported before the SDK takes seconds to load
    from onward.mcp import serve

    serve(project, anywhere=guard.may_go_anywhere())


@click.command
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@project_option
@click.pass_context
def completion_command(context: click.Context, shell: str, project: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, zsh:  eval "$(onward completion bash)"
    fish:       onward completion fish | source
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    if completer:
        click.echo(completer(context.find_root().command, {}, "onward", "_ONWARD_COMPLETE").source())


COMMANDS = (mcp_command, completion_command)
