"""What a dive found, and fitting that into a budget of bytes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from onward.core import wording
from onward.core.briefing import ranking
from onward.core.briefing.budget import Section, spend
from onward.core.briefing.inputs import Situation
from onward.core.briefing.render import brief
from onward.core.briefing.unsaved import notice
from onward.core.handoff import MAX_BYTES
from onward.core.ids import short
from onward.core.record import Record
from onward.core.redact import redact
from onward.core.state import Note, OpenItem, applies_to
from onward.core.text import clip, count, printable, size
from onward.core.times import ago
from onward.core.wording import fit, inert

SMALLEST_BUDGET = 1000
_HEADLINE_BUDGET = 1600
_DEEPEST_INDENT = 12
_WHOLE = 2 * MAX_BYTES


class EntryList:
    """Entries of one kind, best first. Each listing gets a fair share of the budget."""

    def __init__(self, noun: str, entries: Sequence[str], *, each: int = 300) -> None:
        self.noun = noun  # what one entry is, for counting those left out
        self.entries = [redact(printable(entry)) for entry in entries]
        self.each = each  # what an entry gets before any gets more


class Part(Record):
    """What one step found."""

    number: int  # 0 for what belongs to no step
    kind: str
    title: str
    listings: Sequence[EntryList]


def render(heading: str, parts: Sequence[Part], budget: int) -> str:
    """The parts under a heading, then what was left out. With a final newline it is within the budget."""
    indented = {listing: list(map(_indent, listing.entries)) for part in parts for listing in part.listings}
    room = budget
    while True:
        sections = {
            listing: Section(entries, _shorten, each=min(listing.each, budget // 20), essential=True)
            for listing, entries in indented.items()
        }
        spend([sections[listing] for listing in _by_importance(parts)], room)
        blocks = [heading, *(_block(part, sections) for part in parts), _footer(parts, sections, budget // 3)]
        text = "\n\n".join(filter(None, blocks))
        if size(text) < budget or room <= 0:
            return text
        room -= max(min(size(text) - budget, room // 4), budget // 100)


def _by_importance(parts: Sequence[Part]) -> list[EntryList]:
    """A line from each step, then the summary, which is what a briefing sends its reader here for."""
    ranked = sorted(parts, key=lambda part: part.kind != "summary")
    filled = [[listing for listing in part.listings if listing.entries] for part in ranked]
    return [
        *(first for each in filled for first in each[:1]),
        *(rest for each in filled for rest in each[1:]),
    ]


def _indent(entry: str) -> str:
    """Only the report's own lines start at the margin, so no quoted text can pose as one."""
    first, *rest = entry.strip("\n").split("\n")
    depths = (min(len(line) - len(line.lstrip(" ")), _DEEPEST_INDENT) for line in rest)
    lines = [f"    {' ' * depth}{inert(line)}" for depth, line in zip(depths, rest, strict=True)]
    return "\n".join([f"  {inert(first)}", *filter(str.strip, lines)])


def _shorten(entry: str, limit: int) -> str:
    return clip(entry, limit).replace("\n…", "…")


def _block(part: Part, sections: dict[EntryList, Section]) -> str:
    lines = [text for listing in part.listings for text in sections[listing].texts]
    return "\n".join([f"[{part.number or '-'}] {fit(part.title, 60)}", *lines]) if lines else ""


def _footer(parts: Sequence[Part], sections: dict[EntryList, Section], limit: int) -> str:
    left_out, cut = Counter[str](), Counter[str]()
    for listing, section in sections.items():
        left_out[listing.noun] += len(section.items) - len(section.texts)
        cut[listing.noun] += sum(map(str.__ne__, section.texts, section.items))
    left_out["whole step"] = sum(bool(part.number) and not _block(part, sections) for part in parts)
    clauses = [
        f"{label} {', '.join(count(number, noun) for noun, number in counts.most_common() if number)}."
        for label, counts in (("Left out:", left_out), ("Cut short:", cut))
        if counts.total()
    ]
    if not clauses:
        return "[End] Nothing was cut to fit the budget."
    return f"[End] {clip(' '.join(clauses), limit)} For more: onward dive --budget BYTES, or --json for all."


