"""`onward edit`: reword a note or item, by a new handoff."""

from onward.actions.save.draft import (
    REDACTED,
    as_text,
    clean_line,
    clean_name,
    clean_note,
    lost_a_secret,
    refuse_long,
    refuse_placeholders,
)
from onward.actions.save.lookup import Target
from onward.actions.save.writing import Saved, Writer, writing
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import Rewording
from onward.model.ids import kind_of, short
from onward.model.record import replace
from onward.model.state import reworded_id
from onward.project.root import Folder, open_project

_CLEANERS = {"note": clean_note, "answer": clean_line}


def edit(name: str, text: str, *, project: Folder = ".", session: str = "", host: str = "") -> Saved:
    """Give the note or item with this id or name new words. A task keeps its place and status."""
    text = as_text(text, "text")
    refuse_long(as_text(name, "name"), text)
    refuse_placeholders(text)
    if not clean_line(text):
        raise UsageError("The new text is empty", "give one, or use `onward close`")
    with writing(open_project(project), session, host) as writer:
        target = _editable(writer, name)
        words = _CLEANERS.get(target.kind, clean_name)(text)
        if words == target.text:
            return Saved(handoff=None, advice=[f"The {target} has those words already."])
        edited = replace(target, id=_new_id(writer, target, words), text=words)
        if lost_a_secret(text, words):
            writer.advice.append(REDACTED)
        handoff = replace(writer.blank(), edits=[Rewording(target=target.id, text=words)])
        return replace(writer.write(handoff), edited=edited)


def _editable(writer: Writer, name: str) -> Target:
    target = writer.finder.find_open(name)
    if not target:
        raise OnwardError(f"{name!r} is closed, so nothing was changed", "save it again in the new words")
    if kind_of(target.id) in ("row", "session"):
        raise OnwardError(f"{name!r} was not saved with onward", "change it where it is written, or close it")
    return target


def _new_id(writer: Writer, target: Target, words: str) -> str:
    if target.kind == "note":
        return target.id
    key = reworded_id(writer.finder.open_item(target.id), words)
    if key != target.id and writer.state.is_open(key):
        raise OnwardError(
            f"Another {target.kind}, [{short(key)}], has those words",
            "choose others, or close one of the two",
        )
    return key
