"""Translating OpenCode's messages. Versions 1 and 2 differ in little but their keys."""

import os
import re
from collections.abc import Iterator, Sequence

from onward.hosts.plugins import as_typed
from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import Json, amount, error_mark, plan_of, text_key, written_plan
from onward.hosts.transcripts.prompts import prompt_entries, refusal, slash_command, user_answer
from onward.hosts.transcripts.translator import plan_mode
from onward.model.record import Record
from onward.model.transcript import Edit, Entry, Mark, Message, Source, Subagent, Summary, Tokens, ToolUse

_TOOLBOX = Toolbox(
    shells=("bash", "shell"),
    editors=("write", "edit", "multiedit", "patch", "apply_patch"),
    delegators=("task", "subagent"),
    readers=(
        *("read", "list", "glob", "grep", "lsp", "webfetch", "websearch", "codesearch", "skill", "invalid"),
        *("todoread", "todowrite", "question", "plan_enter", "plan_exit"),
    ),
)
# A skill that is run as a command is stored as its body, then these lines, then what was typed after it.
_AFTER_SKILL = (
    r"\nBase directory for this skill: (?:.{0,1000}[/\\])?([^/\\\n]+)\nRelative paths in this skill .*"
)
_REPORT = r'<(?:task id|subagent sessionID)="(\w+)" state="(completed|error|cancelled)"'
_PLAN_FOLDERS = ("opencode/plans", "kilo/plans")
_FEEDBACK = "this specific tool call with the following feedback: "


class StoredMessage(Record):
    """A message with its parts, from any of the layouts."""

    kind: str  # user, assistant, compaction, idle, or one that onward has no use for
    created: int  # epoch milliseconds; a fork's copy has a new id, but keeps this
    data: Json
    parts: Sequence[Json]

    @property
    def time(self) -> float:
        return self.created / 1000

    @property
    def is_final(self) -> bool:
        """Whether the host is done with this message and all before it. It updates them in place."""
        return self.kind == "idle" or "completed" in self.data.get("time", ())


def translate(message: StoredMessage, source: Source, memory: Json) -> Iterator[Entry]:
    """A message's entries. `memory` holds whether the session was in plan mode before it."""
    if message.data.get("agent") not in (None, "compaction") and not source.subagent:
        yield from plan_mode(memory, message.time, on=message.data["agent"] == "plan")
    if message.kind == "user":
        yield from _reports(message)
        yield from _words(message, is_typed=not source.subagent)
    elif message.kind == "compaction" or message.data.get("summary") is True:
        yield from _tokens(message)
        yield Mark(time=message.time, kind="compacted")
        summary = _text(message) if message.kind == "assistant" else message.data.get("summary", "")
        yield Summary(time=message.time, text=summary, key=f"{message.created}-summary")
    elif message.kind == "assistant":
        yield from _words(message, is_typed=False)
        for part in message.parts:
            if part.get("type") == "tool":
                yield from _tool_call(part, message, source.folder)
        yield from _tokens(message)
        yield from _ending(message)
    elif message.kind in ("system", "synthetic"):
        yield from _reports(message)
    elif message.kind == "idle" and message.data.get("outcome") == "interrupted":
        yield Mark(time=message.time, kind="interrupted")


def _text(message: StoredMessage) -> str:
    texts = []
    for part in message.parts:
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
            texts.append(part["text"])
    return "\n".join(texts).strip()


def _reports(message: StoredMessage) -> Iterator[Subagent]:
    """The ends of subagents that ran in the background."""
    for part in message.parts:
        report = re.match(_REPORT, part.get("text", ""))
        if report:
            yield Subagent(time=message.time, key=report[1], finished=True, failed=report[2] != "completed")


def _words(message: StoredMessage, *, is_typed: bool) -> Iterator[Entry]:
    text = _text(message)
    if is_typed:
        text = as_typed(text)
    key = f"{message.created}-{text_key(text)}"
    if not is_typed:
        yield Message(role="agent", time=message.time, text=text, key=key)
        return
    skill = re.search(_AFTER_SKILL, text)
    if skill:
        yield slash_command(message.time, f"/{skill[1]}", as_typed(text[skill.end() :].strip()), key)
    else:
        yield from prompt_entries(message.time, text, key)
    for part in message.parts:
        if part.get("type") == "subtask" and part.get("command"):  # a command that a subagent runs
            yield slash_command(message.time, f"/{part['command']}", "", key)


