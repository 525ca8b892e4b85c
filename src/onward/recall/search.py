"""Ranking sessions for a query, each with a snippet of its best turn."""

import sqlite3
from collections.abc import Iterator

from onward.core.record import Record
from onward.core.text import clip, one_line
from onward.core.times import to_iso
from onward.recall.browse import described
from onward.recall.filters import Selection, selected_roots
from onward.recall.index.threads import read_turns
from onward.recall.index.tokenize import match_expression

ERROR_WEIGHT = 0.25
DECAY = 0.3  # each further passage of a session counts this much of the one before
PASSAGES_PER_RESULT = 50
SNIPPET_BYTES = 280
LEAD_IN = 50  # characters before the first match

_PASSAGES = f"""
    SELECT root, thread, first, last, -bm25(words) * iif(is_error, {ERROR_WEIGHT}, 1) AS score
    FROM words CROSS JOIN passages ON passages.id = words.rowid
    WHERE words MATCH ? AND root IN (SELECT value FROM json_each(?)) AND time >= ? AND time < ?
    ORDER BY score DESC, time DESC
"""


class Hit(Record):
    """A session that matches, described as a PastSession is, and its best turn."""

    id: str
    kind: str
    session: str
    host: str
    timestamp: str | None  # of the turn
    title: str
    branch: str
    folder: str
    turns: int
    turn: int
    role: str
    snippet: str


def find_hits(database: sqlite3.Connection, terms: list[str], selection: Selection, limit: int) -> list[Hit]:
    """The sessions, handoffs and notes that match best, best first."""
    hits: dict[tuple[str, str, str], Hit] = {}
    for passage in _best_passages(database, terms, selection, limit):
        hit = _hit(database, passage, terms)
        origin = hit.host if hit.kind == "session" else hit.snippet
        hits.setdefault(
            (hit.kind, hit.session, origin), hit
        )  # clones and work trees share handoffs and notes
        if len(hits) == limit:
            break
    return list(hits.values())


def _best_passages(
    database: sqlite3.Connection, terms: list[str], selection: Selection, limit: int
) -> list[sqlite3.Row]:
    values = [match_expression(terms), selected_roots(database, selection), selection.since, selection.until]
    by_root: dict[int, list[sqlite3.Row]] = {}
    for number, passage in enumerate(database.execute(_PASSAGES, values)):
        if number >= PASSAGES_PER_RESULT * limit and len(by_root) >= 2 * limit:
            break
        by_root.setdefault(passage["root"], []).append(passage)
    ranked = sorted(
        by_root.values(), key=lambda found: -sum(p["score"] * DECAY**n for n, p in enumerate(found))
    )
    return [found[0] for found in ranked]


def _hit(database: sqlite3.Connection, passage: sqlite3.Row, terms: list[str]) -> Hit:
    stems = {term[: max(len(term) - 3, 4)] for term in terms if " " not in term}
    turns = read_turns(database, passage["thread"], passage["first"], passage["last"])
    offset, turn = max(enumerate(turns), key=lambda pair: sum(stem in pair[1].text.lower() for stem in stems))
    query = "SELECT * FROM threads WHERE id = ?"
    root, thread = (database.execute(query, [passage[name]]).fetchone() for name in ("root", "thread"))
    hit = Hit(
        **described(root), turn=passage["first"] + offset, role=turn.role, snippet=_snippet(turn.text, stems)
    )
    hit.id = thread["handle"]  # a subagent's turns are shown by its own id
    hit.timestamp = to_iso(turn.time) if turn.time else hit.timestamp
    return hit


def _snippet(text: str, stems: set[str]) -> str:
    """The stretch that holds most of the words."""
    text = one_line(text)
    folded = text.replace("İ", "i").lower()  # the one letter that would change the length
    reach = SNIPPET_BYTES - LEAD_IN
    positions = sorted(position for stem in stems for position in _first_few(folded, stem))
    best = max(positions, key=lambda at: sum(stem in folded[at : at + reach] for stem in stems), default=0)
    if best <= LEAD_IN or len(text.encode()) <= SNIPPET_BYTES:
        return clip(text, SNIPPET_BYTES)
    start = text.find(" ", best - LEAD_IN, best) + 1 or best - LEAD_IN // 3
    return clip("…" + text[start : start + SNIPPET_BYTES], SNIPPET_BYTES)


def _first_few(text: str, stem: str) -> Iterator[int]:
    position = -1
    for _ in range(10):
        if (position := text.find(stem, position + 1)) < 0:
            return
        yield position
