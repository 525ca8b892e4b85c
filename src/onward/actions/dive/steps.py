"""The steps that a dive runs itself. Each only reads."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cached_property

from onward.actions.dive import project_files
from onward.actions.dive.procedure import PROJECT_FILES, DiveStep
from onward.actions.dive.report import Listing
from onward.actions.dive.summary import item_listing, items_about, summarise
from onward.actions.usage import usage
from onward.briefing.gather import Gatherer
from onward.briefing.situation import Situation
from onward.documents.session_notes import SessionNote, session_notes
from onward.hosts.registry import enclosing_sessions, title_of
from onward.index.asked import asked_by_search
from onward.index.browse import Selection
from onward.index.catalog import Catalog
from onward.index.display import origin
from onward.index.indexer import Progress, consult
from onward.index.notes import ClosedLines
from onward.index.query import Hit, find_hits
from onward.index.rules import may_caller_hear
from onward.index.tokenize import MAX_QUERY, query_terms
from onward.index.tokens import allowance_text
from onward.model.errors import OnwardError, explain
from onward.model.text import clip, count
from onward.model.times import ago, from_iso
from onward.project import git
from onward.project.root import Project
from onward.project.store import Loaded, load_whole_state
from onward.sessions import host_memory
from onward.sessions.lookup import identify
from onward.sessions.said import prompt_text, said_lately
from onward.site.drift import describe_site

MAX_FILES = 50
USAGE_DAYS = 7
WHOLE_NOTES = 3
HITS_OF_A_KIND = 6
# Handoffs repeat a task's name, and would otherwise leave no room for the sessions that worked on it.
_HITS_CONSIDERED = 60
_TASKS_SEARCHED = 10  # the words of many more would match every session


class StepRunner:
    """Runs one dive's steps."""

    def __init__(
        self, project: Project, topic: str, extra_files: Sequence[str], progress: Progress | None, budget: int
    ) -> None:
        self.project = project
        self.topic = topic
        self.extra_files = extra_files
        self.progress = progress
        self.budget = budget
        self.now = time.time()
        self.session = identify(project, "")
        self._done: set[tuple[str, ...]] = set()
        self._files_read = 0
        self._is_indexed = False

    def run(self, step: DiveStep) -> list[Listing]:
        """What a step finds, if it is one of onward's own and has not run already."""
        runners: dict[str, Callable[[], list[Listing]]] = {
            "usage": self._usage,
            "repository": self._repository,
            "frame": lambda: self._project_files(step),
            "notes": self._notes,
            "site": self._site,
            "search": lambda: self._search(step.query or self.topic),
            "summary": self._summary,
        }
        if step.kind not in runners:
            return []
        if not self._is_new(step.kind, step.text if step.kind == "frame" else step.query):
            return _remarks("See the earlier step.")
        return runners[step.kind]()

    def linked_files(self, step: DiveStep) -> Listing:
        """The files that a step links to or names, each once in a dive."""
        texts = []
        if step.kind != "frame":  # which sketches them
            for name in [*step.links, *filter(self._is_file, step.named)]:
                if self._is_new("file", name):
                    texts.append(self._file_text(name, as_sketch=False))
        return Listing("linked file", texts, each=1500)

    def _is_file(self, name: str) -> bool:
        return project_files.is_file(self.project, name)

    def _is_new(self, *key: str) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    @cached_property
    def _loaded(self) -> Loaded:
        return load_whole_state(self.project)

    @cached_property
    def _situation(self) -> Situation:
        return Gatherer(self.project, self._loaded, self.session, self.now).situation(None)

    def _summary(self) -> list[Listing]:
        listings = summarise(self._situation, self.budget)
        if host_memory.may_hear(self.session) and may_caller_hear():
            listings.append(Listing("memory line", host_memory.index_lines(self.project), each=600))
            said = said_lately(self.project, self._situation.state, self.now, self.session)
            lines = [f"User said, {ago(prompt.time, self.now)}: {prompt_text(prompt)}" for prompt in said]
            listings.append(Listing("recent prompt", lines, each=600))
        return listings

    def _usage(self) -> list[Listing]:
        report = usage(project=self.project.root, days=USAGE_DAYS, progress=self.progress)
        self._is_indexed = self.project.is_opted_in()  # in any other project, only a search takes in text
        lines = [allowance_text(limit, self.now) for limit in report.limits]
        lines += [f"{title_of(host)}: unknown. See {hint}." for host, hint in report.unknown.items()]
        for host in sorted({day.host for day in report.days}):
            tokens = sum(day.input + day.output for day in report.days if day.host == host)
            lines.append(f"{title_of(host)}: {tokens:,} tokens in {USAGE_DAYS} days, in all projects.")
        return [Listing("usage line", [*lines, *report.notices])]

    def _repository(self) -> list[Listing]:
        if not self.project.git_dir:
            return _remarks("This folder is not a git repository.")
        tree = git.describe(self.project)
        changes = count(len(tree.changes), "uncommitted change") if tree.changes else "nothing uncommitted"
        others = [os.path.basename(root) for root in self.project.work_trees()[1:]]
        elsewhere = f" Other work trees: {', '.join(others)}." if others else ""
        return [
            *_remarks(f"Branch: {tree.branch}; {changes}.{elsewhere}"),
            Listing("changed file", tree.changes, each=160),
            Listing("commit", tree.commits, each=160),
        ]

    def _project_files(self, step: DiveStep) -> list[Listing]:
        named = [name for name in step.named if name.endswith(".md") or self._is_file(name)]
        wanted = [*step.links, *named] or PROJECT_FILES
        sketches = []
        names = [project_files.in_any_format(self.project, name) for name in (*wanted, *self.extra_files)]
        for name in dict.fromkeys(names):
            if name in step.links or self._is_file(name):  # a broken link is reported
                sketches.append(self._file_text(name, as_sketch=True))
        if not sketches:
            return _remarks("None of its files exists.")
        return [Listing("frame file", sketches, each=700)]

    def _file_text(self, name: str, *, as_sketch: bool) -> str:
        self._files_read += 1
        if self._files_read > MAX_FILES:
            return f"Not read: {name} is past the limit of {MAX_FILES} files."
        try:
            text = project_files.read(self.project, name)
        except (OnwardError, OSError) as error:
            return f"Not read: {explain(error)}"
        return project_files.sketch(name, text) if as_sketch else f"{name}:\n{text}"

    def _notes(self) -> list[Listing]:
        notes = list(reversed(session_notes(self.project)))
        if not notes:
            return _remarks("There are none yet. `onward note TITLE --body TEXT` writes one.")
        whole = [f"{self._note_heading(note)}\n{note.text}" for note in notes[:WHOLE_NOTES]]
        earlier = [f"{self._note_heading(note)} {note.title}" for note in notes[WHOLE_NOTES:]]
        return [
            Listing("session note", whole, each=1000),
            Listing("earlier session note", earlier, each=200),
        ]

    def _note_heading(self, note: SessionNote) -> str:
        return f"Not read: {note.problem}" if note.problem else f"{note.path}, {ago(note.created, self.now)}:"

    def _site(self) -> list[Listing]:
        site = describe_site(self.project)
        if not site.exists:
            return _remarks("There is none yet. `onward mirror` renders one.")
        drift = "no drift."
        if site.drift:
            drift = f"{count(len(site.drift), 'file')} drifted. `onward mirror` renews it."
        rooms = []
        for room in site.rooms:
            sources = ", ".join(page.source for page in room.pages)
            rooms.append(
                f"{room.title}, {count(len(room.pages), 'page')}: {sources}" if sources else room.title
            )
        return [
            *_remarks(f"{site.out}: {drift}"),
            Listing("room", rooms),
            Listing("drifted file", [drifted.message for drifted in site.drift]),
        ]

    def _search(self, topic: str) -> list[Listing]:
        open_work = [*self._situation.state.of_kind("goal"), *self._situation.state.of_kind("task")]
        newest = sorted(open_work, key=lambda item: item.time)[-_TASKS_SEARCHED:]
        tasks = "; ".join(item.name for item in reversed(newest))
        query = (topic or tasks)[:MAX_QUERY]
        if not query:
            return _remarks("There is no open task to search for. Give a topic: `onward dive TOPIC`.")
        terms = query_terms(query)
        hits, notices = self._hits(terms)
        sessions = [hit for hit in hits if hit.kind == "session"][:HITS_OF_A_KIND]
        written = [hit for hit in hits if hit.kind != "session"][:HITS_OF_A_KIND]
        # With no topic, the summary already lists the decisions.
        items = items_about(self._situation, terms) if topic else []
        outcome = "Read on with `onward show ID`." if sessions or written else "Nothing in the index matches."
        subject = f"“{clip(query, 150)}”"
        if not topic:
            subject = f"the open tasks, {subject}"
        return [
            *_remarks(f"For {subject}. {outcome}", *notices),
            item_listing("matching decision", self._situation, items),
            Listing("matching session", list(map(self._hit, sessions)), each=450),
            Listing("matching note", list(map(self._hit, written)), each=450),
        ]

    def _hits(self, terms: list[str]) -> tuple[list[Hit], list[str]]:
        here, callers = self.project, enclosing_sessions()
        asked, warnings = asked_by_search(here, all_projects=False, is_agent=bool(callers))

        def best(catalog: Catalog) -> list[Hit]:
            closed = ClosedLines(here, self._loaded.state)
            return find_hits(catalog, terms, Selection(project=here), _HITS_CONSIDERED, callers, closed)

        hits, notices = consult(here, best, self.progress, asked, is_updated=self._is_indexed)
        return hits, warnings + notices

    def _hit(self, hit: Hit) -> str:
        when = ago(from_iso(hit.timestamp) if hit.timestamp else None, self.now)
        if hit.kind != "session":
            return f"[{hit.id}] {origin(hit)}, {when}: {hit.snippet}"
        title = clip(hit.title, 80)
        return f"[{hit.id}] {origin(hit)}, {when}: {title}\nTurn {hit.turn}, {hit.role}: {hit.snippet}"


def _remarks(*lines: str) -> list[Listing]:
    return [Listing("remark", lines)]
