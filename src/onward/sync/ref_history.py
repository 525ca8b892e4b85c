"""Forgotten handoffs that a sync ref's history still holds, and how to be rid of them."""

import shlex

from onward.model.ids import short
from onward.project import git
from onward.project.config import load_config
from onward.project.root import Project
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, stored_names
from onward.redact import redact
from onward.sync.remote import REF, SEEN_REF
from onward.system import files

_RECORD = "sync-remotes"


def remember_remote(project: Project, remote: str, ref: str) -> None:
    """Note where handoffs have gone, with the ref's commit there: any of them may need forgetting."""
    known, now = files.read_cache(project.private(_RECORD)) or {}, [ref, seen(project)]
    if known.get(remote) != now:
        files.write_cache(project.private(_RECORD), {**known, remote: now})


def seen(project: Project) -> str:
    """The commit of the sync ref as this clone last saw it."""
    return git.ask(project.root, "rev-parse", "-q", "--verify", SEEN_REF)


def remotes(project: Project) -> dict[str, list[str]]:
    """Each remote that this clone has synced with: its ref there, and that ref's commit when last seen."""
    if recorded := files.read_cache(project.private(_RECORD)):
        return dict(recorded)
    # The first release kept no record.
    tip = seen(project) if project.git_dir else ""
    return {redact(load_config(project).sync_remote): [REF, tip]} if tip else {}


def holders(project: Project, name: str) -> list[tuple[str, str]]:
    """Each remote, with its ref, whose history held this file at the last sync."""
    return [
        (remote, ref)
        for remote, (ref, tip) in remotes(project).items()
        # A commit that git has pruned since may have held it.
        if tip and (_touches(project, [tip], [name]) or not _has(project, tip))
    ]


def forgotten_in_history(project: Project, since: str) -> list[str]:
    """The forgotten handoffs that the ref's history has gained or dropped since that commit."""
    tombstones = [
        name for name in stored_names(project.private("handoffs")) if name.endswith(TOMBSTONE_SUFFIX)
    ]
    names = [name.replace(TOMBSTONE_SUFFIX, ".json") for name in tombstones]
    touched = _touches(project, [SEEN_REF, *([f"^{since}"] if since else [])], names) if names else set()
    return sorted(short(name.partition("/")[2]) for name in touched)


def reset_advice(remote: str, ref: str) -> str:
    """How to start a ref's history afresh."""
    return f"once every machine has synced, run `{delete_command(remote, ref)}` and sync again"


def delete_command(remote: str, ref: str) -> str:
    """The command that deletes a remote's ref."""
    return f"git push {shlex.quote(remote)} --delete {ref}"


def _touches(project: Project, commits: list[str], names: list[str]) -> set[str]:
    months = {name.partition("/")[0] for name in names}
    listed = git.ask(
        project.root, "log", "--format=", "--name-only", "--no-renames", *commits, "--", *months, timeout=60
    )
    return set(listed.split()).intersection(names)


def _has(project: Project, commit: str) -> bool:
    return bool(git.ask(project.root, "rev-parse", "-q", "--verify", f"{commit}^{{commit}}"))
