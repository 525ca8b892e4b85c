"""Writing a conversation into the index, and erasing one.

A conversation is a session, one of its subagents, a handoff or a session note. Its root is the session that
a subagent worked for, or else the conversation itself.
"""

import sqlite3
from collections.abc import Collection, Iterable, Sequence

from onward.hosts.transcripts.entries import written_plan
from onward.index.schema import LAST_YEAR, remove_copies
from onward.index.turns import ANSWERED, REFUSED, Turn, add_passages, fingerprint, read_turns, remove_passages
from onward.model.ids import session_handle
from onward.model.text import clip, one_line, printable
from onward.sessions.account.quoting import says_something, title_of

OPENING_TURNS = 40  # these give its title, and tell whether it did any work
TITLE_BYTES = 200
_SHORT_REPLY = 200  # characters
_REQUEST_READ = 2000  # characters


def add(
    database: sqlite3.Connection, key: str, *, kind: str, host: str, name: str, handle: str, root: int = 0
) -> int:
    """The id of the conversation with this key, which is created if it is new."""
    known = database.execute("SELECT id FROM conversations WHERE key = ?", [key]).fetchone()
    if known:
        return int(known["id"])
    conversation = database.execute(
        "INSERT INTO conversations (key, kind, host, name, handle) VALUES (?, ?, ?, ?, ?)",
        [key, kind, one_line(host), one_line(name), handle],
    ).lastrowid
    assert conversation
    database.execute("UPDATE conversations SET root = ? WHERE id = ?", [root or conversation, conversation])
    return conversation


def add_session(database: sqlite3.Connection, host: str, session: str, subagent: str = "") -> int:
    """The id of a session or of one of its subagents, which is created if it is new."""
    key, handle = session_key(host, session), session_handle(host, session)
    root = add(database, key, kind="session", host=host, name=session, handle=handle)
    if not subagent:
        return root
    key, handle = session_key(host, session, subagent), session_handle(host, f"{session}/{subagent}")
    return add(database, key, kind="session", host=host, name=session, handle=handle, root=root)


def session_key(host: str, session: str, subagent: str = "") -> str:
    """The key of a session's conversation, or of its subagent's."""
    return printable(f"{host}\t{session}/{subagent}" if subagent else f"{host}\t{session}")


def load(database: sqlite3.Connection, conversation: int) -> sqlite3.Row:
    """A conversation's own row."""
    row: sqlite3.Row = database.execute("SELECT * FROM conversations WHERE id = ?", [conversation]).fetchone()
    return row


def under_roots(database: sqlite3.Connection, roots: Iterable[int]) -> list[sqlite3.Row]:
    """These conversations, with their subagents."""
    rows: list[sqlite3.Row] = []
    for root in roots:
        rows += database.execute("SELECT * FROM conversations WHERE root = ?", [root])
    return rows


def set_start(database: sqlite3.Connection, conversation: int, folder: str, owner: str) -> None:
    """Note the folder where a conversation started, and the project that held it."""
    update = "UPDATE conversations SET folder = ?, owner = ? WHERE id = ?"
    database.execute(update, [folder, owner, conversation])
    add_visit(database, conversation, folder)


def add_visit(database: sqlite3.Connection, conversation: int, folder: str) -> None:
    """Note a folder that a conversation worked in."""
    if folder:
        database.execute("INSERT OR IGNORE INTO visits VALUES (?, ?)", [conversation, folder])


def visits_of(database: sqlite3.Connection, root: int) -> set[str]:
    """The folders that a session or its subagents worked in."""
    query = "SELECT visits.folder FROM conversations JOIN visits ON conversation = id WHERE root = ?"
    return {row["folder"] for row in database.execute(query, [root])}


def set_branch(database: sqlite3.Connection, conversation: int, branch: str) -> None:
    """Note a branch that a conversation worked on. It is found by all of them, and shown with the last."""
    database.execute("INSERT OR IGNORE INTO branches VALUES (?, ?)", [one_line(branch), conversation])
    database.execute("UPDATE conversations SET branch = ? WHERE id = ?", [one_line(branch), conversation])


def last_said(database: sqlite3.Connection, conversation: int) -> str:
    """The agent's last words, which may be a question that asks for a secret."""
    query = "SELECT text FROM turns WHERE conversation = ? AND role = 'agent' ORDER BY number DESC"
    row = database.execute(query, [conversation]).fetchone()
    return row["text"] if row else ""


def add_turns(database: sqlite3.Connection, conversation: int, turns: Iterable[Turn]) -> None:
    """Append the turns that the conversation does not have yet, and make them searchable."""
    row = load(database, conversation)
    before = row["turns"]
    stored = "SELECT 1 FROM turns WHERE conversation = ? AND key = ?"
    new: dict[int, Turn] = {}
    for turn in turns:
        if not 0 < turn.time < LAST_YEAR:
            turn.time = 0
        key = fingerprint(turn)
        is_stored = before and database.execute(stored, [conversation, key]).fetchone()
        if turn.text and not is_stored:
            new.setdefault(key, turn)
    if not new:
        return

    rows = []
    for number, (key, turn) in enumerate(new.items(), before + 1):
        rows.append((conversation, number, key, turn.time, turn.role, turn.text))
    database.executemany("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)", rows)
    # The last passage may have room left, and results must not depend on when the index was updated.
    added = list(new.values())
    reopened = remove_passages(database, conversation, since=before)
    add_passages(database, conversation, row["root"], before - len(reopened) + 1, reopened + added)
    _describe(database, conversation, before, added)


