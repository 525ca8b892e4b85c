"""pi's transcripts: `sessions/--<launch folder's slug>--/<time>_<session>.jsonl`.

The records form a tree, in which abandoned branches stay.
"""

import ntpath
import re
from collections.abc import Iterator

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.calls import Toolbox
from onward.hosts.transcripts.entries import Json, amount, between, compaction, error_mark, text_of
from onward.hosts.transcripts.finding import FileReader, listing, stem
from onward.hosts.transcripts.prompts import prompt_entries, slash_command
from onward.hosts.transcripts.translator import Translator
from onward.model.transcript import About, Entry, Link, Mark, Message, Tokens

_EXITED = r"Command exited with code (-?\d{1,10})"


class Records(Translator):
    """Remembers the last record's id: one with another parent starts a new branch."""

    toolbox = Toolbox(
        shells=("bash", "powershell"), editors=("edit", "write"), readers=("read", "grep", "find", "ls")
    )

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record["type"]
        time = self.time_of(record.get("timestamp"))
        if kind == "session":
            self.memory["folder"] = record["cwd"]
            yield About(folder=record["cwd"], began=time if record.get("parentSession") else 0)
            if record.get("parentSession"):
                yield Link(kind="fork", host=self.source.host, session=_session_of(record["parentSession"]))
            return
        last = self.memory.get("last")
        self.memory["last"] = record.get("id")
        if last and record.get("parentId", last) != last:
            yield from self.undo_to(time, record["parentId"])
        key = f"{record.get('id')} {time}"  # an id is unique only within a session; a fork keeps both
        if kind == "message":
            if record["message"]["role"] == "user":
                time = self.begin_turn(time, record.get("parentId"), self.memory.get("last message"))
            if record["message"]["role"] != "system":
                self.memory["last message"] = record.get("id")
            yield from self._message(record["message"], time, key)
        elif kind == "compaction":
            yield from compaction(time, record["summary"], key)
        elif kind == "session_info":
            yield About(title=record.get("name") or "")
        yield from tokens(record, time, key)

    def _message(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        if message["role"] not in ("user", "toolResult", "assistant"):
            return
        text = text_of(message["content"])
        if message["role"] == "user":
            yield from _prompt(text, time, key)
        elif message["role"] == "toolResult":
            failed = bool(message.get("isError"))
            exited = re.fullmatch(_EXITED, text.rstrip().rpartition("\n")[2])
            code = None if failed else 0
            if failed and exited:
                code = int(exited[1])
            call_id = message["toolCallId"]
            yield from self.calls.pop(call_id).ended(
                time, call_id, failed=failed, output=text, exit_code=code
            )
        else:
            yield Message(role="agent", time=time, text=text, key=key)
            for block in message["content"]:
                if block["type"] == "toolCall":
                    yield self.called(time, block["id"], block["name"], block["arguments"])
            yield from tokens(message, time, key)
            yield from ending(message, time)


def _prompt(text: str, time: float, key: str) -> Iterator[Entry]:
    """`/skill:NAME WORDS` is stored as the whole skill, and then the words."""
    if text.startswith('<skill name="'):
        name = between(text, '"', '"')
        yield slash_command(time, f"/{name}", text.rpartition("</skill>")[2], key)
    else:
        yield from prompt_entries(time, text, key)


def tokens(holder: Json, time: float, key: str) -> Iterator[Tokens]:
    """What a reply or a compaction cost, if it says. OpenClaw uses the same format."""
    usage = holder.get("usage") or {}
    cached = amount(usage.get("cacheRead"))
    sent = amount(usage.get("input")) + cached + amount(usage.get("cacheWrite"))
    if sent:
        output = amount(usage.get("output"))
        context = sent + output if "role" in holder else 0
        yield Tokens(time=time, key=key, input=sent, cached_input=cached, output=output, context=context)


def ending(message: Json, time: float) -> Iterator[Mark]:
    """How a reply ended the turn, if it did. OpenClaw uses the same format."""
    reason = message.get("stopReason")
    if reason == "error":
        yield error_mark(time, message.get("errorMessage") or "")
    elif reason == "aborted":
        yield Mark(time=time, kind="interrupted")
    elif reason in ("stop", "length"):
        yield Mark(time=time, kind="finished")


def _session_of(path: str) -> str:
    return stem(ntpath.basename(path)).split("_", 1)[-1]


class PiReader(FileReader):
    """pi has no subagents."""

    host = "pi"
    translator = Records

    def groups(self) -> list[str]:
        return listing(HOSTS[self.host].path("sessions"))

    def session_of(self, path: str) -> str:
        return _session_of(path)


READER = PiReader()
