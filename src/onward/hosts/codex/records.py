"""Translating a Codex transcript, in the paginated format or the legacy one."""

import json
import ntpath
from collections.abc import Iterable, Iterator

from onward.hosts.codex import agents
from onward.hosts.codex.tools import Tools
from onward.hosts.hook_wire import without_blocks
from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.entries import MALFORMED, Json, amount, error_mark, text_key, written_plan
from onward.hosts.transcripts.prompts import prompt_entries, typed
from onward.hosts.transcripts.translator import Translator, plan_mode
from onward.model.errors import OnwardError
from onward.model.transcript import About, Entry, Limit, Link, Mark, Message, Source, Summary, Tokens, Undo
from onward.system import files

_IMPORTED_TURN = "external-import-turn-"  # how the id of a copied turn starts
_HEAD = 130  # bytes, within which a line names its type and its payload's
# A payload's first key and value. "message" is what the model saw, injected text included.
_UNUSED = (
    b'"type":"message"',
    b'"type":"reasoning"',
    b'"type":"agent_reasoning"',
    b'"type":"thread_settings_applied"',
    b'"type":"additional_tools"',
    b'"turn_id":',  # a turn's context
    b'"full":',  # the world's state
)
_RESULTS = (b'"type":"function_call_output"', b'"type":"custom_tool_call_output"')
_NOT_TYPED = (
    "<environment_context>",
    "<user_instructions>",
    "<hook_prompt",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "# AGENTS.md instructions",
)
_AFTER_CONTEXT = ("## My request for Codex:", "\n## My request:\n")
_BEFORE_SUMMARY = "Another language model started to solve this problem"
_ACCEPTANCE = "Implement the plan."  # what choosing "Yes, implement this plan" sends
_COPYING_SECONDS = 2
_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens")


