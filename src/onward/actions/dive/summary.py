"""A dive's working summary: all that a briefing draws on, uncut."""

from collections.abc import Iterable, Sequence

from onward.actions.dive.report import Listing
from onward.briefing import ranking
from onward.briefing.quotes import quote_text
from onward.briefing.render import brief, rule_lines
from onward.briefing.situation import Situation
from onward.briefing.unsaved import finished_text, mention, notice
from onward.model import wording
from onward.model.handoff import KINDS, MAX_BYTES
from onward.model.ids import short
from onward.model.state import Note, OpenItem, applies_to
from onward.model.statuses import merge_statuses
from onward.model.times import ago

_HEADLINE_BUDGET = 1600
_WHOLE = 2 * MAX_BYTES
_LEADING_SESSION_BYTES = 5000
_SESSION_BYTES = 500


def summarise(situation: Situation, budget: int) -> list[Listing]:
    """The listings in the briefing's order of importance."""
    now = situation.now
    tasks = ranking.sort_tasks(situation)
    notes = sorted(situation.notes, key=lambda note: not applies_to(note, situation.branch))
    statuses = merge_statuses(situation.state, situation.statuses)
    decided = ranking.of_kind(situation, "decision")
    recent = [item for item in decided if now - item.time < ranking.DECISIONS_LAST]
    older = [item for item in decided if now - item.time >= ranking.DECISIONS_LAST]
    leading, other_sessions = _sessions(situation, budget)
    quotes = [quote for quote in situation.quotes if not quote.passages]
    finished = [finished_text(situation, each, 200) for each in situation.recovery.finished]

    def listed(kind: str) -> Listing:
        return item_listing(KINDS[kind].noun, situation, ranking.of_kind(situation, kind))

    return [
        Listing("headline", [brief(situation, _HEADLINE_BUDGET).headline]),
        Listing("problem", [f"Problem: {problem}" for problem in situation.problems]),
        Listing("constraint", rule_lines(situation)),
        listed("question"),
        Listing("goal", [_goal(situation, goal) for goal in ranking.of_kind(situation, "goal")], each=800),
        Listing("open note", [_note(situation, note) for note in notes], each=600),
        leading,
        item_listing("task", situation, [*tasks.blocked, *tasks.active, *tasks.pending]),
        _documents(situation, budget),
        other_sessions,
        item_listing("old task", situation, tasks.dormant),
        Listing("bead", _beads(situation)),
        Listing("status line", [wording.status_text(status, _WHOLE, now=now) for status in statuses]),
        *map(listed, ("verify", "answer", "rejected", "finding")),
        item_listing("recent decision", situation, recent),
        item_listing("older decision", situation, older),
        Listing("quote", [quote_text(quote, _WHOLE, now=now) for quote in quotes]),
        Listing("ended branch", [wording.ended_text(each, _WHOLE, now=now) for each in situation.ended]),
        Listing("finished session", [f"Finished lately: {text}" for text in finished]),
        Listing("recent session", [f"Recent session: {title}" for title in situation.recovery.earlier]),
    ]


def item_listing(noun: str, situation: Situation, items: Iterable[OpenItem]) -> Listing:
    """Items in full, each with its age."""
    lines = []
    for item in items:
        text = wording.fact_text(
            item,
            _WHOLE,
            branch=situation.branch,
            now=situation.now,
            me=situation.user,
            trunk=situation.default_branch,
        )
        if item.status in ("active", "pending"):
            text = f"{item.status.capitalize()}: {text}"
        if item.status != "blocked":
            text += f" ({ago(item.time, situation.now)})"
        lines.append(text)
    return Listing(noun, lines, is_redacted=True)  # as every handoff is when it is read


def items_about(situation: Situation, terms: Sequence[str]) -> list[OpenItem]:
    """The decisions, findings, answers and rejections that hold any of the terms, the best first."""
    stems = {term[: max(len(term) - 3, 4)] for term in terms}
    items = [item for item in reversed(situation.state.facts.values()) if KINDS[item.kind].ages]
    scores = {}
    for item in items:
        text = f"{item.name} {item.detail}".lower()
        scores[item.id] = sum(stem in text for stem in stems)
    matching = [item for item in items if scores[item.id]]
    return sorted(matching, key=lambda item: -scores[item.id])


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
    text = wording.goal_text(goal, situation.state, _WHOLE, closing=closing, later_steps=True)
    return text.replace("\n  ", "\n")


def _sessions(situation: Situation, budget: int) -> tuple[Listing, Listing]:
    """The leading unfinished session, and the others. A digest chooses for itself what to drop."""
    most = max(min(_LEADING_SESSION_BYTES, budget // 4), _SESSION_BYTES // 2)
    notices: list[str] = []
    for work in situation.recovery.unsaved:
        if len(notices) * _SESSION_BYTES > budget // 6:  # that is more than their share already
            notices.append(mention(situation, work, _SESSION_BYTES))
        else:
            room = _SESSION_BYTES if notices else most
            notices.append(notice(situation, work, room).replace("\n  ", "\n"))
    return (
        Listing("unsaved session", notices[:1], each=2 * most, whole=True),
        Listing("unsaved session", notices[1:], each=2 * _SESSION_BYTES),
    )


def _documents(situation: Situation, budget: int) -> Listing:
    """The documents that people keep by hand, each made to fit, so that no sentence is cut later."""
    quotes = [quote for quote in situation.quotes if quote.passages]
    room = budget // (len(quotes) + 3)
    texts = [quote_text(quote, room, now=situation.now).replace("\n  ", "\n") for quote in quotes]
    return Listing("document", texts, each=2 * room, whole=True)
