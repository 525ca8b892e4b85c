"""How a briefing words what people wrote in their own documents."""

from onward.model.excerpts import GAP, excerpt
from onward.model.reports import Quote
from onward.model.text import size
from onward.model.times import ago
from onward.model.wording import fit

_SHORTEST = 40


def quote_text(quote: Quote, limit: int, *, now: float) -> str:
    """Text that lives elsewhere, and where. A hand-kept document keeps its own lines and headings."""
    origin = f"{fit(quote.source, 70)}{_age(quote, now)}"
    if not quote.text:
        return f"Not quoted: {origin}"
    opening = f"From {origin}:"
    room = limit - size(opening)
    if not quote.passages:
        return f"{opening} {fit(quote.text, room - 1)}"
    return "\n  ".join([opening, *excerpt(quote.passages, room)])


def quote_line(quote: Quote, limit: int) -> str:
    """A hand-kept document on one line: `# Handoff … ## Next steps - Add jitter`. Empty if nothing fits."""
    lines = excerpt(quote.passages, limit)
    return " ".join(line.strip() for line in lines).removeprefix(GAP).strip()


def session_note_text(note: Quote, limit: int, *, now: float) -> str:
    """A session note's title, and where to read it."""
    opening = f"Session note{_age(note, now)}: "
    closing = f" ({fit(note.source, 100)})"
    return opening + fit(note.text, max(limit - size(opening + closing), _SHORTEST)) + closing


def _age(quote: Quote, now: float) -> str:
    return f", {ago(quote.time, now)}" if quote.time is not None else ""
