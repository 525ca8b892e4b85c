"""Writing one handoff: what `save`, `close`, `edit` and `undo` share."""

import errno
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from onward import background
from onward.actions.save.draft import clean_line, oversized
from onward.actions.save.evidence import Evidence, gather_evidence
from onward.actions.save.lookup import Finder, Target, item_target, note_target
from onward.documents.catalog import locked
from onward.documents.read import read_documents
from onward.documents.update import update_views, whole_rows
from onward.hosts.registry import scheduler_of
from onward.model.errors import OnwardError, explain
from onward.model.handoff import MAX_BYTES, MAX_ORDER, Handoff, Row, encode, finished_ids
from onward.model.ids import handoff_id, short
from onward.model.record import Record, replace
from onward.model.state import Note, State, apply
from onward.model.times import to_iso
from onward.project.packaging import keep_out_of_packages
from onward.project.root import Project
from onward.project.store import add_handoff, inbox, load_state, make_safe_copies
from onward.project.store.handoff_files import handoff_name
from onward.sessions.lookup import identify
from onward.sessions.store import Session

_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


class Saved(Record):
    """What a save, close, edit or undo wrote and retired."""

    handoff: Handoff | None  # None if there was nothing to change, and in a dry run
    path: str = ""  # relative to the project
    retired: Sequence[Target] = ()
    advice: Sequence[str] = ()
    restored: Sequence[Target] = ()  # what an undo opened again or put back as it was
    edited: Target | None = None  # with its new words and id


@contextmanager
def writing(
    project: Project, session: str, host: str, evidence: Evidence | None = None
) -> Iterator["Writer"]:
    """Hold the lock while one handoff is worked out and written."""
    evidence = evidence or gather_evidence(project)
    author = identify(project, session, host)
    with _lock(project):
        writer = Writer(project, evidence, author)
        yield writer
    background.start_if_sharing(project, writer.state, time.time())


class Writer:
    """Writes one handoff. It is made under the lock, so its state is current."""

    def __init__(self, project: Project, evidence: Evidence, author: Session) -> None:
        self.project = project
        self.evidence = evidence
        self.author = author
        self.now = time.time()
        self._loaded = load_state(project, near=author.folder)
        self.documents = read_documents(project, self.state)
        self.finder = Finder(project, self.state, self.documents.rows, evidence.branch, evidence.user)
        self.advice: list[str] = []

    @property
    def state(self) -> State:
        return self._loaded.state

    def blank(self) -> Handoff:
        """A handoff that holds only its place in the order, its author and the evidence."""
        taken = {short(key) for key in self.state.notes}
        new_id = handoff_id(self.now, os.urandom(8))
        while short(new_id) in taken:
            new_id = handoff_id(self.now, os.urandom(8))
        return Handoff(
            id=new_id,
            order=min(max(int(self.now * 1000), self.state.order + 1), MAX_ORDER - 1),
            timestamp=to_iso(self.now),
            agent=clean_line(self.author.role()),
            job=clean_line(self.author.job),
            host=clean_line(self.author.host),
            user=self.evidence.user,
            session=clean_line(self.author.id),
            branch=self.evidence.branch,
            commit=self.evidence.commit,
            ahead=self.evidence.ahead,
            files=self.evidence.files,
        )

    def find_all(self, names: Iterable[str]) -> list[Target]:
        """What these ids and names mean. Any that is closed already is left out, with advice."""
        targets = []
        for typed in names:
            found = self.finder.find_open(typed)
            if found:
                targets.append(found)
            else:
                self.advice.append(f"{clean_line(typed)} was closed already.")
        return targets

    def preview(self, targets: Sequence[Target]) -> Saved:
        """What closing these would retire. Nothing is written."""
        before = self._snapshot()
        handoff = replace(self.blank(), closes=[target.id for target in targets])
        apply(self.state, handoff)
        return Saved(handoff=None, retired=self._retired(handoff, targets, before), advice=self.advice)

    def write(self, handoff: Handoff, targets: Sequence[Target] = ()) -> Saved:
        """Store the handoff, closing the targets with it."""
        closes = dict.fromkeys(target.id for target in targets)
        rows = whole_rows(self.project, [row for row in self.documents.rows if row.id in closes])
        # Former ids too, so that the item stays closed for a reader that lacks the edit.
        ended = {*closes, *finished_ids(handoff)}
        former = [old for old, new in self.state.renamed if new in ended]
        stored_rows = [
            Row(timestamp=row.timestamp or "", agent=row.agent, summary=row.summary) for row in rows
        ]
        handoff = replace(handoff, closes=[*closes, *former], rows=stored_rows)
        data = encode(handoff)
        if len(data) > MAX_BYTES:
            raise oversized(len(data) - MAX_BYTES)
        before = self._snapshot()
        path = self._store(handoff, data, rows)
        retired = [] if handoff.edits else self._retired(handoff, targets, before)
        return Saved(handoff=handoff, path=path, retired=retired, advice=self.advice)

    def _store(self, handoff: Handoff, data: bytes, closed_rows: Sequence[Note]) -> str:
        try:
            add_handoff(self.project, self._loaded, handoff, data)
        except OSError as error:
            if error.errno not in _READ_ONLY:
                raise
            path = inbox.leave(self.project, (self.author.folder, "."), handoff, data)
            if not path:
                raise
            self._loaded = load_state(self.project, near=os.path.dirname(path))
            return self.project.relative(path)
        # The handoff is safe by now, so nothing here may make the save look as if it had failed.
        self.advice += keep_out_of_packages(self.project)
        try:
            make_safe_copies(self.project, self._loaded)
            scheduler = scheduler_of(self.author.host)
            statuses = scheduler.statuses(self.now) if scheduler else ()
            update_views(
                self.project,
                self.state,
                handoff,
                statuses=statuses,
                closed_rows=closed_rows,
                refs=self.evidence.refs,
            )
        except (OnwardError, OSError) as error:
            self.advice.append(f"The handoff is saved, but its documents were not updated. {explain(error)}")
        return f".onward/handoffs/{handoff_name(handoff)}"

    def _snapshot(self) -> State:
        """What is open now. Applying a handoff changes the state in place."""
        return replace(self.state, notes=dict(self.state.notes), facts=dict(self.state.facts))

    def _retired(self, handoff: Handoff, targets: Sequence[Target], before: State) -> list[Target]:
        """The targets, and what ended with them: a goal's steps, and notes whose last task is done."""
        retired = {target.id: target for target in targets}
        for key, note in before.notes.items():
            if key not in self.state.notes:
                retired[key] = note_target(note)
        done = set(finished_ids(handoff))
        for key, item in before.facts.items():
            if key not in done and not self.state.is_open(key):
                retired[key] = item_target(item, handoff.user)
        # A task that only moved to this branch has not ended.
        saved_again = {item.name for item in handoff.items if item.kind == "task"}
        return [each for each in retired.values() if each.kind != "task" or each.text not in saved_again]


def _lock(project: Project) -> AbstractContextManager[None]:
    try:
        return locked(project)
    except OSError as error:
        if error.errno not in _READ_ONLY:
            raise
        return nullcontext()  # the handoff goes to an inbox, or its write fails too
