"""Rendering a project's open work as GBrain pages."""

import json
from collections.abc import Sequence

from onward.model.record import Record
from onward.model.state import OpenItem, State
from onward.model.text import clip, one_line
from onward.model.wording import written_asides
from onward.redact import redact

TAG = "active-task"
_HEADINGS = {
    "goal": "Goals",
    "question": "Questions for the user",
    "task": "Open tasks",
    "answer": "Answered",
    "decision": "Decided",
    "finding": "Found",
    "rejected": "Rejected",
    "constraint": "Constraints",
}
_WORK = ("task", "goal", "question")


class Page(Record):
    """A handoff's page."""

    markdown: str
    sources: Sequence[str]  # ids of the handoffs whose words it holds


def active_pages(state: State, project_name: str) -> dict[str, Page]:
    """A page for each open note, by handoff id. Work that no open note names goes on the newest page."""
    tasks = state.of_kind("task")
    loose = [task for task in tasks if not any(note in state.notes for note in task.notes)]
    loose += [*state.of_kind("goal"), *state.of_kind("question")]
    times = {task.handoff: task.time for task in loose} | {
        key: note.time for key, note in state.notes.items()
    }
    handoffs = sorted(times, key=lambda key: (times[key] or 0, key))
    pages = {}
    for key in handoffs:
        if key in state.notes or key == handoffs[-1]:
            facts = [task for task in tasks if key in task.notes] + (loose if key == handoffs[-1] else [])
            facts += [fact for fact in state.facts.values() if fact.handoff == key and fact.kind not in _WORK]
            sources = sorted({key, *(fact.handoff for fact in facts)})
            pages[key] = Page(markdown=_markdown(state, key, facts, project_name), sources=sources)
    return pages


def _markdown(state: State, handoff_id: str, facts: Sequence[OpenItem], project_name: str) -> str:
    note = state.notes.get(handoff_id)
    title = f"{project_name}: {_text(note.summary if note else facts[0].name)}"
    front = {
        "type": "note",
        "title": clip(one_line(title), 120),
        "tags": [TAG, "handoff"],
        "handoff": handoff_id,
    }
    if note:
        front.update(agent=note.agent, host=note.host, branch=note.branch, saved_at=note.timestamp or "")
    # JSON is YAML too, and quotes whatever a user wrote.
    lines = [
        "---",
        *(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in front.items() if value),
    ]
    lines += ["---", "", f"> {_text(note.summary)}"] if note else ["---"]
    for kind, heading in _HEADINGS.items():
        if bullets := [_bullet(fact) for fact in facts if fact.kind == kind]:
            lines += ["", f"## {heading}", *bullets]
    return "\n".join(lines) + "\n"


def _bullet(fact: OpenItem) -> str:
    asides = (fact.status, *written_asides(fact, _text))
    status = f" ({', '.join(filter(None, asides))})" if any(asides) else ""
    return f"- {_text(fact.name)}{status}" + (f": {_text(fact.detail)}" if fact.detail else "")


def _text(words: str) -> str:
    # GBrain 0.46 takes some comments as instructions: `<!-- timeline -->` moves the rest out of the body.
    return redact(one_line(words)).replace("<!--", "&lt;!--")
