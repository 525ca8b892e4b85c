"""Reading hosts' transcripts into the index, from where the last run stopped."""

import heapq
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from onward.hosts.registry import reader_of, title_of
from onward.index.erasing import erase
from onward.index.places import add_place, add_visit
from onward.index.schema import LAST_YEAR
from onward.index.sources import is_due, source_key
from onward.index.threads import add_turns, open_thread, replace_turns, set_branch
from onward.index.turns import (
    ANSWERED,
    MAX_OUTPUT,
    MAX_PROSE,
    REFUSED,
    Turn,
    cleaned,
    fingerprint,
    read_turns,
)
from onward.model.errors import explain
from onward.model.ids import session_handle
from onward.model.record import replace
from onward.model.text import printable
from onward.model.transcript import (
    About,
    Batch,
    Command,
    Edit,
    Entry,
    Limit,
    Mark,
    Message,
    Plan,
    Source,
    Tokens,
    ToolUse,
    Undo,
    WrittenPlan,
)
from onward.redact import redact_answer
from onward.sessions import rate_limits
from onward.sessions.forgotten import may_keep_text
from onward.sessions.ownership import Present, owner_of

MAX_TOKENS = 10**10
_WORDLESS = {Tokens, ToolUse, Limit}  # about half of all entries
_USER_WORDING = {"answer": "{about}" + ANSWERED + "{text}", "refusal": REFUSED + "{about}: {text}"}


def read_sources(
    database: sqlite3.Connection, sources: Iterable[Source], problems: list[str]
) -> Iterator[None]:
    """Index what is new in these transcripts. Wherever it yields, the index may be committed."""
    projects: Present = {}
    for source in sources:
        yield from _read(database, source, problems, projects)


def _read(
    database: sqlite3.Connection, source: Source, problems: list[str], projects: Present
) -> Iterator[None]:
    if not is_due(database, source):
        return  # another process has read it meanwhile
    key = source_key(source)
    known = database.execute("SELECT cursor FROM sources WHERE key = ?", [key]).fetchone()
    cursor = known[0] if known else ""
    writer = _Writer(database, source, projects, is_from_start=not cursor)
    row = [key, writer.thread]
    database.execute("INSERT OR IGNORE INTO sources (key, thread, stamp) VALUES (?, ?, '')", row)
    failures: list[str] = []
    is_first = not cursor
    for batch in _batches(source, cursor, failures):
        writer.store(batch.entries)
        database.execute(
            "UPDATE sources SET stamp = '', cursor = ?, skipped = skipped * ? + ? WHERE key = ?",
            # A cursor may hold the text of a command that awaits its result.
            [
                batch.cursor if writer.keeps_text else "",
                not (batch.restarted or is_first),
                batch.skipped,
                key,
            ],
        )
        is_first = False
        if not writer.earlier:
            yield
    writer.finish()
    problems += failures
    if not failures:
        database.execute("UPDATE sources SET stamp = ? WHERE key = ?", [source.stamp, key])
    elif writer.earlier:
        database.execute("UPDATE sources SET cursor = '' WHERE key = ?", [key])


