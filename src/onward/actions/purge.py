"""`onward purge`: remove what onward keeps, and nothing that the user wrote or git tracks."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onward.documents.catalog import HISTORY_VIEW, NOTES_VIEW, places
from onward.documents.history import PREAMBLE, own_lines
from onward.documents.line_scanner import split_lines
from onward.documents.table import EMPTY_SECTION, remove_rows
from onward.erase import erase_sessions, hidden_digests, tracked_files, work_trees
from onward.index import maintenance, rules
from onward.index.conversations import roots_with_text
from onward.index.maintenance import Choice, Held, every_project
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import ID_PATTERN
from onward.model.ids import short
from onward.model.record import Record
from onward.project import git
from onward.project.root import OPT_IN, Folder, Project, find_project
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, stored_names
from onward.project.store.inbox import take_in
from onward.sessions import store
from onward.sessions.digests import Digests
from onward.sessions.ownership import Claim, folders_of, identities_of, sessions_of
from onward.sessions.privacy import has_transcript, mark_purged
from onward.sessions.store import Session
from onward.sync import ref_history
from onward.sync.remote import SEEN_REF
from onward.system import files
from onward.system.user_dirs import config_path, data_path

_USERS_OWN = "you wrote it, or part of it"
_WRITTEN_BY_ONWARD = re.compile(
    rf"\.onward/((handoffs/)?\.gitignore|handoffs/[0-9-]+/{ID_PATTERN}(\.forgotten)?\.json|(.*/)?\..*\.[0-9a-f]{{8}}\.tmp)"
)
_KEPT_IN_THE_DATA_FOLDER = {
    "receipts": "`onward disconnect` needs it, and then removes it",
    "private": "it holds no text, and keeps private sessions out of a new index",
    "forgotten": "it holds no text, and keeps what you forgot out of a new index",
    "remembered": "it holds no text, and keeps out what private sessions wrote in a host's memory",
    "purged": "it holds no text, and keeps purged sessions out of a new index; delete it to let them in",
}


class Purged(Record):
    """What a purge removed or, until it is `done`, would remove."""

    projects: list[str]
    removed: list[str]  # files
    kept: dict[str, str]  # a path or a remote's ref: why
    done: bool = False
    sessions: int = 0  # of which onward holds text
    last_sessions: Sequence[str] = ()  # the ids of those whose transcripts are gone
    last_handoffs: Sequence[str] = ()  # and of the handoffs that were neither committed nor synced


def purge(
    *,
    project: Folder = ".",
    all_projects: bool = False,
    yes: bool = False,
    not_opted_in: bool = False,
    excluded: bool = False,
) -> Purged:
    """List what onward keeps for this project, or on this machine. Only with `yes` is it removed.

    `not_opted_in` means only what the index holds of the projects that have not opted in, and `excluded`
    only what is still held of excluded folders.
    """
    if [all_projects, not_opted_in, excluded].count(True) > 1:
        raise UsageError("--all, --not-opted-in and --excluded each choose what goes", "give only one")
    here = find_project(project)
    if not_opted_in:
        return _purge_text(maintenance.not_opted_in, [], yes=yes)
    if excluded:
        return _purge_excluded(here, yes=yes)
    return _purge_projects(here, all_projects=all_projects, yes=yes)


def _purge_projects(here: Project, *, all_projects: bool, yes: bool) -> Purged:
    projects = every_project(here) if all_projects else [here]
    choice = roots_with_text if all_projects else maintenance.of_project(here)
    held: list[Held] = []
    with suppress(OnwardError):  # a damaged or newer index must not stand in the way of uninstalling
        held = maintenance.held(choice)
    digested = []
    for each in projects:
        digested += [Session(host=whose[0], id=whose[1]) for whose in Digests(each).whose()]

    purged = _tally(held, digested, yes=yes)
    plan = _plan(projects, all_projects)
    trees = [tree for each in projects for tree in folders_of(each)]
    folders = filter(None, purged.projects) if all_projects else ()
    others = [folder for folder in folders if not any(files.is_within(folder, tree) for tree in trees)]
    purged.projects = [each.root for each in projects] + others
    purged.removed = [path for path, why in plan.items() if not why]
    purged.kept = {path: why for path, why in plan.items() if why} | _sync_refs(projects)
    purged.last_handoffs = _last_handoffs(projects, plan, held)
    if not yes:
        return purged

    indexed = [Session(host=each.host, id=each.name) for each in held if each.kind == "session"]
    _keep_out([*indexed, *digested, *_sessions_in(projects)])
    identities = identities_of(here)  # a plain folder's is lost with its files
    if not all_projects:
        maintenance.erase_chosen(choice)
    _remove(projects, plan)
    # And what hooks wrote until the opt-in was gone.
    _remove(projects, _plan(projects, all_projects) | purged.kept)
    store.remove_projects(identities)  # last, since its work trees are found by that record
    return purged


def _purge_text(choice: Choice, digested: list[Session], *, yes: bool) -> Purged:
    held = maintenance.held(choice)
    purged = _tally(held, digested, yes=yes)
    purged.last_handoffs = _last_handoffs([], {}, held)
    if yes:
        maintenance.erase_chosen(choice)
    return purged


def _purge_excluded(here: Project, *, yes: bool) -> Purged:
    digested = []
    for project in every_project(here):
        digested += hidden_digests(project)
    purged = _purge_text(rules.excluded_roots, digested, yes=yes)
    if yes:
        _keep_out([each for each in digested if not has_transcript(each.host, each.id)])
        erase_sessions(here)
    return purged


def _tally(held: list[Held], digested: list[Session], *, yes: bool) -> Purged:
    """Count the sessions that the index and the digests hold, and name those that exist nowhere else."""
    indexed = [each for each in held if each.kind == "session"]
    is_last = {each.id: each.is_only_copy for each in indexed}
    for session in digested:
        if session.handle not in is_last:
            is_last[session.handle] = not has_transcript(session.host, session.id)
    return Purged(
        projects=sorted({each.folder for each in indexed}),
        removed=[],
        kept={},
        done=yes,
        sessions=len(is_last),
        last_sessions=[handle for handle in is_last if is_last[handle]],
    )


def _last_handoffs(projects: list[Project], plan: dict[str, str], held: list[Held]) -> list[str]:
    """The short ids of the handoffs that no commit, sync ref or file would hold afterwards."""
    going = {f"{each.name}.json" for each in held if each.kind == "handoff" and each.is_only_copy}
    staying: set[str] = set()
    for path, why in plan.items():
        if Path(path).parent.parent.name == "handoffs" and path.endswith(".json"):
            names = staying if why else going
            names.add(os.path.basename(path))
    for project in projects:
        staying.update(_handoffs_in_git(project))
    last = [name for name in sorted(going - staying) if not name.endswith(TOMBSTONE_SUFFIX)]
    return [short(name.removesuffix(".json")) for name in last]


def _handoffs_in_git(project: Project) -> set[str]:
    """The names of the handoff files on any branch, and in the sync ref as it was last seen."""
    if not project.git_dir:
        return set()
    names = git.paths(project.root, "log", "--all", "--format=", "--name-only", "--", ".onward/handoffs")
    if ref_history.seen(project):
        names += git.paths(project.root, "ls-tree", "-r", "--name-only", SEEN_REF)
    return {os.path.basename(name) for name in names}


def _sessions_in(projects: list[Project]) -> list[Session]:
    """All the sessions of these projects so far, even those that nothing has read yet."""
    sessions = []
    for project in projects:
        sessions += sessions_of(project)
        sessions += [Session(host=each.host, id=each.session) for each in Claim(project).transcripts()]
    return sessions


def _keep_out(sessions: list[Session]) -> None:
    """Mark them, or the next search would read their transcripts again."""
    for host, session in {(each.host, each.id) for each in sessions}:
        mark_purged(host, session)


def _plan(projects: list[Project], is_all: bool) -> dict[str, str]:
    """Each file, with why it stays if it does, in an order of removal that is safe to interrupt.

    A project's opt-in goes after its other files, so that a second purge still finds those.
    """
    entries: dict[str, str] = {}
    for project in projects:
        entries.update(_project_files(project))
    plan = {path: entries[path] for path in sorted(entries, key=_lateness)}
    if is_all:
        plan.update(_machine_files())
    return plan


def _lateness(path: str) -> int:
    return {".gitignore": 1, OPT_IN: 2}.get(os.path.basename(path), 0)


def _project_files(project: Project) -> dict[str, str]:
    trees = work_trees(project)
    for tree in trees:
        take_in(tree)  # what a sandboxed save left in a subfolder
    plan = {}
    if project.common_dir:
        for path in _below(project.private()):
            plan[str(path)] = _why_kept(path, project.private())
        for tombstone in _unshared_tombstones(project):
            plan[tombstone] = (
                "it holds no text, and keeps a forgotten handoff from coming back by git or sync"
            )
    for tree in trees:
        plan.update(_tree_files(tree))
    return plan


def _unshared_tombstones(project: Project) -> list[str]:
    """The safe copy's tombstones that git lacks, though it has their handoffs."""
    names = [name for name in stored_names(project.private("handoffs")) if name.endswith(TOMBSTONE_SUFFIX)]
    in_git = _handoffs_in_git(project) if names else set()
    paths = []
    for name in names:
        month, file = name.split("/")
        if file not in in_git and file.replace(TOMBSTONE_SUFFIX, ".json") in in_git:
            paths.append(project.private("handoffs", month, file))
    return paths


