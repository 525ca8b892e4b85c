"""`onward note`: write the next numbered session note."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from onward.actions.save.draft import refuse_placeholders
from onward.documents.catalog import locked
from onward.documents.session_notes import (
    SessionNote,
    compose,
    draft_body,
    file_name,
    mention,
    notes_folder,
    session_notes,
)
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import digest
from onward.model.record import Record, replace
from onward.model.state import State, applies_to, fold, undone_ids
from onward.model.text import count, one_line, printable, size
from onward.model.times import from_iso
from onward.project import git
from onward.project.root import Folder, Project, open_project
from onward.project.standing import standing
from onward.project.store import read_all
from onward.redact import redact
from onward.system import files

MAX_TITLE = 200
MAX_BODY_BYTES = 2**20


class Noted(Record):
    """A session note that was written."""

    path: str  # relative to the project
    number: int
    drafted: bool  # its author left the draft as it was
    redacted: bool
    added: str = ""  # what it holds that the author did not write, in words


def note(title: str, *, project: Folder = ".", body: str = "") -> Noted:
    """Write a new note. Git sees it and `mirror` publishes it, so it holds only the body that is given."""
    title = _checked(title)
    refuse_oversized(size(body))
    refuse_placeholders(title, body)
    body = printable(body.replace("\r\n", "\n").replace("\r", "\n")).rstrip().lstrip("\n")
    if not body:
        raise UsageError("The note has no body", "give --body, or run this at a terminal to edit a draft")
    found = open_project(project)
    with locked(found):
        earlier = session_notes(found)
        covered, state = _work_here(found, earlier)
        number = max((each.number for each in earlier), default=0) + 1
        created = datetime.now().astimezone()
        text = compose(number, title, body, created=created, covered=covered)
        path = os.path.join(notes_folder(found), file_name(number, redact(title), _suffix(found)))
        if os.path.lexists(path):  # on a file system that ignores case
            raise OnwardError(f"{path} exists already", "choose another title")
        safe = redact(text)
        files.write_atomically(path, safe)
    return Noted(
        path=found.relative(path),
        number=number,
        drafted=body == redact(draft_body(covered, state)).strip(),
        redacted=safe != text,
        added=_added(len(covered)),
    )


def draft(title: str, *, project: Folder = ".") -> str:
    """The body to start editing from. Fails as the note would, before anything has been typed."""
    _checked(title)
    found = open_project(project)
    return redact(draft_body(*_work_here(found, session_notes(found))))


def refuse_oversized(length: int) -> None:
    """Refuse a body of so many bytes if that is over the limit."""
    if length > MAX_BODY_BYTES:
        raise OnwardError(
            f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB", "split it into notes"
        )


def _checked(title: str) -> str:
    if len(title) > MAX_TITLE:
        raise UsageError(
            f"The title is over the limit of {MAX_TITLE} characters", "move the rest to the body"
        )
    if not one_line(title):
        raise UsageError("The title is empty", "give the note one")
    return one_line(title)


def _added(handoffs: int) -> str:
    if not handoffs:
        return "the date"
    ids = "id" if handoffs == 1 else "ids"
    return f"the date and the short {ids} of {count(handoffs, 'handoff')}"


def _work_here(project: Project, earlier: Sequence[SessionNote]) -> tuple[list[Handoff], State]:
    """This branch's handoffs since the last note, as they read now, and what is open on it."""
    handoffs, _problems = read_all(project)
    view = standing(project, fold(handoffs), time.time())
    branches = (view.branch, *(ended.branch for ended in view.ended if ended.how == "merged"))
    undone = undone_ids(handoffs)
    counted = [handoff for handoff in handoffs if handoff.id not in undone]
    edits = {}
    for handoff in counted:
        edits.update({edit.target: edit.text for edit in handoff.edits})
    covered = [_reworded(each, edits) for each in _since(earlier, counted) if applies_to(each, *branches)]
    notes = {key: each for key, each in view.state.notes.items() if applies_to(each, view.branch)}
    facts = {key: each for key, each in view.state.facts.items() if applies_to(each, view.branch)}
    return covered, replace(view.state, notes=notes, facts=facts)


def _reworded(handoff: Handoff, edits: dict[str, str]) -> Handoff:
    """The handoff in the words that later edits gave it."""
    items = [_reworded_item(item, handoff.branch, edits) for item in handoff.items]
    return replace(handoff, summary=edits.get(handoff.id, handoff.summary), items=items)


def _reworded_item(item: Item, branch: str, edits: dict[str, str]) -> Item:
    unused = dict(edits)  # an edit can give an item its former words again
    while item_id(item, branch) in unused:
        item = replace(item, name=unused.pop(item_id(item, branch)))
    return item


def _since(earlier: Sequence[SessionNote], handoffs: Sequence[Handoff]) -> list[Handoff]:
    """The handoffs with something to tell that came after the last session note."""
    now = time.time()
    last = max((each.created for each in earlier if each.created and each.created <= now), default=0)
    # Times are whole seconds, so only its name tells whether a handoff of that second came first.
    named = "".join(each.text for each in earlier if each.created == last)
    telling = [handoff for handoff in handoffs if handoff.summary or handoff.items]
    return [each for each in telling if from_iso(each.timestamp) >= last and mention(each) not in named]


def _suffix(project: Project) -> str:
    """Off the default branch, what keeps a name apart from another branch's of the same number and title."""
    with suppress(git.GitError):  # a suffix is the safe choice on a branch that is not known
        refs = git.Refs(project)
        head = refs.head()
        if not head.commit or (head.branch and head.branch == refs.default_branch()):
            return ""
    return digest(os.urandom(8))[:4]
