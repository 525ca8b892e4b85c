"""Reading what `save --from` is given: a JSON object, or text with lines such as `Active: TASK`."""

import json
import re
from typing import Any

from onward.actions.save.draft import as_pairs, as_text, as_texts
from onward.documents.line_scanner import CODE, Bullet, bullet, outline
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import KINDS, TASK_STATUSES
from onward.model.record import Record
from onward.model.text import printable

# The arguments of `save`, by what each takes.
_TEXTS = ("summary", "agent", "session", "verify", "goal", "scope", "until")
_ITEM_KINDS = [kind for kind in KINDS.values() if kind.argument not in ("", *_TEXTS)]
_LISTS = ("active", "pending", "done", *(kind.argument for kind in _ITEM_KINDS if not kind.detail), "closes")
_PAIRS = ("blocked", *(kind.argument for kind in _ITEM_KINDS if kind.detail))
_KEYS = (*_TEXTS, *_LISTS, *_PAIRS, "keep")
_ITEM_KEYS = (*_LISTS, *_PAIRS, "goal", "verify")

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

_ALL_FENCED = re.compile(r"```\w*[ \t]*[\r\n](?P<inside>.*)[\r\n]```", re.DOTALL)
_START_OF_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[\[{"]|\]\s*\Z)|```json|//.*\n\s*\{)')
_BOLD_LABEL = re.compile(r"\A(?:\*\*|__)([^\W_]+)(?::(?:\*\*|__)|(?:\*\*|__):)")
# Wider than a document's heading: a bold line counts, and so does an indented one, as in a here-document.
_HEADING = re.compile(r"#{1,6}\s.*|\*\*[^*:]+\*\*")
_JOINING = "after|at|because|before|by|for|from|if|in|into|of|on|than|that|to|when|which|while|with"
_LIMITING = "and|but|except|only|or|unless|until|without"
_LEFT_OPEN = re.compile(rf"(?:[,;:(-]|\b(?:a|an|the|{_JOINING}|{_LIMITING}))\Z")
_CARRIES_ON = re.compile(rf"(?:{_JOINING}|(?i:{_LIMITING}))\b(?![.\-/]\w)|\(")
_WRAPPED_LENGTH = 60


def read_draft(text: str, origin: str) -> dict[str, Any]:
    """The keyword arguments for `save` that the text holds."""
    fenced = _ALL_FENCED.fullmatch(text.strip())  # as agents often wrap either form
    if fenced and "\n```" not in fenced["inside"]:
        text = fenced["inside"]
    is_json = _START_OF_JSON.match(text) or origin.lower().endswith(".json")
    if not (is_json and text.strip()):
        return _from_text(text, origin)
    try:
        return _from_json(text, origin)
    except UsageError as error:  # the file is wrong, not the command line
        raise OnwardError(error.cause, error.fix) from None


def _key_of(name: str) -> str:
    """The argument of `save` that a label or a JSON key means."""
    name = name.strip().lower()
    return _OTHER_NAMES.get(name, name)


def _from_json(text: str, origin: str) -> dict[str, Any]:
    try:
        document = json.loads(text, object_pairs_hook=lambda pairs: _without_duplicates(pairs, origin))
    except (ValueError, RecursionError) as error:
        fix = "correct it, with no comment or trailing comma"
        raise OnwardError(f"{origin} is not valid JSON ({error})", fix) from None
    if not isinstance(document, dict):
        raise OnwardError(f"{origin} is not a JSON object", 'write it as {"summary": "..."}')
    values: dict[str, Any] = {}
    for name, value in document.items():
        key = _key_of(name)
        if key not in _KEYS:
            raise OnwardError(f"{origin} has an unknown key, {name!r}", f"use {', '.join(_KEYS)}")
        if value is not None:
            _add_json_value(values, key, value, f"{name!r} in {origin}")
    return values


def _without_duplicates(pairs: list[tuple[str, Any]], origin: str) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise OnwardError(f"{origin} has the key {key!r} twice", "put the values in one list")
        document[key] = value
    return document


def _add_json_value(values: dict[str, Any], key: str, value: object, where: str) -> None:
    listed = value if isinstance(value, list) else [value]
    if key == "keep":
        if not isinstance(value, bool):
            raise OnwardError(f"{where} must be true or false", "write it without quotes")
        values[key] = value
    elif key == "goal" and len(listed) == 1:
        values[key] = as_text(listed[0], where)
    elif key in _TEXTS:
        values[key] = as_text(value, where)
    elif key in _LISTS:
        values.setdefault(key, []).extend(as_texts(listed, where))
    else:
        values.setdefault(key, []).extend(as_pairs(value if isinstance(value, dict) else listed, where))


class _Line(Record):
    """One line of the text."""

    number: int
    whole: str
    indent: int
    bullet: Bullet | None
    text: str  # without its indent and bullet
    following: str  # the next line


class _Label(Record):
    """The argument that a line's label names, and the rest of that line."""

    key: str
    rest: str


class _Piece(Record):
    """An item, or a line of the summary."""

    key: str
    lines: list[str]
    number: int = 0
    indent: int = 0
    is_bulleted: bool = False
    heading: str = ""  # the markdown heading that it stands under


def _from_text(text: str, origin: str) -> dict[str, Any]:
    """Whatever is no item is the summary."""
    document = outline(text)
    lines = [printable(line).rstrip() for line in document.lines]  # lest something invisible hide a label
    reader = _TextReader()
    for index, following in enumerate([*lines, ""][1:]):
        whole = lines[index]
        if document.kinds[index] == CODE:
            reader.read_code(index + 1, whole, is_fence=index in document.fences)
            continue
        content = whole.lstrip()
        marker = bullet(whole)
        line = _Line(
            number=index + 1,
            whole=whole,
            indent=len(whole.removesuffix(content).expandtabs(4)),
            bullet=marker,
            text=marker.text if marker else content,
            following=following.strip(),
        )
        reader.read(line)
    values: dict[str, Any] = {"summary": []}
    for piece in reader.pieces:
        _add_piece(values, piece, origin)
    values["summary"] = "\n".join(values["summary"]).strip()
    return values


class _TextReader:
    """Sorts lines into pieces. A heading, or a label alone, opens a section for the list below it."""

    def __init__(self) -> None:
        self.pieces: list[_Piece] = []
        self._section = ""  # its key
        self._label = ""  # the label that opened it, or else
        self._heading = ""  # the heading that did
        self._has_list = False  # whether it has had a bullet
        self._item: _Piece | None = None  # the one that a wrapped line would continue
        self._follows_gap = False

    def read_code(self, number: int, line: str, *, is_fence: bool) -> None:
        if self._section != "verify" and not self._item:
            self._add_to_summary(line)
        elif self._section == "verify" and not is_fence:
            self.pieces.append(_Piece(key="verify", lines=[line.strip()], number=number))
        elif self._item and not is_fence:
            self._item.lines.append(line.strip())
        self._follows_gap = not line

    def read(self, line: _Line) -> None:
        is_filler = not line.text or not line.whole.strip().strip("-=*_#")  # a rule, or an empty bullet
        if self._section and is_filler:
            pass
        elif not line.whole:
            self._add_to_summary("")
        elif self._item and _is_nested(line, self._item):
            _nest(line, self._item)
        elif not self._read_heading(line):
            self._read_text(line)
        self._follows_gap = not line.whole

    def _read_heading(self, line: _Line) -> bool:
        """Open a section if the line is a heading, and say whether it was."""
        is_marked = _HEADING.fullmatch(line.whole.strip())
        is_underlined = not line.bullet and re.fullmatch("===+|---+", line.following)
        if not (is_marked or is_underlined):
            return False
        title = line.whole.strip().strip(" \t#*:")
        without_asides = re.sub(r"\([^()]*\)", "", title.lower())
        words = " ".join(re.findall(r"[^\W\d_]+", without_asides))
        key = _HEADINGS.get(words, _key_of(words))
        if key in _ITEM_KEYS:
            self._open_section(key, heading=title)
            return True
        if key != "summary":
            if not is_marked or _label_of(title):
                return False
            self._add_to_summary(line.whole)
        self._open_section("", heading=title)
        return True

    def _read_text(self, line: _Line) -> None:
        label = _label_of(line.text.lstrip("# "))
        is_under_heading = self._heading and not self._has_list and not line.text.endswith(":")
        if label and label.rest:
            if not (line.bullet and self._section):
                self._open_section("")
            self._start(label.key, label.rest, line)
        elif label:
            self._open_section("" if label.key == "summary" else label.key, label=line.text.strip("#*: "))
        elif self._item and not line.bullet and not self._follows_gap and _runs_on(self._item, line):
            self._item.lines.append(line.text)
        elif self._section and (line.bullet or is_under_heading):
            if line.bullet and self._section == "goal" and self.pieces and self.pieces[-1].key == "goal":
                self._section = "pending"  # a list under a goal holds its steps
            self._has_list = self._has_list or bool(line.bullet)
            self._start(self._section, line.text, line, heading=self._heading)
        else:
            # Prose under a label with no list keeps that label, which is part of its meaning.
            keeps_label = self._section and self._label and not self._has_list
            self._add_to_summary(f"{self._label}: {line.text}" if keeps_label else line.whole)
            self._open_section(self._section if self._heading else "", heading=self._heading)

    def _add_to_summary(self, text: str) -> None:
        self.pieces.append(_Piece(key="summary", lines=[text]))

    def _open_section(self, key: str, *, label: str = "", heading: str = "") -> None:
        self._section = key
        self._label = label
        self._heading = heading
        self._has_list = False
        self._item = None

    def _start(self, key: str, text: str, line: _Line, *, heading: str = "") -> None:
        box = line.bullet.box if line.bullet else ""
        if box == "x" and key in TASK_STATUSES:
            key = "done"
        elif box == " " and key == "done":
            key = "pending"
        piece = _Piece(
            key=key,
            lines=[text],
            number=line.number,
            indent=line.indent,
            is_bulleted=bool(line.bullet),
            heading=heading,
        )
        self.pieces.append(piece)
        self._item = piece if key in _ITEM_KEYS else None


def _label_of(text: str) -> _Label | None:
    name, *after = re.split("[:：]", _BOLD_LABEL.sub(r"\1:", text), maxsplit=1)
    key = _key_of(name)
    rest = "".join(after).strip()
    if key in _CHOICES:
        return _Label(key=key, rest=rest.lower()) if rest.lower() in _CHOICES[key] else None
    if after and key in _KEYS and key != "session":
        return _Label(key=key, rest=rest)
    return None


def _is_nested(line: _Line, item: _Piece) -> bool:
    """Whether an indented line is part of the item above."""
    if line.indent <= item.indent:
        return False
    if not line.bullet:
        return item.is_bulleted or not _label_of(line.text)
    # A task's subtasks are tasks, but a blocked one's bullets say why.
    is_own_item = item.key in ("active", "pending", "done", "goal") or _label_of(line.text)
    return item.is_bulleted and not is_own_item


def _nest(line: _Line, item: _Piece) -> None:
    """Add an indented line to its item. Bullets become "Item: first; second"."""
    if line.bullet and not item.lines[-1].endswith((":", ".", ";", ",")):
        is_first = len(item.lines) == 1 and ": " not in item.lines[0]
        item.lines[-1] += ":" if is_first else ";"
    item.lines.append(line.text)


def _runs_on(item: _Piece, line: _Line) -> bool:
    """Whether a line with no indent is the rest of the item above, and not a new sentence."""
    if bullet(line.following) and (item.is_bulleted or line.text.endswith(":")):
        return not line.text.rstrip("*_").endswith(":")  # in the midst of a list, unless it starts another
    previous = item.lines[-1]
    if previous.endswith((".", "!", "?", "。")):
        return False
    if _CARRIES_ON.match(line.text) or _LEFT_OPEN.search(previous[-20:]):
        return True
    first_word = line.text.split()[0].rstrip(".,")
    return len(previous) >= _WRAPPED_LENGTH and first_word.isalpha() and first_word.islower()


def _add_piece(values: dict[str, Any], piece: _Piece, origin: str) -> None:
    key = piece.key
    text = " ".join(piece.lines)
    if key in _PAIRS:
        text = _add_pair(values, piece, text, origin)
    elif key in (*_LISTS, "summary"):
        values.setdefault(key, []).append(text)
    elif key == "goal" and key in values:
        raise OnwardError(f"{origin}, line {piece.number}, has a second goal", "save each with its own steps")
    elif key == "verify":
        command = re.sub(r"\A`([^`]+)`\Z", r"\1", text)
        values[key] = " && ".join(filter(None, (values.get(key), command)))
    elif key == "keep":
        values[key] = text in ("true", "yes")
    else:
        values[key] = text
    if key in TASK_STATUSES:
        values.setdefault("order", []).append(text)


def _add_pair(values: dict[str, Any], piece: _Piece, text: str, origin: str) -> str:
    """Add an item with its reason or state, and return its name."""
    parts = re.split(r":\s", text, maxsplit=1)
    if len(parts) == 1:
        parts = re.split(r"\s(?:[—–]|--?|because)\s|：", text, maxsplit=1)
    if len(parts) == 2:
        values.setdefault(piece.key, []).append(tuple(parts))
    elif piece.heading and _key_of(piece.heading) != piece.key:  # such as "None" under "Blockers"
        values["summary"].append(f"{piece.heading}: {text}")
    else:
        fix = f"write `{piece.key.capitalize()}: WHAT: WHY OR STATE`"
        raise OnwardError(f"{origin}, line {piece.number}, needs two parts", fix)
    return parts[0]