class _Writer:
    """Stores one transcript's entries.

    When a thread's transcript is read from the start again, by a version that may word a turn differently,
    the turns that it had are held as `earlier`, and those that the transcript no longer has are put back.
    """

    def __init__(
        self, database: sqlite3.Connection, source: Source, projects: Present, *, is_from_start: bool
    ) -> None:
        self.database, self.source, self.projects = database, source, projects
        self.thread = _open(database, source)
        query = "SELECT root, kind, folder FROM threads WHERE id = ?"
        self.root, self.kind, placed = database.execute(query, [self.thread]).fetchone()
        # The first file of a session tells where it started.
        others = "SELECT 1 FROM sources WHERE thread = ? AND key != ?"
        is_only = not placed or not database.execute(others, [self.thread, source_key(source)]).fetchone()
        self.folder = "" if is_from_start and is_only else placed
        self.keeps_text = True
        self.earlier = read_turns(database, self.thread) if is_from_start else []
        self.pending: list[Turn] = []
        self.undone: list[tuple[float, float]] = []
        self.reworded: set[float] = set()  # times of prompts that are now read as something else
        last_said = "SELECT text FROM turns WHERE thread = ? AND role = 'agent' ORDER BY number DESC"
        said = None if is_from_start else database.execute(last_said, [self.thread]).fetchone()
        self.last_said: str = said[0] if said else ""

    def store(self, entries: Sequence[Entry]) -> None:
        _add_tokens(self.database, self.thread, [entry for entry in entries if type(entry) is Tokens])
        rate_limits.record([entry for entry in entries if type(entry) is Limit])
        entries = [entry for entry in entries if type(entry) not in _WORDLESS]
        abouts = [entry for entry in entries if isinstance(entry, About)]
        if not self._admit([self.source.folder, *(about.folder for about in abouts)]):
            return
        for branch in [about.branch for about in abouts if about.branch]:
            set_branch(self.database, self.thread, branch)
        if any(isinstance(entry, Edit) for entry in entries):
            self.database.execute("UPDATE threads SET edited = 1 WHERE id = ?", [self.root])
        seen: set[tuple[str, str, str]] = set()
        for entry in map(self._without_answered_secret, entries):
            if isinstance(entry, Undo):
                self._undo(entry)
                seen.clear()
            elif isinstance(entry, WrittenPlan) or (isinstance(entry, Mark) and entry.kind == "woken"):
                self.reworded.add(entry.time)
            for role, time, text, key in _statements(entry):
                if text and (statement := (role, key or str(time), text)) not in seen:
                    seen.add(statement)  # a command comes twice, and redacting it is the costly part
                    limit = MAX_OUTPUT if role in ("command", "error") else MAX_PROSE
                    self.pending.append(Turn(role=role, time=time, text=cleaned(text, limit), key=key))
        if not self.earlier:
            add_turns(self.database, self.thread, self.pending)
            self.pending = []

    def finish(self) -> None:
        if not self.earlier:
            return
        turns = list(heapq.merge(self._lost(), self.pending, key=lambda turn: turn.time))
        pairs = enumerate(zip(self.earlier, turns, strict=False))
        changes = (at for at, (old, new) in pairs if fingerprint(old) != fingerprint(new))
        same = next(changes, min(len(self.earlier), len(turns)))
        replace_turns(self.database, self.thread, same, turns[same:])

    def _without_answered_secret(self, entry: Entry) -> Entry:
        if not isinstance(entry, Message):
            return entry
        if entry.role == "user":
            return replace(entry, text=redact_answer(entry.text, entry.about or self.last_said))
        self.last_said = entry.text
        return entry

    def _lost(self) -> Iterator[Turn]:
        """The earlier turns that the transcript has neither given again, in whatever words, nor undone."""
        origins = {(fingerprint(turn) >> 32, turn.time) for turn in self.pending}
        words = {(turn.role, turn.text) for turn in self.pending}
        times = [turn.time for turn in self.pending if turn.time] or [0]
        first, last = min(times), max(times)
        for turn in self.earlier:
            if not (
                (fingerprint(turn) >> 32, turn.time) in origins
                or ((turn.role, turn.text) in words and first <= turn.time <= last)
                or (turn.role == "user" and turn.time in self.reworded)
                or any(since <= turn.time <= until for since, until in self.undone)
            ):
                yield turn

    def _admit(self, folders: Sequence[str]) -> bool:
        """Note where the session worked, and tell whether its text may be kept by all that is known now."""
        source, database = self.source, self.database
        for folder in dict.fromkeys(filter(os.path.isabs, folders)):
            if not self.folder:
                self.folder, owner = folder, owner_of(replace(source, folder=folder), self.projects)
                add_place(database, self.thread, folder, owner=owner, moment=source.modified)
            elif folder != self.folder:
                add_visit(database, self.thread, folder)
        query = "SELECT DISTINCT places.folder FROM threads JOIN places ON thread = id WHERE root = ?"
        visited = [folder for (folder,) in database.execute(query, [self.root])]
        self.keeps_text = may_keep_text(source.host, source.session, *visited)
        if self.keeps_text and self.kind == "unkept":
            database.execute("UPDATE threads SET kind = 'session' WHERE id = ?", [self.thread])
        elif not self.keeps_text:
            erase(database, [self.root])
            self.earlier, self.pending = [], []
        return self.keeps_text

    def _undo(self, undo: Undo) -> None:
        database, since = self.database, max(undo.since, 1)  # a title has no time
        self.pending = [turn for turn in self.pending if turn.time < since]
        if self.earlier:
            self.undone.append((since, undo.time))
        else:
            query = "SELECT min(number) FROM turns WHERE thread = ? AND time >= ?"
            if first := database.execute(query, [self.thread, since]).fetchone()[0]:
                rest = [turn for turn in read_turns(database, self.thread, first) if turn.time < since]
                replace_turns(database, self.thread, first - 1, rest)
        query = "SELECT id FROM threads WHERE root = ?1 AND id != ?1 AND started >= ?2 AND started < ?3"
        for (subagent,) in database.execute(query, [self.thread, since, undo.time]).fetchall():
            replace_turns(database, subagent, 0, ())


def _statements(entry: Entry) -> Iterator[tuple[str, float, str, str]]:
    """What an entry says in words: each role, time, text and key."""
    if isinstance(entry, Message):
        wording = _USER_WORDING.get(entry.kind) if entry.about else None
        text = wording.format(about=entry.about, text=entry.text) if wording else entry.text
        yield entry.role, entry.time, text, entry.key
    elif isinstance(entry, Command):
        yield "command", entry.time, entry.text, entry.key
        yield "error", entry.time, entry.output if entry.failed else "", entry.key
    elif isinstance(entry, WrittenPlan):
        yield "plan", entry.time, entry.text, "plan"
    elif isinstance(entry, Plan):
        yield from (("plan", entry.time, step.text, "step") for step in entry.steps)
    elif isinstance(entry, About):
        yield "title", 0, entry.title, ""


def _open(database: sqlite3.Connection, source: Source) -> int:
    thread = 0
    for name in dict.fromkeys([source.session, f"{source.session}/{source.subagent}".rstrip("/")]):
        thread = open_thread(
            database,
            printable(f"{source.host}\t{name}"),
            kind="session",
            host=source.host,
            name=source.session,
            handle=session_handle(source.host, name),
            root=thread,
        )
    return thread


def _batches(source: Source, cursor: str, failures: list[str]) -> Iterator[Batch]:
    try:
        reader = reader_of(source.host)
        yield from reader.read(replace(source, words_only=True), cursor) if reader else ()
    except FileNotFoundError:
        return  # the host has just deleted or moved it
    except Exception as error:  # whatever one file holds, the other files are read
        failures.append(f"{title_of(source.host)}'s {source.path} could not be read: {explain(error)}")


def _add_tokens(database: sqlite3.Connection, thread: int, replies: list[Tokens]) -> None:
    database.executemany(
        "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (thread, key) DO UPDATE SET"
        " input = max(input, excluded.input), cached_input = max(cached_input, excluded.cached_input),"
        " output = max(output, excluded.output)",
        [
            (thread, printable(reply.key), reply.time, reply.input, reply.cached_input, reply.output)
            for reply in replies
            if 0 < reply.time < LAST_YEAR
            and 0 <= reply.input + reply.cached_input + reply.output < MAX_TOKENS
        ],
    )
