"""Ranking sessions for a query, each with a snippet of its best turn and the reply that followed."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from unicodedata import normalize

from onward.index.browse import described
from onward.index.closed import closed_lines
from onward.index.filters import Selection, selected_roots
from onward.index.tokenize import STOPWORDS, match_expression
from onward.index.turns import Turn, read_turns
from onward.model.record import Record
from onward.model.text import clip, one_line, words_in
from onward.model.times import MINUTE, from_iso, to_iso
from onward.project.root import Project

ERROR_WEIGHT = 0.25
DECAY = 0.3  # each further passage of a session counts this much of the one before
PASSAGES_PER_RESULT = 50
SNIPPET_BYTES = 280
EXCHANGE_TURNS = 300  # how far a reply is looked for
BARE_REPLY = 40  # characters, as in "Done."
LATELY = 10 * MINUTE
CLOSED = "(closed)"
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
    reply: str = ""  # the opening of the agent's reply that ended that exchange, if it is a later turn
    reply_turn: int = 0
    closed: bool = False  # what matched is a handoff's item that no longer holds


def find_hits(
    database: sqlite3.Connection,
    terms: list[str],
    selection: Selection,
    limit: int,
    callers: Sequence[tuple[str, str]] = (),
    here: Project | None = None,
) -> list[Hit]:
    """The sessions, handoffs and notes that match best, best first.

    `callers` are the hosts and sessions that may be asking. The question that is being asked matches itself
    best of all, so it comes last.
    """
    stems = {term[: max(len(term) - 3, 4)] for term in terms if " " not in term}
    hits: dict[tuple[str, str, str], Hit] = {}
    echoes: list[Hit] = []
    asking = _open_questions(database, callers)
    for passage in _best_passages(database, terms, selection, limit, asking):
        hit = _hit(database, passage, stems, here)
        if _is_being_asked(passage, asking) or _is_unanswered_echo(hit, stems):
            echoes.append(hit)
        else:  # clones and work trees share handoffs and notes
            origin = {"session": hit.host, "note": hit.snippet}.get(hit.kind, "")
            hits.setdefault((hit.kind, hit.session, origin), hit)
        if len(hits) == limit or len(echoes) > 2 * limit:
            break
    return [*hits.values(), *echoes][:limit]


def _open_questions(database: sqlite3.Connection, callers: Sequence[tuple[str, str]]) -> dict[int, int]:
    """For each caller's thread, the number of its last prompt. Some hosts do not tell which session calls."""
    query = """
        SELECT id, (SELECT max(number) FROM turns WHERE thread = id AND role = 'user') FROM threads
        WHERE id = root AND kind = 'session' AND ?1 IN (host, '')
        AND iif(?2 = '', ended > ?3, ?2 IN (name, handle))
        ORDER BY ended DESC LIMIT 1
    """
    lately = time.time() - LATELY
    rows = (row for host, session in callers for row in database.execute(query, [host, session, lately]))
    return {thread: number for thread, number in rows if number}


def _best_passages(
    database: sqlite3.Connection, terms: list[str], selection: Selection, limit: int, asking: dict[int, int]
) -> list[sqlite3.Row]:
    values = [match_expression(terms), selected_roots(database, selection), selection.since, selection.until]
    by_root: dict[int, list[sqlite3.Row]] = {}
    questions: dict[int, sqlite3.Row] = {}
    for number, passage in enumerate(database.execute(_PASSAGES, values)):
        if number >= PASSAGES_PER_RESULT * limit and len(by_root) >= 2 * limit:
            break
        if _is_being_asked(passage, asking):
            questions.setdefault(passage["root"], passage)
        else:
            by_root.setdefault(passage["root"], []).append(passage)
    ranked = sorted(
        by_root.values(), key=lambda found: -sum(p["score"] * DECAY**n for n, p in enumerate(found))
    )
    return [found[0] for found in ranked] + [row for root, row in questions.items() if root not in by_root]


def _hit(database: sqlite3.Connection, passage: sqlite3.Row, stems: set[str], here: Project | None) -> Hit:
    turns = read_turns(database, passage["thread"], passage["first"], passage["last"])
    offset, turn = max(enumerate(turns), key=lambda pair: _matched(pair[1].text, stems))
    query = "SELECT * FROM threads WHERE id = ?"
    root, thread = (database.execute(query, [passage[name]]).fetchone() for name in ("root", "thread"))
    hit = Hit(
        **described(root), turn=passage["first"] + offset, role=turn.role, snippet=_snippet(turn.text, stems)
    )
    hit.id = thread["handle"]  # a subagent's turns are shown by its own id
    hit.timestamp = to_iso(turn.time) if turn.time else hit.timestamp
    if hit.kind == "handoff":
        _mark_closed(hit, turn, stems, here)
    elif reply := _reply(database, thread["id"], hit.turn, turn):
        hit.reply_turn, hit.reply = reply["number"], clip(one_line(reply["text"][:2000]), SNIPPET_BYTES)
    return hit


def _reply(database: sqlite3.Connection, thread: int, number: int, turn: Turn) -> sqlite3.Row | None:
    """The agent's last words of substance before the user spoke again."""
    query = """
        SELECT number, role, text FROM turns
        WHERE thread = ? AND number > ? AND number <= ? AND role IN ('user', 'agent') ORDER BY number
    """
    reply, has_spoken = None, turn.role == "agent"
    for row in database.execute(query, [thread, number, number + EXCHANGE_TURNS]):
        if row["role"] == "user" and has_spoken:
            break
        if row["role"] == "agent" and (len(row["text"]) > BARE_REPLY or not has_spoken):
            reply, has_spoken = row, True
    return reply


def _mark_closed(hit: Hit, turn: Turn, stems: set[str], here: Project | None) -> None:
    closed, lines = closed_lines(hit.session, hit.folder, here), turn.text.split("\n")
    best = max(lines, key=lambda line: (_matched(line, stems), line in closed))
    hit.closed = best in closed
    if hit.closed:
        hit.snippet = clip(f"{CLOSED} {_snippet(best, stems)}", SNIPPET_BYTES)
    elif closed:
        hit.snippet = _snippet(" ".join(line for line in lines if line not in closed), stems)


def _is_being_asked(passage: sqlite3.Row, asking: dict[int, int]) -> bool:
    return passage["thread"] in asking and passage["last"] >= asking[passage["thread"]]


def _is_unanswered_echo(hit: Hit, stems: set[str]) -> bool:
    """Whether a hit is a prompt that nothing has followed, and that was just typed or is the query itself."""
    if hit.role != "user" or hit.turn != hit.turns or _matched(hit.snippet, stems) < 0.8 * len(stems):
        return False
    is_fresh = hit.timestamp and from_iso(hit.timestamp) > time.time() - LATELY
    return bool(is_fresh) or len(words_in(hit.snippet) - STOPWORDS) <= len(stems) + 1


def _matched(text: str, stems: set[str]) -> int:
    folded = normalize("NFC", text).lower()
    return sum(stem in folded for stem in stems)


def _snippet(text: str, stems: set[str]) -> str:
    """The stretch that holds most of the words."""
    text = normalize("NFC", one_line(text))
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
