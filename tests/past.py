"""Writing past sessions for search to find, as Claude Code logs them."""

import json
import os
import re
import time
import uuid
from pathlib import Path

from onward.actions.search import search
from onward.actions.show import show_session
from onward.index.asked import Asked
from onward.index.indexer import consult
from onward.model.times import to_iso
from onward.system.user_dirs import data_path

MARCH_4 = 1772615700  # 2026-03-04 09:15 UTC


class Transcript:
    """One session's file. Each method appends a record, and returns the transcript."""

    def __init__(self, folder, *, session=None, branch="main", at=MARCH_4, subagent=""):
        self.folder, self.branch, self.time = os.fspath(folder), branch, at
        self.session = session or str(uuid.uuid4())
        name = f"{self.session}/subagents/agent-{subagent}" if subagent else self.session
        self.path = (
            Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", self.folder) / f"{name}.jsonl"
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.last = None  # the record that the next one follows; set it back to rewind

    def line(self, role, content, more=(), **message):
        self.time += 1
        parent, self.last = self.last, str(uuid.uuid4())
        record = {
            "parentUuid": parent,
            "type": role,
            "uuid": self.last,
            "cwd": self.folder,
            "gitBranch": self.branch,
            "timestamp": to_iso(self.time),
            "message": {"role": role, "content": content, **message},
            **dict(more),
        }
        return json.dumps(record, separators=(",", ":")) + "\n"

    def append(self, text):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(text)
        return self

    def user(self, text):
        return self.append(self.line("user", text))

    def agent(self, text):
        return self.append(self.line("assistant", [{"type": "text", "text": text}]))

    def tool(self, name, arguments, result, *, failed=False, **more):
        call = str(uuid.uuid4())
        self.append(
            self.line("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        )
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}
        return self.append(self.line("user", [block], more))

    def command(self, text, error=""):
        return self.tool("Bash", {"command": text}, error or "fine", failed=bool(error))

    def answer(self, question, answer):
        asked = {"questions": [{"question": question, "options": []}]}
        told = f'User has answered your questions: "{question}"="{answer}". You can now continue.'
        return self.tool(
            "AskUserQuestion", asked, told, toolUseResult={**asked, "answers": {question: answer}}
        )

    def refuse(self, name, arguments, reason):
        told = (
            "The user doesn't want to proceed with this tool use. The tool use was rejected."
            f" To tell you how to proceed, the user said:\n{reason}"
        )
        return self.tool(name, arguments, told, failed=True)

    def spend(self, reply, *, fresh=0, cached=0, output=0):
        usage = {"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": output}
        return self.append(self.line("assistant", [], id=reply, usage=usage))


def codex_rollout(folder, *events, at=None):
    """Write a Codex session that holds these events, and return its id."""
    session, timestamp = str(uuid.uuid4()), to_iso(at or time.time())
    records = [
        ("session_meta", {"id": session, "cwd": os.fspath(folder)}),
        *(("event_msg", e) for e in events),
    ]
    path = Path.home() / ".codex/sessions/2026/03/04" / f"rollout-2026-03-04T09-15-00-{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps({"timestamp": timestamp, "type": kind, "payload": body}) for kind, body in records]
    path.write_text("\n".join(lines) + "\n")
    return session


def found(query, project, **options):
    """The ids of the sessions that a search finds, best first."""
    return [hit.session for hit in search(query, project=project, **options).results]


def index_everything():
    """Index every project's sessions, as a search with --all does."""
    return consult(None, lambda _: None, asked=Asked(everything=True))[1]


def turns_of(session):
    """Each turn of a session in the index, as its role and text."""
    return [(turn.role, turn.text) for turn in show_session(session, whole=True).turns]


def stored_bytes():
    """All of onward's data folder, in lower case."""
    return b"".join(path.read_bytes() for path in Path(data_path()).rglob("*") if path.is_file()).lower()
