"""`onward save`: write one handoff, and retire what it carries on."""

import os
import time
from collections.abc import Sequence

from onward.actions.save.draft import Draft, Pairs, make_draft, refuse_oversized
from onward.actions.save.evidence import Evidence, gather
from onward.actions.save.lookup import Finder, Target, near_names, of_note
from onward.actions.save.succession import continued_notes
from onward.checks.summary import advise
from onward.core.errors import OnwardError, UsageError, explain
from onward.core.handoff import Handoff, Item, Row, item_id
from onward.core.handoff_format import MAX_ORDER, encode
from onward.core.ids import handoff_id, short
from onward.core.record import Record, replace
from onward.core.redact import redact
from onward.core.state import Note, State
from onward.core.text import one_line
from onward.core.times import to_iso
from onward.documents.cache import read_documents
from onward.documents.update import update_views, whole_rows
from onward.project.config import load_config
from onward.project.git.refs import following_renames
from onward.project.root import Folder, Project, open_project
from onward.project.session_log import Session
from onward.project.store import add_handoff, load_state, make_safe_copies
from onward.project.store.handoff_files import handoff_name
from onward.runtime import background
from onward.runtime.gather import host_statuses
from onward.runtime.identity import identify
from onward.runtime.lock import locked

# Each search for near names compares with every open task, while other saves wait.
_MISSES_WITH_HINTS = 5


class Saved(Record):
    """What a save wrote and retired."""

    handoff: Handoff | None  # None if all that it named was closed already
    path: str = ""  # relative to the project
    retired: Sequence[Target] = ()
    advice: Sequence[str] = ()


def save(
    summary: str = "",
    *,
    project: Folder = ".",
    agent: str = "",
    session: str = "",
    host: str = "",
    active: Sequence[str] = (),
    pending: Sequence[str] = (),
    done: Sequence[str] = (),
    blocked: Pairs = (),
    decided: Sequence[str] = (),
    rejected: Pairs = (),
    constraints: Sequence[str] = (),
    platforms: Pairs = (),
    crons: Pairs = (),
    verify: str = "",
    closes: Sequence[str] = (),
) -> Saved:
    """Save what has changed. What is left out stays as it was."""
    if any(isinstance(many, str) for many in (active, pending, done, decided, constraints, closes)):
        raise UsageError("Tasks, decisions, constraints and closes are lists", "put the text in one")
    items = [
        *(Item(kind="task", name=name, status="pending") for name in pending),
        *(Item(kind="task", name=name, status="active") for name in active),
        *(Item(kind="task", name=name, status="blocked", detail=reason) for name, reason in blocked),
        *(Item(kind="task", name=name, status="done") for name in done),
        *(Item(kind="decision", name=text) for text in decided),
        *(Item(kind="rejected", name=approach, detail=reason) for approach, reason in rejected),
        *(Item(kind="constraint", name=text) for text in constraints),
        *(Item(kind="platform", name=name, detail=state) for name, state in platforms),
        *(Item(kind="cron", name=name, detail=state) for name, state in crons),
        *([Item(kind="verify", name=verify)] if verify else []),
    ]
    draft = make_draft(summary, agent, items, closes)
    found = open_project(project)
    if draft.summary and not draft.agent and load_config(found).require_agent:
        raise UsageError("This project asks each note for a role", "add one, such as --agent implementer")
    evidence = gather(found, draft.summary)
    author = identify(found, session, time.time(), host)
    with locked(found):
        writing = _Writing(found, draft, evidence, author)
        saved = writing.write()
    background.start_if_sharing(found, writing.state, time.time())
    return saved


