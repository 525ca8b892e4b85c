"""State: what is open, as a pure fold over the set of handoffs."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from onward.model.handoff import KINDS, File, Handoff, Item, Rewording, item_id
from onward.model.ids import kind_of, short
from onward.model.record import Record, replace
from onward.model.text import word_set, words_in
from onward.model.times import from_iso

REMEMBERED_SESSIONS = 200
# More decisions, or rejections, than a briefing has room for.
KEPT_OF_A_KIND = 60
_RULE_CHANGES_KEPT = 50
_URGENCY = {"active": 1, "blocked": 2}
_QUESTION_WORDS = word_set("does from shall should that this what when where which with")
_WAITING_WORDS = word_set("answer decide decision question user")


class OnBranch(Protocol):
    branch: str


class Note(Record):
    """An open note: a handoff's summary, or a row that someone else wrote."""

    id: str
    timestamp: str | None  # as written; a row may have only a date, or none
    time: float | None
    summary: str
    agent: str = ""
    job: str = ""
    host: str = ""
    user: str = ""
    session: str = ""
    branch: str = ""
    commit: str = ""
    ahead: bool = False
    tasks: Sequence[str] = ()  # ids of the tasks that it left open
    files: Sequence[File] = ()
    document: str = ""  # for someone else's row, the path that holds it


class Place(Record):
    """Where and when something was saved."""

    branch: str
    time: float
    commit: str = ""


class OpenItem(Record):
    """The latest word on an open item."""

    id: str
    kind: str
    name: str
    status: str = ""
    detail: str = ""
    time: float
    since: float  # when it got this status
    agent: str = ""
    branch: str = ""
    handoff: str = ""  # empty for what a host reported
    notes: Sequence[str] = ()  # ids of the notes that left this task open
    user: str = ""  # the git user who saved it last
    other_users: Sequence[str] = ()  # those who had saved the same before
    commit: str = ""
    ahead: bool = False
    scope: str = ""  # "branch" if it belongs to its branch alone
    by_agent: bool = False  # for a constraint: an agent gave it its words, and no person has since
    until: float = 0  # when it ends; 0 if that was not given
    goal: str = ""  # for a step, the id of its goal
    place: int = 0  # for a task: the lower, the sooner
    steps: Sequence[str] = ()  # for a goal, the ids of its open steps
    finished: Sequence[str] = ()  # and of those that are done
    done_on: Sequence[Place] = ()  # and for each branch that finished some, the last time
    taken_from: Sequence[Place] = ()  # for a task, the branches that had it before
    unblocks: Sequence[str] = ()  # for an answer, the ids of the blocked tasks that may have waited for it

    @property
    def is_branch_rule(self) -> bool:
        """Whether it is a constraint that binds only its own branch."""
        return self.kind == "constraint" and bool(self.scope)

    @property
    def done(self) -> int:
        """How many of a goal's steps are done."""
        return len(self.finished)

    @property
    def total(self) -> int:
        """How many steps a goal has. One that was closed without being done is none."""
        return len(self.finished) + len(self.steps)

    def has_expired(self, now: float) -> bool:
        """Whether its `until` has passed."""
        return 0 < self.until <= now

    def teammate(self, me: str) -> str:
        """Whose it is, unless mine. A task is its last saver's; a statement is everyone's who made it."""
        if self.user == me or (self.kind != "task" and me in self.other_users):
            return ""
        return self.user


class RuleChange(Record):
    """What was done to a constraint by an agent, or behind the backs of those who had saved it."""

    verb: str  # "saved", "lifted", "reworded", "changed the end of" or "restored"
    name: str  # the constraint's words; before a rewording, and after it
    handoff: str
    user: str  # the git user who did it, or whose agent did
    by_agent: bool
    owners: Sequence[str]  # the other git users whose constraint was lifted or reworded
    time: float


class LastNote(Record):
    """The last note that a session saved, be it closed since."""

    id: str
    time: float


