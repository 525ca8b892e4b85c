"""Copilot's transcripts: `session-state/<session>/events.jsonl`, which holds subagents' events too.

VS Code's own harness writes a few of the same events, with other tools.
"""

import math
import os
import re
from collections.abc import Iterator
from typing import Any

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import (
    Json,
    amount,
    between,
    compaction,
    error_mark,
    plan_of,
    written_plan,
)
from onward.hosts.transcripts.finding import FileReader, listing
from onward.hosts.transcripts.prompts import prompt_entries, refusal, typed, user_answer
from onward.hosts.transcripts.sqlite import Database, DatabaseError
from onward.hosts.transcripts.translator import Translator, plan_mode, remember
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Entry,
    Link,
    Mark,
    Message,
    MessageKind,
    Plan,
    Subagent,
    Tokens,
)
from onward.system.files import is_within

_UNUSED = (b'{"type":"hook.', b'{"type":"system.message"', b'{"type":"assistant.reasoning"')
_TODOS = "SELECT title, replace(status, 'done', 'completed') AS status FROM todos ORDER BY rowid LIMIT 100"
_FORKED_FROM = r'(?s)Forked from (?:".*?" \()?([0-9a-f-]{36})\)?(?: as |\.?$)'
_EXITED = r"<(?:shellId: \S{1,80} completed|exited) with exit code (-?\d{1,10})>\s*"
_LEFT_RUNNING = r"<command [\w ]{0,40}shellId: ([\w.-]{1,80})"
_POLLS = ("read_bash", "read_powershell")
_OBJECTIVE = "The user set this explicit autopilot objective with /autopilot:"
_NUDGE = "You have not yet marked the task as complete"  # which not every version flags as its own
_ANSWERED = ("User responded: ", "User selected: ")
_COUNTS = ("inputTokens", "cacheReadTokens", "outputTokens")


