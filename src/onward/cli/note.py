"""`onward note`."""

import os
import sys
from queue import Empty, SimpleQueue
from threading import Thread

import click

from onward.actions.note import MAX_BODY_BYTES, Noted, draft, note, refuse_oversized
from onward.cli.common import json_option, project_option, say, say_json
from onward.hosts.registry import enclosing_sessions
from onward.model.errors import OnwardError
from onward.system import files

PATIENCE = 3  # seconds; an agent's shell may leave standard input open and never write to it


@click.command("note")
@click.argument("title")
@click.option("--body", metavar="TEXT|-", help="The note's markdown, or - to wait for standard input.")
@json_option
@project_option
def command(title: str, body: str | None, as_json: bool, project: str) -> None:
    """Write the next numbered session note.

    The body comes from --body, else from standard input, else from your editor, which opens on a draft
    made from the handoffs since the last note. With none of them, the note holds that draft.
    """
    is_terminal = sys.stdin is not None and sys.stdin.isatty()
    if body is None and is_terminal and not enclosing_sessions():
        noted = _edit(title, project)
    else:
        if body == "-" or (body is None and not is_terminal):
            body = _piped(patience=None if body else PATIENCE)
        noted = note(title, project=project, body=body or "")
    if as_json:
        say_json(noted)
        return
    say(f"Wrote {noted.path}, adding {noted.added}.")
    if noted.drafted:
        say("Read it before you commit it: `onward mirror` publishes session notes.")
    if noted.redacted:
        say("Something that looked like a secret was redacted.")


def _edit(title: str, project: str) -> Noted:
    try:
        body = click.edit(draft(title, project=project), extension=".md")
    except UnicodeDecodeError:
        raise OnwardError(
            "The editor did not save UTF-8, so no note was written", "set it to UTF-8"
        ) from None
    if not body or not body.strip():
        raise OnwardError("No note was written", "save some text in the editor before closing it")
    try:
        return note(title, project=project, body=body)
    except (OnwardError, OSError):
        say(body)  # the editor's file has gone by now
        raise


def _piped(patience: float | None) -> str:
    if sys.stdin is None:
        return ""
    # A thread, because Windows cannot select on a pipe.
    first: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=lambda: first.put(_first_byte()), daemon=True).start()
    try:
        data = first.get(timeout=patience)
    except Empty:
        say(f"onward: Nothing came on standard input in {patience} s. To wait for it, use --body -", err=True)
        return ""
    data += sys.stdin.buffer.read(MAX_BODY_BYTES) if data else b""
    refuse_oversized(len(data))
    return files.decode(data, "Standard input")


def _first_byte() -> bytes:
    try:
        return os.read(sys.stdin.fileno(), 1)  # unbuffered: a buffer's lock would block Python's exit
    except OSError:  # as under nohup
        return b""
