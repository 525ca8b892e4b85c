"""Translating OpenClaw's records, which are pi's with more kinds, and with envelopes around prompts."""

import ntpath
import re
from collections.abc import Iterator

from onward.hosts.hook_wire import without_blocks
from onward.hosts.pi.transcript import ending, tokens
from onward.hosts.transcripts.background import Background
from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import Json, between, plan_of, text_of
from onward.hosts.transcripts.prompts import prompt_entries, slash_command
from onward.hosts.transcripts.translator import Translator
from onward.model.transcript import About, Arguments, Entry, Link, Mark, Message, Summary, Tokens, Undo

_NOTICES = ("gateway-injected", "delivery-mirror")
_AFTER_SUMMARY = "\n## Recent turns preserved verbatim\n"  # copies of messages, and raw tool output
_PLANNERS = ("progress_card", "update_plan")
_HEARTBEATS = (
    "[OpenClaw heartbeat poll]",
    "Read HEARTBEAT.md if it exists",
    "Follow the heartbeat monitor scratch context",
    "Pre-compaction memory flush.",
)
_GENERATED = ("A new session was started via /new or /reset.", "An async command you ran earlier has")
_NOTHING_TO_SAY = ("HEARTBEAT_OK", "NO_REPLY")
_PLACEHOLDER = "[assistant turn failed before producing content]"
_HOSTS_OWN = r"\[OpenClaw [a-z ]{1,40}\]|/[a-z]+"  # a note of an event, or a command such as /new
_SKILL = r'(?s)Use the "([^"\n]{1,100})" skill for this request\.(?:\s+User input:(.*))?'
_SKILL_LIST = r"(?s)\AUse the following explicitly referenced skills for this request\..*?\nUser request:\n"
# What comes before a person's words: the time, a channel or a job, and the events since the last turn.
_PREFACE = (
    r"\A\s*(?:System(?: \(untrusted\))?: \[\d{4}-.*\s*(?:System(?: \(untrusted\))?:.*\s*)*+)?"
    r"(?:\[i?[A-Z][a-z][^\]\n]{0,200} \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\] "
    r"|\[cron:[^\]\n]{1,300}\] )?"
)
# A labelled block about the sender, the chat or its history. 2026.9 marks every label in one way.
_ENVELOPE = (
    r"(?m)^.{1,120}(?: \(untrusted(?: metadata|, [a-z, ]{1,80})\):|⟦openclaw:ctx⟧)\n"
    r"(?:```json\n(?:(?!```$).*\n)*+(?:```)?|(?:.+\n?)*+)"
)
# These come last, and may hold anything.
_TRAILER = r"(?s)(?<=\S)\n+(?:Untrusted context \(metadata, |Context: ⟦openclaw:ctx⟧).*"
_OWN_LINES = (
    r"(?m)^(?:\[message_id: \S{1,200}\]|\[Queued messages while agent was busy\]|---\nQueued #\d.*"
    r"|Delivery: (?:to send a message,|Final assistant text|No visible reply) .*`message` tool.*)$\n?"
)
_RECALL_HEADER = r"(?m)^(?:Context|Untrusted context \(.{1,80}\)):\n(?=<active_memory_plugin>)"
_INTERNAL = r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"


