"""`onward completion`."""

import click
from click.shell_completion import get_completion_class

from onward.cli.common import project_option


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@project_option
@click.pass_context
def command(ctx: click.Context, shell: str, project: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, zsh:  eval "$(onward completion bash)"
    fish:       onward completion fish | source
    """
    if completer := get_completion_class(shell):
        click.echo(completer(ctx.find_root().command, {}, "onward", "_ONWARD_COMPLETE").source())
