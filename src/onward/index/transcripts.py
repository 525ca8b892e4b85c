"""Reading hosts' transcripts into the index, from where the last run stopped."""

import heapq
import os
import sqlite3
from collections.abc import Iterator, Sequence

from onward.hosts.registry import HOSTS, Host, reader_of, title_of
from onward.index import conversations, forks
from onward.index.asked import Asked
from onward.index.catalog import follow_title
from onward.index.schema import LAST_YEAR, MAX_TOKENS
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
from onward.model.record import replace
from onward.model.text import printable
from onward.model.transcript import (
    About,
    Batch,
    Command,
    Edit,
    Entry,
    Limit,
    Link,
    Mark,
    Message,
    Plan,
    Source,
    Tokens,
    Undo,
    WrittenPlan,
)
from onward.redact import redact_answer
from onward.sessions import rate_limits, store
from onward.sessions.exclusions import is_owner_excluded
from onward.sessions.ownership import Owners
from onward.sessions.privacy import is_forgotten, may_keep
from onward.sessions.store import Session
from onward.system.files import is_within


def changed_sources(database: sqlite3.Connection, problems: list[str]) -> Iterator[Source]:
    """The transcripts that have changed since the index read them.

    Those in each host's own folder count, and any other that a hook was told of, as in a second profile.
    """
    known = {row["stamp"] for row in database.execute("SELECT stamp FROM sources")}
    seen = store.seen_outside({host.name: host.path("") for host in HOSTS.values() if host.folder})
    yielded = set()
    for host in HOSTS.values():
        elsewhere = [each for each in seen if each.host == host.name]
        for source in _sources_of(host, known, elsewhere, problems):
            key = hash(_source_key(source))  # the keys of a long history would take megabytes
            if key not in yielded and _is_due(database, source):
                yielded.add(key)
                yield source


def _sources_of(
    host: Host, known: set[str], elsewhere: Sequence[Session], problems: list[str]
) -> Iterator[Source]:
    try:
        reader = host.reader() if elsewhere or host.is_present() else None
        if not reader:
            return
        yield from reader.sources(known)
        for session in elsewhere:
            source = reader.locate(session.id, session.transcript)
            if source:
                yield from reader.subagents(source)
                yield source
    except Exception as error:  # whatever one host's files hold, the other hosts are read
        problems.append(f"{host.title}'s sessions could not be listed: {explain(error)}")


def _source_key(source: Source) -> str:
    return printable("\t".join([source.host, source.session, source.subagent, source.path]))


def _is_due(database: sqlite3.Connection, source: Source) -> bool:
    """Whether the transcript holds something that the index has not read. A forgotten one is left shut."""
    known = database.execute("SELECT stamp FROM sources WHERE key = ?", [_source_key(source)]).fetchone()
    if known and known["stamp"] == source.stamp:
        return False
    return not is_forgotten(source.host, source.session)


def read_source(
    database: sqlite3.Connection, source: Source, owners: Owners, asked: Asked, problems: list[str]
) -> Iterator[None]:
    """Index what is new in a transcript. Wherever this yields, the index may be committed."""
    if not _is_due(database, source):
        return  # another process has read it meanwhile
    key = _source_key(source)
    known = database.execute("SELECT cursor, skipped FROM sources WHERE key = ?", [key]).fetchone()
    cursor = known["cursor"] if known else ""
    skipped = known["skipped"] if cursor else 0
    writer = _Writer(database, source, owners, asked, is_from_start=not cursor)
    insert = "INSERT OR IGNORE INTO sources (key, conversation, stamp) VALUES (?, ?, '')"
    database.execute(insert, [key, writer.conversation])

    failures: list[str] = []
    for batch in _batches(source, cursor, failures):
        writer.store(batch.entries)
        skipped = batch.skipped if batch.restarted else skipped + batch.skipped
        # A cursor may hold the text of a command that awaits its result.
        reached = batch.cursor if writer.keeps_text else ""
        update = "UPDATE sources SET stamp = '', cursor = ?, skipped = ?, unasked = ? WHERE key = ?"
        database.execute(update, [reached, skipped, writer.is_unasked, key])
        if not writer.earlier:
            yield
    writer.finish()

    problems += failures
    if not failures:
        database.execute("UPDATE sources SET stamp = ? WHERE key = ?", [source.stamp, key])
    elif writer.earlier:
        database.execute("UPDATE sources SET cursor = '' WHERE key = ?", [key])


def _batches(source: Source, cursor: str, failures: list[str]) -> Iterator[Batch]:
    try:
        reader = reader_of(source.host)
        if reader:
            yield from reader.read(replace(source, words_only=True), cursor)
    except FileNotFoundError:
        return  # the host has just deleted or moved it
    except Exception as error:  # whatever one file holds, the other files are read
        failures.append(f"{title_of(source.host)}'s {source.path} could not be read: {explain(error)}")


