"""The files that a session has edited, as its tool hook saw them. No transcript is read for this."""

import os

from onward.hooks.call import Call
from onward.model.times import HOUR
from onward.sessions import store
from onward.sessions.store import Session

# Each host's tools that change a file have one of these in their names.
_EDITORS = ("edit", "write", "patch", "replace", "create")


def note_edits(call: Call) -> None:
    """If the tool was an editor, remember its files. A subagent's edits are its session's."""
    if any(word in call.event.tool.lower() for word in _EDITORS):
        for path in call.touched_files():
            call.session.note_edit(os.path.join(call.project.root, path), call.now)


def unsaved_files(session: Session) -> int:
    """How many files it has edited since its last save, which is dated in whole seconds."""
    return sum(time >= session.saved + 1 for _, time in session.edited)


def rivals(call: Call) -> list[Session]:
    """Other sessions, lately active and not known to have ended, that edited one of this one's files."""
    found = []
    if call.event.kind == "prompt" and call.session.edited:
        for other in store.seen_since(call.now - HOUR):
            if other.handle != call.session.handle and not other.ending and in_common(call.session, other):
                found.append(other)
    return found


def in_common(session: Session, other: Session) -> set[str]:
    """The keys of the files that both edited, without those of which `session` has been warned."""
    return (dict(session.edited).keys() & dict(other.edited).keys()) - set(session.warned)
