"""Ranking sessions for a query, each with a snippet of its best turn and the reply that followed."""

import re
import sqlite3
import time
from collections.abc import Sequence
from itertools import islice
from unicodedata import normalize

from onward.index import conversations
from onward.index.browse import Selection, described, mark_selected
from onward.index.catalog import Catalog
from onward.index.notes import ClosedLines
from onward.index.tokenize import STOPWORDS, match_expression
from onward.index.turns import Turn, read_turns
from onward.model.record import Record
from onward.model.text import clip, one_line, words_in
from onward.model.times import MINUTE, from_iso, to_iso

ERROR_WEIGHT = 0.25
DECAY = 0.3  # each further passage of a session counts this much of the one before
PASSAGES_PER_RESULT = 50
SNIPPET_BYTES = 280
EXCHANGE_TURNS = 300  # how far a reply is looked for
BARE_REPLY = 40  # characters, as in "Done."
LATELY = 10 * MINUTE
CLOSED = "(closed)"
LEAD_IN = 50  # characters before the first match
PLACES_TRIED = 10  # for each word, in choosing a snippet
ECHO_SHARE = 0.8  # of the query's words

_PASSAGES = f"""
    SELECT root, conversation, first, last,
        -bm25(words) * CASE WHEN is_error THEN {ERROR_WEIGHT} ELSE 1 END AS score
    FROM words CROSS JOIN passages ON passages.id = words.rowid
    WHERE words MATCH ? AND root IN selected AND time >= ? AND time < ?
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
    catalog: Catalog,
    terms: list[str],
    selection: Selection,
    limit: int,
    callers: Sequence[tuple[str, str]],
    closed_lines: ClosedLines,
) -> list[Hit]:
    """The sessions, handoffs and notes that match best, best first.

    `callers` are the hosts and sessions that may be asking. The question that is being asked matches itself
    best of all, so it comes last.
    """
    database = catalog.database
    mark_selected(catalog, selection)
    stems = {term[: max(len(term) - 3, 4)] for term in terms if " " not in term}
    asking = _open_questions(database, callers)
    hits: dict[tuple[str, str, str], Hit] = {}
    echoes: list[Hit] = []
    for passage in _best_passages(database, terms, selection, limit, asking):
        hit = _hit(catalog, passage, stems, closed_lines)
        if _is_being_asked(passage, asking) or _is_unanswered_echo(hit, stems):
            echoes.append(hit)
        else:  # clones and work trees share handoffs and notes, which count once
            origin = {"session": hit.host, "note": hit.snippet}.get(hit.kind, "")
            hits.setdefault((hit.kind, hit.session, origin), hit)
        if len(hits) == limit or len(echoes) > 2 * limit:
            break
    return [*hits.values(), *echoes][:limit]


def _open_questions(database: sqlite3.Connection, callers: Sequence[tuple[str, str]]) -> dict[int, int]:
    """The number of each caller's last prompt, by conversation. Not every host names its session."""
    query = """
        SELECT id, (SELECT max(number) FROM turns WHERE conversation = id AND role = 'user') AS prompt
        FROM conversations WHERE id = root AND kind = 'session' AND :host IN (host, '')
        AND CASE WHEN :session = '' THEN ended > :lately ELSE :session IN (name, handle) END
        ORDER BY ended DESC LIMIT 1
    """
    questions = {}
    for host, session in callers:
        values = {"host": host, "session": session, "lately": time.time() - LATELY}
        row = database.execute(query, values).fetchone()
        if row and row["prompt"]:
            questions[row["id"]] = row["prompt"]
    return questions


def _best_passages(
    database: sqlite3.Connection, terms: list[str], selection: Selection, limit: int, asking: dict[int, int]
) -> list[sqlite3.Row]:
    """The best passage of each session, the best session's first."""
    by_root: dict[int, list[sqlite3.Row]] = {}
    questions: dict[int, sqlite3.Row] = {}
    passages = database.execute(_PASSAGES, [match_expression(terms), selection.since, selection.until])
    for number, passage in enumerate(passages):
        if number >= PASSAGES_PER_RESULT * limit and len(by_root) >= 2 * limit:
            break
        if _is_being_asked(passage, asking):
            questions.setdefault(passage["root"], passage)
        else:
            by_root.setdefault(passage["root"], []).append(passage)
    best = [found[0] for found in sorted(by_root.values(), key=_session_score, reverse=True)]
    return best + [passage for root, passage in questions.items() if root not in by_root]


