"""OpenCode's transcripts, in whichever layout they are."""

from __future__ import annotations

import os

from onward.core.transcript import About, Batch
from onward.hosts.opencode import storage, tables
from onward.hosts.opencode.messages import translate
from onward.hosts.transcripts import sqlite
from onward.hosts.transcripts.entries import MISSHAPEN, cleaned, main_sessions, with_subagent_edits
from onward.system import files, user_dirs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Sequence

    from onward.core.transcript import Entry, Source

    Conversation = tables.Conversation | storage.Conversation

_BATCH, _OPENING, _LATEST = 200, 4, 80  # messages
_START = (0, "")
_UNTITLED = ("New session - ", "Child session - ")


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every session on this machine."""
    return _sources()


def recent(folders: Sequence[str], since: float, *, quick: bool) -> Iterator[Source]:
    """Main sessions active since then. A hook cannot wait for SQLite to load just in case."""
    return main_sessions(() if quick else _sources(since=since), folders, since)


def locate(session: str, path: str) -> Source | None:
    """The session with this id. The plugin is told no path."""
    return next((source for source in _sources(session) if not source.subagent), None)


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor. It stays before a reply that is under way, which is then read again."""
    created, _, message_id = cursor.partition(" ")
    place = (int(created), message_id) if cursor else _START
    with _open(source) as conversation:
        while places := conversation.places_after(place, _BATCH):
            batch = _batch(conversation, source, places, cursor)
            yield batch
            place, cursor = places[-1], batch.cursor


def skim(source: Source) -> Sequence[Entry]:
    """The session's first and last messages, with the latest subagents' edits."""
    subagents = [found for found in _sources(source.session) if found.subagent]
    return with_subagent_edits(_skim(source), subagents, _skim)


def _skim(source: Source) -> Sequence[Entry]:
    with _open(source) as conversation:
        places = {*conversation.places_after(_START, _OPENING), *conversation.last_places(_LATEST)}
        return _batch(conversation, source, sorted(places), "").entries


def _sources(session: str = "", since: float = 0) -> Iterator[Source]:
    """An upgrade leaves the older layout behind, so the first copy of a session hides the others."""
    folder = os.path.join(os.environ.get("XDG_DATA_HOME") or user_dirs.home(".local", "share"), "opencode")
    stores = [tables.sources(path, session) for path in _databases(folder) if sqlite.modified(path) > since]
    seen = set()
    for store in (*stores, storage.sources(os.path.join(folder, "storage"), session)):
        for source in store:
            if (source.session, source.subagent) not in seen:
                seen.add((source.session, source.subagent))
                yield source


def _databases(folder: str) -> list[str]:
    """The database in use, then those of other release channels."""
    channels = [
        name for name in files.names_in(folder) if name.startswith("opencode-") and name.endswith(".db")
    ]
    names = [os.environ.get("OPENCODE_DB") or "opencode.db", *sorted(channels)]
    return [os.path.join(folder, name) for name in names]


def _open(source: Source) -> Conversation:
    return storage.Conversation(source) if source.path.endswith(".json") else tables.Conversation(source)


def _batch(conversation: Conversation, source: Source, places: list[tuple[int, str]], cursor: str) -> Batch:
    title = "" if source.subagent or conversation.title.startswith(_UNTITLED) else conversation.title
    entries = cleaned([About(folder=source.folder, title=title)])
    skipped = 0
    for created, message_id in places:
        try:
            message = conversation.message(created, message_id)
            entries += cleaned(translate(message, source))
            cursor = f"{created} {message_id}" if message.is_final else cursor
        except (OSError, *MISSHAPEN):
            skipped += 1
    return Batch(entries=entries, cursor=cursor, skipped=skipped)
