"""Translating the records of a Claude Code transcript, from version 1.0 on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from onward.hosts.claude_code.tools import EDITORS, SHELLS, Tools
from onward.hosts.transcripts.entries import error_mark, text_of
from onward.hosts.transcripts.jsonl import Json, Translator, amount, remember
from onward.hosts.transcripts.prompts import prompt_entries, slash_command
from onward.hosts.transcripts.turns import Turns, checksum
from onward.model.transcript import (
    About,
    Entry,
    Limit,
    Mark,
    Message,
    MessageKind,
    PullRequest,
    Source,
    Summary,
    Tokens,
    Undo,
)

_WINDOWS = {"five_hour": 300, "seven_day": 10080}
_NOT_PROMPTS = (
    "<local-command-",
    "<bash-",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
)
_BESIDE_RESULTS = ("[Request interrupted", "Tool loaded.")  # the host's own words
_BEFORE_SUMMARY = "This session is being continued from a previous conversation"
_AFTER_SUMMARY = (
    "\nIf you need specific details from before compaction",
    "\nPlease continue the conversation from where",
    "\nContinue the conversation from where",
)
# The host's own commands whose arguments say nothing to the agent.
_SETTINGS = (
    "/add-dir /agents /branch /clear /color /config /context /copy /effort /export /fast /feedback /hooks"
    " /ide /login /mcp /memory /model /output-style /permissions /plugin /plugins /remote-control /rename"
    " /resume /sandbox /statusline /theme /tui /usage /voice"
)
_CONVERSATION = ("user", "assistant", "system", "attachment")
_OTHERS = ("custom-title", "ai-title", "pr-link", "queue-operation")
_TYPED_FIRST = tuple(f'{{"type":"{kind}"'.encode() for kind in (*_CONVERSATION, *_OTHERS))
_RESULT_OF = b'"content":[{"tool_use_id":"'
_HEAD = 700  # bytes, within which a line says what it is
_REMEMBERED_QUEUED = 16


class Records(Translator):
    """Remembers where each turn joined the conversation, what is queued, and what the session is about."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self.tools = Tools(memory)
        self.turns = Turns(memory)
        self.queued: dict[str, float] = memory.setdefault("queued", {})  # a text's checksum: when
        self.place: tuple[object, object] = (None, None)  # the last record's folder and branch

    def wants(self, line: bytes) -> bool:
        head = line[:_HEAD]
        if head.startswith(b'{"type":"'):
            wanted = head.startswith(_TYPED_FIRST)
        elif b'"type":"progress"' in head:
            wanted = False
        elif b'"role":"assistant"' in head:
            wanted = not (self.source.words_only and _only_thinks(head, line))
        elif _RESULT_OF in head:
            wanted = self._wants_result(_result_id(head), line)
        elif b'"attachment":{"type":"' in head:
            wanted = b'"queued_command"' in head or b'"plan_mode"' in head
        else:
            return True
        return wanted or line.find(b'{"parentUuid":', 1) > 0  # two records on one line

    def shortened(self, line: bytes) -> bytes:
        """A result's details repeat its output, or the whole file that was edited."""
        if self.tools.calls.get(_result_id(line[:_HEAD]), [""])[0] in (*SHELLS, *EDITORS):
            start, found, rest = line.partition(b',"toolUseResult":')
            if found and b',"timestamp":"' in start and b'{"parentUuid":' not in rest:
                return start + b"}"
        return line

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind in _CONVERSATION:
            if (record.get("cwd"), record.get("gitBranch")) != self.place:
                yield from self._about(record)
            yield from getattr(self, f"_{kind}")(record, self.time_of(record.get("timestamp")))
        elif kind == "queue-operation":
            yield from self._queue(record)
        elif kind == "custom-title":
            self.memory["named"] = True
            yield About(title=record["customTitle"])
        elif kind == "ai-title" and "named" not in self.memory and self._changed("title", record["aiTitle"]):
            yield About(title=record["aiTitle"])
        elif kind == "pr-link":
            time = self.time_of(record.get("timestamp"))
            yield PullRequest(time=time, url=record["prUrl"], number=amount(record.get("prNumber")))

    def _wants_result(self, call: str, line: bytes) -> bool:
        tool = self.tools.calls.get(call, [""])[0]
        adds_no_words = tool in SHELLS or (tool in EDITORS and self.tools.has_edited)
        if tool and not (adds_no_words and self.source.words_only):
            return True
        if b'"is_error":true' in line or line.count(b'"tool_use_id":') > 1:
            return True
        self.tools.calls.pop(call, None)
        return False

    def _changed(self, subject: str, fact: str) -> bool:
        before, self.memory[subject] = self.memory.get(subject), checksum(fact)
        return bool(before != self.memory[subject])

    def _about(self, record: Json) -> Iterator[Entry]:
        self.place = folder, branch = record.get("cwd"), record.get("gitBranch")
        if folder and self._changed("folder", folder):  # it follows the agent's `cd`
            yield About(folder=folder)
        if branch and branch not in ("HEAD", self.memory.get("branch")):
            self.memory["branch"] = branch
            yield About(branch=branch)

    def _system(self, record: Json, time: float) -> Iterator[Entry]:
        if record.get("subtype") == "compact_boundary":
            yield Mark(time=time, kind="compacted")
        elif record.get("subtype") in ("turn_duration", "stop_hook_summary"):
            self.memory["busy"] = False

    def _queue(self, record: Json) -> Iterator[Entry]:
        """A prompt typed mid-turn may be logged nowhere else: in early 2.1, or when the session dies."""
        is_first = "time" not in self.memory
        time = self.time_of(record.get("timestamp"))
        if is_first and "time" in self.memory:
            yield About(began=time)  # a fork (2.1.358) queues its own prompt, then copies the older history
        text = text_of(record.get("content") or "") if record.get("operation") == "enqueue" else ""
        if self.memory.get("busy") and text and not text.startswith(("/", "!", '{"', *_NOT_PROMPTS)):
            remember(self.queued, name := str(checksum(text)), time, _REMEMBERED_QUEUED)
            yield from self._prompt(record, text, time, f"{name} {time}", "queued")

    def _attachment(self, record: Json, time: float) -> Iterator[Entry]:
        attached = record["attachment"]
        if attached.get("type") == "plan_mode":
            self.memory["plan_file"] = attached.get("planFilePath", "").strip()
        elif attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
            text = text_of(attached["prompt"])
            if not self._dequeued(text) and _is_human(attached):
                yield from self._prompt(record, text, time, record.get("uuid") or "", "queued")

    def _dequeued(self, text: str) -> str:
        """The key that this prompt got when it was queued; empty if it was not."""
        name = str(checksum(text))
        return f"{name} {self.queued.pop(name)}" if name in self.queued else ""

    def _user(self, record: Json, time: float) -> Iterator[Entry]:
        content, key = record["message"]["content"], record.get("uuid") or ""
        text = text_of(content)
        if results := _blocks(content, "tool_result"):
            for result in results:
                yield from self.tools.result(result, record.get("toolUseResult"), time)
            if text and not text.startswith(_BESIDE_RESULTS) and _is_human(record):
                yield from self._prompt(record, text, time, key, "queued")  # typed on allowing the call
        elif text.startswith("[Request interrupted"):
            self.tools.calls.clear()
            self.memory["busy"] = False
            yield Mark(time=time, kind="interrupted")
        elif record.get("isCompactSummary") or text.startswith(_BEFORE_SUMMARY):
            yield Summary(time=time, text=_summary(text), key=key)
        else:
            if not record.get("isSidechain"):
                time = self.prompt_time(time)
                yield from self._rewind(record, time)
            if _is_human(record):
                yield from self._prompt(record, text, time, self._dequeued(text) or key, "said")
            elif not record.get("isMeta") or record.get("origin"):
                yield Mark(time=time, kind="woken")

    def _rewind(self, record: Json, time: float) -> Iterator[Entry]:
        """Detect an undo: a prompt with an earlier one's parent. Parallel calls and retries differ."""
        own, parent = f"is {record.get('uuid')}", _short_id(record.get("parentUuid"))
        if self.turns.count_since(own):
            return  # the same record, written again
        # No parent means the very start, but only where records do name their parents.
        is_placed = parent or (self.memory.get("chained") and not record.get("isMeta"))
        if is_placed and (count := self.turns.count_since(parent)):
            self.tools.undo(since := self.turns.take_back(count))
            self.memory.pop("reply", None)
            yield Undo(time=time, since=since)
        if not record.get("isMeta") and (parent or not self.turns):
            self.turns.begin(time, own, parent, self.memory.pop("reply", None) or parent)

    def _prompt(self, record: Json, text: str, time: float, key: str, kind: MessageKind) -> Iterable[Entry]:
        if text.lstrip().startswith(_NOT_PROMPTS):
            return ()
        if record.get("isSidechain") or self.source.subagent:  # the parent agent wrote it
            return [Message(role="agent", time=time, text=text, key=key)] if text != "Warmup" else ()
        if text.lstrip().startswith(("<command-message>", "<command-name>")):
            name = _inside(text, "command-name")
            arguments = _inside(text, "command-args")
            is_skill = text.lstrip().startswith("<command-message>")
            is_request = is_skill or (arguments and name not in _SETTINGS.split())
            return [slash_command(time, name, arguments, key)] if is_request else ()
        self.memory["busy"] = True
        return prompt_entries(time, text, key, kind, self._plan_file(record))

    def _plan_file(self, record: Json) -> str:
        """A session that opens with an accepted plan bears the name of the plan's file."""
        if "planContent" not in record:
            return ""
        path = os.path.join(self.source.path, "..", "..", "..", "plans", f"{record.get('slug')}.md")
        return path if os.path.isfile(path := os.path.normpath(path)) else ""

    def _assistant(self, record: Json, time: float) -> Iterator[Entry]:
        message, is_main = record["message"], not record.get("isSidechain")
        reason = message.get("stop_reason")
        if is_main:
            self.memory.update(
                busy=reason in (None, "tool_use") and not record.get("isApiErrorMessage"),
                spoke=time,
                reply=_short_id(record.get("uuid")),
                chained=bool(record.get("parentUuid")),
            )
        if record.get("isApiErrorMessage"):
            yield from self._refusal(record, time)
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        if usage := message.get("usage"):
            reply = message.get("id") or record["uuid"]
            if self._changed("spent", f"{reply} {usage.get('output_tokens')} {'iterations' in usage}"):
                yield _tokens(usage, reply, time)  # each block of a reply repeats its usage so far
        if text := text_of(message["content"]):
            yield Message(role="agent", time=time, text=text, key=record.get("uuid") or "")
        calls = _blocks(message["content"], "tool_use")
        for call in calls:
            yield from self.tools.call(call["name"], call["input"], call["id"], time)
        # 2.1.14 and earlier log most replies before the reason is known.
        if text.strip() and reason != "tool_use" and is_main and not calls:
            yield Mark(time=time, kind="finished")

    def _refusal(self, record: Json, time: float) -> Iterator[Entry]:
        quota = record.get("quotaLimits") or {}
        if window := _WINDOWS.get(quota.get("rateLimitType", "")):
            resets_at = amount(quota.get("resetsAt")) or None
            yield Limit(
                host=self.source.host,
                window_minutes=window,
                used_percent=100,
                resets_at=resets_at,
                seen_at=time,
            )
        said = f"{record.get('error')} {record.get('apiError')} {text_of(record['message']['content'])}"
        yield Mark(time=time, kind="limit") if window else error_mark(time, said)


