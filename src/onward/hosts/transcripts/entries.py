"""Building and cleaning entries: malformed records are skipped, and onward's own text is removed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from onward.hosts.transcripts.places import is_here
from onward.model.ids import digest
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Entry,
    Limit,
    Mark,
    Message,
    Plan,
    PlanState,
    PlanStep,
    PullRequest,
    Source,
    Summary,
    Tokens,
    ToolUse,
    WrittenPlan,
)

Stored = TypeVar("Stored")

KEPT_OUTPUT = 4000

# What a record of an unexpected shape raises in a translator.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)

_TEXT_FIELDS: dict[type, tuple[str, ...]] = {
    About: ("folder", "branch", "title"),
    Command: ("text", "output", "key"),
    Edit: ("path",),
    Limit: ("name",),
    Message: ("text", "key", "about"),
    PlanStep: ("text",),
    PullRequest: ("url",),
    Summary: ("text", "key"),
    Tokens: ("key",),
    ToolUse: ("tool",),
    WrittenPlan: ("title", "text", "file"),
}
_OUT_OF_ALLOWANCE = (
    r"(?i)(?<!not your )usage.limit|(?<!context )(?<!rate )limit reached|quota|(?:hit|exhausted) your"
    r"|out of (?:extra )?usage"
)
_THROTTLED = r"(?i)\b429\b|rate.limit|too.many.requests|resource.exhausted|not your usage limit"
_OWN_TAG = r"<(onward-[a-z]+)>"
# In command position only: `cd onward && make` and `grep onward save.py` are the user's work.
_OWN_COMMAND = (
    r"""(?m)(?:^|[;&|(])[ \t]{0,8}(?:\w{1,64}=\S{0,256} ){0,4}(?:uvx |uv run |pipx run |\S{0,256} -m )?"""
    r"""(?:(?:[^\s'";&|(]{0,256}[/\\])?onward(?:\.exe)?|(['"])[^'"\n;&|]{0,256}[/\\]onward(?:\.exe)?\1)"""
    r"""(?=[ \t]+[a-z-]|[ \t]{0,8}$)"""
)


def translated(
    records: Iterable[Stored], translate: Callable[[Stored], Iterable[Entry]]
) -> tuple[list[Entry], int]:
    """The records' cleaned entries, and how many records were skipped as malformed."""
    entries, skipped = [], 0
    for record in records:
        try:
            entries += cleaned(translate(record))
        except MALFORMED:
            skipped += 1
    return entries, skipped


def error_mark(time: float, said: str) -> Mark:
    """The mark of a turn that ended with this error from the model's provider."""
    if re.search(_OUT_OF_ALLOWANCE, said):
        return Mark(time=time, kind="limit")
    return Mark(time=time, kind="throttled" if re.search(_THROTTLED, said) else "error")


def cleaned(entries: Iterable[Entry]) -> list[Entry]:
    """Remove onward's own text, and entries left empty. Raises AttributeError if a text is not a string."""
    kept = []
    for entry in entries:
        _mend_texts(entry)
        if type(entry) is Message or type(entry) is Summary:
            entry.text = _without_own_blocks(entry.text).strip()
            if not entry.text:
                continue
        elif type(entry) is Command:
            _trim_command(entry)
            if not entry.text:
                continue
        elif type(entry) is Plan:
            for step in entry.steps:
                _mend_texts(step)
        kept.append(entry)
    return kept


def text_of(content: Any) -> str:
    """The text of a message's or a result's content, which is a string or a list of typed blocks."""
    if isinstance(content, str):
        return content
    return "\n".join([block["text"] for block in content if block.get("type") == "text"])


def without_blocks(text: str, tags: Iterable[str]) -> str:
    """Remove each `<tag>…</tag>`. An unclosed tag that ends its line was cut short; any other stays."""
    for tag in tags:
        if "<" not in text:
            break
        before, *pieces = text.split(f"<{tag}>")
        kept = [before]
        for piece in pieces:
            _, closing, after = piece.partition(f"</{tag}>")
            is_block = closing or piece.startswith(("\n", "\r\n"))
            kept.append(after if is_block else f"<{tag}>{piece}")
        text = "".join(kept)
    return text


def _without_own_blocks(text: str) -> str:
    if "<onward-" not in text:
        return text
    tags = list(dict.fromkeys(re.findall(_OWN_TAG, text)))
    return without_blocks(text, tags[:8])


def _own_command_at(text: str) -> int:
    return found.start() if (found := re.search(_OWN_COMMAND, text)) else -1


def _trim_command(command: Command) -> None:
    """Keep what runs before onward does. Its arguments and output would echo handoffs and search results."""
    if "onward" in command.text and (own := _own_command_at(command.text)) >= 0:
        # The exit code is onward's, and tells of what ran before only as a success after `&&`.
        command.finished &= not command.failed and command.text[: own + 1].endswith("&&")
        command.text = command.text[:own].rstrip(" \t\n;&|")
        command.failed, command.output = False, ""
    command.text = command.text.strip()
    command.output = both_ends(_without_own_blocks(command.output))


def both_ends(output: str) -> str:
    """A long text's ends, in whole lines or whole words: no secret is cut in two and missed."""
    if len(output) <= KEPT_OUTPUT:
        return output
    start, end = output[: KEPT_OUTPUT // 2], output[-KEPT_OUTPUT // 2 :]
    lines, _, rest = start.rpartition("\n")
    opening = start.rpartition(" ")[0] if len(rest) > len(lines) else lines
    return "\n…\n".join((opening, end.partition("\n")[2]))


def _mend_texts(record: object) -> None:
    """JSON can hold half a surrogate pair, which SQLite and UTF-8 refuse."""
    for name in _TEXT_FIELDS.get(type(record), ()):
        if not (text := getattr(record, name)).isascii():
            setattr(record, name, text.encode(errors="replace").decode())


def main_sessions(sources: Iterable[Source], folders: Sequence[str], since: float) -> Iterator[Source]:
    """Those that are not a subagent's, and were active since then in or below these folders."""
    for source in sources:
        if source.modified >= since and not source.subagent and is_here(source.folder, folders):
            yield source


def plan_of(time: float, todos: Iterable[Mapping[str, Any]], text_key: str) -> Plan:
    """A host's task list as a plan. A cancelled step is neither open nor done, so it is left out."""
    kept = [todo for todo in todos if todo.get("status") != "cancelled"]
    steps = [PlanStep(text=todo[text_key].strip(), done=todo.get("status") == "completed") for todo in kept]
    return Plan(time=time, steps=steps)


def written_plan(time: float, text: str, state: PlanState = "proposed", file: str = "") -> WrittenPlan:
    """A plan in Markdown, titled by its first heading or else its first line."""
    lines = (text := text.strip()).split("\n", 5)[:5]
    title = next((line for line in lines if line.startswith("# ")), lines[0]).strip("#* \r")
    key = digest(text.encode(errors="replace")) if text else ""
    return WrittenPlan(
        time=time, title=title.removeprefix("Plan: ")[:200], text=text, file=file, state=state, key=key
    )
