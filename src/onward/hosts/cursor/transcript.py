"""Cursor's transcripts: `projects/<workspace's slug>/agent-transcripts/<session>/<session>.jsonl`.

They hold no ids, tool results or tokens.
"""

import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from onward.hosts.registry import HOSTS
from onward.hosts.tool_paths import text_in
from onward.hosts.transcripts.calls import Toolbox
from onward.hosts.transcripts.entries import Json, error_mark, plan_of, text_key, text_of, written_plan
from onward.hosts.transcripts.finding import FileReader, listing, slug
from onward.hosts.transcripts.prompts import prompt_entries
from onward.hosts.transcripts.translator import Translator
from onward.model.times import MONTHS
from onward.model.transcript import About, Entry, Mark, Message, Plan, Source

_TRANSCRIPTS = "agent-transcripts"
_BUILD = "Implement the plan as specified, it is attached for your reference."  # the Build button's
_OWN_PROMPTS = (
    "Briefly inform the user about the task result",
    "Perform any necessary follow-up actions",
    "Execute the selected diff-tab",
    "Implement the following to-dos from the plan",
)
# Monday, Aug 24, 2026, 3:01 PM (UTC-5)
_TIMESTAMP = (
    rf"<timestamp>\w+, ({'|'.join(MONTHS)})\w* (\d\d?), (\d{{4}}), (\d\d?):(\d\d)\s([AP])M"
    r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)


class Records(Translator):
    """Counts the records. Only prompts have a time, to the minute, so the count keeps the rest in order."""

    toolbox = Toolbox(
        shells=("Shell",),
        editors=("Write", "StrReplace", "ApplyPatch", "EditNotebook"),
        deleters=("Delete",),
        delegators=("Task", "Subagent"),
        readers=(
            *("Read", "ReadFile", "Grep", "rg", "Glob", "LS", "SemanticSearch", "ReadLints", "Await"),
            *("AwaitShell", "WebSearch", "WebFetch", "GetMcpTools", "ListMcpResources", "FetchMcpResource"),
            *("TodoWrite", "CreatePlan", "AskQuestion", "SwitchMode", "UpdateCurrentStep", "GetDynamicTools"),
        ),
    )

    def translate(self, record: Json) -> Iterator[Entry]:
        number = self.memory.get("records", 0) + 1
        self.memory["records"] = number
        if number == 1:
            yield About(folder=self.source.folder)
        has_gone_on = record.get("role") == "assistant" or record.get("status") == "success"
        for key, call in self.calls.pop_all().items():
            if has_gone_on:  # the only sign that a call has ended, which does not tell how
                yield from call.ended(self.memory["time"], key, failed=False)
            elif call.kind == "subagent":
                yield from call.stopped(self.memory["time"], key)
        if record.get("type") == "turn_ended":
            yield _ending(self._next_time(), record)
            return
        blocks = record["message"]["content"] if "role" in record else ()
        text = text_of(blocks)
        is_prompt = record.get("role") == "user"
        time = self._next_time(_time_in(text) if is_prompt else 0)
        # Moving an agent copies its history under a new id, so the key holds no id.
        key = text_key(f"{number} {time} {text}")
        if is_prompt and not self.source.subagent:
            yield from _prompt(text, time, key)
        else:
            words = _query(text) if is_prompt else text.rstrip().removesuffix("[REDACTED]")
            yield Message(role="agent", time=time, text=words, key=key)
        for place, block in enumerate(blocks):
            if block["type"] == "tool_use":
                yield from self._call(time, f"{key} {place}", block["name"], block.get("input") or {})

    def _next_time(self, told: float = 0) -> float:
        last = self.memory.get("time", told or self.source.modified)
        time = float(max(told, last + 0.001))
        self.memory["time"] = time
        return time

    def _call(self, time: float, key: str, tool: str, arguments: Json) -> Iterator[Entry]:
        if tool in ("CallMcpTool", "CallDynamicTool"):  # the second also reaches Cursor's own tools
            server = text_in(arguments, "server", "namespace").removeprefix("user-")
            tool = f"{server}.{arguments.get('toolName')}".removeprefix("cursor.")
            arguments = arguments.get("arguments") or {}
        yield self.called(time, key, tool, arguments)
        if self.calls.get(key).kind == "edit":
            yield from self.calls.pop(key).ended(time, key, failed=False)
        elif tool == "TodoWrite":
            yield self._update_todos(arguments, time)
        elif tool == "CreatePlan":
            yield written_plan(time, arguments.get("plan", ""))
        elif tool == "AskQuestion":
            text = "\n".join(each["prompt"] for each in arguments["questions"])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")

    def _update_todos(self, arguments: Json, time: float) -> Plan:
        """A call either replaces the list, or gives only the fields that change."""
        if not arguments.get("merge"):
            self.memory["todos"] = {}
        todos = self.memory.setdefault("todos", {})
        for change in arguments["todos"]:
            todos.setdefault(change["id"], {"content": ""}).update(change)
        return plan_of(time, [todo for todo in todos.values() if todo["content"]], "content")