def replace_turns(database: sqlite3.Connection, conversation: int, kept: int, turns: Iterable[Turn]) -> None:
    """Keep a conversation's first turns, and put these in place of the rest."""
    root = load(database, conversation)["root"]
    reopened = remove_passages(database, conversation, since=kept)
    database.execute("DELETE FROM turns WHERE conversation = ? AND number > ?", [conversation, kept])
    add_passages(database, conversation, root, kept - len(reopened) + 1, reopened)
    database.execute("UPDATE conversations SET started = NULL, ended = 0 WHERE id = ?", [conversation])
    _describe(database, conversation, 0, read_turns(database, conversation, 1, kept))
    add_turns(database, conversation, turns)


def _describe(database: sqlite3.Connection, conversation: int, before: int, added: list[Turn]) -> None:
    """Bring a conversation's own row up to date with the turns that follow its first `before`."""
    opening = read_turns(database, conversation, 1, min(before, OPENING_TURNS))
    opening += added[: OPENING_TURNS - len(opening)]
    query = "SELECT text FROM turns WHERE conversation = ? AND role = 'title' ORDER BY number DESC"
    given = database.execute(query, [conversation]).fetchone()
    title = given["text"] if given else _title_from(opening)
    times = [turn.time for turn in added if turn.time]
    database.execute(
        "UPDATE conversations SET turns = :turns, title = :title, idle = :idle,"
        " started = coalesce(nullif(started, 0), :started), ended = max(ended, :ended) WHERE id = :id",
        {
            "id": conversation,
            "turns": before + len(added),
            "title": clip(one_line(title[: 2 * TITLE_BYTES]), TITLE_BYTES),
            "idle": _is_idle(opening),
            "started": min(times, default=0),
            "ended": max(times, default=0),
        },
    )


def _title_from(opening: Sequence[Turn]) -> str:
    """The title of the first request or plan that gives one, else of the agent's first words."""
    requests = []
    for turn in opening:
        text = turn.text[:_REQUEST_READ]
        is_response = text.startswith(REFUSED) or f"?{ANSWERED}" in text
        if turn.role == "plan":
            requests.append(written_plan(0, turn.text).title)
        elif turn.role == "user" and not is_response:
            requests.append(text)

    replies = [turn.text for turn in opening if turn.role == "agent"]
    title = title_of([*requests, *replies[:3]])
    if title:
        return title
    for turn in opening:
        if turn.role in ("user", "note"):
            return turn.text
    return ""


def _is_idle(opening: Sequence[Turn]) -> bool:
    """Whether it holds only greetings, or a script's one-word prompts with their short replies."""
    if len(opening) == OPENING_TURNS:
        return False
    for turn in opening:
        if turn.role in ("command", "plan") or (turn.role == "agent" and len(turn.text) > _SHORT_REPLY):
            return False
    prompts = [turn.text for turn in opening if turn.role == "user"]
    if prompts and len(prompts) == len(opening):  # it was cut off before any reply
        return False
    return not any(map(says_something, prompts))


def remove_text(database: sqlite3.Connection, conversations: Iterable[int]) -> None:
    """Take out all that conversations said. Their token counts stay, and the folders that rules may name."""
    for conversation in conversations:
        replace_turns(database, conversation, 0, ())
        database.execute("DELETE FROM branches WHERE conversation = ?", [conversation])
        database.execute("DELETE FROM hidden WHERE root = ?", [conversation])
        # A cursor may hold the text of a command that awaits its result.
        database.execute("UPDATE sources SET cursor = '' WHERE conversation = ?", [conversation])
        database.execute("UPDATE conversations SET kind = 'unkept', branch = '' WHERE id = ?", [conversation])


def remove(database: sqlite3.Connection, conversations: Sequence[int]) -> None:
    """Take conversations out, with all that belongs to them."""
    remove_text(database, conversations)
    for conversation in conversations:
        for table in ("sources", "visits", "tokens", "forks"):
            database.execute(f"DELETE FROM {table} WHERE conversation = ?", [conversation])
        database.execute("DELETE FROM conversations WHERE id = ?", [conversation])


def erase(database: sqlite3.Connection, roots: Collection[int]) -> None:
    """Leave no trace of what these sessions, handoffs and notes said, here or in a set-aside index.

    A session's subagents go with it. Its token counts stay.
    """
    rows = under_roots(database, roots)
    remove_text(database, [row["id"] for row in rows if row["kind"] == "session"])
    remove(database, [row["id"] for row in rows if row["kind"] in ("handoff", "note")])
    if any(row["turns"] for row in rows):
        wipe(database)


def wipe(database: sqlite3.Connection) -> None:
    """Clear out removed words, which would linger in the word table, in free pages and in set-aside files."""
    remove_copies()
    database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.commit()
    database.executescript("VACUUM; BEGIN IMMEDIATE;")


def roots_with_text(database: sqlite3.Connection) -> set[int]:
    """The sessions, handoffs and notes of which the index holds any turn, or any of a subagent's."""
    return {row["root"] for row in database.execute("SELECT root FROM conversations WHERE turns")}


def hidden_roots(database: sqlite3.Connection) -> set[int]:
    """The only copies that `exclude` hides."""
    return {row["root"] for row in database.execute("SELECT root FROM hidden")}
