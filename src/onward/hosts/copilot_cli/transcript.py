"""Copilot's transcripts: `session-state/<session>/events.jsonl`, which holds subagents' events too.

VS Code's own harness writes a few of the same events, with other tools.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import Json, amount, compaction, error_mark, plan_of, written_plan
from onward.hosts.transcripts.finding import FileReader, listing
from onward.hosts.transcripts.prompts import prompt_entries, user_answer
from onward.hosts.transcripts.sqlite import Database, DatabaseError
from onward.hosts.transcripts.translator import CallTranslator
from onward.model.transcript import About, Command, Edit, Entry, Mark, Message, MessageKind, Plan, Tokens
from onward.system.files import is_within

_UNUSED = (b'{"type":"hook.', b'{"type":"system.message"', b'{"type":"assistant.reasoning"')
_TODOS = "SELECT title, replace(status, 'done', 'completed') AS status FROM todos ORDER BY rowid LIMIT 100"


class Records(CallTranslator):
    """A rewind cuts the file short, so there is no undo to tell of."""

    shells = ("bash", "powershell", "run_in_terminal")
    editors = (
        "edit",
        "create",
        "apply_patch",
        "create_file",  # VS Code's, like the rest
        "insert_edit_into_file",
        "replace_string_in_file",
        "multi_replace_string_in_file",
    )

    def wants(self, line: bytes) -> bool:
        return not line.startswith(_UNUSED)

    def edited(self, arguments: Any) -> list[str]:
        """Leaves out the agent's own notes, which lie beside the transcript."""
        if isinstance(arguments, dict) and arguments.get("replacements"):
            paths = [each["filePath"] for each in arguments["replacements"]]
        else:
            paths = super().edited(arguments)
        return [path for path in paths if not is_within(self.absolute(path), self._beside(""))]

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record["type"]
        data = record.get("data") or {}
        time = self.time_of(record.get("timestamp"))
        key = record.get("id") or ""
        if kind.startswith("session."):
            entries = self._session(kind, data, time, key)
        else:
            entries = self._turn(kind, data, time, key)
        is_subagent = "agentId" in record
        for entry in entries:
            if not is_subagent or isinstance(entry, Command | Edit | Tokens):
                yield entry

    def _session(self, kind: str, data: Json, time: float, key: str) -> Iterator[Entry]:
        if kind in ("session.start", "session.resume"):
            context = data.get("context") or {}
            self.memory.setdefault("folder", context.get("cwd") or self.source.folder)
            yield About(folder=self.memory["folder"], branch=context.get("branch") or "")
        elif kind == "session.usage_record":
            yield _tokens(data["usage"], time, key)
        elif kind == "session.compaction_complete" and data["success"]:
            yield from compaction(time, data.get("summaryContent") or "", key)
            if data.get("compactionTokensUsed"):
                yield _tokens(data["compactionTokensUsed"], time, key)
        elif kind == "session.error":
            yield error_mark(time, f"{data.get('errorType')} {data.get('statusCode')} {data.get('message')}")
        elif kind == "session.task_complete":
            yield Message(role="agent", time=time, text=data.get("summary") or "", key=key)
            yield Mark(time=time, kind="finished")

    def _turn(self, kind: str, data: Json, time: float, key: str) -> Iterator[Entry]:
        if kind == "user.message":
            yield from _prompt(data, time, key)
        elif kind == "assistant.message":
            yield Message(role="agent", time=time, text=data.get("content") or "", key=key)
            if not data.get("toolRequests"):
                yield Mark(time=time, kind="finished")
        elif kind == "tool.execution_start":
            yield from self._call(data["toolCallId"], data["toolName"], data.get("arguments") or {}, time)
        elif kind == "tool.execution_complete":
            yield from self._result(data["toolCallId"], data, time)
        elif kind == "permission.completed" and data["result"].get("feedback"):
            yield self.refused(time, data.get("toolCallId", key), data["result"]["feedback"])
        elif kind == "human_response.recorded" and data["actor"] == "human_response":
            yield from _response(data["response"], time, key)
        elif kind == "abort":
            yield Mark(time=time, kind="interrupted")

    def _call(self, key: str, tool: str, arguments: Any, time: float) -> Iterator[Entry]:
        yield self.called(time, key, tool, arguments)
        if tool == "ask_user":
            question = arguments.get("question") or arguments["message"]
            yield Message(role="agent", time=time, text=question, key=key, kind="question")
        elif tool == "manage_todo_list" and "todoList" in arguments:
            yield plan_of(time, arguments["todoList"], "title")

    def _result(self, key: str, data: Json, time: float) -> Iterator[Entry]:
        tool = self.tool_of(key)
        exit_code = (data.get("shellExecution") or {}).get("exitCode")
        if tool == "sql":
            yield from self._todos(time)
        elif tool not in self.shells:
            yield from self.returned(time, key, failed=not data["success"])
        elif exit_code is not None:
            output = (data.get("result") or {}).get("content", "").rpartition("<shellId:")[0]
            yield from self.returned(time, key, failed=bool(exit_code), output=output)
        self.forget(key)

    def _todos(self, time: float) -> list[Plan]:
        """The agent keeps its task list by SQL, so only the table as it now stands can tell it."""
        try:
            with Database(self._beside("session.db")) as database:
                todos = [dict(row) for row in database.rows(_TODOS)]
        except DatabaseError:
            return []
        return [plan_of(time, todos, "title")] if todos else []

    def _beside(self, name: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self.source.path), name))


def _prompt(data: Json, time: float, key: str) -> Iterator[Entry]:
    source = data.get("source") or "user"
    if source == "user" and not data.get("isAutopilotContinuation"):
        kind: MessageKind = "queued" if data.get("delivery") == "steering" else "said"
        yield from prompt_entries(time, data["content"], key, kind)
    elif not source.startswith("skill-"):  # which is loaded within a turn
        yield Mark(time=time, kind="woken")


def _response(response: Json, time: float, key: str) -> Iterator[Entry]:
    """What the user answered to a question, a form or a plan."""
    if response["responseKind"] == "exit_plan_mode":
        plan = response.get("planContent") or response["summary"]
        yield written_plan(time, plan, "accepted" if response["approved"] else "refused")
        reason = response.get("feedback") or ""
        yield Message(role="user", time=time, text=reason, key=key, kind="refusal", about="plan")
    else:
        answer = response.get("answer") or ", ".join(map(str, response["content"].values()))
        yield user_answer(time, response.get("question") or response["message"], answer, key)


def _tokens(usage: Json, time: float, key: str) -> Tokens:
    return Tokens(
        time=time,
        key=key,
        input=amount(usage.get("inputTokens")),
        cached_input=amount(usage.get("cacheReadTokens")),
        output=amount(usage.get("outputTokens")),
    )


class CopilotReader(FileReader):
    """Every project's sessions lie together, each in a folder of its own."""

    host = "copilot-cli"
    translator = Records

    def groups(self) -> list[str]:
        return [HOSTS[self.host].path("session-state")]

    def files(self, group: str) -> list[str]:
        return [os.path.join(folder, "events.jsonl") for folder in listing(group)]

    def session_of(self, path: str) -> str:
        return os.path.basename(os.path.dirname(path))

    def folder_of(self, path: str) -> str:
        match jsonl.first_record(path, containing=b'"session.start"', within=1 << 20):
            case {"data": {"context": {"cwd": str(folder)}}}:
                return folder
        return ""

    def is_group_of(self, group: str, folder: str) -> bool:
        return False


READER = CopilotReader()
