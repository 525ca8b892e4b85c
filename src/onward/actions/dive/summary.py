"""A dive's working summary: all that a briefing draws on, uncut."""

from collections.abc import Iterable, Mapping, Sequence

from onward.actions.dive.report import EntryList
from onward.briefing import ranking
from onward.briefing.quotes import quote_text
from onward.briefing.render import brief
from onward.briefing.rules import rule_lines
from onward.briefing.situation import Situation
from onward.briefing.unsaved import finished_text, notice
from onward.documents.by_heading.parts import SortedDocument
from onward.model import wording
from onward.model.handoff import KINDS, MAX_BYTES
from onward.model.ids import short
from onward.model.reports import WORK
from onward.model.state import Note, OpenItem, applies_to
from onward.model.statuses import merge_statuses
from onward.model.times import ago

_HEADLINE_BUDGET = 1600
_WHOLE = 2 * MAX_BYTES
_LEADING_SESSION_BYTES = 5000
_SESSION_BYTES = 500


def summarise(situation: Situation, documents: Mapping[str, SortedDocument], budget: int) -> list[EntryList]:
    """The listings in the briefing's order of importance."""
    now = situation.now
    tasks = ranking.sort_tasks(situation)
    notes = sorted(situation.notes, key=lambda note: not applies_to(note, situation.branch))
    statuses = merge_statuses(situation.state, situation.statuses)
    decided = ranking.of_kind(situation, "decision")
    recent = [fact for fact in decided if now - fact.time < ranking.DECISIONS_LAST]
    older = [fact for fact in decided if now - fact.time >= ranking.DECISIONS_LAST]
    work, parts, sections = _documents(documents)
    leading, other_sessions = _sessions(situation, budget)
    quotes = [quote for quote in situation.quotes if quote.source not in documents]
    finished = [finished_text(situation, each, 200) for each in situation.recovery.finished]

    def listed(kind: str) -> EntryList:
        return EntryList(KINDS[kind].noun, fact_lines(situation, ranking.of_kind(situation, kind)))

    return [
        EntryList("headline", [brief(situation, _HEADLINE_BUDGET).headline]),
        EntryList("problem", [f"Problem: {problem}" for problem in situation.problems]),
        EntryList("constraint", rule_lines(situation)),
        listed("question"),
        EntryList("goal", [_goal(situation, goal) for goal in ranking.of_kind(situation, "goal")], each=800),
        EntryList("open note", [_note(situation, note) for note in notes], each=600),
        leading,
        EntryList("task", fact_lines(situation, [*tasks.blocked, *tasks.active, *tasks.pending])),
        work,
        other_sessions,
        EntryList("old task", fact_lines(situation, tasks.dormant)),
        EntryList("bead", _beads(situation)),
        EntryList("status line", [wording.status_text(status, _WHOLE, now=now) for status in statuses]),
        *map(listed, ("verify", "answer", "rejected", "finding")),
        EntryList("recent decision", fact_lines(situation, recent)),
        EntryList("older decision", fact_lines(situation, older)),
        parts,
        sections,
        EntryList("quote", [quote_text(quote, _WHOLE, now=now) for quote in quotes]),
        EntryList("ended branch", [wording.ended_text(each, _WHOLE, now=now) for each in situation.ended]),
        EntryList("finished session", [f"Finished lately: {text}" for text in finished]),
        EntryList("recent session", [f"Recent session: {title}" for title in situation.recovery.earlier]),
    ]


def fact_lines(situation: Situation, facts: Iterable[OpenItem]) -> list[str]:
    """Items in full, each with its age."""
    lines = []
    for fact in facts:
        text = wording.fact_text(
            fact,
            _WHOLE,
            branch=situation.branch,
            now=situation.now,
            me=situation.user,
            trunk=situation.default_branch,
        )
        status = f"{fact.status.capitalize()}: " if fact.status in ("active", "pending") else ""
        age = "" if fact.status == "blocked" else f" ({ago(fact.time, situation.now)})"
        lines.append(status + text + age)
    return lines


def facts_about(situation: Situation, terms: Sequence[str]) -> list[OpenItem]:
    """The decisions, findings, answers and rejections that hold any of the terms, the best first."""
    stems = {term[: max(len(term) - 3, 4)] for term in terms}
    facts = [fact for fact in reversed(situation.state.facts.values()) if KINDS[fact.kind].ages]
    scores = {fact.id: sum(stem in f"{fact.name} {fact.detail}".lower() for stem in stems) for fact in facts}
    return sorted((fact for fact in facts if scores[fact.id]), key=lambda fact: -scores[fact.id])


def _note(situation: Situation, note: Note) -> str:
    place = f" on {note.branch}" if not applies_to(note, situation.branch) else ""
    byline = wording.byline(note, situation.now, situation.user)
    text = f"Note [{short(note.id)}]{place}, {byline}: {note.summary}"
    reasons = situation.drift[note.id].reasons
    return f"{text}\nSince then: {'; '.join(reasons)}." if reasons else text


def _beads(situation: Situation) -> list[str]:
    tracker = situation.tracker
    source = f"Bead ({tracker.source}, {ago(tracker.checked_at, situation.now)})" if tracker else ""
    return [f"{source}: {wording.bead_text(bead, _WHOLE)}" for bead in ranking.open_beads(situation)]


def _goal(situation: Situation, goal: OpenItem) -> str:
    closing = wording.asides(goal, branch=situation.branch, now=situation.now, me=situation.user)
    return wording.goal_text(goal, situation.state, _WHOLE, closing=closing, later_steps=True).replace(
        "\n  ", "\n"
    )


def _sessions(situation: Situation, budget: int) -> tuple[EntryList, EntryList]:
    """The leading unfinished session, and the others. A digest chooses for itself what to drop."""
    most = max(min(_LEADING_SESSION_BYTES, budget // 4), _SESSION_BYTES // 2)
    notices = [
        notice(situation, work, _SESSION_BYTES if place else most).replace("\n  ", "\n")
        for place, work in enumerate(situation.recovery.unsaved)
    ]
    return (
        EntryList("unsaved session", notices[:1], each=2 * most, whole=True),
        EntryList("unsaved session", notices[1:], each=2 * _SESSION_BYTES),
    )


def _documents(documents: Mapping[str, SortedDocument]) -> tuple[EntryList, EntryList, EntryList]:
    """What people's documents say: of the work under way, in their other parts, and under other headings."""
    work: list[str] = []
    parts: list[str] = []
    sections: list[str] = []
    for path, reading in documents.items():
        for label, items in reading.parts.items():
            (work if label in WORK else parts).append("\n- ".join([f"From {path}, {label}:", *items]))
        for title, *lines in reading.rest:
            sections.append("\n".join([f"From {path}{f', {title}' if title else ''}:", *lines]))
    return (
        EntryList("document's part", work, each=1000),
        EntryList("document's part", parts, each=600),
        EntryList("document's section", sections, each=400),
    )