def summarise(situation: Situation) -> list[EntryList]:
    """The listings in the briefing's order of importance."""
    now, state = situation.now, situation.state
    tasks = ranking.sort_tasks(situation)
    notes = sorted(situation.notes, key=lambda note: not applies_to(note, situation.branch))
    statuses = ranking.merge_statuses(state, situation.statuses)
    decided = state.of_kind("decision")
    recent = [fact for fact in decided if now - fact.time < ranking.DECISIONS_LAST]
    older = [fact for fact in decided if now - fact.time >= ranking.DECISIONS_LAST]
    return [
        EntryList("headline", [brief(situation, _HEADLINE_BUDGET).headline]),
        EntryList("problem", [f"Problem: {problem}" for problem in situation.problems]),
        EntryList("constraint", fact_lines(situation, state.of_kind("constraint"))),
        EntryList("open note", [_note(situation, note) for note in notes], each=600),
        EntryList(
            "unsaved session",
            [notice(situation, w, _WHOLE).replace("\n  ", "\n") for w in situation.recovery.unsaved],
            each=900,
        ),
        EntryList("task", fact_lines(situation, [*tasks.blocked, *tasks.active, *tasks.pending])),
        EntryList("old task", fact_lines(situation, tasks.dormant)),
        EntryList("bead", _beads(situation)),
        EntryList("status line", [wording.status_text(status, _WHOLE, now=now) for status in statuses]),
        EntryList("verify command", fact_lines(situation, state.of_kind("verify"))),
        EntryList("rejection", fact_lines(situation, state.of_kind("rejected"))),
        EntryList("recent decision", fact_lines(situation, recent)),
        EntryList("older decision", fact_lines(situation, older)),
        EntryList("quote", [wording.quote_text(quote, _WHOLE, now=now) for quote in situation.quotes]),
        EntryList("recent session", [f"Recent session: {title}" for title in situation.recovery.recent]),
    ]


def fact_lines(situation: Situation, facts: Iterable[OpenItem]) -> list[str]:
    """Items in full, each with its age."""
    lines = []
    for fact in facts:
        text = wording.fact_text(fact, _WHOLE, branch=situation.branch, now=situation.now)
        status = f"{fact.status.capitalize()}: " if fact.status in ("active", "pending") else ""
        age = "" if fact.status == "blocked" else f" ({ago(fact.time, situation.now)})"
        lines.append(status + text + age)
    return lines


def facts_about(situation: Situation, terms: Sequence[str]) -> list[OpenItem]:
    """The standing decisions and rejections that hold any of the terms, those with the most first."""
    stems = {term[: max(len(term) - 3, 4)] for term in terms}
    facts = [*situation.state.of_kind("decision"), *situation.state.of_kind("rejected")]
    scores = {fact.id: sum(stem in f"{fact.name} {fact.detail}".lower() for stem in stems) for fact in facts}
    return sorted((fact for fact in facts if scores[fact.id]), key=lambda fact: -scores[fact.id])


def _note(situation: Situation, note: Note) -> str:
    place = f" on {note.branch}" if not applies_to(note, situation.branch) else ""
    text = f"Note [{short(note.id)}]{place}, {wording.byline(note, situation.now)}: {note.summary}"
    reasons = situation.drift[note.id].reasons
    return f"{text}\nSince then: {'; '.join(reasons)}." if reasons else text


def _beads(situation: Situation) -> list[str]:
    tracker = situation.tracker
    source = f"Bead ({tracker.source}, {ago(tracker.checked_at, situation.now)})" if tracker else ""
    return [f"{source}: {wording.bead_text(bead, _WHOLE)}" for bead in ranking.open_beads(situation)]
