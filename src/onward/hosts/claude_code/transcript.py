"""Claude Code's transcripts, from version 1.0 on: `projects/<launch folder's slug>/<session>.jsonl`."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from onward.hosts.claude_code import WINDOW_MINUTES
from onward.hosts.claude_code.resets import reset_in
from onward.hosts.claude_code.tools import Tools
from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.background import NOTIFICATION
from onward.hosts.transcripts.entries import Json, amount, between, error_mark, text_of
from onward.hosts.transcripts.finding import FileReader, listing, source_at, stem
from onward.hosts.transcripts.forks import copied_from, stated_fork
from onward.hosts.transcripts.prompts import prompt_entries, slash_command
from onward.hosts.transcripts.translator import Translator, checksum, plan_mode, remember
from onward.model.transcript import (
    About,
    Arguments,
    Entry,
    Limit,
    Link,
    Mark,
    Message,
    MessageKind,
    PullRequest,
    Source,
    Summary,
    Tokens,
    Undo,
)
from onward.system.files import paths_below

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
_USED_TYPES = tuple(f'{{"type":"{kind}"'.encode() for kind in (*_CONVERSATION, *_OTHERS))
_RESULT_OF = re.compile(rb'"content":\[\{"tool_use_id":"([^"]*)')
_HEAD = 700  # bytes, within which a line says what it is
_REMEMBERED_QUEUED = 16
_SUBAGENT = "agent-"  # how the name of a subagent's file starts


class Records(Translator):
    """Remembers where each turn joined the conversation, what is queued, and what the session is about."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self.tools = Tools(memory)
        self.queued: dict[str, float] = memory.setdefault("queued", {})  # a text's checksum: when

    def wants(self, line: bytes) -> bool:
        head = line[:_HEAD]
        if head.startswith(b'{"type":"'):
            is_wanted = head.startswith(_USED_TYPES)
        elif b'"type":"progress"' in head:
            is_wanted = False
        elif b'"role":"assistant"' in head:
            is_wanted = not (self.source.words_only and _only_thinks(head, line))
        elif result := _RESULT_OF.search(head):
            is_wanted = self._wants_result(result[1].decode(errors="replace"), line)
        elif b'"attachment":{"type":"' in head:
            is_wanted = b'"queued_command"' in head or b'"plan_mode' in head
        else:
            return True
        return is_wanted or line.find(b'{"parentUuid":', 1) > 0  # two records on one line

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind in _CONVERSATION:
            time = self.time_of(record.get("timestamp"))
            yield from self._links(record, time)
            yield from self._about(record)
            if kind == "user":
                yield from self._user(record, time)
            elif kind == "assistant":
                yield from self._assistant(record, time)
            elif kind == "system":
                yield from self._system(record, time)
            else:
                yield from self._attachment(record, time)
        elif kind == "queue-operation":
            yield from self._queue(record)
        elif kind == "custom-title":
            self.memory["named"] = True
            yield About(title=record["customTitle"])
        elif kind == "ai-title" and "named" not in self.memory:
            if self.has_changed("title", record["aiTitle"]):
                yield About(title=record["aiTitle"])
        elif kind == "pr-link":
            time = self.time_of(record.get("timestamp"))
            yield PullRequest(time=time, url=record["prUrl"])

    def _wants_result(self, key: str, line: bytes) -> bool:
        if self.tools.needs_success(key, words_only=self.source.words_only):
            return True
        if b'"is_error":true' in line or line.count(b'"tool_use_id":') > 1:
            return True
        if b'},{"type":"text"' in line:  # which the user may have typed on allowing the call
            return True
        self.tools.calls.pop(key)
        return False

    def _links(self, record: Json, time: float) -> Iterator[Entry]:
        """`/branch` names the parent. With `--fork-session`, only the copies themselves tell of it."""
        if self.source.subagent or record.get("isSidechain"):
            return
        began = self.memory.get("began", 0)
        if "forkedFrom" in record:
            if self.has_changed("parent", "stated"):
                yield from stated_fork(self.source, record)
        elif record.get("requestSessionId") not in (None, record.get("sessionId"), self.source.session):
            if self.has_changed("parent", record["requestSessionId"]):
                yield Link(kind="fork", host=self.source.host, session=record["requestSessionId"])
            if time >= began:  # nothing else told where the copies end
                yield About(began=time + 0.001)
        elif record["type"] == "user" and not self.turns and time < began:
            for link in copied_from(self.source):
                if self.has_changed("parent", link.session):
                    yield link

    def _about(self, record: Json) -> Iterator[Entry]:
        folder = record.get("cwd")
        if folder and self.has_changed("folder", folder):  # it follows the agent's `cd`
            yield About(folder=folder)
        yield from self.on_branch(record.get("gitBranch"))

    def _system(self, record: Json, time: float) -> Iterator[Entry]:
        if record.get("subtype") == "compact_boundary":
            yield Mark(time=time, kind="compacted")
        elif record.get("subtype") in ("turn_duration", "stop_hook_summary"):
            self.memory["busy"] = False
        elif "<command-name>/goal<" in record.get("content", ""):
            yield from self._prompt(record, record["content"], time, record.get("uuid") or "", "said")

    def _queue(self, record: Json) -> Iterator[Entry]:
        """A prompt typed mid-turn may be logged nowhere else: in early 2.1, or when the session dies."""
        is_first = "time" not in self.memory
        time = self.time_of(record.get("timestamp"))
        if is_first and "time" in self.memory:
            self.memory["began"] = time
            yield About(began=time)  # a fork (2.1.358) queues its own prompt, then copies the older history
        if record.get("operation") != "enqueue":
            return
        text = text_of(record.get("content") or "")
        if text.startswith(NOTIFICATION):
            yield from self.tools.background.notified(time, text)
        elif self.memory.get("busy") and text and not text.startswith(("/", "!", '{"', *_NOT_PROMPTS)):
            name = str(checksum(text))
            remember(self.queued, name, time, _REMEMBERED_QUEUED)
            yield from self._prompt(record, text, time, f"{name} {time}", "queued")

    def _attachment(self, record: Json, time: float) -> Iterator[Entry]:
        attached = record["attachment"]
        if attached.get("type") == "plan_mode":
            self.memory["plan_file"] = attached.get("planFilePath", "").strip()
            yield from plan_mode(self.memory, time, on=True)
        elif attached.get("type") == "plan_mode_exit":
            yield from plan_mode(self.memory, time, on=False)
        elif attached.get("type") == "queued_command":
            text = text_of(attached["prompt"])
            is_prompt = attached.get("commandMode", "prompt") == "prompt"
            if text.startswith(NOTIFICATION):
                yield from self.tools.background.notified(time, text)
            elif is_prompt and not self._dequeue(text) and _is_human(attached):
                yield from self._prompt(record, text, time, record.get("uuid") or "", "queued")

    def _dequeue(self, text: str) -> str:
        """The key that this prompt got when it was queued; empty if it was not."""
        name = str(checksum(text))
        if name not in self.queued:
            return ""
        return f"{name} {self.queued.pop(name)}"

    def _user(self, record: Json, time: float) -> Iterator[Entry]:
        content = record["message"]["content"]
        key = record.get("uuid") or ""
        text = text_of(content)
        results = _blocks(content, "tool_result")
        if results:
            for result in results:
                yield from self.tools.result(result, record.get("toolUseResult"), time)
            if text and not text.startswith(_BESIDE_RESULTS) and _is_human(record):
                yield from self._prompt(record, text, time, key, "queued")  # typed on allowing the call
        elif text.startswith("[Request interrupted"):
            self.tools.calls.pop_all()
            self.memory["busy"] = False
            yield Mark(time=time, kind="interrupted")
        elif record.get("isCompactSummary") or text.startswith(_BEFORE_SUMMARY):
            yield Summary(time=time, text=_summary(text), key=key)
        else:
            yield from self._turn(record, text, time, key)

    def _turn(self, record: Json, text: str, time: float, key: str) -> Iterator[Entry]:
        if not record.get("isSidechain"):
            time = self.prompt_time(time)
            yield from self._rewind(record, time)
            if "permissionMode" in record:
                yield from plan_mode(self.memory, time, on=record["permissionMode"] == "plan")
        if text.startswith(NOTIFICATION):
            yield from self.tools.background.notified(time, text)
        if _is_human(record):
            yield from self._prompt(record, text, time, self._dequeue(text) or key, "said")
        elif not record.get("isMeta") or record.get("origin"):
            yield Mark(time=time, kind="woken")

    def _rewind(self, record: Json, time: float) -> Iterator[Entry]:
        """Detect an undo: a prompt with an earlier one's parent. Parallel calls and retries differ."""
        own = f"is {record.get('uuid')}"
        if self.turns.count_since(own):
            return  # the same record, written again
        parent = _short_id(record.get("parentUuid"))
        # No parent means the very start, but only where records do name their parents.
        is_placed = parent or (self.memory.get("chained") and not record.get("isMeta"))
        count = self.turns.count_since(parent)
        if is_placed and count:
            since = self.turns.take_back(count)
            self.tools.undo(since)
            self.memory.pop("reply", None)
            yield Undo(time=time, since=since)
        if not record.get("isMeta") and (parent or not self.turns):
            last_reply = self.memory.pop("reply", None)
            self.turns.begin(time, own, parent, last_reply or parent)

    def _prompt(self, record: Json, text: str, time: float, key: str, kind: MessageKind) -> Iterator[Entry]:
        opening = text.lstrip()
        if opening.startswith(_NOT_PROMPTS):
            return
        if record.get("isSidechain") or self.source.subagent:  # the parent agent wrote it
            if text != "Warmup":
                yield Message(role="agent", time=time, text=text, key=key)
        elif opening.startswith(("<command-message>", "<command-name>")):
            name = between(text, "<command-name>", "</command-name>").strip()
            arguments = between(text, "<command-args>", "</command-args>").strip()
            is_skill = opening.startswith("<command-message>")
            if is_skill or (arguments and name not in _SETTINGS.split()):
                yield slash_command(time, name, arguments, key)
        else:
            self.memory["busy"] = True
            if opening.startswith("<channel "):  # a message from a chat, inside its sender's details
                text = between(text, ">", "</channel>")
            yield from prompt_entries(time, text, key, kind, self._plan_file(record))

    def _plan_file(self, record: Json) -> str:
        """A session that opens with an accepted plan bears the name of the plan's file."""
        if "planContent" not in record:
            return ""
        home = os.path.join(self.source.path, "..", "..", "..")
        path = os.path.normpath(os.path.join(home, "plans", f"{record.get('slug')}.md"))
        return path if os.path.isfile(path) else ""

    def _assistant(self, record: Json, time: float) -> Iterator[Entry]:
        message = record["message"]
        reason = message.get("stop_reason")
        is_main = not record.get("isSidechain")
        is_error = record.get("isApiErrorMessage")
        if is_main:
            self.memory.update(
                busy=reason in (None, "tool_use") and not is_error,
                spoke=time,
                reply=_short_id(record.get("uuid")),
                chained=bool(record.get("parentUuid")),
            )
        if is_error:
            yield from self._api_error(record, time)
            return
        if message.get("model") == "<synthetic>":
            return
        usage = message.get("usage")
        if usage:
            reply = message.get("id") or record["uuid"]
            if self.has_changed("spent", f"{reply} {usage.get('output_tokens')} {'iterations' in usage}"):
                # Each block of a reply repeats its usage so far.
                yield _tokens(usage, reply, time, is_main=is_main)
        text = text_of(message["content"])
        if text:
            yield Message(role="agent", time=time, text=text, key=record.get("uuid") or "")
        calls = _blocks(message["content"], "tool_use")
        for call in calls:
            if self.source.with_arguments:
                yield Arguments(values=call["input"])
            yield from self.tools.call(call["name"], call["input"], call["id"], time)
        # 2.1.14 and earlier log most replies before the reason is known.
        if text.strip() and reason != "tool_use" and is_main and not calls:
            yield Mark(time=time, kind="finished")

    def _api_error(self, record: Json, time: float) -> Iterator[Entry]:
        quota = record.get("quotaLimits") or {}
        window = WINDOW_MINUTES.get(quota.get("rateLimitType", ""))
        text = text_of(record["message"]["content"])
        resets_at = amount(quota.get("resetsAt")) or reset_in(text, time)
        if window:
            yield Limit(
                host=self.source.host,
                window_minutes=window,
                used_percent=100,
                resets_at=resets_at or None,
                seen_at=time,
            )
            yield Mark(time=time, kind="limit", resets_at=resets_at)
        else:
            yield error_mark(time, f"{record.get('error')} {record.get('apiError')} {text}", resets_at)


