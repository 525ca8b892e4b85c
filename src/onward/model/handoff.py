"""The handoff: one immutable record of what a session changed, and its file.

`handoff.schema.json` publishes the rules by which a file is read.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.ids import named_id
from onward.model.record import Record, fields, required_fields
from onward.model.text import printable
from onward.model.times import time_in

FORMAT = 2  # format 1 is a subset of it, and is read in the same way
MAX_BYTES = 64 * 1024
ID_PATTERN = r"[0-9]{8}T[0-9]{6}Z-[0-9a-z]{8}"
# Far above any time in milliseconds, and still exact in every JSON reader.
MAX_ORDER = 2**53


class Kind(Record):
    """One kind of item. Whatever differs between kinds is here."""

    letter: str  # starts its ids
    noun: str
    label: str  # starts its line, unless it has a status
    argument: str = ""  # of `save`, and the key in a file for `--from`
    detail: str = ""  # what its second text is, if it must have one
    shows_id: bool = False  # in a briefing; the others are closed by name
    ages: bool = False  # it leaves the briefing in time, and only the newest are cached
    expires: bool = False  # `--until` applies to it


KINDS = {
    "task": Kind(letter="t", noun="task", label="Task"),
    "decision": Kind(
        letter="d", noun="decision", label="Decided", argument="decided", shows_id=True, ages=True
    ),
    "rejected": Kind(
        letter="r",
        noun="rejection",
        label="Rejected",
        argument="rejected",
        detail="reason",
        shows_id=True,
        ages=True,
    ),
    "constraint": Kind(
        letter="c", noun="constraint", label="Constraint", argument="constraints", shows_id=True, expires=True
    ),
    "platform": Kind(
        letter="p", noun="platform", label="Platform", argument="platforms", detail="state", expires=True
    ),
    "cron": Kind(letter="j", noun="cron job", label="Cron", argument="crons", detail="state", expires=True),
    "verify": Kind(letter="v", noun="verify command", label="Verify with", argument="verify"),
    "goal": Kind(letter="g", noun="goal", label="Goal", argument="goal", shows_id=True),
    "question": Kind(letter="q", noun="question", label="Question", argument="questions", shows_id=True),
    # Its name is the question, which `close --because` closes as it saves the answer.
    "answer": Kind(letter="a", noun="answer", label="Answered", detail="answer", shows_id=True, ages=True),
    "finding": Kind(letter="f", noun="finding", label="Found", argument="findings", shows_id=True, ages=True),
}
TASK_STATUSES = ("active", "pending", "blocked", "done")


class Item(Record):
    """One statement about the project."""

    kind: str
    name: str  # a task's, platform's or job's name; else the statement or command itself
    status: str = ""  # a task's; a goal's only when it is done
    detail: str = ""  # why it is blocked or rejected, or the state of a platform or job
    scope: str = ""  # "branch" if it belongs to the handoff's branch alone
    until: str = ""  # when it ends, in ISO 8601
    id: str = ""  # only if the name has been redacted since it gave the item its id


class Rewording(Record):
    """New words for a note or item."""

    target: str  # its id
    text: str
    # Only if the text has been redacted since: the id that it gave an item, and an item with a scope.
    id: str = ""
    scoped_id: str = ""


class Row(Record):
    """A Session Continuity row that someone else wrote, kept by the handoff that closed it."""

    timestamp: str
    agent: str
    summary: str


class File(Record):
    """What a file held when a note was written."""

    path: str  # relative to the project, with forward slashes
    fingerprint: str  # empty if there was no such file
    changed: bool = False  # part of the work, not merely named


class Handoff(Record):
    """A note, items and closes, with the evidence that onward added."""

    id: str
    order: int  # above that of every handoff that its author had seen
    timestamp: str
    agent: str = ""
    job: str = ""  # the name of the scheduled job that saved it
    host: str = ""
    user: str = ""
    session: str = ""
    branch: str = ""
    commit: str = ""
    ahead: bool = False  # the branch had commits that the default branch lacked
    summary: str = ""
    items: Sequence[Item] = ()
    closes: Sequence[str] = ()
    rows: Sequence[Row] = ()
    files: Sequence[File] = ()
    forgotten: bool = False
    because: str = ""  # why it closes what it does
    edits: Sequence[Rewording] = ()
    undoes: str = ""  # the id of a handoff that no longer counts
    past_goals: Sequence[str] = ()  # ids of goals that had ended with their branch, and get none of its tasks

    def is_by(self, role: str) -> bool:
        """Whether this role, or the scheduled job of this name, saved it."""
        return role.strip().casefold() in (self.agent.casefold(), self.job.casefold())


def item_id(item: Item, branch: str) -> str:
    """Items with the same id replace each other. Each branch has one verify command."""
    if item.id:
        return item.id
    letter = KINDS[item.kind].letter
    if item.kind == "verify":
        return named_id(letter, branch)
    if item.scope:
        return named_id(letter, item.name, branch)
    return named_id(letter, item.name)


def finished_ids(handoff: Handoff) -> list[str]:
    """The ids of the tasks and goals that a handoff marks done."""
    return [item_id(item, handoff.branch) for item in handoff.items if item.status == "done"]


def tombstone(handoff: Handoff) -> Handoff:
    """What stays of a forgotten handoff: its place in the order, and what it closed, finished or undid."""
    return Handoff(
        id=handoff.id,
        order=handoff.order,
        timestamp=handoff.timestamp,
        session=handoff.session,
        closes=[*handoff.closes, *finished_ids(handoff)],
        forgotten=True,
        undoes=handoff.undoes,
    )


_LISTS: dict[str, type[Record]] = {"items": Item, "rows": Row, "files": File, "edits": Rewording}
# The type that each field has in JSON.
_JSON_TYPES = {
    record: {
        name: hint if hint in (str, int, bool) else list for name, hint in record.__annotations__.items()
    }
    for record in (Handoff, *_LISTS.values())
}
_STATUSES = {"task": TASK_STATUSES, "goal": ("", "done")}
_IN_WORDS: dict[type, str] = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}


class DamagedHandoff(OnwardError):  # noqa: N818
    """A file that cannot be read as a handoff. The message continues a sentence about that file."""


class TooNewHandoff(DamagedHandoff):
    """A file that a later version wrote."""


def encode(handoff: Handoff) -> bytes:
    """The file's bytes. Empty fields are left out."""
    document = {"format": FORMAT, **_filled(handoff)}
    return (json.dumps(document, indent=2, ensure_ascii=False, default=_filled) + "\n").encode()


