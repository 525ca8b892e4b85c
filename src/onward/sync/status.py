"""How the last sync went, and whether an automatic one is due."""

import time

from onward.model.reports import Attempt, SourceHealth
from onward.model.state import State
from onward.model.times import MINUTE, ago
from onward.project.config import load_config
from onward.project.root import Project
from onward.redact import redact
from onward.system import files

_RECORD = "synced"


def is_due(project: Project, state: State, now: float) -> bool:
    """Whether automatic sync is on, and there is a handoff to send or it is time to look for others'."""
    if not (project.common_dir and load_config(project).sync_auto):
        return False
    return _last_attempt(project).is_due(state.latest, now, every=10 * MINUTE)


def record(project: Project, latest: str, error: str = "") -> None:
    """Note a sync, with the id of the last handoff that it covered."""
    files.write_cache(
        project.private(_RECORD), _last_attempt(project).followed_by(latest, time.time(), error)
    )


def mark_due(project: Project) -> None:
    """Note that there is something to send although no handoff is new: a tombstone."""
    attempt = _last_attempt(project)
    if attempt.time:
        attempt.key = "tombstone"
        files.write_cache(project.private(_RECORD), attempt)


def describe(project: Project) -> SourceHealth:
    """Whether sync is automatic, and how it last went."""
    if not project.common_dir:
        return SourceHealth(summary="not available outside a git repository")
    config = load_config(project)
    attempt = _last_attempt(project)
    manner = f"automatic, with {redact(config.sync_remote)}" if config.sync_auto else "by hand"
    if not attempt.time:
        return SourceHealth(summary=f"{manner}; never run")
    when = ago(attempt.time, time.time())
    if attempt.error:
        return SourceHealth(
            summary=f"{manner}; failed {when}", problem=attempt.error, fix="run `onward sync`"
        )
    return SourceHealth(summary=f"{manner}; last run {when}")


def _last_attempt(project: Project) -> Attempt:
    stored = files.read_cache(project.private(_RECORD))
    return Attempt(**stored) if isinstance(stored, dict) else Attempt()
