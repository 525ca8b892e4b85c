"""`onward why`: the decisions, findings, dead ends and sessions that concern a file."""

import os
import time
from collections.abc import Sequence
from os import PathLike

from onward.hosts.registry import title_of
from onward.mentions.table import Mentions, has_changed
from onward.model.errors import OnwardError, UsageError
from onward.model.record import Record
from onward.model.text import one_line
from onward.model.times import ago, from_iso, to_iso
from onward.model.wording import fit
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions.digests import sessions_that_edited
from onward.sessions.scan import recover
from onward.system.files import is_within

_SESSIONS_SHOWN = 10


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
    recover(found, load_state(found).state, time.time(), asking=None, quick=False)
    sessions = [
        EditingSession(
            id=each.id,
            host=each.host,
            session=each.session,
            title=each.title,
            timestamp=to_iso(each.time),
            branch=each.branch,
        )
        for each in sessions_that_edited(found, relative)
    ]
    rejected, findings, decisions = (
        [reason for reason in reasons if reason.kind == kind] for kind in ("rejected", "finding", "decision")
    )
    return Reasons(
        path=relative, rejected=rejected, findings=findings, decisions=decisions, sessions=sessions
    )


def describe(reasons: Reasons, now: float) -> str:
    """The reasons as text, for a person or an agent."""

    def when(each: Reason | EditingSession) -> str:
        return ago(from_iso(each.timestamp), now) + (f" on {fit(each.branch, 40)}" if each.branch else "")

    lines = [
        f"{each.label}: {': '.join(filter(None, (each.name, each.detail)))}\n"
        f"  {', '.join(filter(None, (each.user, when(each))))}; "
        f"the file {'has changed' if each.changed else 'is unchanged'} since"
        for each in (*reasons.rejected, *reasons.findings, *reasons.decisions)
    ]
    lines += [
        f"Edited by [{each.id}], {title_of(each.host)}, {when(each)}: {fit(each.title, 100)}".removesuffix(
            ": "
        )
        for each in reasons.sessions[:_SESSIONS_SHOWN]
    ]
    if (more := len(reasons.sessions) - _SESSIONS_SHOWN) > 0:
        lines.append(f"And by {more} more: --json lists them.")
    return (
        "\n".join(lines) or f"Nothing saved names {one_line(reasons.path)}, and no recent session edited it."
    )


def _relative(project: Project, path: str, folder: str) -> str:
    """A path as typed in this folder, else as seen from the named folder or the project's root."""
    if not path.strip() or "\0" in path:
        raise UsageError("The path is empty or not valid", "name a file")
    guesses = [os.path.realpath(os.path.join(base, path)) for base in (".", folder, project.root)]
    if not (inside := [guess for guess in guesses if is_within(guess, project.root)]):
        raise OnwardError(f"{path} is outside {project.root}", "name a file in the project")
    chosen = next(filter(os.path.exists, inside), inside[0])
    if os.path.isdir(chosen):
        raise UsageError(f"{path} is a folder", "name a file")
    return project.relative(chosen)
