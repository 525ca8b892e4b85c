"""Building and cleaning entries: malformed records are skipped, and onward's own text is removed."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, get_args

from onward.hosts.hook_wire import error_kind, without_blocks
from onward.model.ids import digest
from onward.model.transcript import (
    Command,
    Entry,
    Mark,
    Message,
    Plan,
    PlanState,
    PlanStep,
    Save,
    Summary,
    ToolUse,
    WrittenPlan,
)

Json = dict[str, Any]
Stored = TypeVar("Stored")

KEPT_OUTPUT = 4000

# What a record of an unexpected shape raises in a translator.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)

_TEXT_FIELDS = {
    kind: [name for name, declared in kind.__annotations__.items() if declared is str]
    for kind in (*get_args(Entry), PlanStep)
}
_OWN_TAG = r"<(onward-[a-z]+)>"
_MOST_OWN_TAGS = 8
_SUMMARY_ASIDES = ("analysis", "read-files", "modified-files")
_SUMMARY_WRAPPER = r"</?(?:summary|state_snapshot)>"
# At the ends of a line only: within one, a tag is the session's own subject.
_SECTION_START = r"(?m)^[ \t]{0,8}<([a-z_]{4,40})>"
_SECTION_END = r"(?m)</[a-z_]{4,40}>[ \t]{0,8}$"
# In command position only: `cd onward && make` and `grep onward save.py` are the user's work.
_OWN_COMMAND = (
    r"""(?m)(?:^|[;&|(])[ \t]{0,8}(?:\w{1,64}=\S{0,256} ){0,4}(?:uvx |uv run |pipx run |\S{0,256} -m )?"""
    r"""(?:(?:[^\s'";&|(]{0,256}[/\\])?onward(?:\.exe)?|(['"])[^'"\n;&|]{0,256}[/\\]onward(?:\.exe)?\1)"""
    r"""(?=[ \t]+[a-z-]|[ \t]{0,8}$)"""
)
_OWN_SAVE = r"""onward(?:\.exe)?['"]?(?: --anywhere)? save\b"""
_OWN_TOOL = r"(?:\w{1,32}_)?onward[._-]{1,2}([a-z]+)"  # each host joins an MCP server's name in its own way
_SAVED_ID = r'(?m)^Saved \[(\w+)\]|"id": ?"([\w-]{4,40})"'


def translated(
    records: Iterable[Stored], translate: Callable[[Stored], Iterable[Entry]]
) -> tuple[list[Entry], int]:
    """The records' cleaned entries, and how many records were skipped as malformed."""
    entries = []
    skipped = 0
    for record in records:
        try:
            entries += cleaned(translate(record))
        except MALFORMED:
            skipped += 1
    return entries, skipped


def error_mark(time: float, said: str, resets_at: float = 0) -> Mark:
    """The mark of a turn that ended with this error from the model's provider."""
    kind = error_kind(said)
    return Mark(time=time, kind=kind, resets_at=resets_at if kind == "limit" else 0)


def cleaned(entries: Iterable[Entry]) -> list[Entry]:
    """Remove onward's own text, and entries left empty. Raises AttributeError if a text is not a string."""
    kept: list[Entry] = []
    for entry in entries:
        _mend_texts(entry)
        if isinstance(entry, Message | Summary):
            entry.text = _without_own_blocks(entry.text).strip()
            if entry.text:
                kept.append(entry)
        elif isinstance(entry, Command):
            kept += _cleaned_command(entry)
        elif isinstance(entry, ToolUse):
            kept.append(_cleaned_tool_use(entry))
        elif isinstance(entry, Plan):
            for step in entry.steps:
                _mend_texts(step)
            kept.append(entry)
        else:
            kept.append(entry)
    return kept


def text_of(content: Any) -> str:
    """The text of a message's or a result's content, which is a string or a list of typed blocks."""
    if isinstance(content, str):
        return content
    return "\n".join([block["text"] for block in content if block.get("type") == "text"])


def text_of_parts(content: Any) -> str:
    """The same in Gemini's format, whose parts have no type. The model's thoughts are left out."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part and not part.get("thought"))


def both_ends(output: str) -> str:
    """A long text's ends, in whole lines or whole words: no secret is cut in two and missed."""
    if len(output) <= KEPT_OUTPUT:
        return output
    start = output[: KEPT_OUTPUT // 2]
    opening, _, broken_line = start.rpartition("\n")
    if len(broken_line) > len(opening):
        opening = start.rpartition(" ")[0]
    closing = output[-KEPT_OUTPUT // 2 :].partition("\n")[2]
    return f"{opening}\n…\n{closing}"


def between(text: str, opening: str, closing: str) -> str:
    """What follows the first `opening`, up to `closing` or else the end. Empty if there is no `opening`."""
    return text.partition(opening)[2].partition(closing)[0]


def valid_text(text: str) -> str:
    """JSON can hold half a surrogate pair, which SQLite and UTF-8 refuse. This replaces it."""
    return text.encode(errors="replace").decode()


def text_key(text: str) -> str:
    """An entry's key, made from a text that every copy of the entry has."""
    return digest(text.encode(errors="replace"))


def amount(value: Any) -> int:
    """A count of tokens or minutes, which may be missing, in a range that SQLite can add up."""
    return min(max(int(value or 0), 0), 1 << 40)


def plan_of(time: float, todos: Iterable[Mapping[str, Any]], text_field: str) -> Plan:
    """A host's task list as a plan. A cancelled step is neither open nor done, so it is left out."""
    steps = []
    for todo in todos:
        status = todo.get("status")
        if status != "cancelled":
            steps.append(PlanStep(text=todo[text_field].strip(), done=status == "completed"))
    return Plan(time=time, steps=steps)


def written_plan(time: float, text: str, state: PlanState = "proposed", file: str = "") -> WrittenPlan:
    """A plan in Markdown, titled by a heading in its first five lines or else by its first line."""
    text = text.strip()
    lines = text.split("\n", 5)[:5]
    headings = [line for line in lines if line.startswith("# ")]
    title = (headings or lines)[0].strip("#* \r").removeprefix("Plan: ")
    key = text_key(text) if text else ""
    return WrittenPlan(time=time, title=title[:200], text=text, file=file, state=state, key=key)


def compaction(time: float, text: str, key: str) -> tuple[Mark, Summary]:
    """The entries for a compaction. Where the host asked for tagged sections, they become Markdown."""
    text = without_blocks(text, _SUMMARY_ASIDES)
    text = re.sub(_SUMMARY_WRAPPER, "", text)
    text = re.sub(_SECTION_END, "", text)
    text = re.sub(_SECTION_START, lambda tag: f"## {tag[1].replace('_', ' ').capitalize()}\n", text)
    return Mark(time=time, kind="compacted"), Summary(time=time, text=text, key=key)


def _without_own_blocks(text: str) -> str:
    if "<onward-" not in text:
        return text
    tags = list(dict.fromkeys(re.findall(_OWN_TAG, text)))
    return without_blocks(text, tags[:_MOST_OWN_TAGS])


def _cleaned_command(command: Command) -> list[Entry]:
    """Keep what runs before onward does. Its arguments and output would echo handoffs and search results."""
    if not isinstance(command.exit_code, int) or abs(command.exit_code) > 1 << 32:
        command.exit_code = None
    own = re.search(_OWN_COMMAND, command.text) if "onward" in command.text else None
    saves: list[Entry] = []
    if own:
        handoff = _saved_id(command.output)
        is_silent_success = command.finished and not command.failed and not command.output.strip()
        if (handoff or is_silent_success) and re.search(_OWN_SAVE, command.text):
            saves.append(Save(time=command.time, handoff=handoff))
        # The exit code is onward's, and tells of what ran before only as a success after `&&`.
        is_chained = command.text[: own.start() + 1].endswith("&&")
        if command.failed or not is_chained:
            command.finished = False
            command.exit_code = None
        command.text = command.text[: own.start()].rstrip(" \t\n;&|")
        command.failed = False
        command.output = ""
    command.text = command.text.strip()
    command.output = both_ends(_without_own_blocks(command.output))
    return [command, *saves] if command.text else saves


def _cleaned_tool_use(use: ToolUse) -> Entry:
    """A call to onward's own MCP server is a save, or else tells only that the turn goes on."""
    own = re.fullmatch(_OWN_TOOL, use.tool) if "onward" in use.tool else None
    if not own:
        use.output = both_ends(_without_own_blocks(use.output))
        return use
    if own[1] == "save" and use.finished and not use.failed:
        return Save(time=use.time, handoff=_saved_id(use.output))
    return ToolUse(time=use.time, tool=use.tool, key=use.key, kind="read")


def _saved_id(output: str) -> str:
    found = re.search(_SAVED_ID, output)
    return "".join(found.groups("")) if found else ""


def _mend_texts(record: object) -> None:
    for name in _TEXT_FIELDS.get(type(record), ()):
        text = getattr(record, name)
        if not text.isascii():
            text = valid_text(text)
        if name in ("folder", "path", "file"):  # the system refuses to look up a path with a NUL
            text = text.replace("\0", "?")
        setattr(record, name, text)
