"""Where a project's documents may be, and reading, writing and locking them."""

import os
from glob import glob

from onward.model.errors import OnwardError
from onward.model.text import size
from onward.model.times import MINUTE
from onward.project.config import load_config
from onward.project.prepare import prepare, refuse_links
from onward.project.root import Project
from onward.system import files
from onward.system.locks import Lock

# All of a LETTER is meant for the next session. Of PROSE, only parts that seem to matter are quoted.
TABLE, HISTORY, PROSE, LETTER, SESSION_NOTE = "table", "history", "prose", "letter", "session note"
NAMED = "named"  # a file of open work that is never quoted
NOTES_VIEW, HISTORY_VIEW = ".onward/NOTES.md", ".onward/TASK_HISTORY.md"
ROOT_NOTES, ROOT_HISTORY = "NOTES.md", "TASK_HISTORY.md"
CONTINUITY = "CONTINUITY.md"  # a letter, unless it lists a dive's steps
LOCK_SECONDS = 120

_LETTERS = (
    CONTINUITY,
    "HANDOFF.md",
    "HANDOVER.md",
    "SESSION_HANDOFF.md",
    "SESSION-HANDOFF.md",
    "docs/CONTINUITY.md",
    "docs/handoff.md",
    "docs/HANDOFF.md",
    ".claude/handoff.md",
    ".claude/HANDOFF.md",
)
_PROSE = (
    ".planning/STATE.md",
    "STATE.md",
    "STATUS.md",
    "PROGRESS.md",
    "NEXT_STEPS.md",
    "memory-bank/activeContext.md",
)
# For each pattern, how many of the newest files are looked at.
_NAMED = {
    "[Tt][Oo][Dd][Oo].md": 1,
    "TASKS.md": 1,
    "PLAN.md": 1,
    "docs/TODO.md": 1,
    "docs/STATUS.md": 1,
    "docs/PROGRESS.md": 1,
    "tasks/todo.md": 1,
    "specs/*/tasks.md": 8,  # spec-kit
    ".kiro/specs/*/tasks.md": 8,
    "openspec/changes/*/tasks.md": 8,
    "memory/[0-9][0-9][0-9][0-9]-*.md": 2,  # OpenClaw's days
}
_USUAL_NOTES = (ROOT_NOTES, "grimoires/loa/NOTES.md", "loa-grimoire/NOTES.md")
_SUFFIXES = (".md", ".markdown", ".txt")


def places(project: Project) -> dict[str, str]:
    """Where documents may be, and the kind of each. The project's own come before onward's views."""
    config = load_config(project)
    notes = [config.documents_notes] if config.documents_notes else _USUAL_NOTES
    return {
        **dict.fromkeys(_LETTERS, LETTER),
        **dict.fromkeys(_PROSE, PROSE),
        **dict.fromkeys(notes, TABLE),
        NOTES_VIEW: TABLE,
        config.documents_history or ROOT_HISTORY: HISTORY,
        HISTORY_VIEW: HISTORY,
    }


def present(project: Project) -> dict[str, str]:
    """The documents that exist. A file that has two of the names, by a link or by its case, counts once."""
    usual = places(project)
    candidates = _in_other_case(project, usual) | usual
    found = {}
    stamps = set()
    for path, kind in reversed(candidates.items()):
        stamp = files.stamp(os.path.join(project.root, path))
        if stamp and (kind in (TABLE, HISTORY) or stamp not in stamps):
            found[path] = kind
            stamps.add(stamp)
    return dict(reversed(found.items()))


def named_files(project: Project) -> list[str]:
    """The common files of open work that a briefing only names."""
    found = []
    for pattern, most in _NAMED.items():
        # To the minute, so that the name decides among the files that one checkout wrote.
        ages = {}
        for path in glob(pattern, root_dir=project.root):
            ages[path.replace(os.sep, "/")] = files.modified(os.path.join(project.root, path)) // MINUTE
        found += sorted(ages, key=lambda path: (ages[path], path))[-most:]
    return found


def read_document(project: Project, path: str) -> str:
    """A document's exact text. Refuses one that is outside the project, too large or not UTF-8."""
    real = project.inside(path)
    if not os.path.isfile(real):
        raise OnwardError(f"{path} is not a file", "move it, or name another under [documents] in the config")
    try:
        return files.read_text(real, exact=True)
    except OnwardError as error:
        raise OnwardError(str(error).replace(real, path)) from None


def write_document(project: Project, path: str, text: str) -> None:
    """Replace a document in one step, unless that would put it over the limit."""
    if size(text) > files.MAX_DOCUMENT_BYTES:
        raise OnwardError(f"{path} would go over the limit of 16 MiB", "split it or shorten it")
    files.write_atomically(writable_path(project, path), text, durable=path not in (NOTES_VIEW, HISTORY_VIEW))


def writable_path(project: Project, path: str) -> str:
    """A document's real path. A clone's config or links could otherwise have notes appended to a script."""
    real = project.inside(path)
    if not real.lower().endswith(_SUFFIXES):
        suffixes = " or ".join(_SUFFIXES)
        raise OnwardError(f"{path} does not lead to a {suffixes} file", "rename it or name another")
    return real


def locked(project: Project) -> Lock:
    """Wait for this work tree's other writers. The system frees the lock when its holder dies."""
    prepare(project)
    refuse_links(project.local("lock"))
    lock = Lock(project.local("lock"), LOCK_SECONDS)
    # A writer that was killed may have left a copy beside a document, where git would show it for good.
    for name in places(project):
        try:
            for leftover in files.leftovers(project.inside(name)):
                files.remove(leftover)
        except (OnwardError, OSError):
            continue  # nothing can have been written there
    return lock


def _in_other_case(project: Project, usual: dict[str, str]) -> dict[str, str]:
    """Documents at the root that are named like `Handoff.md` or `notes.md`. Those are only ever read."""
    kinds = {path.lower(): kind for path, kind in usual.items()}
    try:
        names = files.names_in(project.root)
    except OSError:
        return {}
    found = {}
    for name in sorted(set(names) - set(usual)):
        kind = kinds.get(name.lower())
        if kind == LETTER:
            found[name] = LETTER
        elif kind in (PROSE, TABLE):
            found[name] = PROSE
    return found
