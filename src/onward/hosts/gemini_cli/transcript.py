"""Gemini CLI's transcripts: `tmp/<launch folder's slug>/chats/session-<time>-<start of id>.jsonl`.

Lines that patch or remove earlier ones are passed over: they tell only what the model still sees.
"""

import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from onward.hosts.gemini_cli import home
from onward.hosts.hook_wire import without_blocks
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import (
    MALFORMED,
    Json,
    amount,
    between,
    error_mark,
    plan_of,
    text_of_parts,
    translated,
    written_plan,
)
from onward.hosts.transcripts.finding import BaseReader, is_here, listing, newest_first, source_at, stem
from onward.hosts.transcripts.prompts import prompt_entries, refusal, user_answer
from onward.hosts.transcripts.translator import Translator, plan_mode
from onward.model.errors import OnwardError
from onward.model.transcript import About, Batch, Entry, Mark, Message, Source, Summary, Tokens, Undo
from onward.system import files

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_INJECTED = ("hook_context", "session_context")
_NOT_TYPED = ("I ran the following shell command:\n", "System: Potential loop detected", "[System: You ")
_UNFINISHED = ("Command is running in background", "Command moved to background", "Command was cancelled")
_EXIT_CODE = r"\nExit Code: (-?\d{1,10})\b"
_SIGNALLED = r"\nSignal: (?!\(none\))|Command was automatically cancelled"
_TOOLBOX = Toolbox(
    shells=("run_shell_command",),
    editors=("write_file", "replace"),
    delegators=("invoke_agent", "delegate_to_agent", "codebase_investigator", "generalist"),
    readers=(
        *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"),
        *("google_web_search", "web_fetch", "activate_skill", "get_internal_docs", "update_topic"),
        *("read_background_output", "list_background_processes", "list_mcp_resources", "read_mcp_resource"),
        *("write_todos", "ask_user", "enter_plan_mode", "exit_plan_mode"),
    ),
)
_HEAD = 200  # bytes, within which a line says what it is
_MAX_WHOLE_FILE = 64 << 20


