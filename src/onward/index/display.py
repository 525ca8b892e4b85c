"""Past sessions in words, for the command line and the MCP server."""

from __future__ import annotations

import time
from collections.abc import Sequence

from onward.hosts.registry import title_of
from onward.index.browse import PAGE_BYTES, Excerpt, PastSession, ShownTurn
from onward.index.query import Hit
from onward.index.turns import QUOTE_HEADING
from onward.model.text import count, size
from onward.model.times import from_iso
from onward.model.wording import fit, inert
from onward.sessions.account.unsaved import Unsaved, account

_REOPEN_BYTES = 250
_DIGEST_BYTES = PAGE_BYTES - 700 - _REOPEN_BYTES  # the rest is for the lines around it


class SessionExcerpt(Excerpt):
    """A session: its digest, and some of its turns."""

    session: PastSession
    turns: Sequence[ShownTurn]
    notices: Sequence[str] = ()
    digest: str = ""  # empty on a later page
    reopen: str = ""  # a command line that reopens it in its host


def byline(session: PastSession | Hit, *, with_folder: bool) -> str:
    """`[7hq2x] Codex, 2026-03-04 09:15, main: Add retries`, in the user's zone."""
    origins = {"session": title_of(session.host), "handoff": "Handoff", "note": session.session}
    when = session.timestamp and time.strftime("%Y-%m-%d %H:%M", time.localtime(from_iso(session.timestamp)))
    parts = [origins[session.kind], when, session.branch, session.folder if with_folder else ""]
    title = f": {fit(session.title, 80)}" if session.title and session.kind != "handoff" else ""
    return f"[{session.id}] {', '.join(fit(part, 100) for part in parts if part)}{title}"


def digest_text(work: Unsaved) -> str:
    """A session's digest at length."""
    return account(work, _DIGEST_BYTES, "").removeprefix("\n")


def excerpt_text(excerpt: Excerpt) -> str:
    """A session's digest if there is one, as many turns as fit on the page, and how to read more."""
    session = excerpt.session
    counted = f" ({count(session.turns, 'turn')})" if session.turns else ""
    opening = [QUOTE_HEADING, byline(session, with_folder=True) + counted]
    digest, reopen = (excerpt.digest, excerpt.reopen) if isinstance(excerpt, SessionExcerpt) else ("", "")
    # A command is given exactly or not at all.
    is_exact = reopen and inert(reopen) == reopen and size(reopen) <= _REOPEN_BYTES
    hints = [f"To reopen it: {reopen}"] * bool(is_exact)
    hints.append(f"To read its turns: onward show {session.id} --from 1")
    turns = list(excerpt.turns)
    while True:
        lines = [
            *opening,
            *([digest, *hints] if digest else []),
            *_turn_lines(session, turns),
        ]
        if not (digest and turns) or size("\n".join(lines)) < PAGE_BYTES:
            return "\n".join(lines)
        turns.pop()


def _turn_lines(session: PastSession, turns: Sequence[ShownTurn]) -> list[str]:
    lines = []
    for turn in turns:
        first, *rest = (_indentation(line) + inert(line) for line in turn.text.split("\n"))
        lines += [f"  {turn.number} {turn.role}: {first}", *(f"    {line}".rstrip() for line in rest)]
    if turns and (last := turns[-1].number) < session.turns:
        lines.append(f"  Read on: onward show {session.id} --from {last + 1}")
    if cut := [turn.number for turn in turns if turn.is_cut]:
        lines.append(f"  A cut turn in full: onward show {session.id} --around {cut[0]} --json")
    return lines


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
