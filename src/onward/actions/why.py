"""`onward why`: the decisions, findings, dead ends and sessions that concern a file."""

import os
import time
from collections.abc import Sequence
from os import PathLike

from onward.hosts.registry import title_of
from onward.mentions.items import Mentions, has_changed
from onward.model.errors import OnwardError, UsageError
from onward.model.record import Record
from onward.model.text import clip, one_line
from onward.model.times import ago, from_iso, to_iso
from onward.model.wording import fit
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions.recovery import read_digests
from onward.system.files import is_within

_REASONS_SHOWN = 20
_SESSIONS_SHOWN = 10
_TEXT_BYTES = 300


class Reason(Record):
    """A saved item that names the file, or a symbol that it defines."""

    id: str
    kind: str
    label: str
    name: str
    detail: str
    timestamp: str
    user: str
    branch: str
    changed: bool  # the file, since this was saved


class EditingSession(Record):
    """A recent session that edited the file."""

    id: str
    host: str
    session: str
    title: str
    timestamp: str
    branch: str


class Reasons(Record):
    """What is known about one file. Each list is newest first."""

    path: str  # relative to the project
    rejected: Sequence[Reason]
    findings: Sequence[Reason]
    decisions: Sequence[Reason]
    sessions: Sequence[EditingSession]


def why(path: str | PathLike[str], *, project: Folder = ".") -> Reasons:
    """What earlier sessions saved about a file, and which ones edited it. The file may be gone."""
    found = find_project(project)
    relative = _relative(found, os.fspath(path), os.fspath(project))
    mentions = Mentions(found)
    reasons = [
        Reason(
            id=each.id,
            kind=each.kind,
            label=each.label,
            name=each.name,
            detail=each.detail,
            timestamp=to_iso(each.time),
            user=each.user,
            branch=each.branch,
            changed=has_changed(found, each, relative),
        )
        for each, keys in mentions.candidates(relative)
        if mentions.means(each, keys, relative)
    ]
    digests = read_digests(found, load_state(found).state, time.time())
    sessions = [
        EditingSession(
            id=f"u{card.handle}",
            host=card.host,
            session=card.session,
            title=card.title,
            timestamp=to_iso(card.time),
            branch=card.branch,
        )
        for card in digests.newest_first()
        if relative in card.edits
    ]
    return Reasons(
        path=relative,
        rejected=[reason for reason in reasons if reason.kind == "rejected"],
        findings=[reason for reason in reasons if reason.kind == "finding"],
        decisions=[reason for reason in reasons if reason.kind == "decision"],
        sessions=sessions,
    )


def describe(reasons: Reasons, now: float) -> str:
    """The reasons as text, for a person or an agent."""
    lines = []
    items = [*reasons.rejected, *reasons.findings, *reasons.decisions]
    for reason in items[:_REASONS_SHOWN]:
        detail = f": {clip(reason.detail, _TEXT_BYTES)}" if reason.detail else ""
        author = f"{reason.user}, " if reason.user else ""
        change = "has changed" if reason.changed else "is unchanged"
        lines.append(f"{reason.label}: {clip(reason.name, _TEXT_BYTES)}{detail}")
        lines.append(f"  {author}{_when_and_where(reason, now)}; the file {change} since")
    if len(items) > _REASONS_SHOWN:
        lines.append(f"And {len(items) - _REASONS_SHOWN} more: --json lists them.")
    for session in reasons.sessions[:_SESSIONS_SHOWN]:
        title = f": {fit(session.title, 100)}" if session.title else ""
        lines.append(
            f"Edited by [{session.id}], {title_of(session.host)}, {_when_and_where(session, now)}{title}"
        )
    if len(reasons.sessions) > _SESSIONS_SHOWN:
        lines.append(f"And by {len(reasons.sessions) - _SESSIONS_SHOWN} more: --json lists them.")
    if not lines:
        return f"Nothing saved names {one_line(reasons.path)}, and no recent session edited it."
    return "\n".join(lines)


def _when_and_where(event: Reason | EditingSession, now: float) -> str:
    when = ago(from_iso(event.timestamp), now)
    return f"{when} on {fit(event.branch, 40)}" if event.branch else when


def _relative(project: Project, path: str, folder: str) -> str:
    """A path as typed in this folder, else as seen from the named folder or the project's root."""
    if not path.strip() or "\0" in path:
        raise UsageError("The path is empty or not valid", "name a file")
    guesses = [os.path.realpath(os.path.join(base, path)) for base in (".", folder, project.root)]
    inside = [guess for guess in guesses if is_within(guess, project.root)]
    if not inside:
        raise OnwardError(f"{path} is outside {project.root}", "name a file in the project")
    existing = [guess for guess in inside if os.path.exists(guess)]
    chosen = existing[0] if existing else inside[0]
    if os.path.isdir(chosen):
        raise UsageError(f"{path} is a folder", "name a file")
    return project.relative(chosen)