def _tree_files(tree: Project) -> dict[str, str]:
    tracked = {Path(tree.root, name) for name in tracked_files(tree, [".onward"])}
    plan = {}
    for path in _below(tree.path()):
        plan[str(path)] = "git tracks it" if path in tracked else _why_kept_in_tree(tree, path)
    if tree.path(".gitignore") in plan and _USERS_OWN in plan.values():
        plan[tree.path(".gitignore")] = "it keeps your files beside it out of git"
    for name in places(tree):
        path = Path(tree.root, name)
        is_document = path.is_file() and not name.startswith(".onward/")
        if is_document and b"<!-- onward " in files.read_bytes(str(path)):
            plan[str(path)] = "it is yours, though onward has written in it"
    return plan


def _why_kept_in_tree(tree: Project, path: Path) -> str:
    name = tree.relative(str(path))
    if name.startswith(".onward/local/"):
        return _why_kept(path, tree.local())
    if name.startswith((NOTES_VIEW, HISTORY_VIEW.removesuffix(".md"))):
        return "" if _is_all_ours(files.read_bytes(str(path)).decode(errors="replace")) else _USERS_OWN
    return "" if _WRITTEN_BY_ONWARD.fullmatch(name) else _USERS_OWN


def _why_kept(path: Path, folder: str) -> str:
    """In onward's own folders, only the config and the copies of pages edited by hand are the user's."""
    return _USERS_OWN if path.relative_to(folder).parts[0] in ("config.toml", "replaced") else ""


