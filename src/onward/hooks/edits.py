"""The files that a session has edited, as its tool hook saw them. No transcript is read for this."""

import os

from onward.hooks.call import Call
from onward.model.ids import digest
from onward.model.times import HOUR
from onward.project.root import Project
from onward.sessions import store
from onward.sessions.store import Session

# Each host's tools that change a file have one of these in their names.
_EDITORS = ("edit", "write", "patch", "replace", "create")
_FILES_KEPT = 200


def note_edits(call: Call) -> None:
    """If the tool was an editor, remember its files. A subagent's edits are its session's."""
    session = call.session
    if not any(word in call.event.tool.lower() for word in _EDITORS):
        return
    keys = [file_key(call.project, path) for path in call.touched_files()]
    earlier = [(key, time) for key, time in session.edited if key not in keys]
    session.edited = [*earlier, *((key, call.now) for key in keys)][-_FILES_KEPT:]
    session.seen = call.now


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


def file_key(project: Project, path: str) -> str:
    """Stands for a file in one work tree. It is a checksum, so that a private session leaves no names."""
    return digest(os.path.join(project.root, path).encode(errors="replace"))
