"""Reading hosts' transcripts into the index, from where the last run stopped."""

import sqlite3
from collections.abc import Iterable, Iterator

from onward.core.errors import explain
from onward.core.ids import session_handle
from onward.core.record import replace
from onward.core.text import printable
from onward.core.transcript import About, Batch, Command, Entry, Limit, Message, Source, Tokens
from onward.hosts.registry import HOSTS, reader_of, title_of
from onward.project.root import Project
from onward.project.session_log import KEPT, recent_sessions
from onward.recall import rate_limits
from onward.recall.forgotten import is_forgotten
from onward.recall.index.places import add_place
from onward.recall.index.threads import add_turns, open_thread, set_branch
from onward.recall.index.turns import MAX_OUTPUT, Turn, cleaned

MAX_TOKENS = 10**10


def changed_sources(database: sqlite3.Connection, problems: list[str]) -> Iterator[Source]:
    """The transcripts that have changed since they were read."""
    known = {stamp for (stamp,) in database.execute("SELECT stamp FROM sources")}
    return (source for source in _listed(known, problems) if _is_due(database, source))


def unplaced(database: sqlite3.Connection, project: Project) -> list[tuple[int, str, str]]:
    """Sessions whose host recorded no folder, each with the folder and branch that a hook saw here."""
    rows = database.execute(
        "SELECT handle, id FROM threads WHERE folder = '' AND id = root AND kind = 'session'"
    )
    threads = dict(map(tuple, rows))
    return [
        (threads[session.handle], session.folder or project.root, session.branch)
        for session in (recent_sessions(project, KEPT) if threads else ())
        if session.handle in threads
    ]


def read_source(database: sqlite3.Connection, source: Source, problems: list[str]) -> Iterator[None]:
    """Index what is new in a transcript. Wherever it yields, the index may be committed."""
    if not _is_due(database, source):
        return  # another process has read it meanwhile
    thread = _open(database, source)
    key = _key(source)
    database.execute("INSERT OR IGNORE INTO sources (key, thread, stamp) VALUES (?, ?, '')", [key, thread])
    cursor = database.execute("SELECT cursor FROM sources WHERE key = ?", [key]).fetchone()[0]
    failures: list[str] = []
    for batch in _batches(source, cursor, failures):
        _store(database, thread, batch.entries)
        database.execute(
            "UPDATE sources SET stamp = '', cursor = ?, skipped = skipped * ? + ? WHERE key = ?",
            [batch.cursor, not batch.restarted, batch.skipped, key],
        )
        yield
    problems += failures
    if not failures:
        database.execute("UPDATE sources SET stamp = ? WHERE key = ?", [source.stamp, key])


def _listed(known: set[str], problems: list[str]) -> Iterator[Source]:
    for host in HOSTS.values():
        try:
            yield from reader.sources(known) if (reader := host.reader()) else ()
        except Exception as error:  # whatever one host's files hold, the other hosts are read
            problems.append(f"{host.title}'s sessions could not be listed: {explain(error)}")


def _key(source: Source) -> str:
    return printable("\t".join([source.host, source.session, source.subagent, source.path]))


def _is_due(database: sqlite3.Connection, source: Source) -> bool:
    known = database.execute("SELECT stamp FROM sources WHERE key = ?", [_key(source)]).fetchone()
    return not (known and known[0] == source.stamp) and not is_forgotten(source.host, source.session)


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
    add_place(database, thread, source.folder)
    return thread


def _batches(source: Source, cursor: str, failures: list[str]) -> Iterator[Batch]:
    try:
        reader = reader_of(source.host)
        yield from reader.read(replace(source, words_only=True), cursor) if reader else ()
    except FileNotFoundError:
        return  # the host has just deleted or moved it
    except Exception as error:  # whatever one file holds, the other files are read
        failures.append(f"{title_of(source.host)}'s {source.path} could not be read: {explain(error)}")


def _store(database: sqlite3.Connection, thread: int, entries: Iterable[Entry]) -> None:
    turns: list[Turn] = []
    tokens: list[Tokens] = []
    limits: list[Limit] = []
    for entry in entries:
        if isinstance(entry, Tokens):
            tokens.append(entry)
        elif isinstance(entry, Command):
            turns += _command_turns(entry)
        elif isinstance(entry, Message):
            turns.append(Turn(role=entry.role, time=entry.time, text=cleaned(entry.text), key=entry.key))
        elif isinstance(entry, Limit):
            limits.append(entry)
        elif isinstance(entry, About):
            turns += _describe(database, thread, entry)
    add_turns(database, thread, turns)
    _add_tokens(database, thread, tokens)
    rate_limits.record(limits)


def _command_turns(command: Command) -> Iterator[Turn]:
    for role, text in (("command", command.text), ("error", command.output if command.failed else "")):
        if text:
            yield Turn(role=role, time=command.time, text=cleaned(text, MAX_OUTPUT), key=command.key)


def _describe(database: sqlite3.Connection, thread: int, about: About) -> list[Turn]:
    add_place(database, thread, about.folder)
    if about.branch:
        set_branch(database, thread, about.branch)
    return [Turn(role="title", time=0, text=cleaned(about.title))] if about.title else []


def _add_tokens(database: sqlite3.Connection, thread: int, replies: list[Tokens]) -> None:
    database.executemany(
        "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (thread, key) DO UPDATE SET"
        " input = max(input, excluded.input), cached_input = max(cached_input, excluded.cached_input),"
        " output = max(output, excluded.output)",
        [
            (thread, printable(reply.key), reply.time, reply.input, reply.cached_input, reply.output)
            for reply in replies
            if reply.time > 0 and 0 <= reply.input + reply.cached_input + reply.output < MAX_TOKENS
        ],
    )
