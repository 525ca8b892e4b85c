"""Past sessions in words, for the command line and the MCP server."""

import time
from collections.abc import Sequence

from onward.hosts.registry import title_of
from onward.index.browse import TURNS_BEFORE, Excerpt, PastSession, ShownTurn
from onward.index.query import Hit
from onward.index.turns import QUOTE_HEADING
from onward.model.record import replace
from onward.model.text import count, size
from onward.model.times import from_iso
from onward.model.wording import fit, inert
from onward.sessions.account.telling import AGENTS_PARTS, USERS_PARTS
from onward.sessions.account.unsaved import Unsaved, account

SHOW_BYTES = 15_000  # hosts were seen to pass this much of a tool's output on whole
LAST_TURNS_BYTES = 6500
_FEWEST_TURNS_BYTES = 1500
_STATE_BYTES = 4000  # of an account, for all but the user's words
_A_LONG_MESSAGE = 700
_MARGIN = 1000  # turns may grow as they are printed
_REOPEN_BYTES = 250
_DIGEST_BYTES = SHOW_BYTES - 800 - _REOPEN_BYTES  # the rest is for the lines around it


class SessionExcerpt(Excerpt):
    """A session: its digest, and some of its turns."""

    digest: str = ""  # empty on a later page
    reopen: str = ""  # a command line that reopens it in its host


def origin(session: PastSession | Hit) -> str:
    """Where some text comes from: a host, a handoff, a session note's path, or a host's memory."""
    if session.kind == "note":
        return f"{title_of(session.host)}'s memory" if session.host else session.session
    return title_of(session.host) if session.kind == "session" else "Handoff"


def byline(session: PastSession | Hit, *, with_folder: bool) -> str:
    """`[7hq2x] Codex, 2026-03-04 09:15, main: Add retries`, in the user's zone."""
    parts = [origin(session)]
    if session.timestamp:
        parts.append(time.strftime("%Y-%m-%d %H:%M", time.localtime(from_iso(session.timestamp))))
    parts.append(session.branch)
    if with_folder:
        parts.append(session.folder)
    line = f"[{session.id}] " + ", ".join(fit(part, 100) for part in parts if part)
    if session.title and session.kind != "handoff":
        line += f": {fit(session.title, 80)}"
    return line


def room_for_turns(work: Unsaved | None) -> int:
    """The bytes for a session's last turns, which give way to the user's words and take what is left."""
    lines = work.lines() if work else ()
    words = sum(
        min(size(line.text), _A_LONG_MESSAGE) + size(line.label) for line in lines if line.part in USERS_PARTS
    )
    share = min(max(_DIGEST_BYTES - _STATE_BYTES - words, _FEWEST_TURNS_BYTES), LAST_TURNS_BYTES)
    if not work:
        return share
    return max(share, _DIGEST_BYTES - _MARGIN - size(account(work, _DIGEST_BYTES, "")))


def digest_text(work: Unsaved, turns: Sequence[ShownTurn] = ()) -> str:
    """A session's account at length. It leaves room for these turns, and does not repeat their replies."""
    room = _DIGEST_BYTES - sum(size(line) + 1 for turn in turns for line in _lines_of(turn))
    times = [from_iso(turn.timestamp) for turn in turns if turn.timestamp and turn.role == "agent"]
    repeated_from = min(times, default=float("inf"))
    lines = [line for line in work.lines() if line.part not in AGENTS_PARTS or line.time < repeated_from]
    if not any(line.part == "last words" for line in lines):
        for place, line in enumerate(lines):
            if line.label == "Then did":
                lines[place] = replace(line, label="After the last of its words below")
    return account(replace(work, lines=lambda: lines), room, "").removeprefix("\n")


def excerpt_text(excerpt: Excerpt) -> str:
    """A session's account if there is one, some of its turns, and how to read more."""
    session = excerpt.session
    heading = byline(session, with_folder=True)
    if session.turns:
        heading += f" ({count(session.turns, 'turn')})"
    opening = [QUOTE_HEADING, heading]
    turns = list(excerpt.turns)
    if not isinstance(excerpt, SessionExcerpt) or not excerpt.digest:
        return "\n".join(opening + _turn_lines(session, turns))

    opening.append(excerpt.digest)
    reopen = excerpt.reopen
    if reopen and inert(reopen) == reopen and size(reopen) <= _REOPEN_BYTES:  # exactly, or not at all
        opening.append(f"To reopen it: {reopen}")
    if turns and turns[0].number > 1:
        before = max(turns[0].number - TURNS_BEFORE - 1, 1)
        opening.append(f"The turns before these: onward show {session.id} --around {before}")
        opening.append(f"All from the start: onward show {session.id} --from 1")
    if turns:
        opening.append("Its last turns:")
    return "\n".join(opening + _turn_lines(session, turns))


def _turn_lines(session: PastSession, turns: Sequence[ShownTurn]) -> list[str]:
    lines = []
    for turn in turns:
        lines += _lines_of(turn)
    if turns and turns[-1].number < session.turns:
        lines.append(f"  Read on: onward show {session.id} --from {turns[-1].number + 1}")
    cut = [turn.number for turn in turns if turn.is_cut]
    if cut:
        lines.append(f"  A cut turn in full: onward show {session.id} --around {cut[0]} --json")
    return lines


def _lines_of(turn: ShownTurn) -> list[str]:
    first, *rest = [_indentation(line) + inert(line) for line in turn.text.split("\n")]
    return [f"  {turn.number} {turn.role}: {first}", *(f"    {line}".rstrip() for line in rest)]


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
