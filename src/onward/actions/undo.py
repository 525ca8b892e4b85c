"""`onward undo`: reverse a save, close, edit or undo, by a new handoff."""

import os
from collections.abc import Sequence

from onward.actions.save.arguments import text
from onward.actions.save.lookup import Target, item_target, note_target
from onward.actions.save.writing import Saved, writing
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff
from onward.model.ids import matches, short
from onward.model.record import replace
from onward.model.state import State, fold, undone_ids
from onward.project.root import Folder, Project, open_project
from onward.project.store import read_all
from onward.project.store.handoff_files import handoff_name


def undo(handoff: str = "", *, project: Folder = ".", session: str = "", host: str = "") -> Saved:
    """Reverse the handoff with this id, else your last save, close or edit that still counts."""
    found = open_project(project)
    with writing(found, session, host) as writer:
        history, blank = read_all(found)[0], writer.blank()
        target = _named(history, handoff) if text(handoff, "handoff") else _last_own(found, history, blank)
        # A closed row has left its document, so its words come back as a note.
        rows = "\n".join(row.summary for row in target.rows)
        saved = writer.write(replace(blank, undoes=target.id, summary=rows))
    before = _open(fold(history), blank.user)
    after = _open(fold([*history, saved.handoff or blank]), blank.user)
    return replace(
        saved,
        retired=[each for key, (each, _) in before.items() if key not in after],
        restored=[each for key, (each, _) in after.items() if before.get(key) != after[key]],
    )


def _named(history: Sequence[Handoff], typed: str) -> Handoff:
    named = [handoff for handoff in history if matches(typed, handoff.id)]
    if not named:
        raise OnwardError(f"No handoff has the id {typed[:60]!r}", "see `onward log` for the ids")
    if len(named) > 1:
        raise OnwardError(f"{typed!r} could mean several handoffs", f"use {' or '.join(h.id for h in named)}")
    if named[0].forgotten:
        raise OnwardError(
            f"Handoff {typed} was forgotten, which cannot be undone", "save again what you need"
        )
    if named[0].id in (undone := undone_ids(history)):
        by = next(each for each in history if each.undoes == named[0].id and each.id not in undone)
        raise OnwardError(
            f"Handoff {typed} is undone already", f"`onward undo {short(by.id)}` brings it back"
        )
    return named[0]


def _last_own(project: Project, history: Sequence[Handoff], me: Handoff) -> Handoff:
    undone = undone_ids(history)
    counting = [
        each for each in reversed(history) if not (each.id in undone or each.undoes or each.forgotten)
    ]
    if own := next((each for each in counting if _is_own(project, each, me)), None):
        return own
    if not counting:
        raise OnwardError("There is nothing to undo.")
    raise OnwardError(
        f"There is nothing to undo that {'this session' if me.session else 'you'} saved here",
        f"name a handoff from `onward log`, such as the newest, {short(counting[0].id)}",
    )


def _is_own(project: Project, handoff: Handoff, me: Handoff) -> bool:
    if (handoff.user, handoff.session) != (me.user, me.session):
        return False
    # With no session to go by, what a sync or another work tree brought is somebody else's.
    name = handoff_name(handoff)
    is_from_elsewhere = os.path.exists(project.private("handoffs", name)) and not os.path.exists(
        project.path("handoffs", name)
    )
    return bool(me.session) or (handoff.host == me.host and not is_from_elsewhere)


def _open(state: State, me: str) -> dict[str, tuple[Target, object]]:
    """Each open note and item by id, with the fields other than its text that an undo can restore."""
    return {
        **{key: (note_target(note), None) for key, note in state.notes.items()},
        **{key: (item_target(f, me), (f.status, f.detail, f.until)) for key, f in state.facts.items()},
    }
