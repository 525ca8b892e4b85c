"""When a notice goes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.core.handoff import Handoff
    from onward.core.state import State
    from onward.project.root import Project
    from onward.project.session_log import Session


def taken_over(project: Project, state: State, author: Session, handoff: Handoff, now: float) -> list[str]:
    return [
        key
        for key, branch, shown in (author.notices if handoff.summary or handoff.items else ())
        if branch in ("", handoff.branch) and state.dismissed.get(key, 0) < shown
    ]
