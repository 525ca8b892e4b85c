"""The dive's working summary: everything open, with what a briefing cuts or has let age."""

from collections.abc import Iterable, Sequence

from onward.core import agenda, wording
from onward.core.briefing import SMALLEST_BUDGET, brief
from onward.core.dive_report import Listing
from onward.core.handoff import MAX_BYTES
from onward.core.ids import short
from onward.core.situation import Situation, Unsaved
from onward.core.state import Fact, Note
from onward.core.times import ago

_WHOLE = 2 * MAX_BYTES


def summarise(situation: Situation) -> list[Listing]:
    """The listings in the briefing's order of importance."""
    now, state = situation.now, situation.state
    tasks = agenda.sort_tasks(situation)
    notes = sorted(situation.notes, key=lambda note: note.branch not in ("", situation.branch))
    statuses = agenda.merge_statuses(state, situation.statuses)
    decided = state.of_kind("decision")
    recent = [fact for fact in decided if now - fact.time < agenda.DECISIONS_LAST]
    older = [fact for fact in decided if now - fact.time >= agenda.DECISIONS_LAST]
    return [
        Listing("headline", [brief(situation, 4 * SMALLEST_BUDGET).headline]),
        Listing("problem", [f"Problem: {problem}" for problem in situation.problems]),
        Listing("constraint", fact_lines(situation, state.of_kind("constraint"))),
        Listing("open note", [_note(situation, note) for note in notes], each=600),
        Listing("unsaved session", [_unsaved(situation, w) for w in situation.recovery.unsaved], each=900),
        Listing("task", fact_lines(situation, [*tasks.blocked, *tasks.active, *tasks.pending])),
        Listing("old task", fact_lines(situation, tasks.dormant)),
        Listing("bead", _beads(situation)),
        Listing("status line", [wording.status_text(status, _WHOLE, now=now) for status in statuses]),
        Listing("verify command", fact_lines(situation, state.of_kind("verify"))),
        Listing("rejection", fact_lines(situation, state.of_kind("rejected"))),
        Listing("recent decision", fact_lines(situation, recent)),
        Listing("older decision", fact_lines(situation, older)),
        Listing("quote", [wording.quote_text(quote, _WHOLE, now=now) for quote in situation.quotes]),
        Listing("recent session", [f"Recent session: {title}" for title in situation.recovery.recent]),
    ]


def fact_lines(situation: Situation, facts: Iterable[Fact]) -> list[str]:
    """Items in full, each with its age."""
    lines = []
    for fact in facts:
        text = wording.fact_text(fact, _WHOLE, branch=situation.branch, now=situation.now)
        status = f"{fact.status.capitalize()}: " if fact.status in ("active", "pending") else ""
        age = "" if fact.status == "blocked" else f" ({ago(fact.time, situation.now)})"
        lines.append(status + text + age)
    return lines


def facts_about(situation: Situation, terms: Sequence[str]) -> list[Fact]:
    """The standing decisions and rejections that hold any of the terms, those with the most first."""
    stems = {term[: max(len(term) - 3, 4)] for term in terms}
    facts = [*situation.state.of_kind("decision"), *situation.state.of_kind("rejected")]
    scores = {fact.id: sum(stem in f"{fact.name} {fact.detail}".lower() for stem in stems) for fact in facts}
    return sorted((fact for fact in facts if scores[fact.id]), key=lambda fact: -scores[fact.id])


def _note(situation: Situation, note: Note) -> str:
    place = f" on {note.branch}" if note.branch not in ("", situation.branch) else ""
    text = f"Note [{short(note.id)}]{place}, {wording.byline(note, situation.now)}: {note.summary}"
    reasons = situation.drift[note.id].reasons
    return f"{text}\nSince then: {'; '.join(reasons)}." if reasons else text


def _unsaved(situation: Situation, work: Unsaved) -> str:
    host = situation.host_titles.get(work.host, work.host)
    place = f" on {work.branch}" if work.branch not in ("", situation.branch) else ""
    when, ending = ago(work.time, situation.now), wording.ENDINGS[work.ending]
    heading = f"Unsaved session [{work.id}], {host}{place}, {when}, {ending}"
    return wording.unsaved_text(work, _WHOLE, heading=heading).replace("\n  ", "\n")


def _beads(situation: Situation) -> list[str]:
    tracker = situation.tracker
    source = f"Bead ({tracker.source}, {ago(tracker.checked_at, situation.now)})" if tracker else ""
    return [f"{source}: {wording.bead_text(bead, _WHOLE)}" for bead in agenda.open_beads(situation)]
