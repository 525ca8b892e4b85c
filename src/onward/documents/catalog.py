"""Where a project's documents may be, and reading, writing and locking them."""

import os

from onward.model.errors import OnwardError
from onward.model.text import size
from onward.project.config import load_config
from onward.project.prepare import prepare, refuse_links
from onward.project.root import Project
from onward.system import files
from onward.system.locks import Lock

# All of a LETTER is meant for the next session. Of PROSE, only parts with known headings are quoted.
TABLE, HISTORY, PROSE, LETTER, SESSION_NOTE = "table", "history", "prose", "letter", "session note"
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