def _tool_call(part: Json, message: StoredMessage, folder: str) -> Iterator[Entry]:
    state = part["state"]
    time = message.time
    key = f"{message.created}-{part.get('callID') or part.get('id')}"
    if not isinstance(state.get("input"), dict):
        return  # the model is still writing the arguments
    call = _TOOLBOX.call(part.get("tool") or part["name"], state["input"], folder)
    if call.kind == "subagent":
        yield _subagent(time, call, state)
    elif state["status"] == "completed":
        yield from _outcome(time, key, call, state, folder)
    else:
        yield call.started(time, key)
    if call.tool == "question":
        yield from _questions(time, key, state)
    if state["status"] == "error":  # of a command, that means that it was refused or cut off
        if call.kind in ("edit", "other"):
            yield from call.ended(time, key, failed=True, output=_output(state))
        yield refusal(time, call.subject or call.tool, _output(state).partition(_FEEDBACK)[2], key)


def _subagent(time: float, call: Call, state: Json) -> Entry:
    """It is known by its session, since that is all that a report from the background names."""
    details = state.get("metadata", {})
    session = details.get("sessionId") or details.get("sessionID")
    if not session:
        return ToolUse(time=time, tool=call.tool, kind="read")
    goes_on = 'state="running"' in _output(state).partition("\n")[0]
    finished = state["status"] in ("completed", "error") and not goes_on
    return Subagent(
        time=time, key=session, task=call.subject, finished=finished, failed=state["status"] == "error"
    )


def _questions(time: float, key: str, state: Json) -> Iterator[Message]:
    questions = [each["question"] for each in state["input"].get("questions", ())]
    yield Message(role="agent", time=time, text="\n".join(questions), key=key, kind="question")
    answers = state.get("metadata", {}).get("answers", ())
    for number, (question, chosen) in enumerate(zip(questions, answers, strict=False)):
        yield user_answer(time, question, ", ".join(chosen), f"{key}-{number}")


def _outcome(time: float, key: str, call: Call, state: Json, folder: str) -> Iterator[Entry]:
    """The entries of a call that has completed."""
    if call.tool == "todowrite":
        yield plan_of(time, state["input"]["todos"], "content")
    elif call.tool == "plan_exit":
        yield written_plan(time, "", "accepted")
    elif call.kind == "read":
        yield call.started(time, key)
    elif call.kind == "edit":
        # The host's own list of changed files is no use: it also holds what others changed meanwhile.
        for path, deleted in (_patched(state, folder) or call.edits).items():
            if path.replace("\\", "/").rpartition("/")[0].endswith(_PLAN_FOLDERS):
                yield written_plan(time, state["input"].get("content", ""), file=path)
            else:
                yield Edit(time=time, path=path, deleted=deleted)
    else:
        code = state.get("metadata", {}).get("exit")
        yield from call.ended(time, key, failed=bool(code), output=_output(state), exit_code=code)


def _output(state: Json) -> str:
    error = state.get("error", "")
    if isinstance(error, dict):
        error = error.get("message", "")
    texts = [item.get("text", "") for item in state.get("content", ())]
    texts += [state.get("output", ""), error]
    return "\n".join(text.strip() for text in texts if text)


def _patched(state: Json, folder: str) -> dict[str, bool]:
    """The files that a patch changed, and whether each is gone."""
    if state["input"].get("filePath") or state["input"].get("path"):
        return {}
    edits = {}
    for file in state.get("metadata", {}).get("files", ()):
        path = os.path.join(folder, file.get("filePath") or file["file"])
        change = file.get("type", file.get("status"))
        edits[path] = bool(file.get("movePath")) or change in ("delete", "deleted")
        if file.get("movePath"):
            edits[os.path.join(folder, file["movePath"])] = False
    return edits


def _tokens(message: StoredMessage) -> Iterator[Tokens]:
    tokens = message.data.get("tokens", {})
    cache = tokens.get("cache", {})
    cached = amount(cache.get("read"))
    sent = amount(tokens.get("input")) + cached + amount(cache.get("write"))
    received = amount(tokens.get("output")) + amount(tokens.get("reasoning"))
    if sent or received:
        key = f"{message.created}-{sent}"
        is_summary = message.kind == "compaction" or message.data.get("summary") is True
        context = 0 if is_summary else sent + received
        yield Tokens(
            time=message.time, key=key, input=sent, cached_input=cached, output=received, context=context
        )


def _ending(message: StoredMessage) -> Iterator[Mark]:
    time = message.data.get("time", {}).get("completed", message.created) / 1000
    if message.data.get("error"):
        yield _failure(time, message.data["error"])
    elif message.data.get("finish") == "stop":
        yield Mark(time=time, kind="finished")


def _failure(time: float, error: Json) -> Mark:
    name = error.get("name") or error.get("type", "")
    details = error.get("data", error)
    if name in ("MessageAbortedError", "aborted"):
        return Mark(time=time, kind="interrupted")
    if details.get("statusCode") == 402:
        return Mark(time=time, kind="limit")
    return error_mark(time, f"{name} {details.get('statusCode', '')} {details.get('message', '')}")
