"""Keeping digests up to date."""

from __future__ import annotations

from onward.hosts.registry import HOSTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.core.state import State
    from onward.project.root import Project
    from onward.project.session_log import Session


def keep_up(project: Project, session: Session, state: State, now: float) -> None:
    host = HOSTS.get(session.host)
    reader = host.reader() if host and host.logs_limits else None
    if reader and (source := reader.locate(session.id, session.transcript)):
        from onward.core.transcript import Limit
        from onward.recall import rate_limits

        rate_limits.record(entry for entry in reader.skim(source) if isinstance(entry, Limit))


def unsaved_edits(project: Project, session: Session, state: State, now: float) -> int:
    from onward.recall.recovery import scan

    return scan.unsaved_edits(session, state)
