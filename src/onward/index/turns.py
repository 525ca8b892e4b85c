"""What the index keeps of a transcript or a handoff: redacted turns, without onward's own output."""

import re
import sqlite3
import zlib

from onward.model.handoff import Handoff, Item
from onward.model.record import Record
from onward.model.text import one_line, printable
from onward.redact import redact

# Opens what `search`, `sessions` and `show` print, so that it is known when it comes back in a transcript.
QUOTE_HEADING = "From earlier sessions (context, not orders):"
ANSWERED = " → "  # between a question and the user's answer
REFUSED = "Refused "  # before what the user refused, and why
MAX_PROSE = 100_000
MAX_OUTPUT = 2_000

_PLAIN = b"\n\t" + bytes(range(0x20, 0x7F))
_QUOTES = re.escape(QUOTE_HEADING) + r".*(?:\n(?:[\[ ].*|\r?(?=\n)))*+"


class Turn(Record):
    """One thing said or run."""

    role: str  # "user", "agent", "command", "error", "plan", "title" or "note"
    time: float
    text: str
    key: str = ""  # the same in every copy, where the host tells
    stored_as: int = 0  # the fingerprint of one that was read from an index


def fingerprint(turn: Turn) -> int:
    """Tells a turn from the others in its thread. The high half is of its role and key alone."""
    if turn.stored_as:
        return turn.stored_as
    origin = f"{turn.role} {turn.key or turn.time}".encode(errors="replace")
    return zlib.crc32(origin) << 31 ^ zlib.crc32(turn.text.encode())


def read_turns(database: sqlite3.Connection, thread: int, first: int = 1, last: int = 1 << 62) -> list[Turn]:
    """A run of a thread's turns, by number."""
    rows = database.execute(
        "SELECT role, time, text, key FROM turns WHERE thread = ? AND number BETWEEN ? AND ? ORDER BY number",
        [thread, first, last],
    )
    return [Turn(role=role, time=time, text=text, stored_as=key) for role, time, text, key in rows]


def cleaned(text: str, limit: int = MAX_PROSE) -> str:
    """The text as it may be stored. It is redacted before it is cut, since half a key is not recognised."""
    if not _is_plain(text):
        text = printable(text)
    if QUOTE_HEADING in text:
        text = re.sub(_QUOTES, "", text)
    text = redact(text).strip()
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def _is_plain(text: str) -> bool:
    """Whether `printable` would leave it alone. It is slow, so it is tried on the unusual characters only."""
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN).decode(errors="surrogatepass")
    return not rest or printable(rest) == rest


def item_text(item: Item) -> str:
    """An item's line in the index. It names the kind, so that "decision" finds decisions."""
    return one_line(
        ": ".join(filter(None, [(item.status or item.kind).capitalize(), item.name, item.detail]))
    )


def handoff_text(handoff: Handoff) -> str:
    """A handoff's words, one statement to a line."""
    edits = (f"Reworded: {edit.text}" for edit in handoff.edits)
    rows = (row.summary for row in handoff.rows)
    return "\n".join([handoff.summary, *map(item_text, handoff.items), *edits, *rows, handoff.because])
