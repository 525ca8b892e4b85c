"""Naming and composing a new session note."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

from onward.documents.line_scanner import inline
from onward.model.handoff import Handoff
from onward.model.ids import short
from onward.model.state import State
from onward.model.text import count, one_line
from onward.model.wording import item_line

SLUG_BYTES = 60
DRAFTED_HANDOFFS = 50
NAMED_HANDOFFS = 10
# The others are either history, which the body tells, or too short-lived for a note.
_STATE_KINDS = ("goal", "question", "task", "constraint", "verify")


def file_name(number: int, title: str, suffix: str) -> str:
    """A name that every file system accepts: `session-note-002-backoff-cap.md`."""
    words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", title).lower()).strip("-")
    slug = words.encode()[:SLUG_BYTES].decode(errors="ignore").strip("-")
    return "-".join(filter(None, (f"session-note-{number:03}", slug or "note", suffix))) + ".md"


def draft_body(handoffs: Sequence[Handoff], state: State) -> str:
    """A body to start from: what these handoffs said, oldest first, and what is open."""
    told = handoffs[-DRAFTED_HANDOFFS:]
    untold = len(handoffs) - len(told)
    lines = [f"- Before these: {count(untold, 'handoff')}, in `onward log`."] if untold else []
    for handoff in told:
        lines += [f"- {_line(handoff.summary)}"] if handoff.summary else []
        lines += [
            f"{'  ' if handoff.summary else ''}- {item_line(item, quote=_line)}" for item in handoff.items
        ]
    return (
        "\n".join(["## What happened", "", *lines, "", "## Current state", "", _open(state), ""])
        if lines
        else ""
    )


def compose(number: int, title: str, body: str, *, created: datetime, covered: Sequence[Handoff]) -> str:
    """The whole note. It may be published, so all that joins the body is a date and the handoffs' ids."""
    header = f"- Created: {created.isoformat(' ', 'seconds')}\n- Covers: {_coverage(covered)}"
    return f"# Session note {number:03}: {inline(title)}\n\n{header}\n\n{body}\n"


def mention(handoff: Handoff) -> str:
    """How a note names a handoff that it covers."""
    return f"`{short(handoff.id)}`"


def _coverage(handoffs: Sequence[Handoff]) -> str:
    if not handoffs:
        return "no new handoffs"
    days = " to ".join(dict.fromkeys(handoff.timestamp[:10] for handoff in (handoffs[0], handoffs[-1])))
    names = ["…"] * (len(handoffs) > NAMED_HANDOFFS) + list(map(mention, handoffs[-NAMED_HANDOFFS:]))
    return f"{count(len(handoffs), 'handoff')} of {days} (UTC): {', '.join(names)}"


def _open(state: State) -> str:
    lines = [f"- Open note: {_line(note.summary)}" for note in reversed(state.notes.values())]
    lines += [f"- {item_line(fact, quote=_line)}" for kind in _STATE_KINDS for fact in state.of_kind(kind)]
    return "\n".join(lines) or "Nothing under way."


def _line(text: str) -> str:
    return inline(one_line(text))