class Records(Translator):
    """Remembers the thread, whether its parent's history is still being copied, and the token total."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self.tools = Tools(memory)

    def wants(self, line: bytes) -> bool:
        payload = line[:_HEAD].partition(b'"payload":{')[2]
        if payload.startswith(_RESULTS):
            is_unused = not self.tools.wants_result(line, words_only=self.source.words_only)
        elif payload.startswith(b'"type":"exec_command_end"'):
            is_unused = self.source.words_only and self.tools.skip_if_successful(line)
        elif agents.NOTIFICATION.encode() in line[: _HEAD * 3]:
            is_unused = False
        else:
            is_unused = payload.startswith(_UNUSED) and b'"token_usage_record"' not in line[:_HEAD]
        return not is_unused or line.find(b'{"timestamp":', 1) > 0  # two records on one line

    def translate(self, record: Json) -> Iterable[Entry]:
        kind = record.get("type")
        time = self.time_of(record.get("timestamp"))
        if "payload" not in record:
            return ()
        payload = record["payload"]
        if kind == "session_meta":
            return self._meta(payload, time)
        if self._starts_import(payload):
            return [_link_to_original(self.source.session)]
        if self._is_inherited(record, time):
            return ()
        if kind == "event_msg":
            return self._event(payload, time)
        if kind == "response_item":
            if payload.get("name") == "create_goal" or "tools.create_goal(" in payload.get("input", ""):
                self.memory["goal is the agent's"] = True
            return self.tools.translate(payload, time)
        if kind == "token_usage_record":
            self.memory["itemised"] = True
            return [self._tokens(payload["usage"], payload["usage"], payload["response_id"], time)]
        if kind == "compacted":
            return _compaction(payload.get("message") or "", time)
        return ()

    def _meta(self, meta: Json, time: float) -> Iterator[Entry]:
        branch = (meta.get("git") or {}).get("branch") or ""
        if "thread" not in self.memory:
            self.memory.update(
                legacy=meta.get("history_mode") != "paginated",
                thread=str(meta.get("id")),
                folder=str(meta.get("cwd", "")),
                first_ordinal=amount(meta.get("subagent_history_start_ordinal")),
                total=None if meta.get("history_base") else 0,  # such a fork starts from its parent's total
            )
            yield About(folder=meta.get("cwd") or "", branch=branch)
            if meta.get("forked_from_id") and not self.source.subagent:
                yield Link(kind="fork", host=self.source.host, session=meta["forked_from_id"])
        elif meta.get("id") == self.memory["thread"]:  # the desktop app writes it again as things change
            yield About(branch=branch)
        elif not self.memory["first_ordinal"]:
            self.memory["copied_at"] = time

    def _starts_import(self, payload: Json) -> bool:
        """Note whether a turn is a copy of another host's, and return whether it is the first such."""
        if payload.get("type") != "task_started":
            return False
        self.memory["in import"] = payload.get("turn_id", "").startswith(_IMPORTED_TURN)
        return self.memory["in import"] and self.has_changed("imported", self.source.session)

    def _is_inherited(self, record: Json, time: float) -> bool:
        """A fork or subagent may open with its parent's history, which 0.118 dates to the copying."""
        payload = record["payload"]
        if "copied_at" in self.memory and self._ends_copying(payload, time):
            del self.memory["copied_at"]
        is_early = record.get("ordinal", 0) < self.memory.get("first_ordinal", 0)
        is_inherited = is_early or "copied_at" in self.memory or self.memory.get("in import")
        if payload.get("type") == "task_complete":
            self.memory["in import"] = False
        if is_inherited and payload.get("type") == "token_count" and payload.get("info"):
            self.memory["total"] = amount(payload["info"]["total_token_usage"]["total_tokens"])
        return bool(is_inherited)

    def _ends_copying(self, payload: Json, time: float) -> bool:
        if time > self.memory["copied_at"] + _COPYING_SECONDS:
            return True
        if payload.get("type") != "task_started":
            return False
        # Thread and turn ids are UUIDv7, whose first 13 characters are a time and whose 15th is "7".
        turn = payload.get("turn_id", "")
        return bool(turn[14:15] == "7" and turn[:13] >= self.memory["thread"][:13])

    def _event(self, event: Json, time: float) -> Iterable[Entry]:
        match event.get("type"):
            case "token_count":
                spending = self._spending(event.get("info"), time)
                limits = self._limits(event.get("rate_limits") or {}, time)
                return [*spending, *limits]
            case "item_completed":
                return self._item(event["item"], time)
            case "user_message":
                return self._prompt(event["message"], time)
            case "agent_message":
                return self._reply(event["message"], time, event.get("phase"))
            case "task_started":
                self.memory["window"] = amount(event.get("model_context_window"))
                return plan_mode(self.memory, time, on=event.get("collaboration_mode_kind") == "plan")
            case "thread_goal_updated":
                return self._goal(event["goal"]["objective"], time)
            case "thread_rolled_back":
                return self._roll_back(amount(event["num_turns"]), time)
            case "task_complete" | "turn_complete" | "turn_aborted" | "error":
                return self._turn_end(event, time)
            case "thread_name_updated":
                return [About(title=event.get("thread_name") or "")]
            case _:
                return self.tools.translate(event, time)

    def _item(self, item: Json, time: float) -> Iterable[Entry]:
        match item["type"]:
            case "UserMessage":
                return self._prompt(_text(item), time)
            case "AgentMessage":
                return self._reply(_text(item), time, item.get("phase"))
            case "Plan":
                self.memory["proposed"] = True
                return [written_plan(time, item["text"])]
        return self.tools.translate(item, time)

    def _prompt(self, text: str, time: float) -> Iterable[Entry]:
        for heading in _AFTER_CONTEXT:
            text = text.partition(heading)[2] or text
        if text.lstrip().startswith(_NOT_TYPED):
            return ()
        key = self._key("user", text, time)
        if self.source.subagent:  # its prompts are its parent's words
            return [Message(role="agent", time=time, text=text, key=key)]
        time = self.prompt_time(time)
        self.turns.begin(time)
        if self.memory.pop("proposed", False) and text.strip() == _ACCEPTANCE:
            return [written_plan(time, "", "accepted")]
        return prompt_entries(time, text, key)

    def _goal(self, objective: str, time: float) -> Iterator[Entry]:
        """`/goal` writes no message, only this event, which comes again as the goal's status changes."""
        if not self.has_changed("goal", objective):
            return
        if not self.memory.pop("goal is the agent's", False) and not self.source.subagent:
            yield typed(self.prompt_time(time), objective, self._key("user", objective, time), "goal")

    def _reply(self, text: str, time: float, phase: str | None = None) -> Iterator[Entry]:
        self.memory["spoke"] = time
        key = self._key("agent", text, time)
        text = "\n".join(line for line in text.split("\n") if not _is_directive(line.rstrip()))
        before, opened, rest = f"\n{text}".partition("\n<proposed_plan>")
        plan, _, after = rest.partition("</proposed_plan>")
        yield Message(role="agent", time=time, text=without_blocks(before + after, ["heartbeat"]), key=key)
        if opened:
            self.memory["proposed"] = True
            yield written_plan(time, plan)
        if phase == "final_answer":  # the turn's own end is written only after the Stop hook
            yield Mark(time=time, kind="finished")

    def _key(self, role: str, text: str, time: float) -> str:
        return text_key(f"{self.memory.get('thread')} {time} {role} {text[:200]}")

    def _roll_back(self, count: int, time: float) -> Iterator[Entry]:
        if count and self.turns:
            self.tools.end_turn()
            yield Undo(time=self.prompt_time(time), since=self.turns.take_back(count))

    def _turn_end(self, event: Json, time: float) -> Iterator[Entry]:
        self.tools.end_turn()
        error = event if event["type"] == "error" else event.get("error")
        if error:
            self.memory["failed_at"] = time
            said = f"{error.get('codex_error_info')} {error.get('message')}"
            resets_at = self.memory.get("resets_at", 0)
            yield error_mark(time, said, resets_at if resets_at > time else 0)
        elif event["type"] == "turn_aborted":
            yield Mark(time=time, kind="interrupted")
        elif event.get("last_agent_message") or time > self.memory.get("failed_at", 0) + 1:
            yield Mark(time=time, kind="finished")

    def _spending(self, info: Json | None, time: float) -> Iterator[Entry]:
        """Tokens, if the total has changed: counts repeat, and one after a compaction is a context size."""
        if not info or "itemised" in self.memory:
            return
        before = self.memory.get("total", 0)
        total = amount(info["total_token_usage"]["total_tokens"])
        self.memory["total"] = total
        if info.get("model_context_window"):
            self.memory["window"] = amount(info["model_context_window"])
        sums = {name: amount(info["total_token_usage"].get(name)) for name in _COUNTS}
        earlier = self.memory.get("sums", sums)
        self.memory["sums"] = sums
        if before in (None, total):
            return
        # An interrupted reply gets no count of its own, but is in the next one's sums.
        last = info["last_token_usage"]
        spent = {name: max(sums[name] - earlier[name], amount(last.get(name))) for name in _COUNTS}
        yield self._tokens(spent, last, f"{self.memory.get('thread')}:{total}", time)

    def _tokens(self, spent: Json, last_request: Json, key: str, time: float) -> Tokens:
        return Tokens(
            time=time,
            key=key,
            input=amount(spent.get("input_tokens")),
            cached_input=amount(spent.get("cached_input_tokens")),
            output=amount(spent.get("output_tokens")),
            context=amount(last_request.get("input_tokens")) + amount(last_request.get("output_tokens")),
            window=self.memory.get("window", 0),
        )

    def _limits(self, limits: Json, time: float) -> Iterator[Entry]:
        name = ""
        if limits.get("limit_id") not in (None, "codex"):
            name = limits.get("limit_name") or limits["limit_id"]
        if limits.get("primary"):
            self.memory["resets_at"] = 0
        for window in (limits.get("primary"), limits.get("secondary")):
            if not isinstance(window, dict) or not window.get("window_minutes"):
                continue
            if not 0 <= window["used_percent"] < 1000:
                continue
            resets_at: float | None = amount(window.get("resets_at")) or None
            if not resets_at and window.get("resets_in_seconds"):  # the older spelling
                resets_at = time + amount(window["resets_in_seconds"])
            if resets_at and window["used_percent"] >= 100:  # work can go on when the last of these resets
                self.memory["resets_at"] = max(self.memory.get("resets_at", 0), resets_at)
            yield Limit(
                host=self.source.host,
                window_minutes=round(amount(window["window_minutes"]) / 5) * 5,  # some say 299 and 10079
                used_percent=window["used_percent"],
                resets_at=resets_at,
                seen_at=time,
                name=name,
            )


