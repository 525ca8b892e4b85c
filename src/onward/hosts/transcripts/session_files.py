"""Finding the transcripts of a host that writes a JSON Lines file for each session."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice

from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.jsonl import Json
from onward.hosts.transcripts.places import changed_files, dashed, is_here, listing, source_at, spellings
from onward.model.record import replace
from onward.model.transcript import Batch, Source

_QUICK_FILES = 250
_QUICK_SESSIONS = 50


class SessionFiles:
    """A reader, once a subclass has said where its host keeps the files and what translates them."""

    host: str
    records: str  # the module whose `Records` translates them, imported late: most hooks read nothing
    by_project = True  # each group is named after the folder where its sessions were launched

    def groups(self) -> Iterable[str]:
        """The folders that hold sessions."""
        raise NotImplementedError

    def files(self, group: str) -> Iterable[str]:
        """The main transcripts in a group. Some may not exist."""
        return listing(group, ".jsonl")

    def session_of(self, path: str) -> str:
        return os.path.basename(path).removesuffix(".jsonl")

    def folder_of(self, path: str) -> str:
        """Where a session was launched; empty if that cannot be told."""
        folder = opening_record(path, b'"cwd"').get("cwd")
        return folder if isinstance(folder, str) else ""

    def subagent_files(self, source: Source) -> Iterable[str]:
        return ()

    def sources(self, known: Container[str] = ()) -> Iterator[Source]:
        for path in self._paths(self.groups()):
            if source := self._source(path):
                if source.stamp not in known:
                    yield replace(source, folder=self.folder_of(path))
                yield from self.subagents(source)

    def recent(
        self, folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
    ) -> Iterator[Source]:
        groups = self.groups()
        if quick and self.by_project:
            slugs = tuple(slug(name) for folder in folders for name in spellings(folder))
            groups = (group for group in groups if slug(os.path.basename(group)).startswith(slugs))
        paths = changed_files(islice(self._paths(groups), _QUICK_FILES if quick else None), since, known)
        for source in filter(None, map(self._source, paths[: _QUICK_SESSIONS if quick else None])):
            source.folder = self.folder_of(source.path)
            if source.folder and is_here(source.folder, folders):
                yield source

    def locate(self, session: str, path: str) -> Source | None:
        paths = [path] if path else (p for p in self._paths(self.groups()) if self.session_of(p) == session)
        found = next(filter(None, map(self._source, paths)), None)
        return found and replace(found, session=session, folder=self.folder_of(found.path))

    def subagents(self, source: Source) -> Iterator[Source]:
        for path in self.subagent_files(source):
            name = os.path.basename(path).removesuffix(".jsonl")
            if found := source_at(path, self.host, source.session, folder=source.folder, subagent=name):
                yield found

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        return jsonl.read(source, cursor, __import__(self.records, fromlist=["Records"]).Records)

    def _paths(self, groups: Iterable[str]) -> Iterator[str]:
        return (path for group in groups for path in self.files(group))

    def _source(self, path: str) -> Source | None:
        return source_at(path, self.host, self.session_of(path))


def slug(text: str) -> str:
    """What is left of a path in every host's way of making a folder's name from it."""
    return "-".join(filter(None, dashed(text.lower()).split("-")))


def opening_record(path: str, containing: bytes) -> Json:
    """The first record near the start of a file that holds these bytes; empty if there is none."""
    return jsonl.first_record(path, containing=containing, within=1 << 20)
