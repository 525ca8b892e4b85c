"""`onward undo`: reverse a save, close, edit or undo, by a new handoff."""

import os
from collections.abc import Sequence

from onward.actions.save.draft import as_text
from onward.actions.save.lookup import Target, item_target, note_target
from onward.actions.save.writing import Saved, writing
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff
from onward.model.ids import handoff_meant, short
from onward.model.record import Record, replace
from onward.model.state import State, fold, undone_ids
from onward.project.root import Folder, Project, open_project
from onward.project.store import read_all
from onward.project.store.handoff_files import handoff_name


class _OpenThing(Record):
    """An open note or item, with all that an undo can restore."""

    target: Target
    status: str = ""
    detail: str = ""
    until: float | None = None


def undo(handoff: str = "", *, project: Folder = ".", session: str = "", host: str = "") -> Saved:
    """Reverse the handoff with this id, else your last save, close or edit that still counts."""
    found = open_project(project)
    with writing(found, session, host) as writer:
        history, _problems = read_all(found)
        blank = writer.blank()
        target = _named(history, handoff) if as_text(handoff, "handoff") else _last_own(found, history, blank)
        # A closed row has left its document, so its words come back as a note.
        rows = "\n".join(row.summary for row in target.rows)
        saved = writer.write(replace(blank, undoes=target.id, summary=rows))
    before = _open_things(fold(history), blank.user)
    after = _open_things(fold([*history, saved.handoff or blank]), blank.user)
    saved.retired = [thing.target for key, thing in before.items() if key not in after]
    saved.restored = [thing.target for key, thing in after.items() if before.get(key) != thing]
    return saved


def _named(history: Sequence[Handoff], typed: str) -> Handoff:
    by_id = {handoff.id: handoff for handoff in history}
    target = by_id.get(handoff_meant(typed, by_id))
    if not target:
        raise OnwardError(f"No handoff has the id {typed[:60]!r}", "see `onward log` for the ids")
    if target.forgotten:
        cause = f"Handoff {typed} was forgotten, which cannot be undone"
        raise OnwardError(cause, "save again what you need")
    undone = undone_ids(history)
    for handoff in history:
        if target.id in undone and handoff.undoes == target.id and handoff.id not in undone:
            fix = f"`onward undo {short(handoff.id)}` brings it back"
            raise OnwardError(f"Handoff {typed} is undone already", fix)
    return target


def _last_own(project: Project, history: Sequence[Handoff], me: Handoff) -> Handoff:
    undone = undone_ids(history)
    candidates = [each for each in history if not (each.id in undone or each.undoes or each.forgotten)]
    if not candidates:
        raise OnwardError("There is nothing to undo.")
    for handoff in reversed(candidates):
        if _is_own(project, handoff, me):
            return handoff
    author = "this session" if me.session else "you"
    raise OnwardError(
        f"There is nothing to undo that {author} saved here",
        f"name a handoff from `onward log`, such as the newest, {short(candidates[-1].id)}",
    )


def _is_own(project: Project, handoff: Handoff, me: Handoff) -> bool:
    if handoff.user != me.user or handoff.session != me.session:
        return False
    if me.session:
        return True
    # With no session to go by, what a sync or another work tree brought is somebody else's.
    name = handoff_name(handoff)
    is_in_clone = os.path.exists(project.private("handoffs", name))
    is_in_work_tree = os.path.exists(project.path("handoffs", name))
    return handoff.host == me.host and (is_in_work_tree or not is_in_clone)


def _open_things(state: State, me: str) -> dict[str, _OpenThing]:
    things = {key: _OpenThing(target=note_target(note)) for key, note in state.notes.items()}
    for key, item in state.facts.items():
        target = item_target(item, me)
        things[key] = _OpenThing(target=target, status=item.status, detail=item.detail, until=item.until)
    return things
