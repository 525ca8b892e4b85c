"""Which of a remote's refs is this project's. Projects that share a remote must never mix their handoffs.

The first project to sync has the plain ref, and each later one a ref that is named for its first commit.
Clones of one template have the same first commit, so a first sync compares origins too.
"""

import re
from contextlib import suppress

from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES, DamagedHandoff, decode
from onward.model.ids import digest
from onward.model.text import one_line
from onward.project import git
from onward.project.root import Project
from onward.project.store.handoff_files import stored_names
from onward.redact import redact, safe_line
from onward.sync import ref_history
from onward.sync.remote import PROJECT_REFS, SEEN_REF, SyncRef, TreeEntry

_SAMPLED_HANDOFFS = 200


class OtherOriginError(OnwardError):
    """Only a person can tell a fork or a moved repository from another project."""


def open_ref(project: Project, remote: str, join: bool | None) -> tuple[SyncRef, str]:
    """This project's ref on the remote, fetched, and its commit: empty if there is no such ref yet.

    `join` is the user's word on handoffs from another origin: take them, keep apart, or None if not asked.
    """
    ref = SyncRef(project.root, remote, git.lineage(project), address_of(project, "origin"))
    tips = ref.advertised()
    former = ref_history.ref_used(project, redact(remote))
    apart = f"{PROJECT_REFS}origin-{digest((ref.origin or project.common_dir).encode(errors='replace'))}"
    if not join and former.startswith(f"{PROJECT_REFS}origin-"):
        ref.name = former
    elif join is False or (apart in tips and not join and not former):
        ref.name = apart
    else:
        tip = _open_by_history(project, remote, ref, tips)
        if tip and not join and former != ref.name:
            _refuse_other_origin(project, remote, ref, tip)
        return ref, tip
    return ref, ref.fetch(tips)


def _open_by_history(project: Project, remote: str, ref: SyncRef, tips: dict[str, str]) -> str:
    """Point the ref at the handoffs of projects with our first commit, and fetch it."""
    if PROJECT_REFS + ref.lineage not in tips:
        tip = ref.fetch(tips)
        named = ref.lineages(tip)
        if not tip or ref.lineage in named or _is_ours(project, remote, ref, tip, is_named=bool(named)):
            return tip
        if not (named and ref.lineage):
            raise OnwardError(
                f"{ref.name} on that remote seems to be another project's, so nothing was exchanged",
                "use another remote or, if it is this project's, fetch its handoffs' commits first",
            )
    ref.name = PROJECT_REFS + ref.lineage
    return ref.fetch(tips)


def _refuse_other_origin(project: Project, remote: str, ref: SyncRef, tip: str) -> None:
    origins = ref.origins(tip)
    if ref.origin in origins:
        return
    if not origins:  # its writers had none, or did not say
        if address_of(project, remote) == ref.origin:
            return
        held = set(stored_names(project.private("handoffs")))
        commits = _commits_of(ref, [entry for entry in ref.entries(tip) if entry.name not in held])
        if not commits or _has_any(project, commits):
            return
    git.run(project.root, "update-ref", "-d", SEEN_REF)  # so that git may prune what was fetched
    theirs = safe_line(origins[0]) if origins else "an unknown origin"
    raise OtherOriginError(
        f"The handoffs on {redact(remote)} were saved under {theirs}, and this clone's origin is "
        f"{ref.origin or 'not set'}, so nothing was exchanged",
        "sync again with --join if both are one project, or else with --separate",
    )


def address_of(project: Project, remote: str) -> str:
    """Where a remote is, spelt alike for SSH and HTTPS and without credentials. Empty for no such remote."""
    url = git.text(project.root, "ls-remote", "--get-url", "--", remote)
    if url == "origin":
        return ""
    place = re.sub(r"^(?:[\w+]+://)?(?:[^/]*@)?", "", url.partition("?")[0])
    place = re.sub(r":(?:\d+/|/)?", "/", place, count=1)
    return redact(one_line(place.rstrip("/").removesuffix(".git"))).lower()


def _is_ours(project: Project, remote: str, ref: SyncRef, tip: str, *, is_named: bool) -> bool:
    """For a ref from before projects were named, a shallow clone, or a history that was rewritten."""
    entries = ref.entries(tip)
    held = set(stored_names(project.private("handoffs")))
    if any(entry.name in held for entry in entries):
        return True
    if _holds_our_code(project, remote, ref.lineage):
        return True
    commits = _commits_of(ref, entries)
    if not commits:
        return not is_named
    return _has_any(project, commits)


def _commits_of(ref: SyncRef, entries: list[TreeEntry]) -> set[str]:
    """The commits at which the newest of these handoffs were saved."""
    commits = set()
    readable = [entry for entry in entries if 0 < entry.size <= MAX_BYTES]
    for _, data in ref.read(readable[-_SAMPLED_HANDOFFS:]):
        with suppress(DamagedHandoff):
            commits.add(decode(data).commit)
    return commits - {""}


def _has_any(project: Project, commits: set[str]) -> bool:
    hashes = [commit for commit in commits if git.is_hash(commit)]
    return bool(hashes and git.text(project.root, "rev-list", "--ignore-missing", "-n1", *hashes, "--"))


def _holds_our_code(project: Project, remote: str, first_commit: str) -> bool:
    """Having branches is not enough: a repository that is shared for handoffs may have a README."""
    listing = ("for-each-ref", "--count=100", "--format=%(objectname)", f"refs/remotes/{remote}/")
    tips = git.text(project.root, *listing).split()
    ours = first_commit or git.head(project).commit
    return bool(ours and tips and git.text(project.root, "merge-base", ours, *tips))
