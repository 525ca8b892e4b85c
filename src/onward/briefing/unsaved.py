"""Threads of work that nobody saved, and how a briefing tells it."""

from typing import Any

from onward.briefing.situation import Situation
from onward.hosts.registry import title_of
from onward.model.record import replace
from onward.model.text import size
from onward.model.times import ago, span, to_iso
from onward.model.wording import fit, inert
from onward.sessions.account.quoting import shorten
from onward.sessions.account.unsaved import Recovery, Unsaved, account
from onward.sessions.whereabouts import DELETED, MERGED

_BESIDE_A_NOTE = ("last words", "uncommitted")
_IN_JSON = (
    *("id", "host", "session", "sessions", "ending", "branch", "title", "finished", "outcome"),
    *("first_request", "last_request", "requests", "last_reply", "plan", "files", "failing_command"),
)


def notice(situation: Situation, work: Unsaved, limit: int) -> str:
    """Another session's work, under a line that says whose it is and how it ended."""
    heading = f"{_heading(situation, work)}. In full: onward show {work.id}"
    lines = work.lines()
    if work.is_saved:  # its note tells the rest
        lines = [line for line in lines if line.part in _BESIDE_A_NOTE or line.is_of_another]
    elif work.finished and work.outcome in (MERGED, DELETED):  # what it was told, and what failed, is past
        lines = [line for line in lines if line.part in ("last request", "last words")]
    work = replace(work, lines=lambda: lines)
    told = account(work, limit, heading)
    return told if "\n" in told else mention(situation, work, limit)


def mention(situation: Situation, work: Unsaved, limit: int) -> str:
    """Another session's work in one line."""
    heading = _heading(situation, work)
    room = limit - size(heading) - 2
    return f"{heading}: {fit(work.title, room)}" if work.title and room >= 20 else heading


def last_words(situation: Situation, work: Unsaved, limit: int) -> str:
    """How a finished session's last reply ended."""
    opening = f"Session [{work.id}], {ago(work.time, situation.now)}, saved no note and ended: "
    return opening + shorten(inert(work.last_reply), limit - size(opening), 0.2)


def own_account(situation: Situation, work: Unsaved, limit: int) -> str:
    """What a session gets back of its own work after a compaction."""
    return account(work, limit, f"This session, not yet saved. In full: onward show {work.id}")


def finished_text(situation: Situation, work: Unsaved, limit: int) -> str:
    """A finished session: "Fix the diff viewer [u7hq2] (2 h, committed)"."""
    asides = f" [{work.id}] ({', '.join(filter(None, (span(situation.now - work.time), work.outcome)))})"
    return fit(work.title or "Untitled", limit - size(asides)) + asides


def as_json(recovery: Recovery) -> list[dict[str, Any]]:
    """The threads as `resume --json` lists them."""
    listed = []
    for work in recovery.sessions:
        entry = {name: getattr(work, name) for name in _IN_JSON}
        entry = {name: list(value) if isinstance(value, tuple) else value for name, value in entry.items()}
        listed.append(entry | {"timestamp": to_iso(work.time)})
    return listed


def _heading(situation: Situation, work: Unsaved) -> str:
    place = f" on {fit(work.branch, 70)}" if work.branch else ""
    facts = f"[{work.id}], {title_of(work.host)}{place}, {ago(work.time, situation.now)}"
    if work.is_saved:
        return f"Session {facts}, saved a note"
    if work.finished:
        return ", ".join(filter(None, (f"Last session {facts}", work.state)))
    return f"Unsaved session {facts}, {work.state}"