class State(Record):
    """Everything open. Each dict runs from oldest to newest."""

    notes: dict[str, Note]
    facts: dict[str, OpenItem]
    last_notes: dict[str, LastNote]  # by session id
    dismissed: dict[str, float]  # id of an unsaved session's notice, or of a row: when it was closed
    order: int = 0  # of the last handoff
    latest: str = ""  # the last handoff's id
    time: float = 0  # and its time
    trimmed: str = ""  # ids of what `trim` left out, in one string because that loads at once
    goals: Sequence[str] = ()  # ids of the open goals
    places: int = 0  # the last place given to a task
    renamed: Sequence[Sequence[str]] = ()  # for each open item that was reworded: a former id, and its id
    rule_changes: Sequence[RuleChange] = ()  # the latest, oldest first

    @property
    def omitted(self) -> int:
        """How many old decisions and rejections `trim` left out."""
        return self.trimmed.count(" ")

    def of_kind(self, kind: str) -> list[OpenItem]:
        """The open items of one kind, newest first."""
        return [fact for fact in reversed(self.facts.values()) if fact.kind == kind]

    def is_open(self, key: str) -> bool:
        """Whether an item with this id is open, be it trimmed."""
        return key in self.facts or f"{key} " in self.trimmed

    def steps(self, goal: OpenItem) -> list[OpenItem]:
        """A goal's open steps, in the order given."""
        steps = [self.facts[key] for key in goal.steps if key in self.facts]
        return sorted(steps, key=lambda step: step.place)

    def next_step(self, goal: OpenItem) -> OpenItem | None:
        """The first active step, else the first pending one, else the first blocked one."""
        statuses = ("active", "pending", "blocked")
        return min(self.steps(goal), key=lambda step: statuses.index(step.status), default=None)

    def waiting_for(self, answer: OpenItem) -> list[OpenItem]:
        """The tasks that may have waited for an answer, and have not been saved since."""
        tasks = [self.facts[key] for key in answer.unblocks if key in self.facts]
        return [task for task in tasks if task.time <= answer.time]

    def current_id(self, key: str) -> str:
        """The id that an item has now, given one that it had before an edit."""
        for former, current in self.renamed:
            if former == key:
                return current
        return key


def applies_to(record: OnBranch, *branches: str) -> bool:
    """Whether a note, item or session belongs to one of these branches. One with no branch belongs to all."""
    return not record.branch or record.branch in branches


def goals_on(state: State, branch: str, past: Sequence[str]) -> list[OpenItem]:
    """A branch's open goals, but for the past ones."""
    goals = [state.facts[key] for key in state.goals if key not in past]
    return [goal for goal in goals if goal.branch == branch]


def in_order(handoffs: Iterable[Handoff]) -> list[Handoff]:
    """The handoffs once each, oldest first. A tombstone beats every copy; else the first copy wins."""
    by_id: dict[str, Handoff] = {}
    for handoff in handoffs:
        if handoff.forgotten or handoff.id not in by_id:
            by_id[handoff.id] = handoff
    return sorted(by_id.values(), key=lambda handoff: (handoff.order, handoff.id))


def undone_ids(handoffs: Sequence[Handoff]) -> set[str]:
    """Which of these handoffs, given oldest first, no longer count. An undo that is undone undoes nothing."""
    undone: set[str] = set()
    cancelled: set[str] = set()
    for handoff in reversed(handoffs):
        if handoff.id in cancelled:
            undone.add(handoff.id)
        elif handoff.undoes:
            cancelled.add(handoff.undoes)
    return undone


def fold(handoffs: Iterable[Handoff]) -> State:
    """The state that these handoffs add up to, whatever order they come in."""
    state = State(notes={}, facts={}, last_notes={}, dismissed={})
    ordered = in_order(handoffs)
    undone = undone_ids(ordered)
    at_stake = _rules_at_stake(ordered) if undone else {}
    withdrawn: dict[str, list[str]] = {}
    for handoff in ordered:
        if handoff.id in undone:
            withdrawn[handoff.id] = [_withdraw(state, edit) for edit in handoff.edits]
            continue
        for key in withdrawn.get(handoff.undoes, ()):
            _drop_alias(state, key)
        apply(state, handoff)
        for key, name in at_stake.get(handoff.undoes, {}).items():
            verb = "restored" if state.current_id(key) in state.facts else "lifted"
            _record_change(state, verb, name, handoff)
    return state