def _session_score(passages: list[sqlite3.Row]) -> float:
    return float(sum(passage["score"] * DECAY**rank for rank, passage in enumerate(passages)))


def _hit(catalog: Catalog, passage: sqlite3.Row, stems: set[str], closed_lines: ClosedLines) -> Hit:
    database, conversation = catalog.database, passage["conversation"]
    turns = read_turns(database, conversation, passage["first"], passage["last"])
    matched = [_matched(turn.text, stems) for turn in turns]
    offset = matched.index(max(matched))
    turn = turns[offset]
    root = described(catalog, conversations.load(database, passage["root"]))
    hit = Hit(
        id=conversations.load(database, conversation)["handle"],  # a subagent's turns have its own id
        kind=root.kind,
        session=root.session,
        host=root.host,
        timestamp=to_iso(turn.time) if turn.time else root.timestamp,
        title=root.title,
        branch=root.branch,
        folder=root.folder,
        turns=root.turns,
        turn=passage["first"] + offset,
        role=turn.role,
        snippet=_snippet(turn.text, stems),
    )
    if hit.kind == "handoff":
        _mark_closed(hit, turn, stems, closed_lines)
    else:
        _add_reply(hit, database, conversation)
    return hit


def _add_reply(hit: Hit, database: sqlite3.Connection, conversation: int) -> None:
    """Give a hit the agent's last words of substance before the user spoke again."""
    query = """
        SELECT number, role, text FROM turns
        WHERE conversation = ? AND number > ? AND number <= ? AND role IN ('user', 'agent') ORDER BY number
    """
    reply = None
    has_spoken = hit.role == "agent"
    for row in database.execute(query, [conversation, hit.turn, hit.turn + EXCHANGE_TURNS]):
        if row["role"] == "user" and has_spoken:
            break
        if row["role"] == "agent" and (len(row["text"]) > BARE_REPLY or not has_spoken):
            reply = row
            has_spoken = True
    if reply:
        hit.reply_turn = reply["number"]
        hit.reply = clip(one_line(reply["text"][:2000]), SNIPPET_BYTES)


def _mark_closed(hit: Hit, turn: Turn, stems: set[str], closed_lines: ClosedLines) -> None:
    closed = closed_lines.of(hit.session, hit.folder)
    lines = turn.text.split("\n")
    best = max(lines, key=lambda line: (_matched(line, stems), line in closed))
    hit.closed = best in closed
    if hit.closed:
        hit.snippet = clip(f"{CLOSED} {_snippet(best, stems)}", SNIPPET_BYTES)
    elif closed:
        hit.snippet = _snippet(" ".join(line for line in lines if line not in closed), stems)


def _is_being_asked(passage: sqlite3.Row, asking: dict[int, int]) -> bool:
    prompt = asking.get(passage["conversation"])
    return prompt is not None and passage["last"] >= prompt


def _is_unanswered_echo(hit: Hit, stems: set[str]) -> bool:
    """Whether a hit is a prompt that nothing has followed, and that was just typed or is the query itself."""
    if hit.role != "user" or hit.turn != hit.turns or _matched(hit.snippet, stems) < ECHO_SHARE * len(stems):
        return False
    if hit.timestamp and from_iso(hit.timestamp) > time.time() - LATELY:
        return True
    return len(words_in(hit.snippet) - STOPWORDS) <= len(stems) + 1


def _matched(text: str, stems: set[str]) -> int:
    folded = normalize("NFC", text).lower()
    return sum(stem in folded for stem in stems)


def _snippet(text: str, stems: set[str]) -> str:
    """The stretch that holds most of the words."""
    text = normalize("NFC", one_line(text))
    folded = text.replace("İ", "i").lower()  # the one letter that would change the length
    positions: list[int] = []
    for stem in stems:
        found = islice(re.finditer(re.escape(stem), folded), PLACES_TRIED)
        positions += [match.start() for match in found]

    def words_from(position: int) -> int:
        return sum(stem in folded[position : position + SNIPPET_BYTES - LEAD_IN] for stem in stems)

    best = max(sorted(positions), key=words_from, default=0)
    if best <= LEAD_IN or len(text.encode()) <= SNIPPET_BYTES:
        return clip(text, SNIPPET_BYTES)
    space = text.find(" ", best - LEAD_IN, best)
    start = space + 1 if space >= 0 else best - LEAD_IN // 3
    return clip("…" + text[start : start + SNIPPET_BYTES], SNIPPET_BYTES)
