"""What the recovery tests share."""

import json
import os
import time
import uuid
from datetime import UTC, datetime

from onward.model.state import LastNote, fold
from onward.project.root import find_project
from onward.sessions.account.unsaved import account
from onward.sessions.recovery import recover
from onward.sessions.store import Session
from tests.support import Folder
from tests.transcripts import Claude, codex_path, lines


class Codex:
    """A Codex session, written with the same verbs as `Claude`."""

    def __init__(self, folder):
        self.folder, self.id, self.time = folder.path, str(uuid.uuid4()), time.time() - 600
        self.path, self.edited = codex_path(self.id), []
        self.add("session_meta", id=self.id, cwd=str(self.folder))

    def add(self, kind="event_msg", **payload):
        self.time += 2
        stamp = datetime.fromtimestamp(self.time, UTC).isoformat()
        with self.path.open("ab") as file:
            file.write(lines({"timestamp": stamp, "type": kind, "payload": payload}))
        return self

    def asks(self, text):
        return self.add(type="user_message", message=text)

    def says(self, text):
        return self.add(type="agent_message", message=text).add(type="task_complete")

    def calls(self, name, arguments, output):
        call = {"call_id": f"call_{uuid.uuid4().hex}"}
        self.add("response_item", type="function_call", name=name, arguments=json.dumps(arguments), **call)
        return self.add("response_item", type="function_call_output", **call, output=output)

    def edits(self, name):
        self.edited.append(name)
        return self.add(type="patch_apply_end", success=True, changes={name: {}})

    def runs(self, command, error=""):
        return prints(self, command, error or "ok", code=int(bool(error)))


def recovered(folder, *, notes=None, dismissed=(), later=0, asking=None, own=False):
    state = fold([])
    for session, moment in (notes or {}).items():
        state.last_notes[session] = LastNote(id="20260304T091500Z-k3f9x2m8", time=moment)
    state.dismissed.update(dismissed)
    return recover(find_project(folder), state, time.time() + later, asking=asking, own=own)


def told(folder, limit=2600):
    return account(recovered(folder).sessions[0], limit, "")


def working(folder, request="Cap the backoff.", host=Claude, **options):
    return host(folder, **options).asks(request).edits("client.py")


def prints(session, command, output, code=0):
    if isinstance(session, Codex):
        status = f"Wall time: 0.1 seconds\nProcess exited with code {code}"
        return session.calls("exec_command", {"cmd": command}, f"{status}\nOutput:\n{output}")
    return session.uses("Bash", {"command": command}, output, bool(code))


def on_disk(session):
    """Make the changes that the session's transcript tells of, at the session's time."""
    for name in session.edited:
        os.utime(Folder(session.folder).write(name, f"# {uuid.uuid4()}\n"), (session.time, session.time))
    session.edited = []
    return session


def commits(session, subject="Cap the backoff", *names):
    """The session commits these files, or all, in real git."""
    folder = Folder(on_disk(session).folder)
    folder.git("add", *names or ["-A"])
    dated = {"GIT_COMMITTER_DATE": f"@{int(session.time) + 2} +0000"}
    output = folder.git("commit", "--allow-empty", "-m", subject, env=os.environ | dated)
    return prints(session, f"git commit -m '{subject}'", output)


def stored(project):
    return "".join(path.read_text(errors="replace") for path in (project / ".git/onward/digests").iterdir())


def seen(session, **more):
    known = {"host": "claude-code", "id": session.id, "seen": time.time(), "transcript": str(session.path)}
    return Session(**known | more)


def start(project, host="codex", session="next", path="", source="startup"):
    payload = {"hook_event_name": "SessionStart", "source": source, "cwd": str(project.path)}
    return project.hook(host, payload | {"session_id": session, "transcript_path": str(path)})


def after_compaction(project, session):
    return start(project, "claude-code", session.id, session.path, source="compact")
