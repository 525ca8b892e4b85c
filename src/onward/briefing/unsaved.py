"""Work that a session never saved, and how a briefing tells it."""

from typing import Any

from onward.briefing.situation import Situation
from onward.model.record import fields, replace
from onward.model.text import size
from onward.model.times import ago, span, to_iso
from onward.model.wording import fit
from onward.sessions.account.unsaved import ENDINGS, Recovery, Unsaved, account

_COVERED = ("saved", "uncommitted")


def notice(situation: Situation, work: Unsaved, limit: int) -> str:
    """Another session's work, under a line that says whose it is and how it ended."""
    heading = f"{_heading(situation, work)}. In full: onward show {work.id}"
    if work.outcome in _COVERED:  # its note tells the rest
        lines = [line for line in work.lines() if line.part in ("last words", "uncommitted")]
        work = replace(work, lines=lambda: lines)
    told = account(work, limit, heading)
    return told if "\n" in told else mention(situation, work, limit)


def mention(situation: Situation, work: Unsaved, limit: int) -> str:
    """Another session's work in one line."""
    heading = _heading(situation, work)
    room = limit - size(heading) - 2
    return f"{heading}: {fit(work.title, room)}" if work.title and room >= 20 else heading


def own_account(situation: Situation, work: Unsaved, limit: int) -> str:
    """What a session gets back of its own work after a compaction."""
    return account(work, limit, f"This session, not yet saved. In full: onward show {work.id}")


def finished_text(situation: Situation, work: Unsaved, limit: int) -> str:
    """A finished session: "Fix the diff viewer [u7hq2] (2 h, committed)"."""
    asides = f" [{work.id}] ({', '.join(filter(None, (span(situation.now - work.time), work.outcome)))})"
    return fit(work.title or "Untitled", limit - size(asides)) + asides


def as_json(recovery: Recovery) -> list[dict[str, Any]]:
    """The sessions as `resume --json` lists them."""
    listed = [fields(work) for work in recovery.sessions]
    for work in listed:
        work["timestamp"] = to_iso(work.pop("time"))
        del work["lines"], work["outcome"], work["is_whole"], work["folder"], work["context"]
    return [{key: list(v) if isinstance(v, tuple) else v for key, v in work.items()} for work in listed]


def _heading(situation: Situation, work: Unsaved) -> str:
    host = situation.host_titles.get(work.host, work.host)
    place = f" on {fit(work.branch, 70)}" if work.branch else ""
    facts = f"[{work.id}], {host}{place}, {ago(work.time, situation.now)}"
    if work.outcome in _COVERED:
        return f"Session {facts}, saved a note"
    if work.finished:
        return f"Last session {facts}"
    return f"Unsaved session {facts}, {ENDINGS[work.ending]}"