def _rules_at_stake(ordered: Sequence[Handoff]) -> dict[str, dict[str, str]]:
    """For each handoff, the names by id of the constraints that undoing it would lift or bring back."""
    names: dict[str, str] = {}
    at_stake: dict[str, dict[str, str]] = {}
    for handoff in ordered:
        rules = {
            item_id(item, handoff.branch): item.name for item in handoff.items if item.kind == "constraint"
        }
        names.update(rules)
        for key in (*handoff.closes, *(edit.target for edit in handoff.edits)):
            if key in names:
                rules[key] = names[key]
        at_stake[handoff.id] = at_stake.get(handoff.undoes, rules)
    return at_stake


def rewrites_the_past(handoff: Handoff) -> bool:
    """Whether it takes a fold of the whole history to apply this handoff: a trimmed state will not do."""
    return bool(handoff.undoes or handoff.edits)


def apply(state: State, handoff: Handoff) -> None:
    """Advance the state by a handoff that orders after all those in it, and does not rewrite the past."""
    moment = _moment(handoff)
    for edit in handoff.edits:
        _reword(state, edit, handoff, moment)
    items = dict(_identified(state, item, handoff.branch) for item in handoff.items)
    still_open = {key: item for key, item in items.items() if item.status != "done"}
    before = {key: state.facts[key] for key in items if key in state.facts}
    to_close = [state.current_id(key) for key in handoff.closes]
    to_close += [key for key in items if key not in still_open]
    to_close += [_answer_id(item) for item in items.values() if item.kind == "question"]
    moved = _moved_tasks(state, items, handoff)
    before.update({key: state.facts[former] for key, former in moved.items()})
    for key, former in moved.items():
        _change_id(state, former, key)
        _drop_alias(state, former)
        to_close.remove(former)
    waiting = {key: _waiting_for(state, item) for key, item in items.items() if item.kind == "answer"}
    closed = []
    for key in to_close:
        closed += _close(state, key, handoff, moment)
    # Read newest first, one save's items of a status are then in the order that they were given.
    by_urgency = sorted(still_open, key=lambda key: -_URGENCY.get(items[key].status, 0))
    for key in reversed(by_urgency):
        _restate(state, key, items[key], handoff, moment)
    for key, tasks in waiting.items():
        state.facts[key].unblocks = tasks
    _update_plans(state, items, before, handoff)
    for task in closed:
        _retire_finished_notes(state, task)
    if handoff.summary:
        tasks = [key for key, item in still_open.items() if item.kind == "task"]
        state.notes[handoff.id] = _note(handoff, moment, tasks)
    if handoff.session and (handoff.summary or handoff.forgotten):
        _remember_note(state, handoff, moment)
    state.order = handoff.order
    state.latest = handoff.id
    state.time = moment


def reworded_id(fact: OpenItem, text: str) -> str:
    """The id that an item gets when it is reworded."""
    if fact.kind == "answer":
        return fact.id
    return item_id(Item(kind=fact.kind, name=text, scope=fact.scope), fact.branch)


def trim(state: State) -> None:
    """Drop the text of all but the newest decisions and rejections, which otherwise grow without end."""
    for name, kind in KINDS.items():
        if kind.ages:
            old = state.of_kind(name)[KEPT_OF_A_KIND:]
            for fact in old:
                del state.facts[fact.id]
            state.trimmed += "".join(f"{fact.id} " for fact in old)


def _moment(handoff: Handoff) -> float:
    # The order is the time in milliseconds, unless somebody's clock ran ahead.
    second = from_iso(handoff.timestamp)
    return handoff.order / 1000 if handoff.order // 1000 == second else second


def _identified(state: State, item: Item, branch: str) -> tuple[str, Item]:
    """An item with its id. Whoever has not seen an edit still calls a task or goal by its former name."""
    key = item_id(item, branch)
    if item.kind in ("task", "goal"):
        fact = state.facts.get(state.current_id(key))
        if fact and fact.id != key:
            return fact.id, replace(item, name=fact.name)
    return key, item


def _answer_id(question: Item) -> str:
    """A question that is asked again is no longer answered."""
    return item_id(Item(kind="answer", name=question.name), "")


