"""Translating the records of a Qwen Code transcript."""

from __future__ import annotations

from collections.abc import Iterator

from onward.hosts.transcripts.entries import error_mark, plan_of, without_blocks, written_plan
from onward.hosts.transcripts.jsonl import Json, amount
from onward.hosts.transcripts.prompts import prompt_entries, user_answer
from onward.hosts.transcripts.summaries import compaction
from onward.hosts.transcripts.tool_calls import ToolCalls
from onward.model.transcript import About, Entry, Mark, Message, MessageKind, Tokens

_ATTACHED = ["qwen:user-prompt-submit-context"]
_AFTER_A_SUMMARY = "\n\nResume the prior task"
_TYPED: dict[str | None, MessageKind] = {None: "said", "mid_turn_user_message": "queued"}


class Records(ToolCalls):
    """Remembers what it has said about the session."""

    shells = ("run_shell_command",)
    editors = ("edit", "write_file", "notebook_edit")

    def translate(self, record: Json) -> Iterator[Entry]:
        if record.get("type") in ("user", "assistant", "tool_result", "system"):
            yield from self._about(record)
            time = self.time_of(record.get("timestamp"))
            yield from getattr(self, f"_{record['type']}")(record, time, record.get("uuid") or "")

    def _about(self, record: Json) -> Iterator[About]:
        if record.get("cwd") and "folder" not in self.memory:
            self.memory["folder"] = record["cwd"]
            yield About(folder=record["cwd"])
        if (branch := record.get("gitBranch")) and branch not in ("HEAD", self.memory.get("branch")):
            self.memory["branch"] = branch
            yield About(branch=branch)

    def _user(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        shown = (record.get("systemPayload") or {}).get("displayText")
        text = shown or without_blocks(_text(record["message"]), _ATTACHED)
        kind = _TYPED.get(record.get("subtype"))
        if kind != "queued":
            time = self.begin_turn(time, record.get("parentUuid"))
        if self.source.subagent:
            yield Message(role="agent", time=time, text=text, key=key)
        elif kind and record.get("provenance", "real_user") == "real_user":
            yield from prompt_entries(time, text, key, kind)
        else:
            yield Mark(time=time, kind="woken")

    def _assistant(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        message = record.get("message") or {}
        yield Message(role="agent", time=time, text=_text(message), key=key)
        calls = [part["functionCall"] for part in message.get("parts", ()) if "functionCall" in part]
        for call in calls:
            yield from self._call(time, call["id"], call["name"], call.get("args") or {})
        usage = record.get("usageMetadata") or {}
        if sent := amount(usage.get("promptTokenCount")):
            cached, output = (amount(usage.get(f"{n}TokenCount")) for n in ("cachedContent", "candidates"))
            yield Tokens(time=time, key=key, input=sent, cached_input=cached, output=output)
        if not calls:
            yield Mark(time=time, kind="finished")

    def _call(self, time: float, key: str, tool: str, arguments: Json) -> Iterator[Entry]:
        yield from self.called(time, key, tool, arguments)
        if tool == "todo_write":
            yield plan_of(time, arguments["todos"], "content")
        elif tool == "exit_plan_mode":
            yield written_plan(time, arguments["plan"])
        elif tool == "ask_user_question":
            text = "\n".join(each["question"] for each in arguments["questions"])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")

    def _tool_result(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        result = record["toolCallResult"]
        call, shown = result["callId"], result.get("resultDisplay")
        shown = shown if isinstance(shown, dict) else {}
        tool, succeeded = self.tool_of(call), result.get("status", "success") == "success"
        if tool == "exit_plan_mode":
            is_accepted = succeeded and shown.get("type") == "plan_summary" and not shown.get("rejected")
            yield written_plan(time, "", "accepted" if is_accepted else "refused")
        for number, each in enumerate(shown.get("answers", ()) if tool == "ask_user_question" else ()):
            yield user_answer(time, each["question"], each["answer"], f"{key} {number}")
        if tool not in self.shells:
            yield from self.returned(time, call, failed=not succeeded)
        elif shown.get("exitCode") is not None:
            yield from self.returned(
                time, call, failed=bool(shown["exitCode"]), output=shown.get("output") or ""
            )
        self.forget(call)

    def _system(self, record: Json, time: float, key: str) -> Iterator[Entry]:
        kind, payload = record.get("subtype"), record.get("systemPayload") or {}
        if kind == "rewind":
            yield from self.undo_to(time, record["parentUuid"])
        elif kind == "custom_title":
            yield About(title=payload["customTitle"])
        elif kind == "chat_compression":
            # The same record is written when only old tool results are cleared.
            if summary := _text(payload["compressedHistory"][0]).rpartition(_AFTER_A_SUMMARY)[0]:
                yield from compaction(time, summary, key)
        elif (event := payload.get("uiEvent", {})).get("event.name") == "qwen-code.api_error":
            # Requests made on the side, for a title or a subagent, have other ids.
            is_the_turns = event.get("prompt_id", "").startswith(f"{self.source.session}########")
            if is_the_turns:
                yield error_mark(time, f"{event.get('status_code', '')} {event.get('error_message', '')}")


def _text(message: Json) -> str:
    return "\n".join(
        part["text"] for part in message.get("parts", ()) if "text" in part and not part.get("thought")
    )
