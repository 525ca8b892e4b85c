"""Where digests are kept."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.core.briefing.unsaved import Unsaved
    from onward.project.root import Project


def sessions_that_edited(project: Project, path: str) -> list[Unsaved]:
    from onward.project.store import load_state
    from onward.recall.recovery.scan import recover

    found = recover(project, load_state(project).state, time.time(), asking=None, quick=False)
    return [work for work in found.sessions if path in work.files]
