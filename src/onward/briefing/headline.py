"""One line on where things stand. The user sees only this, so it must not deny what the briefing holds."""

from __future__ import annotations

from onward.briefing import quotes, ranking
from onward.briefing.ranking import Notes, Tasks
from onward.briefing.situation import Situation
from onward.model.state import OpenItem, applies_to
from onward.model.text import count, size
from onward.model.wording import fit

_QUESTIONS_TOLD = 3


class Headline:
    """A headline in `limit` bytes for the agent, and with what only the user needs to hear besides."""

    def __init__(self, situation: Situation, notes: Notes, tasks: Tasks, limit: int) -> None:
        self._situation, self._notes, self._tasks, self._limit = situation, notes, tasks, limit
        self.named: list[OpenItem] = []  # tasks that it gives in full, and that need no other line
        work = self._of_tasks() or self._of_documents() or self._of_lead() or self._of_amounts()
        self.text = " ".join(filter(None, (work, self._of_unsaved_work()))) or self._at_rest()

    def for_the_user(self) -> str:
        """The agent has lines of its own for goals and questions, so these cost its briefing nothing."""
        situation = self._situation
        goals = [goal for goal in ranking.of_kind(situation, "goal") if ranking.is_at_hand(goal, situation)]
        asked = [each for each in ranking.of_kind(situation, "question") if not each.teammate(situation.user)]
        parts = [
            self.text,
            *(
                f"Goal: {fit(goal.name, 70)} ({goal.done} of {goal.total} done)."
                for goal in goals[:1]
                if goal.total
            ),
            *(f"Question for you: {_sentence(fit(each.name, 300))}" for each in asked[:_QUESTIONS_TOLD]),
        ]
        untold = len(asked) - _QUESTIONS_TOLD
        return " ".join([*parts, f"{untold} more: onward status."] if untold > 0 else parts)

    def _of_tasks(self) -> str:
        situation, tasks = self._situation, self._tasks
        # What is active on a side branch is most likely another session's work, not this one's to resume.
        active, blocked, pending = (
            [task for task in some if ranking.is_at_hand(task, situation)]
            for some in (tasks.active, tasks.blocked, tasks.pending)
        )
        resumed = ([task for task in active if applies_to(task, situation.branch)] or active)[:2]
        parts = [
            *((task, "") for task in resumed),
            *((task, " blocked") for task in blocked[:1]),
            *((task, " pending") for task in pending[:1]),
        ]
        if not parts and not self._notes.lead:
            mine = [task for task in (*tasks.active, *tasks.blocked) if not task.teammate(situation.user)]
            parts = [(task, f" {task.status} on {fit(task.branch, 30)}") for task in mine[:1]]
        phrases: list[str] = []
        for task, standing in parts:
            name = fit(task.name, min(self._limit - 20, 60))
            # Unquoted at the start of a line, such a name could pose as one of ours.
            phrase = (f'"{name}"' if ":" in name or "[" in name else name) + standing
            if size("; ".join([*phrases, phrase])) <= self._limit - 10:
                phrases.append(phrase)
                if name == task.name and applies_to(task, situation.branch) and task.status != "blocked":
                    self.named.append(task)
        return f"{'Resuming ' if resumed else ''}{'; '.join(phrases)}." if phrases else ""

    def _of_documents(self) -> str:
        under_way = [quote for quote in self._situation.quotes if quote.leads]
        has_saved_note = any(not note.document for note in self._notes.lead)
        return quotes.quote_headline(under_way[0], self._limit) if under_way and not has_saved_note else ""

    def _of_lead(self) -> str:
        for note in self._notes.lead:
            whose = (
                "Resuming" if ranking.is_mine(note, self._situation) else f"Latest, from {fit(note.user, 20)}"
            )
            room = min(self._limit - size(whose) - 3, 70)
            return f"{whose}: {_sentence(fit(note.summary.partition('. ')[0], room))}"
        return ""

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
        parts = [count(*amount) for amount in amounts if amount[0]]
        return f"{fit(', '.join(parts), self._limit)}." if parts else ""

    def _of_unsaved_work(self) -> str:
        for work in self._situation.recovery.unsaved:
            return f"Unsaved work from {self._situation.host_titles.get(work.host, work.host)}."
        return ""

    def _at_rest(self) -> str:
        situation = self._situation
        if situation.recovery.own:
            return "This session's work is not yet saved."
        if situation.problems:
            return f"No open notes; {count(len(situation.problems), 'problem')} to look at."
        for quote in filter(None, (*situation.quotes, situation.session_note)):
            return f"No open notes; see {fit(quote.source, min(self._limit - 20, 60))}."
        return "Nothing under way."


def _sentence(text: str) -> str:
    return text if text.endswith(tuple(".!?…。？")) else f"{text}."
