"""Finding what is wrong with one project's notes."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence

from onward.checks.repair import header_drift
from onward.checks.rules import RULES, Finding, Rules, gist_of
from onward.documents import line_scanner
from onward.documents.catalog import TABLE, present, read_document
from onward.documents.read import is_ours
from onward.documents.secrets import Scan, how_to_allow, suspects
from onward.documents.table import read_continuity
from onward.model.branches import BranchView, stale_tasks
from onward.model.errors import OnwardError, explain
from onward.model.record import Record
from onward.model.reports import Tracker
from onward.model.state import Note, State
from onward.model.times import DAY
from onward.project.config import Config, load_config
from onward.project.root import Project
from onward.project.staleness import assess
from onward.project.standing import standing
from onward.project.store import Loaded
from onward.project.store.handoff_files import handoff_folders, name_of
from onward.redact import find_secrets
from onward.system import files

_CONFLICT = Finding(
    rule="conflict-markers",
    message="A merge left a conflict here.",
    fix="Run `onward check --fix` to keep both sides' rows and entries; resolve any other text by hand.",
)


class PlacedNote(Record):
    """An open note, and where it is: at its row or, if that is only in the view, in its handoff."""

    note: Note
    path: str = ""
    line: int = 0
    by_hand: bool = False  # else onward wrote it, here or in another clone


class Inspection(Record):
    """What is wrong, and the notes that `--fix` would move to the history."""

    findings: Sequence[Finding]
    stale: Sequence[PlacedNote]


def inspect(
    project: Project,
    loaded: Loaded,
    now: float,
    *,
    documents: Mapping[str, str] | None = None,
    tracker: Tracker | None = None,
    scan: Scan = find_secrets,
    subjects: Sequence[str] = (),
    stands: BranchView | None = None,
) -> Inspection:
    """Apply the rules to the state and to the documents, each given by its path and kind.

    `subjects` are those of the latest commits, which a note need not repeat.
    """
    config = checked_config(project)
    beads = tracker.beads if tracker else ()
    rules = Rules(now=now, config=config, beads=beads, subjects=set(map(gist_of, subjects)))
    stands = stands or standing(project, loaded.state, now)
    inspector = _Inspector(project, stands.named, config, scan)
    if documents is None:
        documents = present(project)
    findings: list[Finding] = []
    for path, kind in documents.items():
        findings += inspector.document(path, kind)
    drift = assess(project, [placed.note for placed in inspector.notes.values()], stands)
    stale = []
    for placed in inspector.notes.values():
        if drift[placed.note.id].merged or drift[placed.note.id].gone:
            # It has ended by itself, which is no fault. `--fix` still tidies it away, unless it is in hand.
            if placed.note.id not in stands.state.notes and "stale-row" not in config.check_disable:
                stale.append(placed)
            continue
        for flaw in rules.note_flaws(placed.note, drift[placed.note.id], by_hand=placed.by_hand):
            if not placed.path:
                placed.path, placed.line = _source(project, placed.note.id, "summary")
            findings.append(flaw.at(placed.path, placed.line))
            if flaw.rule == "stale-row" and flaw.rule not in config.check_disable:
                stale.append(placed)
    findings += _task_findings(project, stands.state, rules)
    for problem in loaded.problems:
        path, fix = project.relative(problem.path), "Until then, its notes are missing."
        findings.append(Finding(rule="damaged-handoff", path=path, message=problem.message, fix=fix))
    return Inspection(findings=in_force(findings, config), stale=stale)


def checked_config(project: Project) -> Config:
    """The config, which must name only rules that exist."""
    config = load_config(project)
    for rule in config.check_disable:
        if rule not in RULES:
            raise OnwardError(f"check.disable names no rule, {rule!r}", f"use any of {', '.join(RULES)}")
    return config


def in_force(findings: Sequence[Finding], config: Config) -> list[Finding]:
    """The findings whose rules are switched on, in order of place."""
    kept = [finding for finding in findings if finding.rule not in config.check_disable]
    return sorted(kept, key=lambda finding: (finding.path, finding.line))


def secret_findings(path: str, text: str, scan: Scan, config: Config) -> Iterator[Finding]:
    """A finding for each secret in a file. It never holds the secret."""
    for one in suspects(text, scan, config.check_allow):
        otherwise = how_to_allow([one.fingerprint])
        fix = f"Revoke it and delete it here (from a handoff: `onward forget ID`); {otherwise}."
        message = f"This looks like a secret ({one.name})."
        yield Finding(rule="secret", path=path, line=one.line, message=message, fix=fix)


class _Inspector:
    """Checks documents one by one, and gathers their rows."""

    def __init__(self, project: Project, state: State, config: Config, scan: Scan) -> None:
        self.project = project
        self.state = state
        self.config = config
        self.scan = scan
        self.notes = {key: PlacedNote(note=note) for key, note in self.state.notes.items()}

    def document(self, path: str, kind: str) -> Iterator[Finding]:
        try:
            text = read_document(self.project, path)
        except (OnwardError, OSError) as error:
            fix = "Until then, onward neither reads nor changes it."
            yield Finding(rule="unreadable-document", path=path, message=explain(error), fix=fix)
            return
        if "secret" not in self.config.check_disable:
            yield from secret_findings(path, text, self.scan, self.config)
        conflicts = line_scanner.conflicts_in(text)
        for line in conflicts:
            yield _CONFLICT.at(path, line + 1)
        if kind == TABLE:
            yield from self._tables(path, text, has_conflicts=bool(conflicts))

    def _tables(self, path: str, text: str, has_conflicts: bool) -> Iterator[Finding]:
        continuity = read_continuity(text)
        if not has_conflicts:
            for line, message in header_drift(continuity):
                fix = "Run `onward check --fix`."
                yield Finding(rule="header-drift", path=path, line=line + 1, message=message, fix=fix)
        rows = [row for row in continuity.rows if row.summary]
        if 0 < self.config.check_max_rows < len(rows):
            message = f"The table has {len(rows):,} rows, more than {self.config.check_max_rows}."
            fix = "Close the rows that are finished: the table is for what the next session needs."
            yield Finding(rule="table-overgrown", path=path, line=rows[0].line + 1, message=message, fix=fix)
        for row in rows:
            if not is_ours(self.project, self.state, row):
                self.notes[f"{path}:{row.line}"] = PlacedNote(
                    note=row.as_note(path),
                    path=path,
                    line=row.line + 1,
                    by_hand=row.edited or not row.handoff,
                )
            elif row.handoff in self.notes and not path.startswith(".onward/"):
                self.notes[row.handoff].path = path
                self.notes[row.handoff].line = row.line + 1


def _task_findings(project: Project, state: State, rules: Rules) -> Iterator[Finding]:
    limit = rules.config.check_stale_task_days * DAY
    stale = {task.id for task in stale_tasks(state, rules.now - limit)} if limit else set()
    for task in state.of_kind("task"):
        # A step may wait long for its turn: only a goal's next one can be stale.
        if task.goal in state.facts and task != state.next_step(state.facts[task.goal]):
            continue
        for flaw in rules.task_flaws(task, is_stale=task.id in stale):
            path, line = _source(project, task.handoff, task.name)
            yield flaw.at(path, line)


def _source(project: Project, handoff: str, text: str) -> tuple[str, int]:
    """A handoff's file, and the line on which it has this text as a key or value."""
    paths = [f"{folder}/{name_of(handoff)}" for folder in handoff_folders(project)]
    for path in filter(os.path.isfile, paths):
        content = files.read_bytes(path)
        position = max(content.find(json.dumps(text, ensure_ascii=False).encode()), 0)
        return project.relative(path), content.count(b"\n", 0, position) + 1
    return project.relative(paths[0]), 1
