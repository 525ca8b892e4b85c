"""Translating the records of a pi transcript. They form a tree, in which abandoned branches stay."""

from __future__ import annotations

from collections.abc import Iterator

from onward.hosts.transcripts.entries import text_of
from onward.hosts.transcripts.jsonl import Json
from onward.hosts.transcripts.pi_format import ending, tokens
from onward.hosts.transcripts.prompts import prompt_entries, slash_command
from onward.hosts.transcripts.summaries import compaction
from onward.hosts.transcripts.tool_calls import ToolCalls
from onward.model.transcript import About, Entry, Message


class Records(ToolCalls):
    """Remembers the last record's id: one with another parent starts a new branch."""

    shells = ("bash", "powershell")
    editors = ("edit", "write")

    def translate(self, record: Json) -> Iterator[Entry]:
        kind, time = record["type"], self.time_of(record.get("timestamp"))
        if kind == "session":
            self.memory["folder"] = record["cwd"]
            yield About(folder=record["cwd"], began=time if record.get("parentSession") else 0)
            return
        last, self.memory["last"] = self.memory.get("last"), record.get("id")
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
            yield from self.returned(time, message["toolCallId"], failed=failed, output=text)
        else:
            yield Message(role="agent", time=time, text=text, key=key)
            for block in message["content"]:
                if block["type"] == "toolCall":
                    yield from self.called(time, block["id"], block["name"], block["arguments"])
            yield from tokens(message, time, key)
            yield from ending(message, time)


def _prompt(text: str, time: float, key: str) -> Iterator[Entry]:
    """`/skill:NAME WORDS` is stored as the whole skill, and then the words."""
    if text.startswith('<skill name="'):
        yield slash_command(time, "/" + text.split('"')[1], text.rpartition("</skill>")[2], key)
    else:
        yield from prompt_entries(time, text, key)
