"""Choosing a project's ref on a remote, so that projects which share one never take each other's handoffs.

The first project to sync has the plain ref, which also names it. Each later one gets a ref of its own.
"""

import re
from contextlib import suppress

from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES
from onward.model.handoff_format import DamagedHandoff, decode
from onward.project import git
from onward.project.identity import lineage
from onward.project.root import Project
from onward.project.store.handoff_files import stored_names
from onward.sync.remote import PROJECT_REFS, REF, SyncRef

_SAMPLED_HANDOFFS = 200


def open_ref(project: Project, remote: str) -> tuple[SyncRef, str]:
    """This project's ref on the remote, fetched, and its commit: empty if there is no such ref yet."""
    ref = SyncRef(project.root, remote, lineage(project))
    tips = ref.advertised()
    if PROJECT_REFS + ref.lineage not in tips:
        tip = ref.fetch(tips)
        named = ref.lineages(tip)
        if not tip or ref.lineage in named or _is_ours(project, remote, ref, tip, is_named=bool(named)):
            return ref, tip
        if not (named and ref.lineage):
            raise OnwardError(
                f"{REF} on that remote seems to be another project's, so nothing was exchanged",
                "use another remote or, if it is this project's, fetch its handoffs' commits first",
            )
    ref.name = PROJECT_REFS + ref.lineage
    return ref, ref.fetch(tips)


def _is_ours(project: Project, remote: str, ref: SyncRef, tip: str, *, is_named: bool) -> bool:
    """For a ref from before projects were named, a shallow clone, or a history that was rewritten."""
    entries = ref.entries(tip)
    held = set(stored_names(project.private("handoffs")))
    if any(entry.name in held for entry in entries):
        return True
    if _holds_our_code(project, remote, ref.lineage):
        return True
    commits = set()
    for _, data in ref.read([entry for entry in entries if 0 < entry.size <= MAX_BYTES][-_SAMPLED_HANDOFFS:]):
        with suppress(DamagedHandoff):
            commits.add(decode(data).commit)
    return _has_any(project, commits) if commits - {""} else not is_named


def _holds_our_code(project: Project, remote: str, first_commit: str) -> bool:
    """Having branches is not enough: a repository that is shared for handoffs may have a README."""
    listing = ("for-each-ref", "--count=100", "--format=%(objectname)", f"refs/remotes/{remote}/")
    tips = git.ask(project.root, *listing).split()
    return bool(tips and git.ask(project.root, "merge-base", first_commit or "HEAD", *tips))


def _has_any(project: Project, commits: set[str]) -> bool:
    hashes = [commit for commit in commits if re.fullmatch(r"[0-9a-f]{40,64}", commit)]
    return bool(hashes and git.ask(project.root, "rev-list", "--ignore-missing", "-n1", *hashes, "--"))