def _compaction(summary: str, time: float) -> list[Entry]:
    """With OpenAI's own models the summary is encrypted, and this one is empty."""
    if summary.startswith(_BEFORE_SUMMARY):
        summary = summary.partition("\n")[2]
    return [Mark(time=time, kind="compacted"), Summary(time=time, text=summary, key=text_key(summary))]


def _is_directive(line: str) -> bool:
    """The desktop app has the model write lines such as `::git-push{cwd="…"}`, and shows them as buttons."""
    return line.startswith("::") and line.endswith("}") and " " not in line.partition("{")[0]  # not CSS


def _text(message: Json) -> str:
    return "\n".join([block["text"] for block in message["content"] if "text" in block])


def import_of(thread: str) -> Json:
    """What Codex noted on importing another host's session as this thread; empty if it did not."""
    try:
        ledger = json.loads(files.read_bytes(HOSTS["codex"].path("external_agent_session_imports.json")))
        for record in ledger["records"]:
            if record["imported_thread_id"] == thread:
                return dict(record)
    except (OSError, OnwardError, *MALFORMED):
        pass  # the thread's own turns are worth reading without it
    return {}


def _link_to_original(thread: str) -> Link:
    """The link from an imported thread to the session that it copies."""
    path = import_of(thread).get("source_path", "")
    host = "cursor" if "agent-transcripts" in path else "claude-code"
    return Link(kind="import", host=host, session=ntpath.basename(path).removesuffix(".jsonl"))
