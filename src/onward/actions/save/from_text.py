"""A handoff written as text: lines such as `Active: TASK`, or lists under labels or headings."""

import re
from typing import Any

from onward.model.errors import OnwardError
from onward.model.kinds import KINDS, TASK_STATUSES
from onward.model.record import Record

TEXTS = ("summary", "agent", "session", "verify", "goal", "scope", "until")
_ITEMS = [kind for kind in KINDS.values() if kind.argument not in ("", *TEXTS)]
LISTS = ("active", "pending", "done", *(kind.argument for kind in _ITEMS if not kind.detail), "closes")
PAIRS = ("blocked", *(kind.argument for kind in _ITEMS if kind.detail))

# The flags' own spellings, and those of a briefing and of `resume --json`.
_OTHER_NAMES = {
    **{name: f"{name}s" for name in ("constraint", "platform", "cron", "question", "finding")},
    **dict.fromkeys(("decision", "decisions"), "decided"),
    "goals": "goal",
}
# Before a colon these are too often part of a summary, so they count only as headings.
_HEADINGS = {
    **dict.fromkeys(("tasks", "steps", "next steps", "todo", "to do", "pending tasks"), "pending"),
    **dict.fromkeys(("next step", "next actions", "todos", "remaining work", "open tasks"), "pending"),
    **dict.fromkeys(("in progress", "active tasks"), "active"),
    **dict.fromkeys(("completed", "completed tasks"), "done"),
    **dict.fromkeys(("blockers", "blocked tasks", "blocked on", "blocked by"), "blocked"),
    **dict.fromkeys(("dead ends", "rejected approaches"), "rejected"),
    **dict.fromkeys(("key decisions", "decisions made"), "decided"),
    **dict.fromkeys(("hard constraints", "key constraints"), "constraints"),
    "key findings": "findings",
    "open questions": "questions",
}
# These are labels only before one of their values.
_CHOICES = {"scope": ("branch", "project"), "keep": ("true", "yes", "false", "no")}
_BULLET = re.compile(r"(?:[-*+•]|\d{1,9}[.)])(?:\s+|\Z)(?:\[([ xX])\](?:\s+|\Z))?")
_BOLD_LABEL = re.compile(r"\A(?:\*\*|__)([^\W_]+)(?::(?:\*\*|__)|(?:\*\*|__):)")
_HEADING = re.compile(r"#{1,6}\s(.*)|\*\*([^*:]+)\*\*")
_LEFT_OPEN = re.compile(r"(?:[,;:(-]|\b(?:a|an|the|and|or|but|of|to|in|on|for|with|from|by|if|unless))\Z")
_CARRIES_ON = re.compile(r"(?i)(?:only|unless|except|until|without|and|or|but)\b")
_WRAPPED_LENGTH = 60


class _Entry(Record):
    """An item, or a line of the summary."""

    key: str
    lines: list[str]
    number: int = 0
    indent: int = 0
    is_bulleted: bool = False
    heading: str = ""  # the Markdown heading that it stands under


def key_of(name: str) -> str:
    """The argument of `save` that a label or a JSON key means."""
    return _OTHER_NAMES.get(name.strip().lower(), name.strip().lower())


def from_text(text: str, origin: str) -> dict[str, Any]:
    """The keyword arguments for `save`. Whatever is no item is the summary."""
    reader = _Reader()
    lines = re.split(r"\r\n?|\n", text)
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), start=1):
        reader.read(number, line.rstrip(), following.strip())
    values: dict[str, Any] = {"summary": []}
    for entry in reader.entries:
        _add(values, entry, origin)
    return {**values, "summary": "\n".join(values["summary"]).strip()}


