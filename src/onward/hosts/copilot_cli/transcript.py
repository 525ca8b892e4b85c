"""Finding Copilot's transcripts: `session-state/<session>/events.jsonl`, which holds subagents' too."""

from __future__ import annotations

import os
from collections.abc import Iterator

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.places import listing
from onward.hosts.transcripts.session_files import SessionFiles, opening_record


class _Files(SessionFiles):
    host = "copilot-cli"
    records = "onward.hosts.copilot_cli.records"
    by_project = False

    def groups(self) -> list[str]:
        return [HOSTS[self.host].path("session-state")]

    def files(self, group: str) -> Iterator[str]:
        return (os.path.join(folder, "events.jsonl") for folder in listing(group))

    def session_of(self, path: str) -> str:
        return os.path.basename(os.path.dirname(path))

    def folder_of(self, path: str) -> str:
        match opening_record(path, b'"session.start"'):
            case {"data": {"context": {"cwd": str(folder)}}}:
                return folder
        return ""


READER = _Files()
