"""One line on where things stand. The user sees only this, so it must not deny what the briefing holds."""

from collections.abc import Sequence

from onward.briefing import quotes, ranking, rule_changes
from onward.briefing.ranking import Notes, Tasks
from onward.briefing.situation import Situation
from onward.hosts.registry import title_of
from onward.model.reports import Quote
from onward.model.state import OpenItem, applies_to
from onward.model.text import count, size
from onward.model.times import ago
from onward.model.wording import fit

_QUESTIONS_TOLD = 3
_DOCUMENT_BYTES = 300


class Headline:
    """A headline in `limit` bytes for the agent, and with what only the user needs to hear besides."""

    def __init__(self, situation: Situation, notes: Notes, tasks: Tasks, limit: int) -> None:
        self._situation = situation
        self._notes = notes
        self._tasks = tasks
        self._limit = limit
        self.named: list[OpenItem] = []  # tasks that it gives in full, and that need no other line
        self._document: Quote | None = None  # the one that it points to
        work = self._of_tasks() or self._of_documents() or self._of_lead() or self._of_amounts()
        self.text = f"{work} {self._of_unsaved_work()}".strip() or self._at_rest()
        if work and situation.ending:
            fate = "merged" if situation.ending.how == "merged" else "deleted, and last seen"
            self.text += f" This branch was {fate} {ago(situation.ending.time, situation.now)}."

    def for_the_user(self) -> str:
        """The agent has lines of its own for documents, goals and questions, so these cost it nothing."""
        situation = self._situation
        goals = [goal for goal in ranking.of_kind(situation, "goal") if ranking.is_at_hand(goal, situation)]
        asked = [each for each in ranking.of_kind(situation, "question") if not each.teammate(situation.user)]
        parts = [self.text, *rule_changes.sentences(situation.rule_changes)]
        said = quotes.quote_line(self._document, _DOCUMENT_BYTES) if self._document else ""
        if said:
            parts.append(f"That file says: {said}")
        if goals and goals[0].total:
            parts.append(f"Goal: {fit(goals[0].name, 70)} ({goals[0].done} of {goals[0].total} done).")
        for question in asked[:_QUESTIONS_TOLD]:
            parts.append(f"Question for you: {_sentence(fit(question.name, 300))}")
        if len(asked) > _QUESTIONS_TOLD:
            parts.append(f"{len(asked) - _QUESTIONS_TOLD} more: onward status.")
        return " ".join(parts)

    def _of_tasks(self) -> str:
        branch = self._situation.branch
        # What is active on a side branch is most likely another session's work, not this one's to resume.
        active = self._at_hand(self._tasks.active)
        active_here = [task for task in active if applies_to(task, branch)]
        resumed = (active_here or active)[:2]
        waiting = self._at_hand(self._tasks.blocked)[:1] + self._at_hand(self._tasks.pending)[:1]
        told = [(task, "") for task in resumed] + [(task, f" {task.status}") for task in waiting]
        if not told and not self._notes.lead:
            told = [(task, f" {task.status} on {fit(task.branch, 30)}") for task in self._mine()[:1]]
        phrases: list[str] = []
        for task, status in told:
            name = fit(task.name, min(self._limit - 20, 60))
            # Unquoted at the start of a line, such a name could pose as one of ours.
            quoted = f'"{name}"' if ":" in name or "[" in name else name
            if size("; ".join([*phrases, quoted + status])) > self._limit - 10:
                continue
            phrases.append(quoted + status)
            if name == task.name and applies_to(task, branch) and task.status != "blocked":
                self.named.append(task)
        if not phrases:
            return ""
        opening = "Resuming " if resumed else ""
        return f"{opening}{'; '.join(phrases)}."

    def _at_hand(self, tasks: Sequence[OpenItem]) -> list[OpenItem]:
        return [task for task in tasks if ranking.is_at_hand(task, self._situation)]

    def _mine(self) -> list[OpenItem]:
        """The user's active and blocked tasks, on any branch."""
        tasks = [*self._tasks.active, *self._tasks.blocked]
        return [task for task in tasks if not task.teammate(self._situation.user)]

    def _of_documents(self) -> str:
        under_way = [quote for quote in self._situation.quotes if quote.leads]
        has_saved_note = any(not note.document for note in self._notes.lead)
        if has_saved_note or not under_way:
            return ""
        self._document = under_way[0]
        return f"See {fit(self._document.source, 60)}."

    def _of_lead(self) -> str:
        if not self._notes.lead:
            return ""
        note = self._notes.lead[0]
        whose = "Resuming"
        if not ranking.is_mine(note, self._situation):
            whose = f"Latest, from {fit(note.user, 20)}"
        room = min(self._limit - size(whose) - 3, 70)
        first_sentence = note.summary.partition(". ")[0]
        return f"{whose}: {_sentence(fit(first_sentence, room))}"

    def _of_amounts(self) -> str:
        situation, tasks = self._situation, self._tasks
        amounts = (
            (len(situation.notes), "open note"),
            (len(situation.state.of_kind("goal")), "open goal"),
            (len(situation.state.of_kind("question")), "open question"),
            (len(tasks.active), "active task"),
            (len(tasks.blocked) + len(tasks.pending), "waiting task"),
            (len(tasks.dormant), "old task"),
            (len(ranking.open_beads(situation)), "open bead"),
        )
        parts = [count(number, noun) for number, noun in amounts if number]
        return f"{fit(', '.join(parts), self._limit)}." if parts else ""

    def _of_unsaved_work(self) -> str:
        unsaved = self._situation.recovery.unsaved
        if not unsaved:
            return ""
        if all(work.is_behind or work.is_waiting for work in unsaved):
            kind = "older thread" if unsaved[0].is_behind else "thread"
            return f"{count(len(unsaved), kind)} of work still open."
        return f"Unsaved work from {title_of(unsaved[0].host)}."

    def _at_rest(self) -> str:
        situation = self._situation
        if situation.recovery.own:
            return "This session's work is not yet saved."
        if situation.problems:
            return f"No open notes; {count(len(situation.problems), 'problem')} to look at."
        quote = situation.quotes[0] if situation.quotes else situation.session_note
        if quote:
            return f"No open notes; see {fit(quote.source, min(self._limit - 20, 60))}."
        return "Nothing under way."


def _sentence(text: str) -> str:
    return text if text.endswith(tuple(".!?…。？")) else f"{text}."