def decode(data: bytes, unknown: set[str] | None = None) -> Handoff:
    """Read a file that anybody may have written. New keys and kinds are passed over, and put in `unknown`."""
    if unknown is None:
        unknown = set()
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _damaged(f"not JSON: {error}") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int or document["format"] < 1:
        raise _damaged("no format number")
    number = document.pop("format")
    if number > FORMAT:
        raise TooNewHandoff(f"is in a newer format ({number})", "upgrade onward to read it")
    if isinstance(document.get("items"), list):
        document["items"] = _of_known_kinds(document["items"], unknown)
    handoff: Handoff = _read_record(Handoff, document, unknown)
    _check_values(handoff)
    return handoff


def _of_known_kinds(items: list[object], unknown: set[str]) -> list[object]:
    known = []
    for item in items:
        if isinstance(item, dict) and isinstance(item.get("kind"), str) and item["kind"] not in KINDS:
            unknown.add(f"the kind {item['kind']!a:.40}")
        else:
            known.append(item)
    return known


def _filled(record: Record) -> dict[str, Any]:
    """The fields that are required, or that hold something."""
    required = required_fields(type(record))
    return {name: value for name, value in fields(record).items() if value or name in required}


def _read_record(record_type: type[Record], document: object, unknown: set[str]) -> Any:
    if not isinstance(document, dict):
        raise _damaged(f"{record_type.__name__.lower()} is not an object")
    required = required_fields(record_type)
    if not document.keys() >= required:
        raise _damaged(f"no {min(required - document.keys())}")
    types = _JSON_TYPES[record_type]
    values: dict[str, Any] = {}
    for name, value in document.items():
        expected = types.get(name)
        if not expected:
            unknown.add(f"the field {name!a:.40}")
        elif type(value) is not expected:
            raise _damaged(f"{name} is not {_IN_WORDS[expected]}")
        else:
            values[name] = _read_value(name, value, unknown)
    return record_type(**values)


def _read_value(name: str, value: Any, unknown: set[str]) -> Any:
    if isinstance(value, str):
        return printable(value)
    if not isinstance(value, list):
        return value
    if name in _LISTS:
        return [_read_record(_LISTS[name], each, unknown) for each in value]
    if not all(isinstance(each, str) for each in value):
        raise _damaged(f"{name} is not a list of texts")
    return list(map(printable, value))


def _check_values(handoff: Handoff) -> None:
    if not re.fullmatch(ID_PATTERN, handoff.id):
        raise _damaged("malformed id")
    if not 0 <= handoff.order < MAX_ORDER:
        raise _damaged("order out of range")
    if time_in(handoff.timestamp) is None:
        raise _damaged("malformed timestamp")
    for edit in handoff.edits:
        if not edit.text.strip():
            raise _damaged("an edit with no text")
        _check_kept_id(edit.id, edit.target[:1])
        _check_kept_id(edit.scoped_id, edit.target[:1])
    for item in handoff.items:
        _check_item(item)


def _check_item(item: Item) -> None:
    if not item.name.strip():
        raise _damaged(f"a {item.kind} with no name")
    if item.status not in _STATUSES.get(item.kind, ("",)):
        raise _damaged(f"wrong status for a {item.kind}")
    if item.scope not in ("", "branch"):
        raise _damaged("unknown scope")
    if item.until and time_in(item.until) is None:
        raise _damaged("malformed until")
    _check_kept_id(item.id, KINDS[item.kind].letter)


def _check_kept_id(key: str, letter: str) -> None:
    if key and not (key[0] == letter and re.fullmatch(r"[0-9a-z]{13}", key)):
        raise _damaged("malformed id of an item")


def _damaged(cause: str) -> DamagedHandoff:
    return DamagedHandoff(f"is damaged ({cause})", "repair or delete it")
