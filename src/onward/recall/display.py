"""Past sessions in words, for the command line and the MCP server."""

import time

from onward.core.text import count
from onward.core.times import from_iso
from onward.core.wording import fit, inert
from onward.hosts.registry import title_of
from onward.recall.browse import Excerpt, PastSession
from onward.recall.index.turns import QUOTE_HEADING
from onward.recall.search import Hit


def byline(session: PastSession | Hit, *, with_folder: bool) -> str:
    """`[7hq2x] Codex, 2026-03-04 09:15, main: Add retries`, in the user's zone."""
    origins = {"session": title_of(session.host), "handoff": "Handoff", "note": session.session}
    when = session.timestamp and time.strftime("%Y-%m-%d %H:%M", time.localtime(from_iso(session.timestamp)))
    parts = [origins[session.kind], when, session.branch, session.folder if with_folder else ""]
    title = f": {fit(session.title, 80)}" if session.title and session.kind != "handoff" else ""
    return f"[{session.id}] {', '.join(fit(part, 100) for part in parts if part)}{title}"


def excerpt_text(excerpt: Excerpt) -> str:
    """A page of turns, and how to read more."""
    session, turns = excerpt.session, excerpt.turns
    lines = [QUOTE_HEADING, f"{byline(session, with_folder=True)} ({count(session.turns, 'turn')})"]
    for turn in turns:
        first, *rest = (_indentation(line) + inert(line) for line in turn.text.split("\n"))
        lines += [f"  {turn.number} {turn.role}: {first}", *(f"    {line}".rstrip() for line in rest)]
    more = []
    if turns and (last := turns[-1].number) < session.turns:
        more.append(f"Read on: onward show {session.id} --from {last + 1}")
    if cut := [turn.number for turn in turns if turn.is_cut]:
        more.append(f"A cut turn in full: onward show {session.id} --around {cut[0]} --json")
    return "\n".join([*lines, *(f"  {line}" for line in more)])


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
