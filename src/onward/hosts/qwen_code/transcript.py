"""Finding Qwen Code's transcripts: `projects/<launch folder's slug>/chats/<session>.jsonl`."""

import os

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.places import listing
from onward.hosts.transcripts.session_files import SessionFiles
from onward.model.transcript import Source


class _Files(SessionFiles):
    host = "qwen-code"
    records = "onward.hosts.qwen_code.records"

    def groups(self) -> list[str]:
        runtime = os.path.expanduser(os.environ.get("QWEN_RUNTIME_DIR") or HOSTS[self.host].path())
        return listing(os.path.join(runtime, "projects"))

    def files(self, group: str) -> list[str]:
        return [
            path
            for path in listing(os.path.join(group, "chats"), ".jsonl")
            if "." not in self.session_of(path)
        ]

    def subagent_files(self, source: Source) -> list[str]:
        project = os.path.dirname(os.path.dirname(source.path))
        return listing(os.path.join(project, "subagents", source.session), ".jsonl")


READER = _Files()