def _only_thinks(head: bytes, line: bytes) -> bool:
    """Whether a line holds just the thinking before a call, whose own line will repeat the reply's usage."""
    if b'"content":[{"type":"thinking"' not in head:
        return False
    return b'}],"stop_reason":"tool_use"' in line and b'},{"type":"t' not in line


def _short_id(uuid: str | None) -> str:
    """An id's checksum, for the cursor: redacting a long word there would be slow."""
    return str(checksum(uuid)) if uuid else ""


def _is_human(record: Json) -> bool:
    if record.get("isMeta") or record.get("promptSource") == "system":
        return False
    origin = record.get("origin") or {}
    return origin.get("kind", "human") in ("human", "channel")


def _blocks(content: Any, kind: str) -> list[Json]:
    if isinstance(content, str):
        return []
    return [block for block in content if block.get("type") == kind]


def _summary(text: str) -> str:
    """A summary without the host's words around it, or the model's notes to itself before it."""
    if text.startswith(_BEFORE_SUMMARY):
        text = text.partition("\n")[2]
    for trailer in _AFTER_SUMMARY:
        text = text.partition(trailer)[0]
    return f"\n{text}".partition("\nSummary:\n")[2] or text


def _tokens(usage: Json, key: str, time: float, *, is_main: bool) -> Tokens:
    """A reply's cost. The host's totals leave out what an advisor model was asked along the way."""
    tokens = Tokens(time=time, key=key, input=0, cached_input=0, output=0)
    for step in (usage, *(usage.get("iterations") or ())):
        cached = amount(step.get("cache_read_input_tokens"))
        sent = cached + amount(step.get("input_tokens")) + amount(step.get("cache_creation_input_tokens"))
        output = amount(step.get("output_tokens"))
        is_advice = step.get("type") == "advisor_message"
        if step is usage or is_advice:
            tokens.input += sent
            tokens.cached_input += cached
            tokens.output += output
        if is_main and not is_advice:  # the totals add up the reply's requests, of which the last tells
            tokens.context = sent + output
    return tokens