def _moved_tasks(state: State, items: dict[str, Item], handoff: Handoff) -> dict[str, str]:
    """The former id of each task that this handoff takes from another branch, by its new one.

    A branch is part of its tasks' ids, so a task moves by being closed and saved again in one handoff.
    """
    closing = {}  # by name
    for key in handoff.closes:
        fact = state.facts.get(key)
        if fact and fact.kind == "task" and key not in items:
            closing[fact.name] = key
    moved = {}
    for key, item in items.items():
        if item.kind == "task" and key not in state.facts and item.name in closing:
            moved[key] = closing.pop(item.name)
    return moved


def _waiting_for(state: State, answer: Item) -> list[str]:
    """The blocked tasks that were saved with the question that this answers, or that speak of it."""
    question = state.facts.get(item_id(Item(kind="question", name=answer.name), ""))
    if not question:
        return []
    signs = {word for word in words_in(question.name) if len(word) > 3} - _QUESTION_WORDS
    signs |= {short(question.id), *_WAITING_WORDS}
    waiting = []
    for task in state.of_kind("task"):
        is_about_it = task.handoff == question.handoff or signs & words_in(f"{task.name} {task.detail}")
        if task.status == "blocked" and is_about_it:
            waiting.append(task.id)
    return waiting


def _close(state: State, key: str, handoff: Handoff, moment: float) -> list[OpenItem]:
    """Close one thing, and return the items that end with it: a goal takes its steps along."""
    if kind_of(key) in ("session", "row"):
        state.dismissed[key] = moment
    state.notes.pop(key, None)
    state.renamed = [[former, current] for former, current in state.renamed if current != key]
    fact = _take(state, key)
    if not fact:
        return []
    if fact.kind == "constraint" and not fact.has_expired(moment):
        _record_change(state, "lifted", fact.name, handoff, _owners(fact, handoff))
    _take_from_plans(state, fact)
    ended = [fact]
    for step in fact.steps:
        ended += _close(state, step, handoff, moment)
    return ended


def _owners(rule: OpenItem, handoff: Handoff) -> list[str]:
    """The git users who had saved a constraint, other than the author of the handoff that changes it."""
    if not handoff.user or rule.has_expired(_moment(handoff)):
        return []
    return [user for user in (*rule.other_users, rule.user) if user not in ("", handoff.user)]


def _record_change(state: State, verb: str, name: str, handoff: Handoff, owners: Sequence[str] = ()) -> None:
    """Record what was done to a constraint, if anybody must be told. Only an agent's handoff has a host."""
    if handoff.host or owners:
        change = RuleChange(
            verb=verb,
            name=name,
            handoff=handoff.id,
            user=handoff.user,
            by_agent=bool(handoff.host),
            owners=owners,
            time=_moment(handoff),
        )
        state.rule_changes = [*state.rule_changes, change][-_RULE_CHANGES_KEPT:]


def _attribute_rule(state: State, earlier: OpenItem | None, rule: OpenItem, handoff: Handoff) -> None:
    """A rule is the person's once they have saved it, even if an agent repeats it."""
    if not earlier or earlier.has_expired(rule.time):
        rule.by_agent = bool(handoff.host)
        _record_change(state, "saved", rule.name, handoff)
        return
    rule.by_agent = earlier.by_agent and bool(handoff.host)
    if earlier.until != rule.until:
        _record_change(state, "changed the end of", rule.name, handoff)


def _take(state: State, key: str) -> OpenItem | None:
    state.trimmed = state.trimmed.replace(f"{key} ", "")
    return state.facts.pop(key, None)


def _drop_alias(state: State, key: str) -> None:
    state.renamed = [[former, current] for former, current in state.renamed if former != key]


def _restate(state: State, key: str, item: Item, handoff: Handoff, moment: float) -> None:
    earlier = _take(state, key)
    _drop_alias(state, key)
    since = moment
    if earlier and item.status and earlier.status == item.status:
        since = earlier.since
    fact = state.facts[key] = OpenItem(
        id=key,
        kind=item.kind,
        name=item.name,
        status=item.status,
        detail=item.detail,
        time=moment,
        since=since,
        agent=handoff.agent,
        branch=handoff.branch,
        handoff=handoff.id,
        user=handoff.user,
        commit=handoff.commit,
        ahead=handoff.ahead,
    )
    # Set only where they apply, to keep the cache small.
    if item.scope:
        fact.scope = item.scope
    if item.until:
        fact.until = from_iso(item.until)
    if item.kind == "constraint":
        _attribute_rule(state, earlier, fact, handoff)
    if item.kind == "task":
        notes = [note for note in earlier.notes if note in state.notes] if earlier else []
        if handoff.summary:
            notes.append(handoff.id)
        fact.notes = notes
    # What ages may have been trimmed, so nothing of it can be carried over.
    if earlier and not KINDS[item.kind].ages:
        _carry_over(earlier, fact)


