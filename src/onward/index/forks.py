"""The history that a fork or an import copied, which is as private as the session that it came from."""

import sqlite3
from collections.abc import Iterable

from onward.index import conversations
from onward.index.turns import Turn, read_turns
from onward.model.record import Record, fields
from onward.model.text import printable
from onward.sessions import store
from onward.sessions.exclusions import is_excluded, is_owner_excluded
from onward.sessions.privacy import is_copy_barred
from onward.sessions.store import Session


class Fork(Record):
    """A row of the table `forks`."""

    conversation: int
    host: str
    parent: str = ""
    copied_from: float = 0
    began: float = 0

    def is_copy(self) -> bool:
        """Whether any sign of copying was seen. Some hosts say of every session when it began."""
        return bool(self.parent or self.copied_from)

    def is_barred(self, database: sqlite3.Connection) -> bool:
        """Whether what it copied may not be kept."""
        if not self.is_copy():
            return False
        key = conversations.session_key(self.host, self.parent)
        for parent in database.execute("SELECT id, owner FROM conversations WHERE key = ?", [key]).fetchall():
            visited = conversations.visits_of(database, parent["id"])
            if any(map(is_excluded, visited)) or is_owner_excluded(parent["owner"]):
                return True
        owner = conversations.load(database, self.conversation)["owner"]
        return is_copy_barred(self.host, self.parent, self.copied_from, owner)

    def own_turns(self, turns: Iterable[Turn]) -> list[Turn]:
        """The turns that it did not copy. A host's title is left out too, since it is made from the copy."""
        return [turn for turn in turns if turn.time >= self.began and turn.role != "title"]


def load(database: sqlite3.Connection, conversation: int, host: str) -> Fork:
    """What is known so far of a session's copied history."""
    row = database.execute("SELECT * FROM forks WHERE conversation = ?", [conversation]).fetchone()
    return Fork(**row) if row else Fork(conversation=conversation, host=host)


def save(database: sqlite3.Connection, fork: Fork) -> None:
    """Keep it for the next reading, and for when the parent becomes private."""
    insert = "INSERT OR REPLACE INTO forks VALUES (:conversation, :host, :parent, :copied_from, :began)"
    if fork.is_copy() or fork.began:
        database.execute(insert, fields(fork))


def every_fork(database: sqlite3.Connection) -> list[Fork]:
    """All the sessions that show any sign of copying."""
    return [Fork(**row) for row in database.execute("SELECT * FROM forks WHERE parent != '' OR copied_from")]


def forks_of(database: sqlite3.Connection, host: str, session: str) -> list[Fork]:
    """The sessions that name this one as their parent."""
    query = "SELECT * FROM forks WHERE host = ? AND parent = ?"
    return [Fork(**row) for row in database.execute(query, [host, printable(session)])]


def holds_barred_copy(database: sqlite3.Connection, fork: Fork) -> bool:
    """Whether it has copied turns that may not be kept, and have not been erased yet."""
    if not fork.is_barred(database):
        return False
    turns = read_turns(database, fork.conversation)
    return len(fork.own_turns(turns)) < len(turns)


def erase_barred_copies(database: sqlite3.Connection, forks: Iterable[Fork]) -> None:
    """Leave each of these that holds such a copy only its own turns."""
    holding = [fork for fork in forks if holds_barred_copy(database, fork)]
    for fork in holding:
        own = fork.own_turns(read_turns(database, fork.conversation))
        conversations.replace_turns(database, fork.conversation, 0, own)
        row = conversations.load(database, fork.conversation)
        store.erase_text([Session(host=row["host"], id=row["name"])])
    if holding:
        conversations.wipe(database)
