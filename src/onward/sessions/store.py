"""What the hooks know of each recent session: where its transcript is, and what it was shown."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from onward.model.ids import session_handle
from onward.model.record import Record
from onward.model.transcript import Ending
from onward.project.root import OPT_IN, Project
from onward.system import files
from onward.system.locks import BusyError, Lock

Result = TypeVar("Result")

KEPT = 200
_LOCK_SECONDS = 3


class Session(Record):
    """One conversation in one host."""

    host: str
    id: str
    seen: float  # when a hook last ran for it
    folder: str = ""
    branch: str = ""
    transcript: str = ""
    unattended: bool = False
    shared: bool = False  # a group chat
    ending: Ending | None = None  # as its last hook told; None while it goes on, or if it was killed
    mid_turn: bool = False  # a prompt came, and no turn end since
    process: str = ""  # its host's process, for `processes.is_alive`
    shown: Sequence[str] = ()  # ids of the notes in its briefings
    notices: Sequence[tuple[str, str, float]] = ()  # the unsaved work in them: its id, branch and time
    waiting: str = ""  # the cause of a start whose briefing waits for the next prompt
    briefing: str = ""  # the last one, kept for hosts that need it again on every turn
    briefed_on: str = ""  # a digest of the state that it was last briefed on
    briefed_at: float = 0  # when the last briefing was ready
    told: Sequence[str] = ()  # short ids of the items that it has had since then; a subagent's follow its id
    answered: str = ""  # the start or prompt that was answered last, since several hooks may deliver it
    occasion: str = ""  # of that start: see Event.occasion
    subagents: Sequence[tuple[str, float]] = ()  # the last few that started, and when
    context: str | None = None  # see Event.context
    turns: int = 0  # since its last save
    saved: float = 0  # the last save that `turns` has taken into account
    reminded: Sequence[str] = ()  # the reasons already given since then

    @property
    def handle(self) -> str:
        return session_handle(self.host, self.id)


def load_session(project: Project, handle: str) -> Session | None:
    """The session with this handle, if it is a recent one."""
    if not handle.isalnum():
        return None
    for folder, seal in _folders(project).items():
        if session := _read(os.path.join(folder, handle), seal):
            return session
    return None


def store_session(project: Project, session: Session) -> None:
    """Keep a session where all work trees see it or, from inside a sandbox, in this work tree."""
    for folder, seal in _folders(project).items():
        if files.write_cache(os.path.join(folder, session.handle), {**vars(session), "seal": seal}):
            return


def with_session_locked(project: Project, handle: str, change: Callable[[], Result]) -> Result:
    """Run something that loads and stores a session, while its other events wait: hosts fire them at once."""
    try:
        # Sessions share a few lock files, which therefore never need pruning.
        lock = Lock(project.private("sessions", f"{handle[0]}.lock"), _LOCK_SECONDS)
    except (OSError, BusyError):  # in a sandbox, or behind a stuck hook
        return change()
    with lock:
        return change()


def recent_sessions(project: Project, limit: int) -> list[Session]:
    """The project's most recently active sessions, newest first."""
    seals = _folders(project)
    paths = _newest_first(project)[:limit]
    return [session for path in paths if (session := _read(path, seals[os.path.dirname(path)]))]


def prune_sessions(project: Project) -> None:
    """Keep the hooks' time flat however many sessions pile up."""
    if len(files.names_in(project.private("sessions"))) > KEPT * 1.2:
        for path in _newest_first(project)[KEPT:]:
            files.remove(path)


def _folders(project: Project) -> dict[str, str | None]:
    """Each folder with its records' seal: one that came with a clone could name any file as a transcript."""
    return {
        project.private("sessions"): None,
        project.local("sessions"): files.stamp(project.private(OPT_IN)),
    }


def _newest_first(project: Project) -> list[str]:
    dated = []
    for folder in _folders(project):
        for name in filter(str.isalnum, files.names_in(folder)):
            try:
                dated.append((os.stat(path := os.path.join(folder, name)).st_mtime, path))
            except FileNotFoundError:
                continue  # another hook pruned it
    return [path for _, path in sorted(dated, reverse=True)]


def _read(path: str, seal: str | None) -> Session | None:
    stored = files.read_cache(path)
    is_ours = isinstance(stored, dict) and stored.pop("seal", None) == seal
    return Session(**stored) if is_ours and {"host", "id", "seen"} <= stored.keys() else None
