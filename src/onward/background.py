"""Deciding whether the one background run has anything to do, and starting it."""

from __future__ import annotations

import os

from onward.bridges import beads, gbrain
from onward.hosts.registry import scheduler_of
from onward.model.errors import OnwardError
from onward.model.state import State
from onward.project.config import load_config
from onward.project.root import Project
from onward.project.store import Loaded
from onward.sessions import privacy
from onward.sessions.digests import has_backlog
from onward.sessions.store import Session, recent_sessions
from onward.sync import status
from onward.system import files, hook_log, programs

# The index waits at least this long between runs. A search brings it up to date anyway.
_INDEX_INTERVAL = 300


def start_if_due(project: Project, loaded: Loaded, session: Session, now: float) -> None:
    """Start the run if there is something new to index, or a slow source to ask."""
    if is_enabled() and (
        loaded.uncopied
        or _is_pressing(project)
        or _is_index_behind(project, loaded.state, session, now)
        or _is_sharing_due(project, loaded.state, now)
        or _is_asking_due(project, loaded.state, session, now)
    ):
        _start(project, session.host)


def start_if_sharing(project: Project, state: State, now: float) -> None:
    """Start the run if handoffs are waiting to go elsewhere, or something else cannot wait."""
    if is_enabled() and (_is_pressing(project) or _is_sharing_due(project, state, now)):
        _start(project, "")


def record_run(project: Project, state: State, now: float) -> None:
    """Note what a run has set out to cover."""
    files.write_cache(project.private("refreshed"), [now, state.latest])


def is_enabled() -> bool:
    """Whether anything may run in the background."""
    return not os.environ.get("ONWARD_NO_BACKGROUND")


def _start(project: Project, host: str) -> None:
    # Inside a sandbox the run could write nothing; the hook at the end of the turn starts it instead.
    if not os.access(project.private(), os.W_OK):
        return
    try:
        programs.detach("onward.worker", project.root, host)
    except OSError as error:  # the save that asked for it has succeeded, and must not look as if it had not
        hook_log.record_error("background", error)


def _is_pressing(project: Project) -> bool:
    """Whether a transcript waits to be digested, or a private session to be erased."""
    try:
        return has_backlog(project) or not privacy.is_enforced()
    except OnwardError:
        return False  # the briefing reports a broken config


def _is_index_behind(project: Project, state: State, session: Session, now: float) -> bool:
    last_run, latest = files.read_cache(project.private("refreshed")) or (0, "")
    if not last_run:  # the first run also finds the sessions that a hook's quick look misses
        return True
    if abs(now - last_run) < _INDEX_INTERVAL:
        return False
    sessions = [session, *recent_sessions(project, 5)]
    return latest != state.latest or any(other.turns and other.seen > last_run for other in sessions)


def _is_sharing_due(project: Project, state: State, now: float) -> bool:
    try:
        config = load_config(project)
    except OnwardError:
        return False  # the briefing reports it
    if config.sync_auto and status.is_due(project, state, now):
        return True
    if config.gbrain_enabled:
        return gbrain.is_due(project, state, now)
    return False


def _is_asking_due(project: Project, state: State, session: Session, now: float) -> bool:
    if (scheduler := scheduler_of(session.host)) and scheduler.is_due(now):
        return True
    if not project.beads_root():
        return False
    return beads.is_due(project, state, now)
