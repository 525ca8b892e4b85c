"""OpenCode's layout up to 1.1: a JSON file for each session, message and part."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from onward.hosts.opencode.stored import StoredMessage
from onward.model.transcript import Source
from onward.system import files


def sources(host: str, storage: str, session: str = "") -> Iterator[Source]:
    """The sessions in a storage folder: all of them, or the one with this id."""
    for project in files.names_in(os.path.join(storage, "session")):
        folder = os.path.join(storage, "session", project)
        for name in [f"{session}.json"] if session else files.names_in(folder):
            try:
                yield _source(host, storage, os.path.join(folder, name))
            except (OSError, ValueError, LookupError, TypeError):
                continue


def _source(host: str, storage: str, path: str) -> Source:
    about = _load(path)
    parent, updated = about.get("parentID"), about["time"]["updated"]
    return Source(
        host=host,
        session=parent or about["id"],
        subagent=about["id"] if parent else "",
        path=path,
        folder=about["directory"],
        modified=updated / 1000,
        stamp=f"{updated} {files.stamp(os.path.join(storage, 'message', about['id']))}",
    )


class Conversation:
    """One session's messages. Their ids sort by time, so a message's place is its id alone."""

    def __init__(self, source: Source) -> None:
        self._storage = os.path.dirname(os.path.dirname(os.path.dirname(source.path)))
        self._folder = os.path.join(self._storage, "message", source.subagent or source.session)
        about = _load(source.path)
        undone = (about.get("revert") or {}).get("messageID")
        ids = [name.removesuffix(".json") for name in sorted(files.names_in(self._folder))]
        self._ids = ids[: ids.index(undone)] if undone in ids else ids
        self.title: str = about.get("title", "")

    def __enter__(self) -> Conversation:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def places_after(self, place: tuple[int, str], limit: int) -> list[tuple[int, str]]:
        return [(0, message_id) for message_id in self._ids if message_id > place[1]][:limit]

    def holds(self, message_id: str) -> bool:
        return message_id in self._ids

    def message(self, _: int, message_id: str) -> StoredMessage:
        data = _load(os.path.join(self._folder, f"{message_id}.json"))
        folder = os.path.join(self._storage, "part", message_id)
        parts = [_load(os.path.join(folder, name)) for name in sorted(files.names_in(folder))]
        return StoredMessage(kind=data["role"], created=data["time"]["created"], data=data, parts=parts)


def _load(path: str) -> Any:
    with files.open_file(path) as file:
        return json.loads(file.read())
