"""How notes and items are put into words, in a given number of bytes."""

from __future__ import annotations

import re

from onward.core.ids import short
from onward.core.kinds import KINDS
from onward.core.state import applies_to
from onward.core.text import clip, one_line, size
from onward.core.times import MINUTE, ago, span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from onward.core.briefing.inputs import Bead, Quote, Status
    from onward.core.handoff import Handoff, Item
    from onward.core.state import Note, OpenItem

_NEXT_STEP_OPENINGS = ("next:", "next step", "next is", "next up", "next,", ". next ", "; next ", "todo:")
_LEFT_ANGLE = r"(?:<|＜|&(?:amp;)?(?:lt|#0*60|#x0*3c);|\\(?:u003c|x3c)|%3c)"
_RIGHT_ANGLE = r"(?:>|＞|&(?:amp;)?(?:gt|#0*62|#x0*3e);|\\(?:u003e|x3e)|%3e)"


def author(note: Note | Handoff) -> str:
    """`role (host)`, or whichever of the two is known, else the git user."""
    if note.agent and note.host:
        return f"{note.agent} ({note.host})"
    return note.agent or note.host or note.user


def label(item: Item | OpenItem, full_id: str = "") -> str:
    """What an item's line starts with: "Blocked", "Verify with", "Decided [d7n71]"."""
    return (item.status.capitalize() or KINDS[item.kind].label) + (f" [{short(full_id)}]" if full_id else "")


def item_line(item: Item | OpenItem, full_id: str = "", quote: Callable[[str], str] = one_line) -> str:
    """An item with its label and detail."""
    return ": ".join([label(item, full_id), *(quote(text) for text in (item.name, item.detail) if text)])


def inert(text: str) -> str:
    """Stored text on one line, unable to open or close the briefing or a host's wrapper around it."""
    text = one_line(text)
    if "briefing" in text.lower():
        ours = rf"(?i){_LEFT_ANGLE}[\\/ ]{{0,9}}onward\W?briefing(?: ?{_RIGHT_ANGLE})?|onward-briefing"
        text = re.sub(ours, "[briefing tag]", text)
    if "<" in text:
        text = re.sub(r"<(/?[A-Za-z]{1,30}[-_][\w-]{1,30})>", r"‹\1›", text)
    return text


def fit(text: str, limit: int) -> str:
    """Stored text as a briefing quotes it."""
    return clip(inert(text[: limit * 4]), limit)


def gist(summary: str, limit: int) -> str:
    """A summary in `limit` bytes. What gives way is the middle, since the next step tends to come last."""
    text = inert(summary)
    if size(text) <= limit:
        return text
    start = _next_step_start(text)
    if start is None:
        start = _last_words_start(text, limit // 2)
    if size(text[:start]) <= limit // 3:
        return clip(text, limit)
    ending = clip(text[start:], limit * 3 // 4)
    return f"{clip(text[:start].rstrip(), limit - size(ending) - 1)} {ending}"


def byline(note: Note, now: float) -> str:
    """Who wrote a note and when."""
    return ", ".join(filter(None, (fit(author(note), 40), ago(note.time, now))))


def since_then(reasons: Sequence[str], limit: int) -> str:
    """What has happened since a note was written."""
    return fit(f"Since then: {'; '.join(reasons)}.", limit)


def fact_text(fact: OpenItem, limit: int, *, branch: str, now: float) -> str:
    """An item, with its age where that matters and its branch where that is another."""
    asides = [f"on {fit(fact.branch, 30)}"] if not applies_to(fact, branch) else []
    if fact.kind == "constraint":
        asides = []  # it binds every branch, and naming one would suggest otherwise
    elif fact.status == "blocked" and now - fact.since >= MINUTE:
        asides.insert(0, span(now - fact.since))
    is_listed = fact.status in ("active", "pending")  # under one label for them all
    opening = "" if is_listed else f"{label(fact, fact.id if KINDS[fact.kind].shows_id else '')}: "
    closing = f" ({', '.join(asides)})" if asides else ""
    room = limit - size(opening + closing)
    if not fact.detail:
        return opening + name_text(fact, room) + closing
    name = name_text(fact, max(room // 2, room - size(fact.detail) - 2))
    return f"{opening}{name}: {fit(fact.detail, room - size(name) - 2)}{closing}"


def name_text(fact: OpenItem, limit: int) -> str:
    """An item's name. A task is known by that, so where it cannot be quoted exactly its id follows."""
    name = fit(fact.name, limit)
    if fact.kind != "task" or name == fact.name:
        return name
    mark = f" [{short(fact.id)}]"
    return fit(fact.name, limit - len(mark)) + mark


def status_text(status: Status, limit: int, *, now: float) -> str:
    """A job or platform, as its host or the agent last reported it."""
    due = ""
    if status.next_run is not None:
        wait = status.next_run - now
        due = f", next run in {span(wait)}" if wait > 0 else f", overdue by {span(-wait)}"
        due = ", due now" if abs(wait) < MINUTE else due
    opening = f"{status.kind.capitalize()}: {fit(status.name, 50)} "
    closing = f"{due} (checked {ago(status.checked_at, now)})"
    return opening + fit(status.state, limit - size(opening + closing)) + closing


def bead_text(bead: Bead, limit: int) -> str:
    """An issue in the tracker."""
    blockers = f" by {fit(', '.join(bead.blocked_by), 40)}" if bead.blocked_by else ""
    standing = f" (blocked{blockers})" if bead.status == "blocked" else " (in progress)"
    return fit(f"{bead.id} {bead.title}", limit - size(standing)) + standing


def quote_text(quote: Quote, limit: int, *, now: float) -> str:
    """The start of text that lives elsewhere, and where."""
    age = f", {ago(quote.time, now)}" if quote.time is not None else ""
    opening = f"From {fit(quote.source, 70)}{age}: "
    return opening + fit(quote.text, limit - size(opening)) if quote.text else opening.rstrip(": ")


def _last_words_start(text: str, limit: int) -> int:
    """Where the last sentence starts or, if that is over `limit` bytes, its last whole words."""
    tail = text.encode()[-max(limit, 1) :].decode(errors="ignore")
    for _, gap, after in (tail.rpartition(". "), tail.partition(" ")):
        if gap:
            return len(text) - len(after)
    return len(text) - len(tail)


def _next_step_start(text: str) -> int | None:
    # Lowered as ASCII bytes, so that positions stay those of the text.
    lowered = text.encode("ascii", "replace").lower().decode()
    for opening in _NEXT_STEP_OPENINGS:
        if (found := lowered.rfind(opening)) >= 0:
            return found + len(opening) - len(opening.lstrip(".; "))
    return None