class Records(Translator):
    """Remembers how far the latest reply has got, since each step writes the whole reply again."""

    def wants(self, line: bytes) -> bool:
        if line.startswith(b'{"$set":{"lastUpdated"'):
            return "copying" in self.memory or b'"summary"' in line
        return not line.startswith(b'{"$patch"') and b'[{"functionResponse"' not in line[:_HEAD]

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind is None or "model" in record:
            self.memory.pop("copying", None)
        if "$rewindTo" in record:
            yield from self._rewind(record["$rewindTo"])
        elif kind is None:
            title = record.get("$set", record).get("summary")
            if title:
                yield About(title=title)
        elif "copying" not in self.memory:
            yield from self._message(record, self.time_of(record.get("timestamp")))

    def _message(self, record: Json, time: float) -> Iterator[Entry]:
        kind = record["type"]
        text = text_of_parts(record.get("content"))
        if kind == "user":
            yield from self._prompt(record, text, time)
        elif kind == "gemini" and text == _AFTER_SUMMARY:
            self.memory["copying"] = True  # the kept messages follow, under new ids (0.72)
            yield Mark(time=time, kind="compacted")
        elif kind == "gemini":
            yield from self._reply(record, text, time)
        elif kind == "error":
            if text.startswith("[API Error"):  # other errors are the interface's, such as a mistyped command
                self.memory["answered"] = False
                said, _, advice = text.rpartition("]")  # which follows any 429, and speaks of quotas
                yield error_mark(time, f"{said} 429" if advice.startswith("\n") else text)
        elif text == "Request cancelled.":
            self.memory["answered"] = False
            yield Mark(time=time, kind="interrupted")

    def _rewind(self, message: str) -> Iterator[Entry]:
        """An undo, unless the host only dropped a failed last turn: the next session needs that request."""
        count = self.turns.count_since(message)
        if count > 1 or (count and self.memory.get("answered")):
            self.memory.update(answered=True, spoke=self.memory["time"])
            yield Undo(time=self.prompt_time(self.memory["time"]), since=self.turns.take_back(count))

    def _prompt(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        # Where there is a shown text, the other has files, or a hook's reason, in place of what was typed.
        typed = without_blocks(text_of_parts(record.get("displayContent")) or text, _INJECTED).strip()
        if "</state_snapshot>" in text:
            summary = text.rpartition("<state_snapshot>")[2].partition("</state_snapshot>")[0]
            yield Summary(time=time, text=summary, key=record["id"])
        elif self.source.subagent:
            yield Message(role="agent", time=time, text=typed, key=record["id"])
        elif text.startswith("User steering update:\n"):
            yield from prompt_entries(
                time, between(text, "<user_input>", "</user_input>"), record["id"], "queued"
            )
        elif typed and not text.startswith(_NOT_TYPED):
            self.memory["answered"] = False
            time = self.prompt_time(time)
            self.turns.begin(time, record["id"])
            yield from prompt_entries(time, typed, record["id"])

    def _reply(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        key = record["id"]
        calls = record.get("toolCalls") or ()
        if self.memory.get("reply") != key:
            self.memory.update(reply=key, told=[])
        self.memory.update(answered=bool(text and not calls), spoke=time)
        is_said = text and self._is_new("text")
        if is_said:
            yield Message(role="agent", time=time, text=text, key=key)
        tokens = record.get("tokens")
        if tokens and self._is_new(f"spent {tokens.get('total')}"):
            yield Tokens(
                time=time,
                key=key,
                input=amount(tokens.get("input")) + amount(tokens.get("tool")),
                cached_input=amount(tokens.get("cached")),
                output=amount(tokens.get("output")) + amount(tokens.get("thoughts")),
                context=amount(tokens.get("input")) + amount(tokens.get("output")),
            )
        # No line marks a turn's end, and a reply is first written without its calls.
        if is_said and not calls:
            yield Mark(time=time, kind="finished")
        for call in calls:
            if self._is_new(f"{call['id']} {call['status']}"):
                yield from self._call(call, self.time_of(call.get("timestamp")))

    def _call(self, logged: Json, time: float) -> Iterator[Entry]:
        arguments = logged["args"]
        key = logged["id"]
        result = _result(logged)
        shown = logged.get("resultDisplay")
        if isinstance(shown, dict) and shown.get("filePath"):
            arguments = {**arguments, "file_path": shown["filePath"]}
        call = _TOOLBOX.call(logged["name"], arguments, self.source.folder)
        failed = logged["status"] == "error"
        if call.kind == "command":
            yield from _command(call, logged, result, time)
        elif logged["status"] != "success":
            yield call.started(time, key)
            if failed or logged["status"] == "cancelled":
                yield from call.ended(time, key, failed=True, output=result)
        elif call.kind == "edit" and f"/{self.source.session}/plans/" in call.subject.replace("\\", "/"):
            yield written_plan(time, arguments.get("content", ""), file=call.subject)
        elif call.kind == "read":
            yield call.started(time, key)
            yield from self._told(call.tool, arguments, result, key, time)
        else:
            yield from call.ended(time, key, failed=False, output=result)

    def _told(self, tool: str, arguments: Json, result: str, key: str, time: float) -> Iterator[Entry]:
        """What a call that changes nothing tells of the plan, or of the user's answers."""
        if tool == "write_todos":
            yield plan_of(time, arguments["todos"], "description")
        elif tool == "ask_user" and result.startswith("{"):
            for number, answer in json.loads(result)["answers"].items():
                question = arguments["questions"][int(number)]["question"]
                yield user_answer(time, question, answer, f"{key} {number}")
        elif tool == "enter_plan_mode":
            yield from plan_mode(self.memory, time, on=True)
        elif tool == "exit_plan_mode":
            yield from _verdict(result, key, time)
            if result.startswith("Plan approved"):
                yield from plan_mode(self.memory, time, on=False)

    def _is_new(self, fact: str) -> bool:
        if fact in self.memory["told"]:
            return False
        self.memory["told"].append(fact)
        return True


def _command(call: Call, logged: Json, result: str, time: float) -> Iterator[Entry]:
    """The host states an exit code after the output, and only if it is not 0."""
    was_left = any(words in result[:200] for words in _UNFINISHED)
    if was_left or logged["status"] not in ("success", "error"):
        yield call.started(time, logged["id"])
        return
    codes = re.findall(_EXIT_CODE, result)
    has_failed = logged["status"] == "error" or bool(re.search(_SIGNALLED, result))
    code = None if has_failed else 0
    if codes:
        code = int(codes[-1])
    shown = logged.get("resultDisplay")
    output = shown if isinstance(shown, str) else result
    yield from call.ended(time, logged["id"], failed=has_failed or bool(code), output=output, exit_code=code)


def _verdict(result: str, key: str, time: float) -> Iterator[Entry]:
    file = between(result, " is stored at: ", "\n")
    if result.startswith("Plan rejected."):
        yield written_plan(time, "", "refused", file)
        reason = between(result, "User feedback: ", "\n\nThe plan is stored at")
        yield refusal(time, "plan", reason, key)
    elif file:
        yield written_plan(time, "", "accepted", file)


def _result(call: Json) -> str:
    texts = []
    for part in call.get("result") or ():
        if "functionResponse" in part and part["functionResponse"].get("id", call["id"]) == call["id"]:
            response = part["functionResponse"]["response"]
            texts.append(response.get("output") or response.get("error", ""))
    return "\n".join(texts)


class GeminiReader(BaseReader):
    """`projects.json` names each slug's folder. Subagents' files are in a folder named for the session."""

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        for source in _sessions(_slugs()):
            yield source
            yield from self.subagents(source)

    def candidates(
        self, folders: Sequence[str], since: float, known: Container[str], skip: Container[str]
    ) -> list[Source]:
        slugs = [slug for slug, folder in _launch_folders().items() if is_here(folder, folders)]
        return newest_first(_sessions(slugs, since=since))

    def locate(self, session: str, path: str) -> Source | None:
        if path:
            slug = os.path.basename(os.path.dirname(os.path.dirname(path)))
            told = source_at(path, "gemini-cli", session, folder=_launch_folders().get(slug, ""))
            if told:
                return told
        for source in _sessions([slug] if path else _slugs(), start_of_id=session[:8]):
            if source.session == session:
                return source
        return None

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        if source.path.endswith(".jsonl"):
            yield from jsonl.read(source, cursor, Records)
        elif cursor != source.stamp:
            entries, skipped = _read_whole(source)
            yield Batch(entries=entries, cursor=source.stamp, skipped=skipped, restarted=bool(cursor))

    def subagents(self, source: Source) -> Iterator[Source]:
        folder = os.path.join(os.path.dirname(source.path), os.path.basename(source.session))
        for path in listing(folder, ".jsonl"):
            found = source_at(path, source.host, source.session, folder=source.folder, subagent=stem(path))
            if found:
                yield found


def _read_whole(source: Source) -> tuple[list[Entry], int]:
    """0.36 keeps a session as one JSON object, which it writes again at each step."""
    try:
        session = json.loads(files.read_bytes(source.path, _MAX_WHOLE_FILE))
        records = [session, *session["messages"]]
    except (OnwardError, *MALFORMED):
        return [], 1
    return translated(records, Records(source, {}).translate)


def _launch_folders() -> dict[str, str]:
    """The folder that each slug stands for."""
    try:
        listed = json.loads(files.read_bytes(home(".gemini", "projects.json")))["projects"]
        return {slug: folder for folder, slug in listed.items() if isinstance(slug, str)}
    except (OSError, OnwardError, *MALFORMED):
        return {}


def _slugs() -> list[str]:
    return sorted(files.names_in(home(".gemini", "tmp")))


def _sessions(slugs: Iterable[str], *, since: float = 0, start_of_id: str = "") -> list[Source]:
    """One file for each session. An upgrade leaves the old file behind, and a resume makes a stub (0.72)."""
    folders = _launch_folders()
    endings = (f"{start_of_id}.jsonl", f"{start_of_id}.json")
    copies: dict[str, list[Source]] = {}
    for slug in slugs:
        for path in listing(home(".gemini", "tmp", slug, "chats"), endings):
            source = source_at(path, "gemini-cli", "", folder=folders.get(slug, ""))
            if source and source.modified >= since:
                source.session = _session_id(path)
                copies.setdefault(source.session, []).append(source)
    return [max(sources, key=_completeness) for session, sources in copies.items() if session]


def _completeness(source: Source) -> tuple[bool, bool, int]:
    try:
        size = os.path.getsize(source.path)
    except OSError:
        size = 0
    return bool(source.folder), source.path.endswith(".jsonl"), size


def _session_id(path: str) -> str:
    """Both layouts start with it, and the file's name holds only a part. Empty if it cannot be read."""
    try:
        with files.open_file(path) as file:
            found = re.search(rb'"sessionId":\s*"([^"]*)', file.read(_HEAD))
    except OSError:
        return ""
    return found[1].decode(errors="replace") if found else ""


READER = GeminiReader()
