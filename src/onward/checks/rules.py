"""The rules for open notes and tasks."""

from collections.abc import Collection, Iterator

from onward.checks.findings import Flaw
from onward.checks.summary import summary_flaws
from onward.model.ids import short
from onward.model.record import Record
from onward.model.reports import Bead, Drift, Tracker
from onward.model.state import Note, OpenItem
from onward.model.text import clip, one_line, words_in
from onward.model.times import DAY, span
from onward.model.wording import author
from onward.project.config import Config

# What a note may say of a bead that the tracker does not say better.
_TRACKED_WORDS = frozenset(
    "a an and are bead beads blocked by claimed closed completed currently done finished in is issue it now "  # noqa: SIM905
    "on open progress started status still task the wip work worked working".split()
)


class Rules(Record):
    """The rules as the config tunes them, at one moment. A limit of 0 is no limit."""

    now: float
    config: Config
    tracker: Tracker | None = None
    subjects: Collection[str] = ()  # the gist of each recent commit's subject

    def note_flaws(self, note: Note, drift: Drift, *, by_hand: bool) -> Iterator[Flaw]:
        """What is wrong with an open note or row."""
        if evidence := self._staleness(note, drift):
            fix = "Move it to the history with `onward check --fix`, and note afresh what is still true."
            yield Flaw(rule="stale-row", message=f"Note [{short(note.id)}] is stale: {evidence}.", fix=fix)
        if note.time is None or note.time > self.now + 2 * DAY:
            fault = "has no full date" if note.time is None else "is in the future"
            fix = "Write when it was written, as 2026-03-04T09:15:00Z or 2026-03-04."
            yield Flaw(rule="bad-timestamp", message=f"The timestamp {fault}.", fix=fix)
        # A save need name nobody, so only a row that somebody typed can lack its author.
        if not note.agent if self.config.require_agent else by_hand and not author(note):
            fix = "Name a role, such as implementer, in the Agent cell or with `onward save --agent`."
            yield Flaw(rule="missing-agent", message="The note does not say who wrote it.", fix=fix)
        yield from summary_flaws(note.summary, self.config.check_max_summary, self.subjects)
        yield from self._restated_bead(note.summary)

    def task_flaws(self, task: OpenItem) -> Iterator[Flaw]:
        """What is wrong with an open task."""
        if _is_over(self.now - task.time, self.config.check_stale_task_days * DAY):
            name = clip(one_line(task.name), 80)
            message = f"Task {name!r} is {task.status}, and untouched for {span(self.now - task.time)}."
            fix = f"Save it again if it is still true, else run `onward close {short(task.id)}`."
            yield Flaw(rule="stale-task", message=message, fix=fix)
        yield from self._restated_bead(f"{task.name} {task.detail}")

    def _staleness(self, note: Note, drift: Drift) -> str:
        age = self.now - (self.now if note.time is None else note.time)
        # A row with only a date may be from the end of that day.
        least_age = age if "T" in (note.timestamp or "") else age - DAY
        is_old = _is_over(least_age, self.config.check_stale_days * DAY)
        # Files that changed with no commit since are work under way.
        most_commits = self.config.check_stale_commits
        is_overtaken = most_commits and drift.commits >= (1 if drift.changed else most_commits)
        if not (is_old or is_overtaken or drift.merged or drift.gone):
            return ""
        return "; ".join([*([f"{span(age)} old"] if is_old else []), *drift.reasons])

    def _restated_bead(self, text: str) -> Iterator[Flaw]:
        beads = self.tracker.beads if self.tracker else ()
        words = words_in(text) if beads else set()
        named = [bead for bead in beads if bead.id.casefold() in words or words == words_in(bead.title)]
        if named and not words.difference(_TRACKED_WORDS, *map(_known_words, named)):
            message = f"This only repeats what the tracker says of {named[0].id}."
            fix = "Leave the task to the tracker, and note only what it cannot say: why, and what is next."
            yield Flaw(rule="restates-bead", message=message, fix=fix)


def _is_over(amount: float, limit: float) -> bool:
    return 0 < limit < amount


def _known_words(bead: Bead) -> set[str]:
    return words_in(" ".join([bead.id, bead.title, bead.status, *bead.blocked_by]))
