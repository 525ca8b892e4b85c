"""`onward mcp`."""

import click

from onward.cli.common import project_option
from onward.project.root import find_project


@click.command("mcp")
@project_option
def command(project: str) -> None:
    """Serve onward's tools to an MCP client, over stdio.

    The tools are resume, save, close, edit, undo, why, status, search, show, dive, usage, note and private.
    Give --project if the client does not start its servers in the project's folder.
    """
    find_project(project)
    from onward.mcp import serve

    serve(project)
