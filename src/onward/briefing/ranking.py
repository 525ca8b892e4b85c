"""Sorting a situation's notes, tasks and statuses by how much they matter to the next session."""

from collections.abc import Iterable, Sequence

from onward.briefing.situation import Situation
from onward.model.branches import WORK_KINDS
from onward.model.ids import named_id
from onward.model.record import Record, replace
from onward.model.reports import Bead, Drift, Tracker
from onward.model.state import Note, OpenItem, State, applies_to
from onward.model.text import words_in
from onward.model.times import DAY

DORMANT_AFTER = 14 * DAY
DECISIONS_LAST = 30 * DAY
_OWNED_KINDS = ("task", "goal", "question", "constraint")


class Notes(Record):
    """Open notes by where they stand, each group newest first."""

    lead: Sequence[Note]  # one, or none
    here: Sequence[Note]
    elsewhere: Sequence[Note]  # the newest of each other branch
    jobs: Sequence[Note] = ()  # scheduled jobs' notes, which never lead; the reader's own is the first


class Tasks(Record):
    """Open tasks by status. Pending ones keep the order given; the others run newest first."""

    blocked: Sequence[OpenItem]
    active: Sequence[OpenItem]
    pending: Sequence[OpenItem]
    dormant: Sequence[OpenItem]


def newest_first(state: State, rows: Sequence[Note]) -> list[Note]:
    """The state's notes with others' rows among them. Our own keep their order, even under a wrong clock."""
    if rows and (rows[0].time or 0) > (rows[-1].time or 0):
        rows = rows[::-1]
    dated = [(row.time or 0, row) for row in rows]
    latest = 0.0
    for note in state.notes.values():
        latest = max(latest, note.time or 0)
        dated.append((latest, note))
    dated.sort(key=lambda pair: pair[0])
    return [note for _, note in reversed(dated)]


def candidates(notes: Sequence[Note], branch: str, default_branch: str, most: int) -> list[Note]:
    """The notes that a briefing might show, so that only their files and branches need looking at."""
    jobs = [note for note in notes if note.job]
    notes = [note for note in notes if not note.job]
    here = [note for note in notes if applies_to(note, branch)]
    default = [note for note in notes if note.branch == default_branch != branch]
    others = _one_per_branch(note for note in notes if not applies_to(note, branch, default_branch))
    return list({note.id: note for note in (*here[:most], *default[:2], *others[:most], *jobs)}.values())


def sort_notes(situation: Situation) -> Notes:
    """Lead with this branch's newest note, else the default branch's. The reader's own goes first."""
    notes = [note for note in situation.notes if note.id in situation.drift and not note.job]
    jobs = [note for note in situation.notes if note.job]
    here = [note for note in notes if applies_to(note, situation.branch)]
    # A note from a detached HEAD may be about any branch, so it gives way to this branch's own.
    choice = [note for note in here if note.branch == situation.branch or not note.commit] or here
    if not choice:
        choice = [note for note in notes if note.branch == situation.default_branch]
    choice = [note for note in choice if is_mine(note, situation)] or choice
    if situation.agent:
        choice = [note for note in choice if note.agent.casefold() == situation.agent.casefold()] or choice
    lead = choice[:1]
    rest = [note for note in notes if not lead or note is not lead[0]]
    elsewhere = [note for note in rest if not applies_to(note, situation.branch)]
    return Notes(
        lead=lead,
        here=[note for note in rest if applies_to(note, situation.branch)],
        elsewhere=[note for note in _one_per_branch(elsewhere) if note.branch not in situation.quiet],
        jobs=sorted(jobs, key=lambda note: note.job != situation.job),
    )