class _Writer:
    """Stores one transcript's entries.

    When a transcript is read from the start again, by a version that may word a turn differently, the turns
    that the index had are held as `earlier`, and those that the transcript no longer has are put back.
    """

    def __init__(
        self,
        database: sqlite3.Connection,
        source: Source,
        owners: Owners,
        asked: Asked,
        *,
        is_from_start: bool,
    ) -> None:
        self.database = database
        self.source = source
        self.owners = owners
        self.conversation = conversations.add_session(database, source.host, source.session, source.subagent)
        self.before = conversations.load(database, self.conversation)
        self.asked = asked
        self.fork = forks.load(database, self.conversation, source.host)
        self.keeps_text = True
        self.is_unasked = False
        self.pending: list[Turn] = []
        self.undone: list[Undo] = []
        self.reworded: set[tuple[str, float]] = set()  # roles and times of what is now read as something else
        self.earlier_are_copies = False  # the transcript is an import, whose copied turns are not read
        if is_from_start:
            self.earlier = read_turns(database, self.conversation)
            self.last_said = ""
        else:
            self.earlier = []
            self.last_said = conversations.last_said(database, self.conversation)
        # Only the start of a session's first file tells where it started.
        self.is_placed = bool(self.before["folder"]) and (not is_from_start or self._has_other_files())

    def store(self, entries: Sequence[Entry]) -> None:
        self._add_tokens([entry for entry in entries if isinstance(entry, Tokens)])
        rate_limits.record([entry for entry in entries if isinstance(entry, Limit)])
        abouts = [entry for entry in entries if isinstance(entry, About)]
        self._visit([self.source.folder, *(about.folder for about in abouts)])
        if not self._admit():
            return

        for about in abouts:
            if about.branch:
                conversations.set_branch(self.database, self.conversation, about.branch)
        if any(isinstance(entry, Edit) for entry in entries):
            self.database.execute("UPDATE conversations SET edited = 1 WHERE id = ?", [self.before["root"]])
        self._gather_turns(entries)
        if not self.source.subagent:
            self._screen_copied_history(entries)
        if not self.earlier:
            conversations.add_turns(self.database, self.conversation, self.pending)
            self.pending = []

    def finish(self) -> None:
        if self.earlier:
            turns = list(heapq.merge(self._lost_turns(), self.pending, key=lambda turn: turn.time))
            same = 0
            for old, new in zip(self.earlier, turns, strict=False):
                if fingerprint(old) != fingerprint(new):
                    break
                same += 1
            conversations.replace_turns(self.database, self.conversation, same, turns[same:])

        # An earlier reading may have kept a copy, and this session's forks may have been read before it.
        copies = [self.fork]
        if not self.keeps_text and not self.is_unasked:
            copies += forks.forks_of(self.database, self.source.host, self.source.session)
        forks.erase_barred_copies(self.database, copies)

        title = conversations.load(self.database, self.conversation)["title"]
        if not self.source.subagent and self.before["title"] not in ("", title):
            follow_title(self.source.host, self.source.session, self.before["title"], title)

    def _has_other_files(self) -> bool:
        query = "SELECT 1 FROM sources WHERE conversation = ? AND key != ?"
        return bool(self.database.execute(query, [self.conversation, _source_key(self.source)]).fetchone())

    def _visit(self, folders: Sequence[str]) -> None:
        """Note the folders where the session worked."""
        for folder in dict.fromkeys(map(printable, folders)):
            if not os.path.isabs(folder):
                continue
            real = printable(os.path.realpath(folder))
            conversations.add_visit(self.database, self.conversation, real)
            if not self.is_placed:
                self.is_placed = True
                conversations.set_start(self.database, self.conversation, real, self._owner_at(real))

    def _owner_at(self, folder: str) -> str:
        """The owner that the index had for about that folder, since the project may have gone by now."""
        earlier = self.before["folder"]
        if self.before["owner"] and (is_within(folder, earlier) or is_within(earlier, folder)):
            return str(self.before["owner"])
        return self.owners.place(self.source, folder).owner

    def _admit(self) -> bool:
        """Whether the session's text may be kept, by all that is known now. If not, it is erased."""
        root = self.before["root"]
        visited = conversations.visits_of(self.database, root)
        if not visited:  # its host records no folder, but a hook may have seen it in one
            seen = store.load(self.source.host, self.source.session)
            visited = {seen.root} if seen else set()
        has_moved_in = is_owner_excluded(conversations.load(self.database, self.conversation)["owner"])
        self.keeps_text = may_keep(self.source.host, self.source.session, *visited) and not has_moved_in
        if not self.keeps_text:
            conversations.erase(self.database, [root])
        elif not self._is_asked_for():
            self.keeps_text = False
            self.is_unasked = True
        elif self.before["kind"] == "unkept":
            update = "UPDATE conversations SET kind = 'session' WHERE id = ?"
            self.database.execute(update, [self.conversation])
        if not self.keeps_text:
            self.earlier = []
            self.pending = []
        return self.keeps_text

    def _is_asked_for(self) -> bool:
        """Once a part of the transcript has been passed over, the rest waits for a reading of the whole."""
        if self.is_unasked:
            return False
        return self.asked.covers(self.database, conversations.load(self.database, self.conversation))

    def _screen_copied_history(self, entries: Sequence[Entry]) -> None:
        """Note what a fork or an import copied, and leave that out if it came from a private session."""
        fork = self.fork
        for entry in entries:
            if isinstance(entry, Link) and entry.kind != "pickup":
                fork.host, fork.parent = entry.host, printable(entry.session)
            elif isinstance(entry, About) and entry.began:
                fork.began = entry.began
        copied = [turn.time for turn in self.pending if 0 < turn.time < fork.began]
        fork.copied_from = fork.copied_from or min(copied, default=0)
        forks.save(self.database, fork)
        if fork.is_barred(self.database):
            self.pending = fork.own_turns(self.pending)

    def _gather_turns(self, entries: Sequence[Entry]) -> None:
        seen: set[object] = set()  # a command comes twice, and redacting it is the costly part
        for entry in entries:
            if isinstance(entry, Undo):
                self._undo(entry)
                seen.clear()
            elif isinstance(entry, WrittenPlan) or (isinstance(entry, Mark) and entry.kind == "woken"):
                self.reworded.add(("user", entry.time))
            elif isinstance(entry, Tokens):  # the reply is still there, even if it now gives no words
                self.reworded.add(("agent", entry.time))
            elif isinstance(entry, Link) and entry.kind == "import":
                self.earlier_are_copies = True
            for turn in self._turns_in(entry):
                sameness = (turn.role, turn.key or turn.time, turn.text)
                if turn.text and sameness not in seen:
                    seen.add(sameness)
                    limit = MAX_OUTPUT if turn.role in ("command", "error") else MAX_PROSE
                    turn.text = cleaned(turn.text, limit)
                    self.pending.append(turn)

    def _turns_in(self, entry: Entry) -> Iterator[Turn]:
        """What an entry says in words, not yet cleaned."""
        if isinstance(entry, Message):
            yield Turn(role=entry.role, time=entry.time, text=self._wording(entry), key=entry.key)
        elif isinstance(entry, Command):
            yield Turn(role="command", time=entry.time, text=entry.text, key=entry.key)
            if entry.failed:
                yield Turn(role="error", time=entry.time, text=entry.output, key=entry.key)
        elif isinstance(entry, WrittenPlan):
            yield Turn(role="plan", time=entry.time, text=entry.text, key="plan")
        elif isinstance(entry, Plan):
            for step in entry.steps:
                yield Turn(role="plan", time=entry.time, text=step.text, key="step")
        elif isinstance(entry, About):
            yield Turn(role="title", time=0, text=entry.title)

    def _wording(self, message: Message) -> str:
        text = message.text
        if message.role == "user":
            text = redact_answer(text, message.about or self.last_said)
        else:
            self.last_said = text
        if message.about and message.kind == "answer":
            return f"{message.about}{ANSWERED}{text}"
        if message.about and message.kind == "refusal":
            return f"{REFUSED}{message.about}: {text}"
        return text

    def _lost_turns(self) -> Iterator[Turn]:
        """The earlier turns that the transcript has neither given again, in whatever words, nor undone."""
        if self.earlier_are_copies:
            return
        origins = {_origin(turn) for turn in self.pending}
        words = {(turn.role, turn.text) for turn in self.pending}
        times = [turn.time for turn in self.pending if turn.time]
        first, last = min(times, default=0), max(times, default=0)
        for turn in self.earlier:
            is_repeated = (turn.role, turn.text) in words and first <= turn.time <= last
            is_reworded = _origin(turn) in origins or (turn.role, turn.time) in self.reworded
            is_undone = any(max(undo.since, 1) <= turn.time <= undo.time for undo in self.undone)
            if not (is_repeated or is_reworded or is_undone):
                yield turn

    def _undo(self, undo: Undo) -> None:
        since = max(undo.since, 1)  # a title has no time, and stays
        self.pending = [turn for turn in self.pending if turn.time < since]
        if self.earlier:
            self.undone.append(undo)
        else:
            query = "SELECT min(number) FROM turns WHERE conversation = ? AND time >= ?"
            first = self.database.execute(query, [self.conversation, since]).fetchone()[0]
            if first:
                later = read_turns(self.database, self.conversation, first)
                kept = [turn for turn in later if turn.time < since]
                conversations.replace_turns(self.database, self.conversation, first - 1, kept)
        for row in conversations.under_roots(self.database, [self.conversation]):
            if row["id"] != self.conversation and since <= (row["started"] or 0) < undo.time:
                conversations.replace_turns(self.database, row["id"], 0, ())

    def _add_tokens(self, replies: list[Tokens]) -> None:
        rows = []
        for reply in replies:
            counts = (reply.input, reply.cached_input, reply.output)
            if 0 < reply.time < LAST_YEAR and 0 <= sum(counts) < MAX_TOKENS:
                rows.append((self.conversation, printable(reply.key), reply.time, *counts))
        self.database.executemany(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (conversation, key) DO UPDATE SET"
            " input = max(input, excluded.input), cached_input = max(cached_input, excluded.cached_input),"
            " output = max(output, excluded.output)",
            rows,
        )


def _origin(turn: Turn) -> tuple[int, float]:
    """What a turn keeps when it is worded anew: its fingerprint's high half, and its time."""
    return fingerprint(turn) >> 32, turn.time
