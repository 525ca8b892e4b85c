"""Rendering the whole site in memory. The bytes depend on nothing but the sources and the settings."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.metadata import version
from urllib.parse import quote

from onward.documents.secrets import how_to_allow, suspects
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project.config import load_config
from onward.site import manifest
from onward.site.choices import Choices
from onward.site.links import Image, Links
from onward.site.manifest import Manifest, fingerprint
from onward.site.markdown import Document, render_markdown
from onward.site.rooms import Page, Room
from onward.site.sources import IMAGES, Sources, is_drawing
from onward.site.theme import Theme, assets, signed_code
from onward.system.secret_scan import scan

SEARCH_INDEX = "assets/onward-search.js"
RENDERERS = ("onward", "markdown-it-py", "mdit-py-plugins", "pygments", "nh3")
SECRETS_NAMED = 10


class Site(Record):
    """Every file of the site by its path, the manifest's own included."""

    files: dict[str, bytes]
    manifest: Manifest


class Entry(Record):
    """A page with all that templates say of it."""

    page: Page
    document: Document
    title: str
    hash: str


def build(sources: Sources, choices: Choices, rooms: Sequence[Room], *, live: bool = False) -> Site:
    """Render the rooms. Raises OnwardError if a source holds a secret."""
    pages = [page for room in rooms for page in room.pages]
    texts = {page.source: sources.read(page.source) for page in pages}
    allowed = load_config(sources.project).check_allow
    _refuse_secrets(texts, allowed)
    paths = {page.source: page.path for page in pages}
    images: dict[str, Image] = {}
    entries = {
        page.source: _entry(page, texts[page.source], Links(sources, page, paths, images)) for page in pages
    }
    heroes = {room.key: _hero(sources, choices, room, images) for room in rooms}
    _refuse_secrets(
        {name: image.content for name, image in images.items() if image.content and is_drawing(name)}, allowed
    )

    contents = {room.key: [entries[page.source] for page in room.pages] for room in rooms}
    files = assets() | {SEARCH_INDEX: _search_index(rooms, contents)}
    files |= {
        image.path: image.content for image in images.values() if image.path and image.content is not None
    }
    theme = Theme(choices.settings["mirror_title"], live=live)
    for room in rooms:
        template = "home.html" if room.key == "home" else "room.html"
        shown = {"hero": heroes[room.key], "contents": contents, "settings": choices.settings}
        files[room.path] = theme.fill(template, room.path, room, **shown)
        files |= _room_pages(theme, room, contents[room.key])
    record = _manifest(choices, entries, images, files)
    return Site(files=files | {manifest.NAME: manifest.encode(record)}, manifest=record)


def _refuse_secrets(texts: Mapping[str, bytes], allowed: Sequence[str]) -> None:
    found = [(name, one) for name, text in texts.items() for one in suspects(text.decode(), scan, allowed)]
    if named := found[:SECRETS_NAMED]:
        places = ", ".join(f"{name}:{one.line} ({one.name})" for name, one in named)
        fix = f"remove it and try again; {how_to_allow([one.fingerprint for _, one in named])}"
        raise OnwardError(f"Nothing was rendered, because of a secret in {places}", fix)


def _entry(page: Page, content: bytes, links: Links) -> Entry:
    document = render_markdown(content.decode(), links.link, links.image)
    title = document.title or posixpath.basename(page.source)
    return Entry(page=page, document=document, title=title, hash=sha256(content).hexdigest())


def _hero(sources: Sources, choices: Choices, room: Room, images: dict[str, Image]) -> str | None:
    name = choices.settings[f"mirror_{room.key}_hero"]
    if not name:
        return None
    if not sources.is_public(name, IMAGES):
        raise OnwardError(
            f"mirror.{room.key}_hero is {name}", "make it an image in the project that git does not ignore"
        )
    return images.setdefault(name, Image(sources, name, room.path)).address("../" * room.path.count("/"))


def _room_pages(theme: Theme, room: Room, entries: Sequence[Entry]) -> dict[str, bytes]:
    return {entry.page.path: theme.fill("page.html", entry.page.path, room, entry=entry) for entry in entries}


def _search_index(rooms: Sequence[Room], contents: Mapping[str, Sequence[Entry]]) -> bytes:
    """A classic script, since a page opened from a file may fetch nothing."""
    records = (
        {
            "path": quote(entry.page.path),
            "title": entry.title,
            "room": room.title,
            "source": entry.page.source,
            "sections": [[part.anchor, part.heading, part.text] for part in entry.document.sections],
        }
        for room in rooms
        for entry in contents[room.key]
    )
    lines = "".join(json.dumps(record, ensure_ascii=False) + ",\n" for record in records)
    return signed_code(SEARCH_INDEX, f"window.onwardPages = [\n{lines}];\n")


def _manifest(
    choices: Choices, entries: Mapping[str, Entry], images: Mapping[str, Image], files: Mapping[str, bytes]
) -> Manifest:
    pictures = {
        name: "" if image.content is None else sha256(image.content).hexdigest()
        for name, image in images.items()
    }
    return Manifest(
        about={"format": manifest.FORMAT} | {name: version(name) for name in RENDERERS},
        setting=choices.settings,
        chosen={name: entries[name].page.path if name in entries else "" for name in choices.files},
        source={name: entry.hash for name, entry in entries.items()} | pictures,
        image={name: image.page for name, image in images.items()},
        output={path: fingerprint(path, content) for path, content in files.items()},
    )
