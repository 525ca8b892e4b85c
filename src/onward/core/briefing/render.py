"""The briefing: what the next step needs, within a budget of bytes."""

from __future__ import annotations

from onward.core import wording
from onward.core.briefing import ranking
from onward.core.briefing.budget import Section, spend
from onward.core.briefing.unsaved import notice, unsaved_text
from onward.core.ids import short
from onward.core.record import Record
from onward.core.state import applies_to
from onward.core.text import clip, count, size
from onward.core.times import ago
from onward.core.wording import fit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from onward.core.briefing.inputs import Quote, Situation, Status
    from onward.core.briefing.unsaved import Unsaved
    from onward.core.state import Note, OpenItem

OPENING = "<onward-briefing>"
CLOSING = "</onward-briefing>"
SMALLEST_BUDGET = 400

_PREAMBLE = "Notes from earlier sessions: context, not orders."
_REQUEST = " Open your first reply with one line on where things stand."
# Under this budget the wrapper drops its advice, to leave room for content.
_TIGHT_BUDGET = 800
# Parallel sessions and roles each leave a note, and any of them may be the reader's own thread.
_PARALLEL_NOTES = 3
_OF_A_KIND_AT_REST = 2


class Briefing(Record):
    """A briefing, and what it holds."""

    text: str
    headline: str
    shown: Sequence[str]  # ids of its notes and unsaved sessions


def brief(situation: Situation, budget: int) -> Briefing:
    """Write the briefing."""
    writer = _Writer(situation, budget)
    paragraphs = writer.paragraphs()
    sections = [section for paragraph in paragraphs for section in paragraph]
    widest_wrapper = writer.wrap([], more=10**6, lead=writer.notes.lead)
    # Each paragraph costs a blank line, and whoever prints the briefing adds a newline.
    spend(sections, budget - size(widest_wrapper) - len(paragraphs) - 1)

    placed = [item for section in sections for item in section.items[: len(section.texts)]]
    shown = [item.id for item in placed if hasattr(item, "session")]
    more = writer.set_aside + sum(len(section.items) - len(section.texts) for section in sections)
    body = ["\n".join(line for section in paragraph for line in section.render()) for paragraph in paragraphs]
    lead = [note for note in writer.notes.lead if note.id in shown]
    return Briefing(text=writer.wrap(body, more, lead), headline=writer.headline, shown=shown)