class _Writing:
    """One save, from when it holds the lock."""

    def __init__(self, project: Project, draft: Draft, evidence: Evidence, author: Session) -> None:
        self.project, self.draft, self.evidence, self.author = project, draft, evidence, author
        self.now = time.time()
        self.loaded = load_state(project, quick=True)
        self.state: State = self.loaded.state
        self.documents = read_documents(project, self.state)
        self.finder = Finder(project, self.state, self.documents.rows)
        self.advice: list[str] = []

    def write(self) -> Saved:
        handoff = self._handoff()
        targets = {target.id: target for target in self._named_targets()}
        if not (handoff.summary or handoff.items or targets):
            return Saved(handoff=None, advice=self.advice)
        targets.update((target.id, target) for target in self._implied_targets(handoff))
        rows = whole_rows(self.project, [row for row in self.documents.rows if row.id in targets])
        handoff = replace(handoff, closes=list(targets), rows=[_kept(row) for row in rows])
        refuse_oversized(len(data := encode(handoff)))
        self._advise(handoff)

        open_before = dict(self.state.notes)
        add_handoff(self.project, self.loaded, handoff, data)
        targets.update(
            (key, of_note(note)) for key, note in open_before.items() if key not in self.state.notes
        )
        self._follow_up(handoff, rows)
        path = f".onward/handoffs/{handoff_name(handoff)}"
        return Saved(handoff=handoff, path=path, retired=list(targets.values()), advice=self.advice)

    def _handoff(self) -> Handoff:
        taken = {short(key) for key in self.state.notes}
        while short(new_id := handoff_id(self.now, os.urandom(8))) in taken:
            pass
        evidence = self.evidence
        return Handoff(
            id=new_id,
            order=min(max(int(self.now * 1000), self.state.order + 1), MAX_ORDER - 1),
            timestamp=to_iso(self.now),
            agent=self.draft.agent,
            host=redact(one_line(self.author.host)),
            user=redact(one_line(evidence.user)),
            session=redact(one_line(self.author.id)),
            branch=evidence.branch,
            commit=evidence.commit,
            ahead=evidence.ahead,
            summary=self.draft.summary,
            items=[
                replace(item, name=self.finder.task_name(item.name)) if item.kind == "task" else item
                for item in self.draft.items
            ],
            files=evidence.files,
        )

    def _named_targets(self) -> list[Target]:
        targets = []
        for typed in self.draft.closes:
            if found := self.finder.find_open(typed):
                targets.append(found)
            else:
                self.advice.append(f"{typed} was closed already.")
        return targets

    def _implied_targets(self, handoff: Handoff) -> list[Target]:
        """Notes that this one carries on or whose rows were deleted, and unsaved work that it took over."""
        author, state = self.author, following_renames(self.project, self.state)
        shown = () if author.unattended else author.shown if author.id else state.notes
        notes = continued_notes(state, handoff, shown)
        for key in self.documents.deleted:
            if key in state.notes and state.notes[key].branch == handoff.branch:
                notes.append(state.notes[key])
                self.advice.append(
                    f"The row of note [{short(key)}] was deleted by hand, so the note is closed."
                )
        taken_over = [
            Target(id=key, kind="unsaved session", text="")
            for key, branch, last_work in (author.notices if handoff.summary or handoff.items else ())
            if branch in ("", handoff.branch) and state.dismissed.get(key, 0) < last_work
        ]
        return [*map(of_note, notes), *taken_over]

    def _advise(self, handoff: Handoff) -> None:
        done = [item for item in handoff.items if item.status == "done"]
        for number, miss in enumerate(item for item in done if item_id(item, "") not in self.state.facts):
            near = near_names(self.state, miss.name) if number < _MISSES_WITH_HINTS else []
            hint = f" Near names, still open: {', '.join(map(repr, near))}." if near else ""
            self.advice.append(f"No open task is called {miss.name!r}.{hint}")
        if self.draft.redacted:
            self.advice.append("Something that looked like a secret was redacted.")
        if handoff.summary:
            self.advice += advise(handoff.summary, load_config(self.project))

    def _follow_up(self, handoff: Handoff, closed_rows: Sequence[Note]) -> None:
        # The handoff is safe by now, so nothing here may make the save look as if it had failed.
        try:
            make_safe_copies(self.project, self.loaded)
            statuses = host_statuses(self.author.host, self.now)
            update_views(self.project, self.state, handoff, statuses=statuses, closed_rows=closed_rows)
        except (OnwardError, OSError) as error:
            self.advice.append(f"The handoff is saved, but its documents were not updated. {explain(error)}")


def _kept(row: Note) -> Row:
    return Row(timestamp=row.timestamp or "", agent=row.agent, summary=row.summary)
