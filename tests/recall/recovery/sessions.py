"""What the recovery tests share."""

import time

from onward.core.state import fold
from onward.project.root import find_project
from onward.project.session_log import Session
from onward.recall.recovery.scan import recover
from tests.transcripts import Claude


def recovered(folder, *, saves=(), dismissed=(), later=0, asking=None, quick=False, own=False):
    state = fold([])
    state.saves.update(saves)
    state.dismissed.update(dismissed)
    return recover(find_project(folder), state, time.time() + later, asking=asking, quick=quick, own=own)


def working(folder, request="Cap the backoff.", **options):
    return Claude(folder, **options).asks(request).edits("client.py")


def prints(session, command, output):
    return session.uses("Bash", {"command": command}, output)


def commits(session, subject="Cap the backoff", command="git commit -am"):
    return prints(session, f"{command} '{subject}'", f"[main 1a2b{int(session.time):x}] {subject}")


def stored(project):
    return "".join(path.read_text() for path in (project / ".git/onward/digests").iterdir())


def seen(session, **more):
    known = {"host": "claude-code", "id": session.id, "seen": time.time(), "transcript": str(session.path)}
    return Session(**known | more)


def start(project, host="codex", session="next", path="", source="startup"):
    payload = {"hook_event_name": "SessionStart", "source": source, "cwd": str(project.path)}
    return project.hook(host, payload | {"session_id": session, "transcript_path": str(path)})


def after_compaction(project, session):
    return start(project, "claude-code", session.id, session.path, source="compact")