class ClaudeCodeReader(FileReader):
    """Subagents' files are in a folder named after their session or, in 2.0, beside the sessions."""

    host = "claude-code"
    translator = Records

    def groups(self) -> list[str]:
        return listing(HOSTS[self.host].path("projects"))

    def source(self, path: str) -> Source | None:
        if not stem(path).startswith(_SUBAGENT):
            return super().source(path)
        parent = jsonl.first_text(path, "sessionId")
        return self._subagent(path, parent) if parent else None

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        yield from self.unread_sources(self.paths(), known)
        # By folder and not by session, since a session's own file may be gone.
        for group in self.groups():
            for path in listing(group):
                if not path.endswith(".jsonl"):
                    yield from self._subagents_in(path)

    def subagents(self, source: Source) -> Iterator[Source]:
        return self._subagents_in(source.path.removesuffix(".jsonl"))

    def _subagents_in(self, session_folder: str) -> Iterator[Source]:
        for path in _subagent_files(os.path.join(session_folder, "subagents")):
            source = self._subagent(path, os.path.basename(session_folder))
            if source:
                yield source

    def _subagent(self, path: str, session: str) -> Source | None:
        return source_at(path, self.host, session, subagent=stem(path).removeprefix(_SUBAGENT))


def _subagent_files(top: str) -> Iterable[str]:
    for path in paths_below(top):
        if os.path.basename(path).startswith(_SUBAGENT) and path.endswith(".jsonl"):
            yield path


READER = ClaudeCodeReader()