def _is_all_ours(view: str) -> bool:
    lines = split_lines(remove_rows(view, lambda row: bool(row.handoff) and not row.edited))
    ours = own_lines(lines)
    others = {line.strip() for number, line in enumerate(lines) if number not in ours}
    return others <= {"# Notes", *EMPTY_SECTION, *PREAMBLE}


def _sync_refs(projects: list[Project]) -> dict[str, str]:
    kept = {}
    for project in projects:
        for remote, (ref, tip) in ref_history.remotes(project).items():
            if tip:
                command = ref_history.delete_command(remote, ref)
                kept[f"{ref} on {remote}"] = f"others may use it; `{command}` removes it"
    return kept


def _machine_files() -> dict[str, str]:
    plan = {}
    for path in _below(data_path()):
        top = path.relative_to(data_path()).parts[0]
        if top in _KEPT_IN_THE_DATA_FOLDER:
            plan[data_path(top)] = _KEPT_IN_THE_DATA_FOLDER[top]
        else:
            plan[str(path)] = ""
    if os.path.exists(config_path()):
        plan[config_path()] = _USERS_OWN
    return plan


def _below(folder: str) -> list[Path]:
    """A folder's files. Links are listed, and never followed."""
    if os.path.islink(folder):
        return []
    return sorted(map(Path, files.paths_below(folder)))


def _remove(projects: list[Project], plan: dict[str, str]) -> None:
    folders = [data_path()]
    for project in projects:
        folders.append(project.private())
        folders += [tree.path() for tree in work_trees(project)]
        if project.git_dir and ref_history.seen(project):
            git.run(project.root, "update-ref", "-d", SEEN_REF)
    for path, why in plan.items():
        if not why:
            Path(path).unlink(missing_ok=True)
    for folder in folders:
        if not os.path.islink(folder):
            _remove_empty_folders(folder)


def _remove_empty_folders(top: str) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        with suppress(OSError):  # it holds something that stays
            os.rmdir(folder)