def _carry_over(earlier: OpenItem, fact: OpenItem) -> None:
    """An item that is saved again keeps those who saved it before, and its place in the plan."""
    others = {*earlier.other_users, earlier.user} - {fact.user}
    if others:
        fact.other_users = sorted(others)
    if fact.kind == "task":
        fact.goal, fact.place = earlier.goal, earlier.place
        holders = [*earlier.taken_from, Place(branch=earlier.branch, time=earlier.time)]
        others_had_it = [each for each in holders if each.branch not in ("", fact.branch)]
        if others_had_it:
            fact.taken_from = others_had_it
    elif fact.kind == "goal":
        fact.steps, fact.finished, fact.done_on = earlier.steps, earlier.finished, earlier.done_on


def _reword(state: State, edit: Rewording, handoff: Handoff, moment: float) -> None:
    if edit.target in state.notes:
        state.notes[edit.target].summary = edit.text
        return
    fact = state.facts.get(state.current_id(edit.target))
    if not fact:
        return
    if fact.kind == "constraint":
        fact.by_agent = bool(handoff.host)
        _record_change(state, "reworded", f"{fact.name} → {edit.text}", handoff, _owners(fact, handoff))
    old, new = fact.id, reworded_id(fact, edit.text)
    if edit.id and fact.kind != "answer":
        new = edit.id
        if fact.scope and edit.scoped_id:
            new = edit.scoped_id
    if new != old:
        _close(state, new, handoff, moment)  # two people can give two items the same words
        _change_id(state, old, new)
    if fact.kind == "answer":
        fact.detail = edit.text
    else:
        fact.name = edit.text
    fact.handoff = handoff.id
    if fact.kind != "task" and fact.user != handoff.user:
        fact.user = handoff.user
        fact.other_users = ()


def _change_id(state: State, old: str, new: str) -> None:
    def changed(keys: Sequence[str]) -> list[str]:
        return [new if key == old else key for key in keys]

    fact = state.facts[old]
    for key in fact.notes:
        if key in state.notes:
            state.notes[key].tasks = changed(state.notes[key].tasks)
    for step in state.steps(fact):
        step.goal = new
    goal = state.facts.get(fact.goal)
    if goal:
        goal.steps = changed(goal.steps)
        goal.finished = [key for key in goal.finished if key != new]
    fact.id = new
    state.facts = {each.id: each for each in state.facts.values()}
    state.goals = changed(state.goals)
    _drop_alias(state, new)
    aliases = [[former, new if current == old else current] for former, current in state.renamed]
    state.renamed = [*aliases, [old, new]]


def _withdraw(state: State, edit: Rewording) -> str:
    """Until an edit was undone, people called the item by its new words. Return the id of those."""
    fact = state.facts.get(state.current_id(edit.target))
    if not fact:
        return ""
    key = reworded_id(fact, edit.text)
    if key in state.facts:
        return ""
    _drop_alias(state, key)
    state.renamed = [*state.renamed, [key, fact.id]]
    return key


def _retire_finished_notes(state: State, task: OpenItem) -> None:
    """Close each note that left this task open, unless it left another that still is."""
    for key in task.notes:
        if key not in state.notes:
            continue
        open_tasks = [state.facts[other] for other in state.notes[key].tasks if other in state.facts]
        if not any(key in other.notes for other in open_tasks):
            del state.notes[key]


def _note(handoff: Handoff, moment: float, tasks: Sequence[str]) -> Note:
    return Note(
        id=handoff.id,
        timestamp=handoff.timestamp,
        time=moment,
        summary=handoff.summary,
        agent=handoff.agent,
        job=handoff.job,
        host=handoff.host,
        user=handoff.user,
        session=handoff.session,
        branch=handoff.branch,
        commit=handoff.commit,
        ahead=handoff.ahead,
        tasks=tasks,
        files=handoff.files,
    )