class _Reader:
    """Sorts lines into entries. A label that stands alone, or a heading, covers the list below it."""

    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self._section = self._label = self._heading = ""
        self._item: _Entry | None = None  # the one that a wrapped line would continue
        self._is_listed = self._follows_gap = self._is_fenced = False

    def read(self, number: int, line: str, following: str) -> None:
        content = line.lstrip()
        indent = len(line[: len(line) - len(content)].expandtabs(4))
        bullet = _BULLET.match(content)
        if content.startswith("```") or self._is_fenced:
            self._read_code(number, line)
        elif not content or (self._section and _is_filler(content)):
            self.entries += [] if self._section else [_Entry(key="summary", lines=[""])]
        elif self._item and self._is_nested(self._item, indent, content, is_bullet=bool(bullet)):
            self._nest(self._item, content[bullet.end() :] if bullet else content, is_bullet=bool(bullet))
        elif not self._read_heading(
            line, is_underlined=not bullet and bool(re.fullmatch("===+|---+", following))
        ):
            self._read_text(number, line, indent, bullet, following)
        self._follows_gap = not content

    def _read_code(self, number: int, line: str) -> None:
        is_fence = line.lstrip().startswith("```")
        self._is_fenced ^= is_fence
        if self._section == "verify":
            self.entries += [] if is_fence else [_Entry(key="verify", lines=[line.strip()], number=number)]
        elif self._item:
            self._item.lines += [] if is_fence else [line.strip()]
        else:
            self.entries.append(_Entry(key="summary", lines=[line]))

    def _is_nested(self, item: _Entry, indent: int, content: str, *, is_bullet: bool) -> bool:
        if is_bullet:  # a task's subtasks are tasks, but a blocked one's bullets say why
            is_own_item = item.key in ("active", "pending", "done", "goal") or _labelled(
                _BULLET.sub("", content, 1)
            )
            return indent > item.indent and not is_own_item and item.is_bulleted
        return indent > item.indent and (item.is_bulleted or not _labelled(content))

    def _nest(self, item: _Entry, text: str, *, is_bullet: bool) -> None:
        if is_bullet and not item.lines[-1].endswith((":", ".", ";", ",")):
            item.lines[-1] += ":" if len(item.lines) == 1 and ": " not in item.lines[0] else ";"
        item.lines.append(text)

    def _read_heading(self, line: str, *, is_underlined: bool) -> bool:
        marked = _HEADING.fullmatch(line.strip())
        if not (marked or is_underlined):
            return False
        title = (marked[1] or marked[2] or "" if marked else line).strip(" #*:")
        words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\([^()]*\)", "", title.lower())))
        key = _HEADINGS.get(words, key_of(words))
        if key not in (*LISTS, *PAIRS, "summary", "verify", "goal"):
            if not marked or _labelled(title):
                return False
            self.entries.append(_Entry(key="summary", lines=[line]))
            key = "summary"
        self._open_section("" if key == "summary" else key, heading=title)
        return True

    def _read_text(
        self, number: int, line: str, indent: int, bullet: re.Match[str] | None, following: str
    ) -> None:
        content = line.lstrip()[bullet.end() if bullet else 0 :]
        content = content.lstrip("# ") if _labelled(content.lstrip("# ")) else content
        if labelled := _labelled(content):
            key, rest = labelled
            if not (rest and bullet and self._section):
                self._open_section("" if rest or key == "summary" else key, label=content.strip("*: "))
            if rest:
                self._start(_Entry(key=key, lines=[rest], number=number, indent=indent), bullet)
        elif self._item and not bullet and not self._follows_gap and _runs_on(self._item, content, following):
            self._item.lines.append(content)
        elif self._section and (bullet or (self._heading and not self._is_listed and content[-1] != ":")):
            is_step = self._section == "goal" and any(entry.key == "goal" for entry in self.entries[-1:])
            self._section = "pending" if is_step and bullet else self._section
            self._is_listed = self._is_listed or bool(bullet)
            entry = _Entry(
                key=self._section, lines=[content], number=number, indent=indent, heading=self._heading
            )
            self._start(entry, bullet)
        else:
            # Prose under a label with no list keeps that label, which is part of its meaning.
            is_bare = self._section and self._label and not self._is_listed
            self.entries.append(
                _Entry(key="summary", lines=[f"{self._label}: {content}" if is_bare else line])
            )
            self._open_section(self._section if self._heading else "", heading=self._heading)

    def _open_section(self, key: str, *, label: str = "", heading: str = "") -> None:
        self._section, self._label, self._heading = key, label, heading
        self._item, self._is_listed = None, False

    def _start(self, entry: _Entry, bullet: re.Match[str] | None) -> None:
        box = bullet[1] if bullet else None
        if box and entry.key in TASK_STATUSES:
            entry.key = "done" if box != " " else "pending" if entry.key == "done" else entry.key
        entry.is_bulleted = bool(bullet)
        self.entries.append(entry)
        self._item = entry if entry.key in (*LISTS, *PAIRS, "goal", "verify") else None


def _is_filler(content: str) -> bool:
    """A rule, or a template's empty bullet."""
    return not content.strip("-=*_#") or bool(_BULLET.fullmatch(content))


def _labelled(content: str) -> tuple[str, str] | None:
    """The argument that a line's label names, and the rest of the line."""
    label, colon, rest = _BOLD_LABEL.sub(r"\1:", content).partition(":")
    key, rest = key_of(label), rest.strip()
    if key in _CHOICES:
        return (key, rest.lower()) if rest.lower() in _CHOICES[key] else None
    return (key, rest) if colon and key in (*LISTS, *PAIRS, *TEXTS) and key != "session" else None


def _runs_on(item: _Entry, line: str, following: str) -> bool:
    """Whether a line with no indent is the rest of the item above, and not a new sentence."""
    if _BULLET.match(following) and (item.is_bulleted or line.endswith(":")):
        return not line.rstrip("*_").endswith(":")  # in the midst of a list, unless it starts another
    previous = item.lines[-1]
    is_ended = previous.endswith((".", "!", "?", "。"))
    if is_ended or (line[0].isupper() and not _CARRIES_ON.match(line)):
        return not is_ended and (len(previous) >= _WRAPPED_LENGTH or bool(_LEFT_OPEN.search(previous[-20:])))
    return True


def _add(values: dict[str, Any], entry: _Entry, origin: str) -> None:
    key, text = entry.key, " ".join(entry.lines)
    if key in PAIRS and len(pair := _split(text)) == 2:
        values.setdefault(key, []).append(tuple(pair))
        text = pair[0]
    elif key in PAIRS and entry.heading and key_of(entry.heading) != key:
        values["summary"].append(f"{entry.heading}: {text}")
    elif key in PAIRS:
        fix = f"write `{key.capitalize()}: WHAT: WHY OR STATE`"
        raise OnwardError(f"{origin}, line {entry.number}, needs two parts", fix)
    elif key in (*LISTS, "summary"):
        values.setdefault(key, []).append(text)
    elif key == "goal" and key in values:
        raise OnwardError(f"{origin}, line {entry.number}, has a second goal", "save each with its own steps")
    elif key == "verify":
        command = text[1:-1] if re.fullmatch("`[^`]+`", text) else text
        values[key] = " && ".join(filter(None, (values.get(key), command)))
    else:
        values[key] = text in ("true", "yes") if key == "keep" else text
    if key in TASK_STATUSES:
        values.setdefault("order", []).append(text)


def _split(text: str) -> list[str]:
    by_colon = re.split(r":\s", text, maxsplit=1)
    return by_colon if len(by_colon) == 2 else re.split(r"\s(?:[—–]|--?|because)\s", text, maxsplit=1)
