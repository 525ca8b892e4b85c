"""The steps that a dive runs itself. Each only reads."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cached_property

from onward.actions.dive import project_files
from onward.actions.dive.procedure import PROJECT_FILES, DiveStep
from onward.actions.dive.report import EntryList
from onward.actions.dive.summary import fact_lines, facts_about, summarise
from onward.actions.search import search
from onward.actions.usage import usage
from onward.briefing.gather import Gatherer
from onward.briefing.situation import Situation
from onward.documents.by_heading.parts import SortedDocument
from onward.documents.catalog import HISTORY, present
from onward.documents.quote import read_by_heading
from onward.documents.read import read_document
from onward.documents.session_notes import SessionNote, session_notes
from onward.documents.table_read import read_continuity
from onward.hosts.registry import title_of
from onward.index.indexer import Progress
from onward.index.query import Hit
from onward.index.tokenize import MAX_QUERY, query_terms
from onward.index.tokens import allowance_text
from onward.model.errors import OnwardError, explain
from onward.model.text import clip, count
from onward.model.times import ago, from_iso
from onward.project.git import status
from onward.project.root import Project
from onward.project.store import load_whole_state
from onward.sessions.caller import identify
from onward.site.drift import describe_site

MAX_FILES = 50
USAGE_DAYS = 7
WHOLE_NOTES = 3
HITS_OF_A_KIND = 6
# Handoffs repeat a task's name, and would otherwise leave no room for the sessions that worked on it.
_HITS_CONSIDERED = 60


class StepRunner:
    """Runs one dive's steps."""

    def __init__(
        self, project: Project, topic: str, extra_files: Sequence[str], progress: Progress | None, budget: int
    ) -> None:
        self.project, self.topic, self.extra_files, self.progress = project, topic, extra_files, progress
        self.budget = budget
        self.now = time.time()
        self.session = identify(project, "", self.now)
        self._done: set[tuple[str, ...]] = set()
        self._files_read = 0

    def run(self, step: DiveStep) -> list[EntryList]:
        """What a step finds, if it is one of onward's own and has not run already."""
        runners: dict[str, Callable[[], list[EntryList]]] = {
            "usage": self._usage,
            "repository": self._repository,
            "frame": lambda: self._project_files(step),
            "notes": self._notes,
            "site": self._site,
            "search": lambda: self._search(step.query or self.topic),
            "summary": lambda: summarise(self._situation, self._documents(), self.budget),
        }
        if step.kind not in runners:
            return []
        is_new = self._is_new(step.kind, step.text if step.kind == "frame" else step.query)
        return runners[step.kind]() if is_new else _remarks("See the earlier step.")

    def linked_files(self, step: DiveStep) -> EntryList:
        """The files that a step links to or names, each once in a dive."""
        named = [name for name in step.named if project_files.is_file(self.project, name)]
        linked = [] if step.kind == "frame" else [*step.links, *named]
        names = [name for name in linked if self._is_new("file", name)]
        return EntryList("linked file", [self._file(name, "{}:\n{}".format) for name in names], each=1500)

    def _is_new(self, *key: str) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    @cached_property
    def _situation(self) -> Situation:
        loaded = load_whole_state(self.project)
        return Gatherer(self.project, loaded, self.session, self.now, quick=False).situation(None)

    def _documents(self) -> dict[str, SortedDocument]:
        """The quoted documents that people keep by hand, read whole."""
        kinds = present(self.project)
        paths = [
            quote.source for quote in self._situation.quotes if kinds.get(quote.source, HISTORY) != HISTORY
        ]
        return {path: read_by_heading(read_continuity(read_document(self.project, path))) for path in paths}

    def _usage(self) -> list[EntryList]:
        report = usage(project=self.project.root, days=USAGE_DAYS, progress=self.progress)
        lines = [allowance_text(limit, self.now) for limit in report.limits]
        lines += [f"{title_of(host)}: unknown. See {hint}." for host, hint in report.unknown.items()]
        for host in sorted({day.host for day in report.days}):
            tokens = sum(day.input + day.output for day in report.days if day.host == host)
            lines.append(f"{title_of(host)}: {tokens:,} tokens in {USAGE_DAYS} days, in all projects.")
        return [EntryList("usage line", [*lines, *report.notices])]

    def _repository(self) -> list[EntryList]:
        if not self.project.git_dir:
            return _remarks("This folder is not a git repository.")
        tree = status.describe(self.project)
        changes = count(len(tree.changes), "uncommitted change") if tree.changes else "nothing uncommitted"
        others = [os.path.basename(root) for root in self.project.work_trees()[1:]]
        elsewhere = f" Other work trees: {', '.join(others)}." if others else ""
        return [
            *_remarks(f"Branch: {tree.branch}; {changes}.{elsewhere}"),
            EntryList("changed file", tree.changes, each=160),
            EntryList("commit", tree.commits, each=160),
        ]

    def _project_files(self, step: DiveStep) -> list[EntryList]:
        named = [
            name for name in step.named if name.endswith(".md") or project_files.is_file(self.project, name)
        ]
        chosen = dict.fromkeys([*([*step.links, *named] or PROJECT_FILES), *self.extra_files])
        names = [name for name in chosen if name in step.links or project_files.is_file(self.project, name)]
        sketches = [self._file(name, project_files.sketch) for name in names]
        return (
            [EntryList("frame file", sketches, each=700)] if names else _remarks("None of its files exists.")
        )

    def _file(self, name: str, present_as: Callable[[str, str], str]) -> str:
        self._files_read += 1
        if self._files_read > MAX_FILES:
            return f"Not read: {name} is past the limit of {MAX_FILES} files."
        try:
            return present_as(name, project_files.read(self.project, name))
        except (OnwardError, OSError) as error:
            return f"Not read: {explain(error)}"

    def _notes(self) -> list[EntryList]:
        if not (notes := session_notes(self.project)[::-1]):
            return _remarks("There are none yet. `onward note TITLE` writes one.")
        whole = [f"{self._note_heading(note)}\n{note.text}" for note in notes[:WHOLE_NOTES]]
        earlier = [f"{self._note_heading(note)} {note.title}" for note in notes[WHOLE_NOTES:]]
        return [
            EntryList("session note", whole, each=1000),
            EntryList("earlier session note", earlier, each=200),
        ]

    def _note_heading(self, note: SessionNote) -> str:
        return f"Not read: {note.problem}" if note.problem else f"{note.path}, {ago(note.created, self.now)}:"

    def _site(self) -> list[EntryList]:
        site = describe_site(self.project)
        if not site.exists:
            return _remarks("There is none yet. `onward mirror` renders one.")
        drift = f"{count(len(site.drift), 'file')} drifted. `onward mirror` renews it."
        rooms = [
            f"{room.title}, {count(len(room.pages), 'page')}: {', '.join(p.source for p in room.pages)}"
            for room in site.rooms
        ]
        return [
            *_remarks(f"{site.out}: {drift if site.drift else 'no drift.'}"),
            EntryList("room", [room.removesuffix(", 0 pages: ") for room in rooms]),
            EntryList("drifted file", [drifted.message for drifted in site.drift]),
        ]

    def _search(self, topic: str) -> list[EntryList]:
        open_work = [*self._situation.state.of_kind("goal"), *self._situation.state.of_kind("task")]
        tasks = "; ".join(fact.name for fact in open_work)
        if not (query := (topic or tasks)[:MAX_QUERY]):
            return _remarks("There is no open task to search for. Give a topic: `onward dive TOPIC`.")
        found = search(query, project=self.project.root, limit=_HITS_CONSIDERED, progress=self.progress)
        # What a transcript holds never goes to a group chat.
        may_quote = not (self.session.shared or self.session.unattended)
        sessions = [hit for hit in found.results if hit.kind == "session" and may_quote][:HITS_OF_A_KIND]
        written = [hit for hit in found.results if hit.kind != "session"][:HITS_OF_A_KIND]
        # With no topic, the summary already lists the decisions.
        facts = facts_about(self._situation, query_terms(query)) if topic else []
        outcome = "Read on with `onward show ID`." if sessions or written else "Nothing in the index matches."
        return [
            *_remarks(
                f"For {'' if topic else 'the open tasks, '}“{clip(query, 150)}”. {outcome}", *found.notices
            ),
            EntryList("matching decision", fact_lines(self._situation, facts)),
            EntryList("matching session", list(map(self._hit, sessions)), each=450),
            EntryList("matching note", list(map(self._hit, written)), each=450),
        ]

    def _hit(self, hit: Hit) -> str:
        origin = {"session": title_of(hit.host), "handoff": "Handoff", "note": hit.session}[hit.kind]
        when = ago(from_iso(hit.timestamp) if hit.timestamp else None, self.now)
        if hit.kind != "session":
            return f"[{hit.id}] {origin}, {when}: {hit.snippet}"
        return (
            f"[{hit.id}] {origin}, {when}: {clip(hit.title, 80)}\nTurn {hit.turn}, {hit.role}: {hit.snippet}"
        )


def _remarks(*lines: str) -> list[EntryList]:
    return [EntryList("remark", lines)]
