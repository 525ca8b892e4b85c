"""The history that a fork or an import copied, which is as private as the session that it came from."""

import sqlite3
from collections.abc import Iterable

from onward.index import conversations
from onward.index.turns import Turn, read_turns
from onward.model.record import Record, fields
from onward.sessions import store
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
        owner = conversations.load(database, self.conversation)["owner"]
        return self.is_copy() and is_copy_barred(self.host, self.parent, self.copied_from, owner)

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


def _barred(database: sqlite3.Connection) -> list[Fork]:
    """The forks whose copied history may not be kept."""
    rows = database.execute("SELECT * FROM forks WHERE parent != '' OR copied_from").fetchall()
    every = [Fork(**row) for row in rows]
    return [fork for fork in every if fork.is_barred(database)]


def holding_barred_copies(database: sqlite3.Connection) -> set[int]:
    """The sessions in which such history has not been erased yet."""
    holding = set()
    for fork in _barred(database):
        turns = read_turns(database, fork.conversation)
        if len(fork.own_turns(turns)) < len(turns):
            holding.add(fork.conversation)
    return holding


def erase_barred_copies(database: sqlite3.Connection) -> None:
    """Leave each of those sessions only its own turns."""
    holding = holding_barred_copies(database)
    for conversation in holding:
        own = load(database, conversation, "").own_turns(read_turns(database, conversation))
        conversations.replace_turns(database, conversation, 0, own)
        row = conversations.load(database, conversation)
        store.erase_text([Session(host=row["host"], id=row["name"])])
    if holding:
        conversations.wipe(database)