class Records(Translator):
    """Remembers whether the turn is a heartbeat, which runs in the main session and is none of its work."""

    toolbox = Toolbox(
        shells=("exec",),
        editors=("write", "edit", "apply_patch"),
        delegators=("sessions_spawn",),
        readers=(
            *("read", "process", "web_search", "web_fetch", "image", "pdf", "memory_search", "memory_get"),
            *("sessions_list", "sessions_history", "sessions_yield", "session_status", "agents_list"),
            *("tool_call", "tool_search", "tool_describe", *_PLANNERS),
        ),
    )

    def translate(self, record: Json) -> Iterator[Entry]:
        time = self.time_of(record.get("timestamp"))
        # Older ids are short, and unique only within a session. A fork keeps both id and time.
        key = f"{record.get('id')} {time}"
        if record["type"] == "session":
            yield About(folder=record.get("cwd") or "")
            if record.get("parentSession") and not self.source.subagent:
                parent = ntpath.basename(record["parentSession"]).partition(".jsonl")[0]
                yield About(began=time)
                yield Link(kind="fork", host=self.source.host, session=parent)
        elif record["type"] == "compaction":
            yield Mark(time=time, kind="compacted")
            yield Summary(time=time, text=(record.get("summary") or "").partition(_AFTER_SUMMARY)[0], key=key)
        elif record["type"] == "leaf" and record.get("appendMode") != "side":
            yield from self._rewind(record.get("targetId") or "", time)
        elif record["type"] == "message" and record["message"]["role"] == "user":
            if record.get("parentId"):
                time = self.prompt_time(time)
                yield from self._rewind(record["parentId"], time)
                self.turns.begin(time, record["parentId"])
                self.memory["answered"] = False
            yield from self._prompt(record["message"], time, key)
        elif record["type"] == "message":
            entries = list(self._message(record["message"], time, key))
            yield from _of_heartbeat(entries, time) if self.memory.get("heartbeat") else entries

    def _rewind(self, parent: str, time: float) -> Iterator[Entry]:
        """An undo, if the chat goes on from before a prompt, unless the host only dropped a failed turn."""
        count = self.turns.count_since(parent)
        if count > 1 or (count and self.memory.get("answered")):
            yield Undo(time=time, since=self.turns.take_back(count))

    def _prompt(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        whole = _text_of(message)
        text = _without_envelope(whole)
        origin = message.get("provenance") or {}
        is_job = whole.startswith("[cron:")  # whose prompt a person wrote
        is_typed = is_job or origin.get("kind", "external_user") == "external_user"
        if is_job:
            text = text.partition("\nCurrent time: ")[0]
        skill = re.fullmatch(_SKILL, text)
        self.memory["heartbeat"] = text.startswith(_HEARTBEATS) or origin.get("sourceTool") == "heartbeat"
        child = origin.get("sourceSessionKey") or between(whole, "\nsession_key: ", "\n")
        yield from Background(self.memory).ended(time, child, "completed")
        if self.memory["heartbeat"]:
            return
        if self.source.subagent:
            yield Message(role="agent", time=time, text=text, key=key)
        elif not is_typed or not text or text.startswith(_GENERATED) or re.fullmatch(_HOSTS_OWN, text):
            yield Mark(time=time, kind="woken")
        elif skill:
            yield slash_command(time, f"/{skill[1]}", skill[2] or "", key)
        else:
            yield from prompt_entries(time, text, key)

    def _message(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        if message["role"] == "assistant" and message.get("model") not in _NOTICES:
            yield from self._reply(message, time, key)
        elif message["role"] == "toolResult":
            call_id = message["toolCallId"]
            plan = self.memory.get("plans", {}).pop(call_id, None)
            yield from self._result(call_id, self.calls.pop(call_id), message, plan, time)
        elif message.get("customType") == "openclaw.nested-tool.v1":  # a tool reached through `tool_call`
            nested = message["details"]
            result = {**nested.get("result", {}), "isError": nested["isError"]}
            call = self.toolbox.call(nested["toolName"], nested["input"], self.source.folder)
            plan = nested["input"].get("plan") if call.tool in _PLANNERS else None
            if call.kind == "subagent":
                yield call.started(time, nested["toolCallId"])
            yield from self._result(nested["toolCallId"], call, result, plan, time)

    def _reply(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        text = _text_of(message)
        if text.strip() not in (_PLACEHOLDER, *_NOTHING_TO_SAY):
            yield Message(role="agent", time=time, text=text.removeprefix("[[reply_to_current]]"), key=key)
        self.memory.update(plans={}, answered=message.get("stopReason") == "stop", spoke=time)
        blocks = message["content"] if isinstance(message["content"], list) else []
        for block in blocks:
            if block["type"] == "toolCall":
                if self.source.with_arguments:
                    yield Arguments(values=block["arguments"])
                yield self.called(time, block["id"], block["name"], block["arguments"])
                if block["name"] in _PLANNERS:
                    self.memory["plans"][block["id"]] = block["arguments"].get("plan")
        yield from tokens(message, time, key)
        yield from ending(message, time)

    def _result(
        self, key: str, call: Call, result: Json, plan: list[Json] | None, time: float
    ) -> Iterator[Entry]:
        details = result.get("details") or {}
        code = details.get("exitCode")
        failed = bool(result.get("isError") or code or details.get("status") in ("error", "forbidden"))
        if plan is not None and not failed:
            yield plan_of(time, plan, "step")
        elif call.kind == "subagent" and details.get("status") == "accepted":
            Background(self.memory).add(details["childSessionKey"], key, call)
        elif details.get("status") not in ("running", "approval-pending"):
            yield from call.ended(time, key, failed=failed, output=_text_of(result), exit_code=code)


def _of_heartbeat(entries: list[Entry], time: float) -> Iterator[Entry]:
    """What is kept of a heartbeat's step: its cost, and a last reply that has something to tell."""
    finished = Mark(time=time, kind="finished")
    for entry in entries:
        if isinstance(entry, Tokens):
            yield entry
        elif isinstance(entry, Message) and finished in entries:
            words = entry.text.strip("*.! \n")
            if words and not words.startswith(_NOTHING_TO_SAY) and not words.endswith(_NOTHING_TO_SAY):
                yield from (Mark(time=time, kind="woken"), entry, finished)


def _text_of(message: Json) -> str:
    return text_of(message.get("content") or "")


def _without_envelope(text: str) -> str:
    text = re.sub(_INTERNAL, "", text)
    text = re.sub(_RECALL_HEADER, "", text)
    text = without_blocks(text, ["relevant-memories", "active_memory_plugin"])
    # The time may stand before the labelled blocks or after them.
    for pattern in (_PREFACE, _TRAILER, _OWN_LINES, _ENVELOPE, _PREFACE, _SKILL_LIST):
        text = re.sub(pattern, "", text)
    return text.strip()