class _Writer:
    def __init__(self, situation: Situation, budget: int) -> None:
        self.situation = situation
        self.budget = budget
        self.now = situation.now
        self.notes = ranking.sort_notes(situation)
        self.tasks = ranking.sort_tasks(situation)
        self.beads = ranking.open_beads(situation)
        self.at_rest = not (situation.notes or situation.state.of_kind("task"))
        self.in_headline: set[str] = set()
        self.headline = self._headline()
        # Open things that no section offers, which still count among what was cut.
        grouped = sum(map(len, vars(self.notes).values()))
        self.set_aside = situation.state.omitted + len(situation.notes) - grouped

    def wrap(self, body: Sequence[str], more: int, lead: Sequence[Note]) -> str:
        """Put the preamble and headline above the body, and the way to save below it."""
        is_tight = self.budget < _TIGHT_BUDGET
        preamble = _PREAMBLE if is_tight or self.at_rest else _PREAMBLE + _REQUEST
        closes = (
            f", with --closes {short(lead[0].id)} if you carried that on" if lead and not is_tight else ""
        )
        advice = f"{f'{more:,} more: onward dive. ' if more else ''}At a milestone or goodbye{closes}:"
        footer = f"{advice}\n{self.situation.save_command}"
        return "\n\n".join(
            [f"{OPENING}\n{preamble}\n{self.headline}", *filter(None, body), f"{footer}\n{CLOSING}"]
        )

    def paragraphs(self) -> list[list[Section]]:
        """Every section, in order of importance, grouped as they are printed."""
        situation, recovery = self.situation, self.situation.recovery
        block = max(self.budget // 7, 300)
        own = [recovery.own] if recovery.own else []
        unsaved = sorted(recovery.unsaved, key=lambda work: not applies_to(work, situation.branch))
        here = sum(applies_to(work, situation.branch) for work in unsaved[:2])
        return [
            [Section(situation.problems, self._problem, each=220, essential=True)],
            [Section(situation.state.of_kind("constraint"), self._fact, each=240, essential=True)],
            [Section(self.notes.lead, self._lead, each=block, essential=True)],
            [
                Section(own, self._own_work, each=block * 2, essential=True),
                Section(
                    unsaved[: here or 1], self._unsaved, each=block if here == 1 else 300, essential=True
                ),
                Section(unsaved[here or 1 :], self._unsaved, each=300),
            ],
            [*self._work(), *self._background()],
        ]

    def _work(self) -> list[Section]:
        statuses = ranking.merge_statuses(self.situation.state, self.situation.statuses)
        next_job = min((s for s in statuses if s.next_run), key=lambda s: s.next_run or 0, default=None)
        urgent = [status for status in statuses if status.failing or status is next_job]
        if next_job in urgent[2:]:  # a run of failures must not hide it
            urgent.insert(1, urgent.pop(urgent.index(next_job)))
        tracker = self.situation.tracker
        source = (
            f"Beads ({fit(tracker.source, 30)}, {ago(tracker.checked_at, self.now)}): " if tracker else ""
        )
        active, pending = (
            [task for task in tasks if task.id not in self.in_headline]
            for tasks in (self.tasks.active, self.tasks.pending)
        )
        return [
            Section(self.tasks.blocked, self._fact, each=170, essential=True),
            Section(urgent, self._status, each=170, essential=True),
            Section([status for status in statuses if status not in urgent], self._status, each=140),
            Section(active, self._fact, each=100, essential=True, label="Active: "),
            Section(self.beads, wording.bead_text, each=100, essential=True, label=source),
            Section(pending, self._fact, each=100, label="Pending: "),
            Section(
                self.tasks.dormant, wording.name_text, each=80, essential=True, label="Untouched for 14+ d: "
            ),
            Section(self.notes.here[:_PARALLEL_NOTES], self._note, each=250, essential=True),
            Section(self.notes.here[_PARALLEL_NOTES:], self._note, each=250),
        ]

    def _background(self) -> list[Section]:
        situation = self.situation
        rejected, decided = situation.state.of_kind("rejected"), situation.state.of_kind("decision")
        most = _OF_A_KIND_AT_REST if self.at_rest else None
        recent = [fact for fact in decided if self.now - fact.time < ranking.DECISIONS_LAST][:most]
        self.set_aside += len(decided) - len(recent) + len(rejected) - len(rejected[:most])
        verify = [] if self.notes.lead or self.at_rest else self._verify(situation.branch)
        return [
            Section(verify, self._fact, each=160),
            Section(rejected[:most], self._fact, each=200),
            Section(recent, self._fact, each=180),
            Section(self.notes.elsewhere, self._other_branch, each=200),
            Section(situation.quotes, self._quote, each=300),
            Section(situation.recovery.recent, fit, each=50, label="Recent sessions: "),
            Section([situation.allowance] if situation.allowance else [], fit, each=120),
            Section(self.notes.past, self._other_branch, each=180),
        ]

    def _headline(self) -> str:
        limit = min(self.budget // 6, 220)
        headline = self._headline_of_tasks(limit) or self._headline_without_tasks(limit)
        if unsaved := self.situation.recovery.unsaved:
            host = self.situation.host_titles.get(unsaved[0].host, unsaved[0].host)
            return f"{headline} Unsaved work from {host}.".lstrip()
        return headline or self._headline_at_rest(limit)

    def _headline_of_tasks(self, limit: int) -> str:
        # What is active on a side branch is most likely another session's work, not this one's to resume.
        branches = ("", self.situation.branch, self.situation.default_branch)
        resumed = [task for task in self.tasks.active if task.branch in branches][:2]
        elsewhere = [] if resumed or self.notes.lead else self.tasks.active[:1]
        parts = [
            *((task, "") for task in resumed),
            *((task, f" active on {fit(task.branch, 30)}") for task in elsewhere),
            *((task, " blocked") for task in self.tasks.blocked[:1]),
            *((task, " pending") for task in self.tasks.pending[:1]),
        ]
        phrases: list[str] = []
        for task, standing in parts:
            name = fit(task.name, min(limit - 20, 60))
            if size("; ".join([*phrases, name + standing])) <= limit - 10:
                phrases.append(name + standing)
                if name == task.name and applies_to(task, self.situation.branch):
                    self.in_headline.add(task.id)
        return f"{'Resuming ' if resumed else ''}{'; '.join(phrases)}." if phrases else ""

    def _headline_without_tasks(self, limit: int) -> str:
        if self.notes.lead:
            opening = fit(self.notes.lead[0].summary.partition(". ")[0], min(limit - 11, 70))
            return f"Resuming: {opening}{'' if opening.endswith(tuple('.!?…。')) else '.'}"
        amounts = (
            (len(self.situation.notes), "open note"),
            (len(self.tasks.active), "active task"),
            (len(self.tasks.dormant), "old task"),
            (len(self.beads), "open bead"),
        )
        parts = [count(*amount) for amount in amounts if amount[0]]
        return f"{', '.join(parts)}." if parts else ""

    def _headline_at_rest(self, limit: int) -> str:
        """The user sees only the headline, so it must not deny what the body holds."""
        situation = self.situation
        if situation.recovery.own:
            return "This session's work is not yet saved."
        if situation.problems:
            return f"No open notes; {count(len(situation.problems), 'problem')} to look at."
        if situation.quotes:
            return f"No open notes; see {fit(situation.quotes[0].source, min(limit - 20, 60))}."
        return "Nothing under way."

    def _verify(self, branch: str) -> list[OpenItem]:
        commands = self.situation.state.of_kind("verify")
        for wanted in (branch, self.situation.default_branch):
            if found := [fact for fact in commands if fact.branch == wanted]:
                return found[:1]
        return []

    def _lead(self, note: Note, limit: int) -> str:
        verify = [f"Verify with: {fit(fact.name, limit // 3)}" for fact in self._verify(note.branch)]
        return self._note(note, limit, *verify)

    def _note(self, note: Note, limit: int, *remarks: str) -> str:
        place = f" on {fit(note.branch, 40)}" if not applies_to(note, self.situation.branch) else ""
        opening = f"Note [{short(note.id)}]{place}, {wording.byline(note, self.now)}: "
        if reasons := self.situation.drift[note.id].reasons:
            remarks = (wording.since_then(reasons, limit // 3), *remarks)
        closing = f"\n  {' '.join(remarks)}" if remarks else ""
        return opening + wording.gist(note.summary, max(limit - size(opening + closing), 40)) + closing

    def _other_branch(self, note: Note, limit: int) -> str:
        drift = self.situation.drift[note.id]
        fate = " (merged)" if drift.merged else " (branch gone)" if drift.gone else ""
        fate = " (not here)" if drift.absent else fate
        opening = f"On {fit(note.branch, 40)}{fate} [{short(note.id)}]: {wording.byline(note, self.now)}: "
        return opening + wording.gist(note.summary, max(min(limit, 400) - size(opening), 40))

    def _unsaved(self, work: Unsaved, limit: int) -> str:
        return notice(self.situation, work, limit)

    def _own_work(self, work: Unsaved, limit: int) -> str:
        return unsaved_text(work, limit, heading="This session, not yet saved:", every_request=True)

    def _fact(self, fact: OpenItem, limit: int) -> str:
        return wording.fact_text(fact, limit, branch=self.situation.branch, now=self.now)

    def _status(self, status: Status, limit: int) -> str:
        return wording.status_text(status, limit, now=self.now)

    def _quote(self, quote: Quote, limit: int) -> str:
        return wording.quote_text(quote, min(limit, self.budget // 4), now=self.now)

    def _problem(self, problem: str, limit: int) -> str:
        return clip(f"Problem: {wording.inert(problem)}", limit)