def _query(text: str) -> str:
    return text.partition("<user_query>")[2].rpartition("</user_query>")[0]


def _prompt(text: str, time: float, key: str) -> Iterator[Entry]:
    words = _query(text)
    if not words and not text.startswith("<"):
        words = text
    if f"\n{_BUILD}" in f"\n{words}":
        yield written_plan(time, "", "accepted")
    elif words and not words.lstrip().startswith(_OWN_PROMPTS):
        yield from prompt_entries(time, words, key)
    else:
        yield Mark(time=time, kind="woken")


def _time_in(text: str) -> float:
    """When a prompt was sent, or 0 if it does not say. Not `strptime`, whose names follow the locale."""
    found = re.search(_TIMESTAMP, text.partition("<user_query>")[0])
    if not found:
        return 0
    month, day, year, hour, minute, half, sign, hours_off, minutes_off = found.groups("0")
    hour_of_day = int(hour) % 12
    if half == "P":
        hour_of_day += 12
    offset = timedelta(hours=int(hours_off), minutes=int(minutes_off))
    zone = timezone(-offset if sign == "-" else offset)
    sent = datetime(int(year), MONTHS.index(month) + 1, int(day), hour_of_day, int(minute), tzinfo=zone)
    return sent.timestamp()


def _ending(time: float, record: Json) -> Mark:
    error = record.get("error") or ""
    if record["status"] == "success":
        return Mark(time=time, kind="finished")
    if record["status"] == "aborted" or "aborted" in error:
        return Mark(time=time, kind="interrupted")
    return error_mark(time, error)


class CursorReader(FileReader):
    """A transcript does not name its folder, so that is worked out from the slug."""

    host = "cursor"
    translator = Records

    def groups(self) -> list[str]:
        return listing(HOSTS[self.host].path("projects"))

    def files(self, group: str) -> Iterator[str]:
        for path in listing(os.path.join(group, _TRANSCRIPTS)):
            if path.endswith(".jsonl"):  # the first CLI made no folder
                yield path
            else:
                yield os.path.join(path, f"{os.path.basename(path)}.jsonl")

    def subagent_files(self, source: Source) -> list[str]:
        return listing(os.path.join(os.path.dirname(source.path), "subagents"), ".jsonl")

    def folder_of(self, path: str) -> str:
        """A slug that fits two folders, as shop-old does with shop/old, tells nothing."""
        group = os.path.dirname(path.rpartition(_TRANSCRIPTS)[0])
        name = slug(os.path.basename(group))
        root = os.sep
        if os.name == "nt":
            drive, _, name = name.partition("-")
            root = f"{drive.upper()}:\\"
        found = {os.path.realpath(folder) for folder in _folders_named(name, root)}
        return found.pop() if len(found) == 1 else ""

    def is_group_of(self, group: str, folder: str) -> bool:
        return True


def _folders_named(name: str, parent: str) -> Iterator[str]:
    """The folders below `parent` whose path from there has this slug."""
    for path in listing(parent):
        part = slug(os.path.basename(path))
        if not part:
            continue
        if part == name and os.path.isdir(path):
            yield path
        elif name.startswith(f"{part}-"):
            yield from _folders_named(name.removeprefix(f"{part}-"), path)


READER = CursorReader()