class Records(Translator):
    """A rewind cuts the file short, so there is no undo to tell of."""

    # In each list, VS Code's tools follow the command line's.
    toolbox = Toolbox(
        shells=("bash", "powershell", "run_in_terminal"),
        editors=(
            *("edit", "create", "apply_patch", "create_file", "insert_edit_into_file"),
            *("replace_string_in_file", "multi_replace_string_in_file", "edit_notebook_file"),
        ),
        delegators=("task", "runSubagent"),
        readers=(
            *("view", "grep", "rg", "glob", "web_fetch", "web_search", *_POLLS),
            *("list_bash", "read_agent", "list_agents", "skill", "report_intent", "sql", "update_todo"),
            *("ask_user", "exit_plan_mode", "task_complete", "fetch_copilot_cli_documentation"),
            *("read_file", "list_dir", "grep_search", "file_search", "semantic_search", "get_errors"),
            *("fetch_webpage", "get_terminal_output", "manage_todo_list", "tool_search"),
        ),
    )

    def wants(self, line: bytes) -> bool:
        return not line.startswith(_UNUSED)

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record["type"]
        data = record.get("data") or {}
        time = self.time_of(record.get("timestamp"))
        key = record.get("id") or ""
        if kind in ("subagent.completed", "subagent.failed"):
            failed = kind == "subagent.failed" or bool(data.get("cancelled"))
            yield Subagent(time=time, key=data["toolCallId"], finished=True, failed=failed)
            return
        if kind in ("session.usage_record", "session.shutdown"):
            entries = self._usage(kind, data, time, key)
        elif kind == "system.notification" and "shellId" in data.get("kind", ()):
            entries = self._shell_ended(data["kind"]["shellId"], data["kind"].get("exitCode"), "", time)
        elif kind.startswith("session."):
            entries = self._session(kind, data, time, key)
        else:
            entries = self._turn(kind, data, time, key)
        for entry in entries:
            if isinstance(entry, Edit) and is_within(entry.path, self._beside("")):
                continue  # the agent's own notes
            if "agentId" not in record or isinstance(entry, Command | Edit):
                yield entry
            elif isinstance(entry, Tokens):
                entry.context = 0
                yield entry

    def _session(self, kind: str, data: Json, time: float, key: str) -> Iterator[Entry]:
        if kind in ("session.start", "session.resume"):
            context = data.get("context") or {}
            self.memory.setdefault("folder", context.get("cwd") or self.source.folder)
            self.memory.setdefault("began", time)
            yield About(folder=self.memory["folder"], branch=context.get("branch") or "")
        elif kind == "session.info" and data.get("infoType") == "fork":
            parent = re.match(_FORKED_FROM, data["message"])
            if parent:
                yield Link(kind="fork", host=self.source.host, session=parent[1])
        elif kind == "session.mode_changed":
            yield from plan_mode(self.memory, time, on=data["newMode"] == "plan")
        elif kind == "session.compaction_complete" and data["success"]:
            yield from compaction(time, data.get("summaryContent") or "", key)
            if data.get("compactionTokensUsed"):
                yield self._tokens(data["compactionTokensUsed"], time, key)
        elif kind == "session.error":
            yield error_mark(time, f"{data.get('errorType')} {data.get('statusCode')} {data.get('message')}")
        elif kind == "session.task_complete":
            yield from self._completion(data.get("summary") or "", time, key)

    def _turn(self, kind: str, data: Json, time: float, key: str) -> Iterator[Entry]:
        if kind == "user.message":
            yield from self._prompt(data, time, key)
        elif kind == "assistant.message":
            yield Message(role="agent", time=time, text=data.get("content") or "", key=key)
            if data.get("outputTokens") and "itemised" not in self.memory:
                yield self._tokens(data, time, key)
            if not data.get("toolRequests"):
                yield Mark(time=time, kind="finished")
        elif kind == "tool.execution_start":
            yield from self._call(data["toolCallId"], data["toolName"], data.get("arguments") or {}, time)
        elif kind == "tool.execution_complete":
            yield from self._result(data["toolCallId"], data, time)
        elif kind == "permission.completed" and data["result"].get("feedback"):
            key = data.get("toolCallId", key)
            call = self.calls.pop(key)
            yield from call.stopped(time, key)
            yield refusal(time, call.subject or call.tool, data["result"]["feedback"], f"{key} refusal")
        elif kind == "human_response.recorded" and data["actor"] == "human_response":
            self.memory["records responses"] = True
            yield from _response(data["response"], time, key)
        elif kind == "abort":
            is_spent = data.get("reason") == "autopilot_credit_limit"
            yield Mark(time=time, kind="limit" if is_spent else "interrupted")

    def _prompt(self, data: Json, time: float, key: str) -> Iterator[Entry]:
        began = self.memory.get("began", 0)
        self.memory["began"] = 0
        # A fork says that it is one only after its copies.
        if time < began and jsonl.first_record(self.source.path, containing=b'"fork"', within=math.inf):
            yield About(began=began)
        if "agentMode" in data:
            yield from plan_mode(self.memory, time, on=data["agentMode"] == "plan")
        source = data.get("source") or "user"
        sent = data.get("transformedContent") or data["content"]
        objective = between(sent, _OBJECTIVE, "\nWork autonomously toward")
        is_nudge = data.get("isAutopilotContinuation") or data["content"].startswith(_NUDGE)
        self.memory.pop("summary", None)
        if objective and self.has_changed("objective", objective):
            yield typed(time, objective, key, "goal")
        elif source == "user" and not is_nudge and not objective:
            kind: MessageKind = "queued" if data.get("delivery") == "steering" else "said"
            yield from prompt_entries(time, data["content"], key, kind)
        elif not source.startswith("skill-"):  # which is loaded within a turn
            yield Mark(time=time, kind="woken")

    def _call(self, key: str, tool: str, arguments: Any, time: float) -> Iterator[Entry]:
        yield self.called(time, key, tool, arguments)
        if tool == "ask_user":
            question = arguments.get("question") or arguments["message"]
            self.calls.add(key, Call("read", tool, question))
            yield Message(role="agent", time=time, text=question, key=key, kind="question")
        elif tool in _POLLS:
            self.calls.add(key, Call("read", tool, str(arguments.get("shellId"))))
        elif tool == "exit_plan_mode":
            yield written_plan(time, arguments.get("summary", ""))
        elif tool == "task" and arguments.get("mode") == "background":
            self.calls.add(key, self.calls.get(key)._replace(tool="background task"))
        elif tool == "task_complete":
            yield from self._completion(arguments.get("summary", ""), time, key)
        elif tool == "manage_todo_list" and "todoList" in arguments:
            yield plan_of(time, arguments["todoList"], "title")

    def _completion(self, summary: str, time: float, key: str) -> Iterator[Entry]:
        """In autopilot the last reply is a call's argument, which the command line then logs again."""
        if self.has_changed("summary", summary):
            yield Message(role="agent", time=time, text=summary, key=key)
        yield Mark(time=time, kind="finished")

    def _result(self, key: str, data: Json, time: float) -> Iterator[Entry]:
        call = self.calls.pop(key)
        text = (data.get("result") or {}).get("content") or (data.get("error") or {}).get("message", "")
        if call.tool == "sql":
            yield from self._todos(time)
        elif call.kind == "command" or call.tool in _POLLS:
            output, _, last_line = text.rstrip().rpartition("\n")
            exited = re.fullmatch(_EXITED, last_line)
            code = int(exited[1]) if exited else (data.get("shellExecution") or {}).get("exitCode")
            output = output if exited else text
            left_running = re.findall(_LEFT_RUNNING, text)
            if call.tool in _POLLS:
                yield from self._shell_ended(call.subject, code, output, time)
            elif code is not None:
                yield from call.ended(time, key, failed=bool(code), output=output, exit_code=code)
            elif left_running:
                remember(self.memory.setdefault("shells", {}), left_running[-1], [key, *call])
        elif call.tool in ("ask_user", "exit_plan_mode"):
            if "records responses" not in self.memory:
                yield from _response_in_result(call, text, time, key)
        elif call.tool != "background task" or not data["success"]:
            yield from call.ended(time, key, failed=not data["success"], output=text)

    def _shell_ended(self, shell: str, code: int | None, output: str, time: float) -> Iterator[Entry]:
        """A slow command outlasts its call. A notice tells only its exit code, so a read may follow."""
        shells = self.memory.get("shells", {})
        if shell in shells and code is not None:
            key, *call = shells.pop(shell) if output else shells[shell]
            yield from Call(*call).ended(time, key, failed=bool(code), output=output, exit_code=code)

    def _usage(self, kind: str, data: Json, time: float, key: str) -> Iterator[Entry]:
        """1.0.68 and earlier tell input tokens only on shutting down, as the session's totals so far."""
        if kind == "session.usage_record":
            self.memory["itemised"] = True
            tokens = self._tokens(data["usage"], time, key)
            tokens.context = tokens.input + tokens.output
            tokens.window = amount(data["usage"].get("maxPromptTokens"))
            yield tokens
        elif "itemised" not in self.memory:
            counted = self.memory.get("counted", {})
            rest = {}
            for name in _COUNTS:
                total = sum(
                    amount(model["usage"].get(name)) for model in data.get("modelMetrics", {}).values()
                )
                rest[name] = max(total - counted.get(name, 0), 0)
            if any(rest.values()):
                yield self._tokens(rest, time, key)

    def _tokens(self, usage: Json, time: float, key: str) -> Tokens:
        counted = self.memory.setdefault("counted", {})
        for name in _COUNTS:
            counted[name] = counted.get(name, 0) + amount(usage.get(name))
        return Tokens(
            time=time,
            key=key,
            input=amount(usage.get("inputTokens")),
            cached_input=amount(usage.get("cacheReadTokens")),
            output=amount(usage.get("outputTokens")),
        )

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


def _response(response: Json, time: float, key: str) -> Iterator[Entry]:
    """What the user answered to a question, a form or a plan."""
    if response["responseKind"] == "exit_plan_mode":
        plan = response.get("planContent") or response["summary"]
        yield written_plan(time, plan, "accepted" if response["approved"] else "refused")
        yield refusal(time, "plan", response.get("feedback") or "", key)
    else:
        answer = response.get("answer") or ", ".join(map(str, response["content"].values()))
        yield user_answer(time, response.get("question") or response["message"], answer, key)


def _response_in_result(call: Call, text: str, time: float, key: str) -> Iterator[Entry]:
    """The same in 1.0.64 and earlier, which record it only as what the model is told."""
    if text.startswith(_ANSWERED):
        yield user_answer(time, call.subject, text.partition(": ")[2], f"{key} answer")
    elif text.startswith("Plan approved"):
        yield written_plan(time, "", "accepted")
    elif text.startswith("Plan not approved"):
        yield written_plan(time, "", "refused")
        yield refusal(time, "plan", between(text, "User feedback:", "Please update the plan"), key)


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