def _only_thinks(head: bytes, line: bytes) -> bool:
    """Whether a line holds just the thinking before a call, whose own line will repeat the reply's usage."""
    if b'"content":[{"type":"thinking"' not in head:
        return False
    return b'}],"stop_reason":"tool_use"' in line and b'},{"type":"t' not in line


def _result_id(head: bytes) -> str:
    return head.partition(_RESULT_OF)[2].partition(b'"')[0].decode(errors="replace")


def _short_id(uuid: str | None) -> str:
    """An id's checksum, for the cursor: redacting a long word there would be slow."""
    return str(checksum(uuid)) if uuid else ""


def _is_human(record: Json) -> bool:
    is_generated = record.get("isMeta") or record.get("promptSource") == "system"
    return not is_generated and (record.get("origin") or {}).get("kind", "human") in ("human", "channel")


def _blocks(content: Any, kind: str) -> list[Json]:
    return [] if isinstance(content, str) else [block for block in content if block.get("type") == kind]


def _summary(text: str) -> str:
    """Without the host's words around it, and the model's notes to itself before it."""
    if text.startswith(_BEFORE_SUMMARY):
        text = text.partition("\n")[2]
    for trailer in _AFTER_SUMMARY:
        text = text.partition(trailer)[0]
    return f"\n{text}".partition("\nSummary:\n")[2] or text


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _tokens(usage: Json, key: str, time: float) -> Tokens:
    """The totals leave out what an advisor model was asked along the way."""
    advice = [step for step in usage.get("iterations") or () if step.get("type") == "advisor_message"]
    fresh = cached = output = 0
    for part in (usage, *advice):
        fresh += amount(part.get("input_tokens")) + amount(part.get("cache_creation_input_tokens"))
        cached += amount(part.get("cache_read_input_tokens"))
        output += amount(part.get("output_tokens"))
    return Tokens(time=time, key=key, input=fresh + cached, cached_input=cached, output=output)
