"""The drift that a hook can afford to notice: what changed since this work tree's last render."""

from __future__ import annotations

import os
from collections.abc import Sequence

from onward.documents.catalog import session_note_number
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.project.config import Config
from onward.project.root import Project, opt_in_token
from onward.system import files

WATCHED = 100
NOTE_PREFIX = "session-note-"


def is_note(name: str) -> bool:
    """Whether a file in the folder of session notes belongs in the Notes room."""
    return name.startswith(NOTE_PREFIX) or session_note_number(name) is not None


def watch(project: Project, manifest: str, sources: Sequence[str], notes_folder: str) -> None:
    """Remember how a site's first sources, and the names of the notes, stand just after a render."""
    marks = {name: _marks(os.path.join(project.root, name)) for name in [manifest, *sources[:WATCHED]]}
    seen = [manifest, marks, notes_folder, _notes(project, notes_folder)]
    files.write_cache(project.local("mirror.json"), seen, opt_in_token(project.root))


def drifted_sources(project: Project, config: Config) -> list[str]:
    """The watched sources that have changed since. Nothing is known once a pull has replaced the site."""
    path = project.local("mirror.json")
    seen = os.path.exists(path) and files.read_cache(path, opt_in_token(project.root))
    if not seen or "mirror-drift" in config.check_disable:
        return []
    manifest, marks, notes_folder, notes = seen
    changed = [name for name, old in marks.items() if _differs(os.path.join(project.root, name), *old)]
    new_notes = sorted(set(_notes(project, notes_folder)) - set(notes))
    return [] if manifest in changed else [*changed, *(f"{notes_folder}/{name}" for name in new_notes)]


def _notes(project: Project, folder: str) -> list[str]:
    names = files.names_in(os.path.join(project.root, folder))
    return [name for name in names if is_note(name) and name.endswith(".md")]


def _marks(path: str) -> tuple[str, str]:
    return files.stamp(path), _content(path)


def _differs(path: str, stamp: str, content: str) -> bool:
    return files.stamp(path) != stamp and _content(path) != content


def _content(path: str) -> str:
    try:
        return digest(files.read_text(path).replace("\r\n", "\n").encode())
    except (OSError, OnwardError):
        return ""
