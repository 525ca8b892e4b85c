"""`onward view`."""

import webbrowser
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import click

from onward.actions.view import view
from onward.cli.common import project_option, say


@click.command("view")
@click.option(
    "--port",
    type=int,
    metavar="N",
    help="Listen on this port, with no secret in the address. Default: any free one, with a secret.",
)
@click.option("--open", "open_browser", is_flag=True, help="Open Now in the browser.")
@project_option
def command(port: int | None, open_browser: bool, project: str) -> None:
    """See where things stand in a browser, and read any session or handoff.

    It opens on Now: what needs you, what is under way, and the next session's briefing. Pages are fresh on
    each load, and nothing in the project can be changed from them.
    """
    with view(project=project, port=port) as server, ExitStack() as stack:
        try:
            say(f"Serving on {server.url} until Ctrl-C.")
            if port is not None:
                say(f"Now is at {server.url}now/. With --port, every user of this machine can read it.")
            if open_browser:
                now = f"{server.url}now/"
                address = _redirect_file(now, stack) if port is None else now
                # A browser's command may not return until its window is closed.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()
        except KeyboardInterrupt:
            say()


def _redirect_file(url: str, stack: ExitStack) -> str:
    """A private file that leads to a secret address. Other users can read a browser's command line."""
    folder = stack.enter_context(TemporaryDirectory(prefix="onward-view-", ignore_cleanup_errors=True))
    page = Path(folder, "open.html")
    page.write_text(f'<meta http-equiv="refresh" content="0; url={url}"><a href="{url}">Open onward</a>')
    return page.as_uri()
