"""From a digest to what others read: the session's card, and its account of what is unsaved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onward.model.text import clip
from onward.project.root import Project
from onward.sessions.account import passages, phrases, salience
from onward.sessions.account.card import Card
from onward.sessions.account.digest import Digest, Event, text_of
from onward.sessions.account.standing import Standing
from onward.system.files import is_within

# The fields of a card that come from reading the transcript, and not from the digest.
READING = ("handle", "host", "session", "path", "stamp", "read_at", "modified", "subagents")
_FILES = 20
_UNCOMMITTED = 12
_REQUESTS = 12
_STEPS = 8
_TITLES = 3


def describe(
    digest: Digest, project: Project, saved: float, reading: dict[str, Any]
) -> tuple[Card | None, dict[str, Any]]:
    """A session's card, unless it did no work, and what is stored beside its digest."""
    roots = project.work_trees()
    whole = Standing(digest, 0, roots)
    unsaved = Standing(digest, saved, roots) if saved else whole
    has_unsaved = unsaved.is_work()
    if not (has_unsaved or whole.is_work()) or _is_aside(whole, roots):
        return None, {}
    is_read = bool(reading["stamp"])
    card = Card(
        **reading,
        saved=saved,
        time=whole.time() if is_read else reading["modified"],
        titles=titles(unsaved if has_unsaved else whole),
        root=max((root for root in roots if is_within(digest.about.folder, root)), key=len, default=""),
        folders=digest.folders,
        branch=digest.last("branch").text.removeprefix("HEAD"),
        stop=whole.stop if is_read else "",
        has_unsaved=has_unsaved,
        loose_ends=unsaved.loose_ends(),
        uncommitted=unsaved.uncommitted[:_UNCOMMITTED],
        plan=digest.last("plan").text,
        outcome=_outcome(unsaved),
        clock=digest.clock,
        inherited_until=digest.inherited_until,
    )
    return card, {"edits": whole.edits, "account": details(unsaved) if has_unsaved else {}}


def _is_aside(standing: Standing, roots: list[str]) -> bool:
    """Whether a fork only asked something on the side, and leaves the work to the session that it copied."""
    digest = standing.digest
    if not digest.inherited_until or standing.stop not in ("finished", "replied", "interrupted"):
        return False
    return not Standing(digest, digest.about.began - 1, roots).is_work()


def details(standing: Standing, *, is_own: bool = False) -> dict[str, Any]:
    """The fields of an Unsaved that a card lacks. After a compaction, a session has its host's summary."""
    typed = [request for request in standing.guiding_requests() if request.state != "answer"]
    requests = [clip(text_of(request), 400) for request in [*typed[:1], *typed[1:][-_REQUESTS:]]]
    failing = [*(check.text for check in standing.failing), standing.failed_command]
    return {
        "first_request": requests[0] if requests else "",
        "last_request": requests[-1] if requests else "",
        "requests": list(dict.fromkeys(requests)) if is_own else [],
        "last_reply": clip(text_of(standing.said[-1]), 320) if standing.said else "",
        "plan": (standing.open_steps or _written_steps(standing))[:_STEPS],
        "files": list(standing.edits)[:_FILES],
        "failing_command": failing[0],
        "passages": passages.ranked(standing, with_summary=not is_own),
    }


def titles(standing: Standing) -> list[str]:
    """Names for a session, the best first. The others serve when another session has the same."""
    found: dict[str, None] = {}
    for text in filter(None, _namings(standing)):
        if title := phrases.title(text):
            found[title] = None
        if len(found) == _TITLES:
            break
    return list(found)


def _namings(standing: Standing) -> Iterator[str]:
    typed = [request for request in standing.requests if request.state in ("said", "queued", "command")][:8]
    asked = [_command_of(request) + "\n".join(s for s, _ in request.sentences[:3]) for request in typed]
    telling = [text for text in asked if not phrases.is_chore(text)]
    plan = standing.plan
    yield "" if standing.since and telling else standing.digest.about.title
    yield plan.text if plan and (not typed or plan.time < typed[0].time) else ""
    yield from telling[:1]
    yield plan.text if plan else ""
    yield from (commit.text for commit in standing.commits[-1:])
    yield from telling[1:]
    if names := [path.rpartition("/")[2] for path in standing.edits]:
        yield f"Work on the file {names[0]}"
    yield from asked
    yield from (text_of(said) for said in standing.said[-1:])


def _command_of(request: Event) -> str:
    """A slash command says what its arguments are for, unless it only opens a session."""
    is_telling = request.state == "command" and not request.detail.endswith("session-start")
    return f"{request.detail} " * is_telling


def _written_steps(standing: Standing) -> list[str]:
    """Without a task list nothing tells which of a plan's steps are done, short of a commit."""
    if (
        standing.steps
        or not standing.plan
        or any(commit.time > standing.plan.time for commit in standing.commits)
    ):
        return []
    return [clip(text, 120) for text, _ in standing.plan.sentences if salience.is_numbered(text)]


def _outcome(standing: Standing) -> str:
    if made := [link for link in standing.digest.of("pull request", standing.since) if link.detail]:
        return f"PR #{made[-1].text}"
    return "committed" if standing.commits or standing.edits else ""