def without_quiet_branches(situation: Situation) -> tuple[Situation, list[OpenItem]]:
    """The situation less the work of branches that newer work has left behind, and that work's items."""
    state, quiet = situation.state, situation.quiet
    behind = {}
    for key, fact in state.facts.items():
        if fact.branch in quiet and fact.kind in WORK_KINDS:
            behind[key] = fact
    for goal in state.of_kind("goal"):  # a plan stays whole while any of it is in hand
        plan = [goal.id, *goal.steps]
        if not behind.keys() >= set(plan):
            for key in plan:
                behind.pop(key, None)
    facts = {key: fact for key, fact in state.facts.items() if key not in behind}
    return replace(situation, state=replace(state, facts=facts)), list(behind.values())


def is_mine(note: Note, situation: Situation) -> bool:
    """Whether no teammate saved the note."""
    return note.user in ("", situation.user)


def is_at_hand(fact: OpenItem, situation: Situation) -> bool:
    """Whether an item is this session's to take up: not a teammate's, and not another side branch's."""
    return applies_to(fact, situation.branch, situation.default_branch) and not fact.teammate(situation.user)


def nearest_first(situation: Situation, facts: Iterable[OpenItem]) -> list[OpenItem]:
    """This branch's items, then the project's, then other branches'. In each, mine go before a teammate's."""
    places = {"": 1, situation.default_branch: 1, situation.branch: 0}
    if situation.branch == situation.default_branch:
        places[""] = 0

    def distance(fact: OpenItem) -> tuple[int, bool]:
        is_teammates = fact.kind in _OWNED_KINDS and bool(fact.teammate(situation.user))
        return places.get(fact.branch, 2), is_teammates

    return sorted(facts, key=distance)


def of_kind(situation: Situation, kind: str) -> list[OpenItem]:
    """The open items of one kind: the nearest first, and among those the newest."""
    return nearest_first(situation, situation.state.of_kind(kind))


def sort_tasks(situation: Situation) -> Tasks:
    """This branch's tasks come first. A task that the tracker shows is left to the tracker."""
    beads, facts = open_beads(situation), situation.state.facts
    tasks = [task for task in of_kind(situation, "task") if not any(_repeats(task, bead) for bead in beads)]
    # A step waits for its turn, however long the steps before it take.
    is_fresh = {task.id: situation.now - task.time < DORMANT_AFTER or task.goal in facts for task in tasks}
    fresh = [task for task in tasks if is_fresh[task.id]]
    dormant = [task for task in tasks if not is_fresh[task.id] and task.status != "blocked"]
    pending = sorted((task for task in fresh if task.status == "pending"), key=lambda task: task.place)
    return Tasks(
        blocked=[task for task in tasks if task.status == "blocked"],
        active=[task for task in fresh if task.status == "active"],
        pending=nearest_first(situation, pending),
        dormant=sorted(dormant, key=lambda task: task.status != "active"),
    )


def open_beads(situation: Situation) -> list[Bead]:
    """The tracker's issues that are in progress or blocked."""
    if not situation.tracker:
        return []
    return [bead for bead in situation.tracker.beads if bead.status != "closed"]


def with_closed_beads(
    drift: dict[str, Drift], notes: Sequence[Note], tracker: Tracker | None
) -> dict[str, Drift]:
    """The notes' drift, with the beads that they name and that have closed since."""
    if not tracker:
        return drift
    closed = [bead for bead in tracker.beads if bead.status == "closed"]
    for note in notes:
        words = words_in(note.summary)
        reasons = []
        for bead in closed:
            is_news = bead.closed_at is None or bead.closed_at >= int(note.time or 0)
            if is_news and bead.id.casefold() in words:
                reasons.append(f"{bead.id} closed")
        drift[note.id] = replace(drift[note.id], reasons=[*reasons, *drift[note.id].reasons])
    return drift


def _repeats(task: OpenItem, bead: Bead) -> bool:
    return bead.id.casefold() in words_in(task.name) or named_id("", task.name) == named_id("", bead.title)


def _one_per_branch(notes: Iterable[Note]) -> list[Note]:
    newest: dict[str, Note] = {}
    for note in notes:
        newest.setdefault(note.branch, note)
    return list(newest.values())
