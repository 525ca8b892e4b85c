"""`onward save`: write one handoff, and retire what it carries on."""

from collections.abc import Sequence

from onward.actions.save.advice import about_goals, about_items, without_slips
from onward.actions.save.draft import Draft, Pairs, as_pairs, as_text, as_texts, make_draft
from onward.actions.save.evidence import gather_evidence
from onward.actions.save.succession import Succession, implied_targets
from onward.actions.save.writing import Saved, Writer, writing
from onward.checks.rules import advise
from onward.model.errors import UsageError
from onward.model.handoff import Item
from onward.model.record import replace
from onward.project.config import load_config
from onward.project.root import Folder, open_project

__all__ = ["Saved", "save"]


def save(
    summary: str = "",
    *,
    project: Folder = ".",
    agent: str = "",
    session: str = "",
    host: str = "",
    active: Sequence[str] = (),
    pending: Sequence[str] = (),
    done: Sequence[str] = (),
    blocked: Pairs = (),
    decided: Sequence[str] = (),
    rejected: Pairs = (),
    constraints: Sequence[str] = (),
    platforms: Pairs = (),
    crons: Pairs = (),
    verify: str = "",
    closes: Sequence[str] = (),
    goal: str = "",
    questions: Sequence[str] = (),
    findings: Sequence[str] = (),
    scope: str = "project",
    until: str = "",
    keep: bool = False,
    order: Sequence[str] = (),
) -> Saved:
    """Save what has changed. What is left out stays as it was.

    New tasks follow one another as active, pending, blocked, unless `order` lists their names otherwise.
    """
    items = [
        *_one_item("goal", as_text(goal, "goal")),
        *_items("task", as_texts(pending, "pending"), "pending"),
        *_items("task", as_texts(active, "active"), "active"),
        *_detailed_items("task", as_pairs(blocked, "blocked"), "blocked"),
        *_items("task", as_texts(done, "done"), "done"),
        *_items("decision", as_texts(decided, "decided")),
        *_detailed_items("rejected", as_pairs(rejected, "rejected")),
        *_items("finding", as_texts(findings, "findings")),
        *_items("question", as_texts(questions, "questions")),
        *_items("constraint", as_texts(constraints, "constraints")),
        *_detailed_items("platform", as_pairs(platforms, "platforms")),
        *_detailed_items("cron", as_pairs(crons, "crons")),
        *_one_item("verify", as_text(verify, "verify")),
    ]
    draft = make_draft(
        as_text(summary, "summary"),
        as_text(agent, "agent"),
        items,
        as_texts(closes, "closes"),
        scope=as_text(scope, "scope").strip().lower(),
        until=as_text(until, "until"),
        order=as_texts(order, "order"),
    )
    found = open_project(project)
    evidence = gather_evidence(found, draft.summary, is_work=bool(draft.summary or draft.items))
    if not evidence.branch and any(item.scope for item in draft.items):
        raise UsageError("--scope branch needs a branch, and none is checked out", "leave it out")
    with writing(found, as_text(session, "session"), as_text(host, "host"), evidence) as writer:
        return _write(writer, draft, keep=keep)


def _one_item(kind: str, name: str) -> list[Item]:
    return [Item(kind=kind, name=name)] if name else []


def _items(kind: str, names: Sequence[str], status: str = "") -> list[Item]:
    return [Item(kind=kind, name=name, status=status) for name in names]


def _detailed_items(kind: str, pairs: Sequence[tuple[str, str]], status: str = "") -> list[Item]:
    return [Item(kind=kind, name=name, status=status, detail=detail) for name, detail in pairs]


def _write(writer: Writer, draft: Draft, *, keep: bool) -> Saved:
    blank = writer.blank()
    role = draft.agent or blank.agent
    if draft.summary and not (role or blank.job) and load_config(writer.project).require_agent:
        raise UsageError("This project asks each note for a role", "add one, such as --agent implementer")
    targets = writer.find_all(draft.closes)
    if not (draft.summary or draft.items or targets):
        return Saved(handoff=None, advice=writer.advice)
    succession = Succession(writer)
    free = succession.without_held_tasks(draft.items, targets)
    past = succession.past_goals(free)
    items, replaced = succession.resolve(free, targets)
    handoff = replace(blank, agent=role, summary=draft.summary, items=items, past_goals=past)
    targets += replaced
    handoff.items, slips = without_slips(writer.state, handoff, targets)
    writer.advice += slips
    if not (handoff.summary or handoff.items or targets):
        return Saved(handoff=None, advice=writer.advice)
    if not keep:
        targets += implied_targets(writer, succession.view.named, handoff, replaced)
    writer.advice += about_items(writer.state, handoff, targets)
    writer.advice += draft.advice
    if handoff.summary:
        writer.advice += advise(handoff.summary, load_config(writer.project))
    saved = writer.write(handoff, targets)
    return replace(saved, advice=[*saved.advice, *about_goals(writer.state, handoff)])
