"""The verbs for session notes and for pages in a browser."""

from __future__ import annotations

import os
import shlex
import sys
from contextlib import ExitStack, suppress
from threading import Thread

import click

from onward import actions
from onward.cli.common import json_option, project_option, say, say_json, warn
from onward.hosts.registry import enclosing_sessions
from onward.model.errors import OnwardError
from onward.model.text import count
from onward.system import files

_REDIRECT = '<meta http-equiv="refresh" content="0; url={url}"><a href="{url}">Open onward</a>'
_PATIENCE = 3  # seconds; an agent's shell may leave standard input open and never write to it


@click.command
@click.argument("title")
@click.option("--body", metavar="TEXT|-", help="The note's markdown, or - to wait for standard input.")
@json_option
@project_option
def note_command(title: str, body: str | None, as_json: bool, project: str) -> None:
    """Write the next numbered session note.

    The body comes from --body, else from standard input, else from your editor, which opens on a draft
    made from the handoffs since the last note.
    """
    from onward.actions.note import MAX_BODY_BYTES, draft, note, refuse_oversized

    is_terminal = sys.stdin is not None and sys.stdin.isatty()
    uses_editor = body is None and is_terminal and not enclosing_sessions()
    if uses_editor:
        body = _from_editor(draft(title, project=project))
    elif body == "-" or (body is None and not is_terminal):
        data = _from_pipe(MAX_BODY_BYTES + 1, patience=None if body == "-" else _PATIENCE)
        refuse_oversized(len(data))
        body = files.decode(data, "Standard input")
    try:
        noted = note(title, project=project, body=body or "")
    except (OnwardError, OSError):
        if uses_editor:
            say(body or "")  # the editor's file has gone by now
        raise
    if as_json:
        say_json(noted)
        return
    say(f"Wrote {noted.path}, adding {noted.added}.")
    if noted.drafted:
        say("It holds the draft as it was. `onward mirror` publishes session notes.")
    if noted.redacted:
        say("Something that looked like a secret was redacted.")


def _from_editor(draft: str) -> str:
    try:
        body = click.edit(draft, extension=".md")
    except UnicodeDecodeError:
        cause = "The editor did not save UTF-8, so no note was written"
        raise OnwardError(cause, "set it to UTF-8") from None
    if not body or not body.strip():
        raise OnwardError("No note was written", "save some text in the editor before closing it")
    return body


def _from_pipe(limit: int, *, patience: float | None) -> bytes:
    """Up to `limit` bytes of standard input, or none if the first does not come in time."""
    if sys.stdin is None:
        return b""
    first = bytearray()

    def read_first() -> None:
        with suppress(OSError):  # as under nohup
            first.extend(os.read(sys.stdin.fileno(), 1))  # unbuffered: a buffer's lock would block the exit

    reader = Thread(target=read_first, daemon=True)  # Windows cannot select on a pipe
    reader.start()
    reader.join(patience)
    if reader.is_alive():
        warn(f"Nothing came on standard input in {patience} s. To wait for it, use --body -")
        return b""
    if not first:
        return b""
    return bytes(first) + sys.stdin.buffer.read(limit - 1)


@click.command
@click.option(
    "--add", multiple=True, metavar="FILE", help="Mirror this markdown file from now on. Repeatable."
)
@click.option("--remove", multiple=True, metavar="FILE", help="Stop mirroring this file. Repeatable.")
@click.option(
    "--out", default="", metavar="DIR", help="Where the site goes; kept if in the project. Default: workshop."
)
@click.option("--check", is_flag=True, help="Write nothing; name each page that has drifted, and exit 1.")
@project_option
def mirror_command(
    add: tuple[str, ...], remove: tuple[str, ...], out: str, check: bool, project: str
) -> None:
    """Render a static site of the artifacts, session notes and chosen files.

    The site works from a folder or on GitHub Pages, and loads nothing from outside. A secret in a source
    stops the render. Only files that onward wrote are ever replaced or deleted.
    """
    from onward.actions.mirror import mirror

    report = mirror(project=project, add=add, remove=remove, out=out, check=check)
    if not check:
        _say_mirrored(report)
    elif report.drift:
        for drifted in report.drift:
            say(f"{drifted.message}.")
        say("Run `onward mirror`, and commit the sources and the site together.")
        sys.exit(1)
    else:
        say(f"{report.out} matches its sources ({count(report.pages, 'page')}).")


def _say_mirrored(report: actions.mirror.Mirrored) -> None:
    work = f"{count(len(report.written), 'file')} written" if report.written else "already up to date"
    say(f"Mirrored {count(report.pages, 'page')} in {report.out}/index.html: {work}.")
    for path in report.removed:
        say(f"Removed {report.out}/{path}.")
    for copy in report.kept:
        say(f"Replaced a file that had been edited by hand. Its copy is {copy}.")
    if report.left_behind:
        say(f"The site in {report.left_behind}/ is no longer updated or checked: delete it.", err=True)
    for name in report.absent:
        command = f"onward mirror --remove {shlex.quote(name)}"
        say(f"{name} is not there. To stop looking for it: {command}", err=True)
    for name in report.ignored:
        warn(f"Git ignores {name}, so `mirror --check` fails in a clone: use `git add -f` or --remove")
    if report.ignored_notes:
        warn(f"Left out {count(report.ignored_notes, 'session note')} that git ignores")
    if report.suggestions:
        say("\nNo files are chosen yet. Add those that may be published:")
    for name in report.suggestions:
        say(f"  onward mirror --add {shlex.quote(name)}")
    if report.first:
        say("\nTo have agents keep it true, add this line to AGENTS.md:")
        say(f"  After editing a file that is mirrored in {report.out}/, run `onward mirror` and commit both.")


@click.command
@click.option(
    "--port",
    type=int,
    metavar="N",
    help="Listen on this port. Default: any free one.",
)
@click.option("--open", "open_browser", is_flag=True, help="Open Now in the browser.")
@project_option
def view_command(port: int | None, open_browser: bool, project: str) -> None:
    """See where things stand in a browser, and read any session or handoff.

    It opens on Now: what needs you, what is under way, and the next session's briefing. Pages are fresh on
    each load, and nothing in the project can be changed from them.
    """
    import webbrowser
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from onward.actions.view import view

    with view(project=project, port=port) as server, ExitStack() as stack:
        try:
            say(f"Serving on {server.url} until Ctrl-C.")
            if open_browser:
                # Other users can read a browser's command line, so a private file leads to the secret.
                folder = TemporaryDirectory(prefix="onward-view-", ignore_cleanup_errors=True)
                page = Path(stack.enter_context(folder), "open.html")
                page.write_text(_REDIRECT.format(url=f"{server.url}now/"))
                # A browser's command may not return until its window is closed.
                Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
            server.serve_forever()
        except KeyboardInterrupt:
            say()


COMMANDS = (note_command, mirror_command, view_command)