def _remember_note(state: State, handoff: Handoff, moment: float) -> None:
    state.last_notes.pop(handoff.session, None)
    state.last_notes[handoff.session] = LastNote(id=handoff.id, time=moment)
    if len(state.last_notes) > REMEMBERED_SESSIONS:
        del state.last_notes[next(iter(state.last_notes))]


def _update_plans(
    state: State, items: dict[str, Item], before: dict[str, OpenItem], handoff: Handoff
) -> None:
    """Give a handoff's tasks their goals and places. `before` holds those of its items that were open."""
    stated = [key for key, item in items.items() if item.kind == "goal"]
    if stated:
        state.goals = [key for key in dict.fromkeys([*state.goals, *stated]) if key in state.facts]
    tasks = {key: item for key, item in items.items() if item.kind == "task"}
    if not tasks:
        return
    here = goals_on(state, handoff.branch, handoff.past_goals)
    goal = _goal_served(state, stated, here)
    starts_a_plan = bool(stated) and stated[0] not in before

    for key, item in tasks.items():
        earlier = before.get(key)
        is_done = item.status == "done"
        if earlier and earlier.goal in handoff.past_goals and not is_done:
            _take_from_plans(state, earlier)
            state.facts[key].goal = ""
            state.facts[key].place = 0
            owner = goal
        elif earlier and earlier.branch != handoff.branch:
            owner = goal or state.facts.get(earlier.goal)
        elif earlier:
            owner = state.facts.get(earlier.goal, goal if stated else None)
        elif is_done:  # a new plan may start half done; later, the name is a slip
            owner = goal if starts_a_plan else None
        else:  # new, or done before and opened again
            owner = goal or _goal_that_finished(key, here)
        if owner and is_done:
            _finish_step(owner, key, handoff)
        elif owner:
            _add_step(state, owner, key)
    _place_tasks(state, [state.facts[key] for key in tasks if key in state.facts])


def _goal_served(state: State, stated: Sequence[str], here: Sequence[OpenItem]) -> OpenItem | None:
    """The goal of a handoff's tasks: the first that it states, else its branch's only one."""
    if stated:
        return state.facts.get(stated[0])
    return here[0] if len(here) == 1 else None


def _goal_that_finished(task_id: str, goals: Sequence[OpenItem]) -> OpenItem | None:
    for goal in goals:
        if task_id in goal.finished:
            return goal
    return None


def _take_from_plans(state: State, fact: OpenItem) -> None:
    """Take a step from its goal, or a goal from the open ones."""
    goal = state.facts.get(fact.goal)
    if goal:
        goal.steps = [key for key in goal.steps if key != fact.id]
    if fact.kind == "goal":
        state.goals = [key for key in state.goals if key != fact.id]


def _finish_step(goal: OpenItem, key: str, handoff: Handoff) -> None:
    goal.finished = list(dict.fromkeys([*goal.finished, key]))
    here = Place(branch=handoff.branch, time=_moment(handoff), commit=handoff.commit)
    goal.done_on = [*(place for place in goal.done_on if place.branch != here.branch), here]


def _add_step(state: State, goal: OpenItem, key: str) -> None:
    task = state.facts[key]
    if task.goal != goal.id:
        _take_from_plans(state, task)
        task.goal = goal.id
        task.place = 0
        goal.steps = [*goal.steps, key]
        goal.finished = [each for each in goal.finished if each != key]


def _place_tasks(state: State, tasks: list[OpenItem]) -> None:
    """Tasks keep their places and new ones come last, but one save's pending tasks stay in its order."""
    placed = [task for task in tasks if task.place and task.status == "pending"]
    for task, place in zip(placed, sorted(task.place for task in placed), strict=True):
        task.place = place
    for task in tasks:
        if placed and task is placed[0]:
            del placed[0]
        elif not task.place:
            state.places += 1
            if placed and task.status == "pending":
                _insert_at(state, task, placed[0].place)
            else:
                task.place = state.places


def _insert_at(state: State, task: OpenItem, place: int) -> None:
    for fact in state.facts.values():
        if fact.place >= place:
            fact.place += 1
    task.place = place
