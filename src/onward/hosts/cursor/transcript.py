"""Finding Cursor's transcripts: `projects/<workspace's slug>/agent-transcripts/<session>/<session>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterator

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.places import listing
from onward.hosts.transcripts.session_files import SessionFiles, slug
from onward.model.transcript import Source

_TRANSCRIPTS = "agent-transcripts"


class _Files(SessionFiles):
    host = "cursor"
    records = "onward.hosts.cursor.records"

    def groups(self) -> list[str]:
        return listing(HOSTS[self.host].path("projects"))

    def files(self, group: str) -> Iterator[str]:
        for path in listing(os.path.join(group, _TRANSCRIPTS)):
            is_early = path.endswith(".jsonl")  # the first CLI made no folder
            yield path if is_early else os.path.join(path, f"{os.path.basename(path)}.jsonl")

    def folder_of(self, path: str) -> str:
        """Only the slug tells. One that fits two folders, as shop-old does with shop/old, tells nothing."""
        name, root = slug(os.path.basename(path.rpartition(_TRANSCRIPTS)[0][:-1])), os.sep
        if os.name == "nt":
            root, name = f"{name[:1].upper()}:\\", name[2:]
        found = {os.path.realpath(folder) for folder in _folders_named(name, root)}
        return found.pop() if len(found) == 1 else ""

    def subagent_files(self, source: Source) -> list[str]:
        return listing(os.path.join(os.path.dirname(source.path), "subagents"), ".jsonl")


def _folders_named(name: str, parent: str) -> Iterator[str]:
    for path in listing(parent):
        part = slug(os.path.basename(path))
        if part and f"{name}-".startswith(f"{part}-") and os.path.isdir(path):
            yield from [path] if part == name else _folders_named(name[len(part) + 1 :], path)


READER = _Files()
