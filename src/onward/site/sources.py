"""Which of the project's files may be published, and which page of which room each becomes."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from onward.documents.session_notes import SessionNote, oldest_first, read_session_note, session_note_number
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.record import Record, replace
from onward.model.text import printable
from onward.project import git
from onward.project.root import Project
from onward.site.choices import Choices
from onward.system import files

MARKDOWN = (".md", ".markdown", ".mdc")
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
MAX_MARKDOWN_BYTES = 2 << 20
MAX_DRAWING_BYTES = 1 << 20
PAGE_ROOMS = ("artifacts", "notes", "markdowns")
SLUG_LENGTH = 60
TEXT_SUFFIX = ".onward.txt"  # an exact copy can hold no signature, so its name is one


class MirroredFile(Record):
    """A source, and its page."""

    source: str  # relative to the project
    path: str  # relative to the site

    @property
    def text_path(self) -> str:
        """Where the site has its exact text."""
        return self.path.removesuffix(".html") + TEXT_SUFFIX


class Room(Record):
    """One entry of the navigation bar."""

    key: str
    title: str
    pages: Sequence[MirroredFile] = ()

    @property
    def path(self) -> str:
        return "index.html" if self.key == "home" else f"{self.key}/index.html"


class Sources:
    """A project's files, named relative to its root with forward slashes."""

    def __init__(self, project: Project) -> None:
        self.project = project

    def locate(self, name: str, suffixes: tuple[str, ...]) -> str:
        """A file's real path. Refuses another kind of file, or a link to one, and what is never published."""
        if printable(name) != name:
            raise OnwardError(f"{name!r} has unprintable characters in its name", "rename it")
        path = self.project.inside(name)
        if files.is_within(path.lower(), self.project.local().lower()):
            raise OnwardError(f"{name} is private to this machine, and is never published", "choose another")
        if not path.lower().endswith(suffixes) or not name.lower().endswith(suffixes):
            raise OnwardError(
                f"{name} cannot be published", f"choose a file that ends in {', '.join(suffixes)}"
            )
        return path

    def is_public(self, name: str, suffixes: tuple[str, ...]) -> bool:
        """Whether a file that nobody chose by name may be published. What git ignores may not."""
        try:
            path = self.locate(name, suffixes)
        except (OnwardError, ValueError):
            return False
        return os.path.isfile(path) and not self._is_ignored(self.project.relative(path).casefold())

    def markdown_in(self, folder: str) -> Iterator[str]:
        """The public markdown files in and below a folder, hidden ones apart."""
        for parent, folders, names in os.walk(self.project.inside(folder)):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                source = self.project.relative(os.path.join(parent, name))
                if not name.startswith(".") and self.is_public(source, MARKDOWN):
                    yield source

    def read(self, name: str) -> bytes:
        """A markdown file or an image. Text has no byte-order mark, and LF for CRLF, as in any clone."""
        if name.lower().endswith(MARKDOWN):
            content = files.read_bytes(self.locate(name, MARKDOWN), MAX_MARKDOWN_BYTES)
        elif is_drawing(name):
            content = files.read_bytes(self.locate(name, IMAGES), MAX_DRAWING_BYTES)
        else:
            return files.read_bytes(self.locate(name, IMAGES))
        return files.decode(content, name).replace("\r\n", "\n").encode()

    def note(self, name: str) -> SessionNote:
        """A session note, for its date."""
        return read_session_note(self.project, os.path.join(self.project.root, name))

    def _is_ignored(self, name: str) -> bool:
        """Whether git ignores a file, or a folder above it."""
        while name and name not in self._ignored:
            name = posixpath.dirname(name)
        return bool(name)

    @cached_property
    def _ignored(self) -> set[str]:
        """The files and folders that git ignores, in lower case."""
        if not self.project.git_dir:
            return set()
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        names = git.paths(self.project.root, "ls-files", *options, timeout=30)
        return {name.rstrip("/").casefold() for name in names}


def is_drawing(name: str) -> bool:
    """Whether an image is SVG, which is text and may hold scripts."""
    return name.lower().endswith(".svg")


def is_note(name: str) -> bool:
    """Whether a file in the folder of session notes belongs in the Notes room."""
    return name.startswith("session-note-") or session_note_number(name) is not None


def plan_rooms(sources: Sources, choices: Choices) -> list[Room]:
    """The four rooms with their pages, newest note first. A chosen file that has gone has no page."""
    beside_notes = sources.markdown_in(choices.settings["documents_session_notes"])
    notes = {name for name in beside_notes if is_note(posixpath.basename(name))}
    artifacts = set(sources.markdown_in(choices.settings["mirror_artifacts"])) - notes
    chosen = {name for name in choices.files if os.path.isfile(sources.locate(name, MARKDOWN))}
    dated = [replace(sources.note(name), path=name) for name in sorted(notes, key=_natural)]
    return [
        _room("home", []),
        _room("artifacts", sorted(artifacts, key=_natural)),
        _room("notes", [note.path for note in reversed(oldest_first(dated))]),
        _room(
            "markdowns", sorted(chosen - artifacts - notes, key=lambda name: ("/" in name, _natural(name)))
        ),
    ]


def files_in(rooms: Sequence[Room]) -> list[MirroredFile]:
    """The files of all rooms."""
    found: list[MirroredFile] = []
    for room in rooms:
        found += room.pages
    return found


def slug(name: str) -> str:
    """A file's name as part of an address that every file system and web server accepts."""
    stem = unicodedata.normalize("NFC", posixpath.splitext(name)[0]).lower()
    return re.sub(r"[\W_]+", "-", stem)[-SLUG_LENGTH:].strip("-") or "page"


def _room(key: str, names: Sequence[str]) -> Room:
    slugs = {name: slug(name if key == "markdowns" else posixpath.basename(name)) for name in names}
    uses = Counter([*slugs.values(), "index"])
    pages = []
    for name, stem in slugs.items():
        suffix = f"-{digest(name.encode())}" if uses[stem] > 1 else ""
        pages.append(MirroredFile(source=name, path=f"{key}/{stem}{suffix}.html"))
    return Room(key=key, title=key.title(), pages=pages)


def _natural(name: str) -> tuple[str, str]:
    """A key that sorts 9 before 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold()), name
