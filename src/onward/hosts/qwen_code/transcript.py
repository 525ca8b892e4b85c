"""Qwen Code's transcripts: `projects/<launch folder's slug>/chats/<session>.jsonl`."""

import os
import re
from collections.abc import Iterator

from onward.hosts.hook_wire import without_blocks
from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.background import Background
from onward.hosts.transcripts.calls import Toolbox
from onward.hosts.transcripts.entries import (
    Json,
    amount,
    compaction,
    error_mark,
    plan_of,
    text_of_parts,
    written_plan,
)
from onward.hosts.transcripts.finding import FileReader, listing, stem
from onward.hosts.transcripts.forks import stated_fork
from onward.hosts.transcripts.prompts import prompt_entries, slash_command, typed, user_answer
from onward.hosts.transcripts.translator import Translator, plan_mode
from onward.model.transcript import About, Entry, Mark, Message, MessageKind, Source, Tokens

_ATTACHED = ["qwen:user-prompt-submit-context"]
_AFTER_A_SUMMARY = "\n\nResume the prior task"
_LAUNCHED = r"Background agent launched successfully\.\s+(?:task_id|agentId): (\S+)"
_TYPED: dict[str | None, MessageKind] = {None: "said", "mid_turn_user_message": "queued"}


class Records(Translator):
    """Remembers what it has said about the session."""

    toolbox = Toolbox(
        shells=("run_shell_command",),
        editors=("edit", "write_file", "notebook_edit"),
        delegators=("agent", "task"),
        readers=(
            *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "lsp", "web_fetch"),
            *("web_search", "tool_search", "skill", "todo_write", "ask_user_question", "get_goal"),
            *("update_goal", "enter_plan_mode", "exit_plan_mode"),
        ),
    )

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind not in ("user", "assistant", "tool_result", "system"):
            return
        if "time" not in self.memory:
            yield from stated_fork(self.source, record)
        yield from self._about(record)
        time = self.time_of(record.get("timestamp"))
        key = record.get("uuid") or ""
        if kind == "user":
            yield from self._user(record, time, key)
        elif kind == "assistant":
            yield from self._assistant(record, time, key)
        elif kind == "tool_result":
            yield from self._tool_result(record, time, key)
        else:
            yield from self._system(record, time, key)

    def _about(self, record: Json) -> Iterator[About]:
        if record.get("cwd") and "folder" not in self.memory:
            self.memory["folder"] = record["cwd"]
            yield About(folder=record["cwd"])
        yield from self.on_branch(record.get("gitBranch"))

    def _user(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        shown = (record.get("systemPayload") or {}).get("displayText")
        text = shown or without_blocks(_text(record["message"]), _ATTACHED)
        kind = _TYPED.get(record.get("subtype"))
        if kind != "queued":
            time = self.begin_turn(time, record.get("parentUuid"))
        if self.source.subagent:
            yield Message(role="agent", time=time, text=text, key=key)
        elif kind and record.get("provenance", "real_user") == "real_user":
            command = self.memory.pop("command", "")
            if command:  # the text is the command's template, or the skill's body
                name, _, arguments = command.partition(" ")
                yield slash_command(time, name, arguments, key)
            else:
                yield from prompt_entries(time, text, key, kind)
        else:
            self.memory.pop("command", "")
            yield from Background(self.memory).notified(time, _text(record["message"]))
            yield Mark(time=time, kind="woken")

    def _assistant(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        message = record.get("message") or {}
        yield Message(role="agent", time=time, text=_text(message), key=key)
        calls = [part["functionCall"] for part in message.get("parts", ()) if "functionCall" in part]
        for call in calls:
            yield from self._call(time, call["id"], call["name"], call.get("args") or {})
        usage = record.get("usageMetadata") or {}
        sent = amount(usage.get("promptTokenCount"))
        if sent:
            cached = amount(usage.get("cachedContentTokenCount"))
            output = amount(usage.get("candidatesTokenCount"))
            yield Tokens(
                time=time,
                key=key,
                input=sent,
                cached_input=cached,
                output=output,
                context=sent + output,
                window=amount(record.get("contextWindowSize")),
            )
        if not calls:
            yield Mark(time=time, kind="finished")

    def _call(self, time: float, key: str, tool: str, arguments: Json) -> Iterator[Entry]:
        yield self.called(time, key, tool, arguments)
        if tool == "todo_write":
            yield plan_of(time, arguments["todos"], "content")
        elif tool == "exit_plan_mode":
            yield written_plan(time, arguments["plan"])
        elif tool == "ask_user_question":
            text = "\n".join(each["question"] for each in arguments["questions"])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")

    def _tool_result(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        result = record["toolCallResult"]
        call_id = result["callId"]
        call = self.calls.pop(call_id)
        succeeded = result.get("status", "success") == "success"
        shown = result.get("resultDisplay")
        if not isinstance(shown, dict):
            shown = {}
        told = _response(record.get("message") or {})
        launched = re.match(_LAUNCHED, told)
        if call.tool == "enter_plan_mode" and succeeded:
            yield from plan_mode(self.memory, time, on=True)
        elif call.tool == "exit_plan_mode":
            is_accepted = succeeded and shown.get("type") == "plan_summary" and not shown.get("rejected")
            yield written_plan(time, "", "accepted" if is_accepted else "refused")
            yield from plan_mode(self.memory, time, on=not is_accepted)
        elif call.tool == "ask_user_question":
            for number, each in enumerate(shown.get("answers", ())):
                yield user_answer(time, each["question"], each["answer"], f"{key} {number}")
        elif launched:
            Background(self.memory).add(launched[1], call_id, call)
        elif call.kind != "command":
            yield from call.ended(time, call_id, failed=not succeeded, output=told)
        elif shown.get("exitCode") is not None:
            code = shown["exitCode"]
            output = shown.get("output") or ""
            yield from call.ended(time, call_id, failed=bool(code), output=output, exit_code=code)

    def _system(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        kind = record.get("subtype")
        payload = record.get("systemPayload") or {}
        if kind == "rewind":
            yield from self.undo_to(time, record["parentUuid"])
        elif kind == "slash_command" and payload.get("phase") == "invocation":
            self.memory["command"] = payload["rawCommand"] if payload.get("sentToModel") else ""
        elif kind == "goal_state" and payload["cause"] in ("create", "replace", "edit"):
            yield typed(self.prompt_time(time), payload["snapshot"]["goal"]["objective"], key, "goal")
        elif kind == "custom_title":
            yield About(title=payload["customTitle"])
        elif kind == "chat_compression":
            # The same record is written when only old tool results are cleared.
            summary = _text(payload["compressedHistory"][0]).rpartition(_AFTER_A_SUMMARY)[0]
            if summary:
                yield from compaction(time, summary, key)
        elif payload.get("uiEvent", {}).get("event.name") == "qwen-code.api_error":
            event = payload["uiEvent"]
            # Requests made on the side, for a title or a subagent, have other ids.
            if event.get("prompt_id", "").startswith(f"{self.source.session}########"):
                yield error_mark(time, f"{event.get('status_code', '')} {event.get('error_message', '')}")


def _text(message: Json) -> str:
    return text_of_parts(message.get("parts"))


def _response(message: Json) -> str:
    """What the model was told of a call."""
    for part in message.get("parts", ()):
        if "functionResponse" in part:
            response = part["functionResponse"].get("response") or {}
            return str(response.get("output") or response.get("error") or "")
    return ""


class QwenReader(FileReader):
    """Subagents' files are in `subagents/<session>/`, beside `chats/`."""

    host = "qwen-code"
    translator = Records

    def groups(self) -> list[str]:
        runtime = os.path.expanduser(os.environ.get("QWEN_RUNTIME_DIR") or HOSTS[self.host].path())
        return listing(os.path.join(runtime, "projects"))

    def files(self, group: str) -> list[str]:
        """Without the logs that lie beside a session, which have a second extension."""
        paths = listing(os.path.join(group, "chats"), ".jsonl")
        return [path for path in paths if "." not in stem(path)]

    def subagent_files(self, source: Source) -> list[str]:
        project = os.path.dirname(os.path.dirname(source.path))
        return listing(os.path.join(project, "subagents", source.session), ".jsonl")


READER = QwenReader()
