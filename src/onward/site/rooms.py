"""The site's rooms, and which page each source becomes."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from onward.model.ids import digest
from onward.model.record import Record
from onward.site.choices import Choices
from onward.site.known_drift import is_note
from onward.site.sources import MARKDOWN, Sources

PAGE_ROOMS = ("artifacts", "notes", "markdowns")
SLUG_LENGTH = 60


class Page(Record):
    """One mirrored file."""

    source: str  # relative to the project
    path: str  # relative to the site


class Room(Record):
    """One entry of the navigation bar."""

    key: str
    title: str
    pages: Sequence[Page] = ()

    @property
    def path(self) -> str:
        return "index.html" if self.key == "home" else f"{self.key}/index.html"


def plan_rooms(sources: Sources, choices: Choices) -> list[Room]:
    """The four rooms with their pages, newest note first. A chosen file that has gone has no page."""
    notes = [
        name
        for name in sources.markdown_in(choices.settings["documents_session_notes"])
        if is_note(posixpath.basename(name))
    ]
    artifacts = set(sources.markdown_in(choices.settings["mirror_artifacts"])) - set(notes)
    chosen = {name for name in choices.files if os.path.isfile(sources.locate(name, MARKDOWN))}
    contents = {
        "home": [],
        "artifacts": sorted(artifacts, key=_natural),
        "notes": sorted(notes, key=_natural, reverse=True),
        "markdowns": sorted(chosen - artifacts - set(notes), key=lambda name: ("/" in name, _natural(name))),
    }
    return [Room(key=key, title=key.title(), pages=_pages(key, names)) for key, names in contents.items()]


def slug(name: str) -> str:
    """A file's name as part of an address that every file system and web server accepts."""
    stem = unicodedata.normalize("NFC", posixpath.splitext(name)[0]).lower()
    return re.sub(r"[\W_]+", "-", stem)[-SLUG_LENGTH:].strip("-") or "page"


def _pages(room: str, names: Sequence[str]) -> list[Page]:
    slugs = {name: slug(name if room == "markdowns" else posixpath.basename(name)) for name in names}
    uses = Counter([*slugs.values(), "index"])
    return [
        Page(source=name, path=f"{room}/{stem}{'' if uses[stem] == 1 else '-' + digest(name.encode())}.html")
        for name, stem in slugs.items()
    ]


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold()), name
