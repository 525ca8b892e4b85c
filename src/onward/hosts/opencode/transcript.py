"""OpenCode's transcripts, in whichever layout they are."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence

from onward.hosts.opencode import storage, tables
from onward.hosts.opencode.messages import translate
from onward.hosts.transcripts import sqlite
from onward.hosts.transcripts.entries import MALFORMED, cleaned, main_sessions
from onward.model.transcript import About, Batch, Entry, Source
from onward.system import files, user_dirs

Conversation = tables.Conversation | storage.Conversation
Place = tuple[int, str]

_BATCH = 200  # messages
_START = (0, "")
_UNTITLED = ("New session - ", "Child session - ")


class Sessions:
    """The reader of OpenCode, or of a fork that has only changed the name."""

    def __init__(self, host: str) -> None:
        self._host = host

    def sources(self, known: Container[str] = ()) -> Iterator[Source]:
        return self._sources()

    def recent(
        self, folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
    ) -> Iterator[Source]:
        """Main sessions active since then. None if `quick`: SQLite is too slow to load."""
        return main_sessions(() if quick else self._sources(since=since), folders, since)

    def locate(self, session: str, path: str) -> Source | None:
        """The session with this id. `path` is always empty, since the plugin has none."""
        return next((source for source in self._sources(session) if not source.subagent), None)

    def subagents(self, source: Source) -> Iterator[Source]:
        return (found for found in self._sources(source.session) if found.subagent)

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        """The cursor stays before a reply that is under way, which is then read again.

        It also names the last message read. An undo takes that away, and the reading starts again.
        """
        created, final_id, *last_read = cursor.split(" ") if cursor else ("0", "")
        with _open(source) as conversation:
            read_ids = filter(None, [final_id, *last_read])
            restarted = not all(map(conversation.holds, read_ids))
            place = final = _START if restarted else (int(created), final_id)
            while (places := conversation.places_after(place, _BATCH)) or restarted:
                if places == [place]:  # an id that is not UTF-8 sorts after its own decoding, for ever
                    break
                entries, final, skipped = _translated(conversation, source, places, final)
                place = places[-1] if places else place
                cursor = f"{final[0]} {final[1]} {place[1]}"
                yield Batch(entries=entries, cursor=cursor, skipped=skipped, restarted=restarted)
                restarted = False

    def _sources(self, session: str = "", since: float = 0) -> Iterator[Source]:
        """An upgrade leaves the older layout behind, so the first copy of a session hides the others."""
        data = os.environ.get("XDG_DATA_HOME") or user_dirs.home(".local", "share")
        folder = os.path.join(data, self._host)
        databases = [path for path in self._databases(folder) if sqlite.modified(path) > since]
        stores = [tables.sources(self._host, path, session) for path in databases]
        seen = set()
        for store in (*stores, storage.sources(self._host, os.path.join(folder, "storage"), session)):
            for source in store:
                if (source.session, source.subagent) not in seen:
                    seen.add((source.session, source.subagent))
                    yield source

    def _databases(self, folder: str) -> list[str]:
        """The database in use, then those of other release channels."""
        in_use = os.environ.get(f"{self._host.upper()}_DB") or f"{self._host}.db"
        names = sorted(files.names_in(folder))
        channels = [name for name in names if name.startswith(f"{self._host}-") and name.endswith(".db")]
        return [os.path.join(folder, name) for name in (in_use, *channels)]


def _open(source: Source) -> Conversation:
    return storage.Conversation(source) if source.path.endswith(".json") else tables.Conversation(source)


def _translated(
    conversation: Conversation, source: Source, places: list[Place], final: Place
) -> tuple[list[Entry], Place, int]:
    """These messages' entries, the last place that the host is done with, and how many were damaged."""
    title = "" if source.subagent or conversation.title.startswith(_UNTITLED) else conversation.title
    entries, skipped = cleaned([About(folder=source.folder, title=title)]), 0
    for place in places:
        try:
            message = conversation.message(*place)
            entries += cleaned(translate(message, source))
            final = place if message.is_final else final
        except (OSError, *MALFORMED):
            skipped += 1
    return entries, final, skipped


READER = Sessions("opencode")
