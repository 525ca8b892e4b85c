"""Forgotten handoffs that a sync ref's history still holds, and how to be rid of them."""

import json
import shlex

from onward.migrations import project as migrations
from onward.model.ids import short
from onward.project import git
from onward.project.config import load_config
from onward.project.history import has_commit
from onward.project.root import Project
from onward.project.store.handoff_files import forgotten_among, stored_names
from onward.redact import redact
from onward.sync.remote import REF, SEEN_REF
from onward.system import files

_RECORD = "sync-remotes.json"


def remember_remote(project: Project, remote: str, ref: str) -> None:
    """Note where handoffs have gone, with the ref's commit there: any of them may need forgetting."""
    known = _recorded(project)
    latest = [ref, seen(project)]
    if known.get(remote) != latest:
        files.write_atomically(project.private(_RECORD), json.dumps({**known, remote: latest}), mode=0o600)


def ref_used(project: Project, remote: str) -> str:
    """The ref that this clone last synced with on a remote. Empty before its first sync there."""
    ref, _tip = _recorded(project).get(remote, ["", ""])
    return ref


def seen(project: Project) -> str:
    """The commit of the sync ref as this clone last saw it."""
    return git.text(project.root, "rev-parse", "-q", "--verify", SEEN_REF)


def remotes(project: Project) -> dict[str, list[str]]:
    """Each remote that this clone has synced with: its ref there, and that ref's commit when last seen."""
    recorded = _recorded(project)
    if recorded or not project.git_dir:
        return recorded
    # A sync may have pushed and then been cut short, before it kept a record.
    tip = seen(project)
    return {redact(load_config(project).sync_remote): [REF, tip]} if tip else {}


def holders(project: Project, name: str) -> list[tuple[str, str]]:
    """Each remote, with its ref, whose history may have held this file at the last sync."""
    found = []
    for remote, (ref, tip) in remotes(project).items():
        # A commit that git has pruned since may have held it.
        if tip and (not has_commit(project.root, tip) or _touched(project, [tip], {name})):
            found.append((remote, ref))
    return found


def forgotten_in_history(project: Project, since: str) -> list[str]:
    """The forgotten handoffs that the ref's history has gained or dropped since that commit."""
    names = forgotten_among(stored_names(project.private("handoffs")))
    if not names or not seen(project):
        return []
    revisions = [SEEN_REF, f"^{since}"] if since else [SEEN_REF]
    return sorted(short(name.partition("/")[2]) for name in _touched(project, revisions, names))


def reset_advice(remote: str, ref: str) -> str:
    """How to start a ref's history afresh."""
    return f"once every machine has synced, run `{delete_command(remote, ref)}` and sync again"


def delete_command(remote: str, ref: str) -> str:
    """The command that deletes a remote's ref."""
    return f"git push {shlex.quote(remote)} --delete {ref}"


def _touched(project: Project, revisions: list[str], names: set[str]) -> set[str]:
    months = {name.partition("/")[0] for name in names}
    options = ("--format=", "--name-only", "--no-renames")
    return names.intersection(git.paths(project.root, "log", *options, *revisions, "--", *months, timeout=60))


def _recorded(project: Project) -> dict[str, list[str]]:
    try:
        return dict(json.loads(files.read_bytes(project.private(_RECORD))))
    except (OSError, ValueError, TypeError):
        return migrations.sync_remotes(project.private())
