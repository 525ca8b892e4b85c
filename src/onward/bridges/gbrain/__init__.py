"""GBrain, for users who opt in. Its calls take seconds, so only the background run makes them."""

from __future__ import annotations

import time

from onward.bridges.gbrain.exchange import exchange
from onward.model.ids import digest
from onward.model.reports import Attempt, Quote, SourceHealth
from onward.model.state import State
from onward.model.text import count
from onward.model.times import MINUTE, ago
from onward.project import cache
from onward.project.config import load_config
from onward.project.root import Project
from onward.project.standing import standing
from onward.system.locks import BusyError, Lock
from onward.system.run_json import ProgramError, locate


def last_seen(project: Project) -> list[Quote]:
    """The pages that others had tagged `active-task` when GBrain last answered."""
    return _load(project)[0] if _is_on(project) else []


def is_due(project: Project, state: State, now: float) -> bool:
    """Whether there may be pages to write or untag, or others' pages to read again."""
    return _is_on(project) and _load(project)[1].is_due(_key(state), now, every=30 * MINUTE)


def refresh(project: Project, state: State) -> None:
    """Bring our pages up to date, and read others'. A failure is recorded, and made up for later."""
    if not _is_on(project):
        return
    try:
        with Lock(project.private("gbrain.lock"), patience=0):
            (quotes, attempt), error = _load(project), ""
            try:
                quotes = exchange(project, standing(project, state, time.time()).state, quotes)
            except ProgramError as failure:
                error = str(failure)
            attempt = attempt.followed_by(_key(state), time.time(), error)
            cache.GBRAIN.write(project, [quotes, attempt])
    except BusyError:
        return  # another work tree's run is at it


def describe(project: Project) -> SourceHealth:
    """Whether GBrain is switched on, and how the last exchange went."""
    if not _is_on(project):
        return SourceHealth(summary="off (`onward sync --gbrain` switches it on)")
    quotes, attempt = _load(project)
    if not locate("gbrain"):
        fix = "install it from github.com/garrytan/gbrain, or run `onward sync --no-gbrain`"
        return SourceHealth(summary="on", problem="gbrain is not on PATH", fix=fix)
    if not attempt.time:
        return SourceHealth(summary="on; the next session's background run makes the first exchange")
    when = ago(attempt.time, time.time())
    if not attempt.error:
        return SourceHealth(summary=f"on; exchanged {when}, {count(len(quotes), 'active page')} by others")
    fix = "make `gbrain list` work; onward then catches up by itself"
    if "gbrain serve" in attempt.error:
        fix = "none is needed: onward catches up when `gbrain serve` has let go of the database"
    return SourceHealth(summary=f"on; last tried {when}", problem=attempt.error, fix=fix)


def _is_on(project: Project) -> bool:
    return load_config(project).gbrain_enabled and project.is_opted_in()


def _key(state: State) -> str:
    sources = [state.latest, *state.notes, *(task.handoff for task in state.of_kind("task"))]
    return digest(" ".join(sources).encode())


def _load(project: Project) -> tuple[list[Quote], Attempt]:
    try:
        quotes, attempt = cache.GBRAIN.read(project)
        return [Quote(**quote) for quote in quotes], Attempt(**attempt)
    except (TypeError, ValueError):
        return [], Attempt()
