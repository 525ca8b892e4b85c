"""The end of a reply in pi's format, which OpenClaw uses too."""

from __future__ import annotations

from collections.abc import Iterator

from onward.hosts.transcripts.entries import error_mark
from onward.hosts.transcripts.jsonl import Json, amount
from onward.model.transcript import Mark, Tokens


def tokens(holder: Json, time: float, key: str) -> Iterator[Tokens]:
    """What a reply or a compaction cost, if it says."""
    usage = holder.get("usage") or {}
    cached = amount(usage.get("cacheRead"))
    if sent := amount(usage.get("input")) + cached + amount(usage.get("cacheWrite")):
        yield Tokens(time=time, key=key, input=sent, cached_input=cached, output=amount(usage.get("output")))


def ending(message: Json, time: float) -> Iterator[Mark]:
    """How a reply ended the turn, if it did."""
    reason = message.get("stopReason")
    if reason == "error":
        yield error_mark(time, message.get("errorMessage") or "")
    elif reason in ("stop", "length", "aborted"):
        yield Mark(time=time, kind="interrupted" if reason == "aborted" else "finished")
