"""`onward view`."""

import click

from onward.actions.view import view
from onward.cli.common import project_option, say


@click.command("view")
@click.option("--port", default=0, metavar="N", help="The port to listen on. Default: any free one.")
@click.option("--open", "open_browser", is_flag=True, help="Open the Now room in the browser.")
@project_option
def command(port: int, open_browser: bool, project: str) -> None:
    """Serve the site on this machine, with a private room that shows where things stand.

    Pages are fresh on each load. The Now room holds the next session's briefing, the open tasks, the
    handoffs, usage and session search. Nothing in the project can be changed from the browser.
    """
    with view(project=project, port=port) as server:
        try:
            say(f"Serving on {server.url} until Ctrl-C.")
            if open_browser:
                click.launch(f"{server.url}now/")
            server.serve_forever()
        except KeyboardInterrupt:
            say()
