"""Rendering the whole site in memory. The bytes depend on nothing but the sources and the settings."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from importlib import resources
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from onward.documents.secrets import how_to_allow, suspects
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.model.text import clip, count
from onward.project.config import load_config
from onward.site import manifest
from onward.site.choices import Choices
from onward.site.exact import mark_invisible
from onward.site.links import Image, Links
from onward.site.manifest import Manifest, fingerprint
from onward.site.markdown import RenderedMarkdown, render_markdown
from onward.site.output import signature
from onward.site.sources import IMAGES, MirroredFile, Room, Sources, files_in, is_drawing
from onward.system.secret_scan import scan

DEFAULT_TITLE = "Workshop"  # not the folder's name, which differs between clones
SEARCH_INDEX = "assets/onward-search.js"
RENDERERS = ("onward", "markdown-it-py", "mdit-py-plugins", "pygments", "nh3")
SECRETS_NAMED = 10


class Site(Record):
    """Every file of the site by its path, the manifest's own included."""

    files: dict[str, bytes]
    manifest: Manifest


class Page(Record):
    """A mirrored file with all that templates say of it."""

    file: MirroredFile
    document: RenderedMarkdown
    text: str
    title: str
    hash: str
    day: str = ""  # for a session note


def build(
    sources: Sources, choices: Choices, rooms: Sequence[Room], *, live: bool = False, check: bool = False
) -> Site:
    """Render the rooms. Raises OnwardError if a source holds a secret.

    A live site, as `onward view` serves it, links to Now too. A check passes what the site has published
    already, since a clone lacks the config that allowed it.
    """
    mirrored = files_in(rooms)
    texts = {file.source: sources.read(file.source) for file in mirrored}
    allowed = load_config(sources.project).check_allow
    published = choices.rendered.source if check and choices.rendered else {}
    _refuse_secrets(texts, allowed, published)
    paths = {file.source: file.path for file in mirrored}
    images: dict[str, Image] = {}
    pages = {}
    for file in mirrored:
        pages[file.source] = _page(file, texts[file.source], Links(sources, file, paths, images))
    heroes = {room.key: _hero(sources, choices, room, images) for room in rooms}
    contents = {}
    for room in rooms:
        contents[room.key] = [pages[file.source] for file in room.pages]
    for page in contents["notes"]:
        page.day = sources.note(page.file.source).day

    files = assets()
    files[SEARCH_INDEX] = _search_index(rooms, contents)
    drawings = {}
    for name, image in images.items():
        if image.content is not None and is_drawing(name):
            drawings[name] = image.content
        elif image.content is not None:
            files[image.path] = image.content
    _refuse_secrets(drawings, allowed, published)

    templates = environment("onward.site")
    navigation = list(rooms)
    if live:
        navigation.append(Room(key="now", title="Now"))
    title = choices.settings["mirror_title"] or DEFAULT_TITLE
    for room in rooms:
        shared = {"site": title, "navigation": navigation, "room": room}
        template = "home.html" if room.key == "home" else "room.html"
        values = {"hero": heroes[room.key], "contents": contents, "settings": choices.settings}
        files[room.path] = fill(templates, template, room.path, shared | values)
        for page in contents[room.key]:
            files[page.file.path] = fill(templates, "page.html", page.file.path, shared | {"entry": page})
            files[page.file.text_path] = texts[page.file.source]
    record = _manifest(choices, pages, images, files)
    files[manifest.NAME] = manifest.encode(record)
    return Site(files=files, manifest=record)


def assets() -> dict[str, bytes]:
    """The style sheet and script that every site has, by their paths in it."""
    paths = ("assets/onward.css", "assets/onward.js")
    return {
        path: _signed(path, resources.files("onward.site").joinpath(path).read_text("utf-8"))
        for path in paths
    }


@cache
def environment(package: str) -> Environment:
    """A package's templates, with every value escaped."""
    made = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        keep_trailing_newline=True,
    )
    made.filters.update(clip=clip, counted=count)
    return made


def fill(templates: Environment, template: str, path: str, values: Mapping[str, Any]) -> bytes:
    """One page, whose links are relative to its path. The invisible characters in its body are marked."""
    page = templates.get_template(template).render(
        values, signature=signature(path), root="../" * path.count("/")
    )
    head, tag, body = page.partition("<body>")
    return (head + tag + mark_invisible(body)).encode(errors="replace")


def _signed(path: str, code: str) -> bytes:
    return f"/* {signature(path)} */\n{code}".encode()


def _refuse_secrets(texts: Mapping[str, bytes], allowed: Sequence[str], published: Mapping[str, str]) -> None:
    places = []
    fingerprints = []
    for name, text in texts.items():
        if published.get(name) == sha256(text).hexdigest():
            continue
        for suspect in suspects(text.decode(), scan, allowed):
            places.append(f"{name}:{suspect.line} ({suspect.name})")
            fingerprints.append(suspect.fingerprint)
    if places:
        cause = f"Nothing was rendered, because of a secret in {', '.join(places[:SECRETS_NAMED])}"
        raise OnwardError(cause, f"remove it and try again; {how_to_allow(fingerprints[:SECRETS_NAMED])}")


def _page(file: MirroredFile, content: bytes, links: Links) -> Page:
    document = render_markdown(content.decode(), links.link, links.image)
    title = document.title or posixpath.basename(file.source)
    return Page(
        file=file, document=document, text=content.decode(), title=title, hash=sha256(content).hexdigest()
    )


def _hero(sources: Sources, choices: Choices, room: Room, images: dict[str, Image]) -> str | None:
    name = choices.settings[f"mirror_{room.key}_hero"]
    if not name:
        return None
    if not sources.is_public(name, IMAGES):
        raise OnwardError(
            f"mirror.{room.key}_hero is {name}", "make it an image in the project that git does not ignore"
        )
    return images.setdefault(name, Image(sources, name, room.path)).address("../" * room.path.count("/"))


def _search_index(rooms: Sequence[Room], contents: Mapping[str, Sequence[Page]]) -> bytes:
    """A classic script, since a page opened from a file may fetch nothing."""
    lines = []
    for room in rooms:
        for page in contents[room.key]:
            record = {
                "path": quote(page.file.path),
                "title": page.title,
                "room": room.title,
                "source": page.file.source,
                "sections": [[part.anchor, part.heading, part.text] for part in page.document.sections],
            }
            lines.append(json.dumps(record, ensure_ascii=False) + ",\n")
    return _signed(SEARCH_INDEX, f"window.onwardPages = [\n{''.join(lines)}];\n")


def _manifest(
    choices: Choices, pages: Mapping[str, Page], images: Mapping[str, Image], files: Mapping[str, bytes]
) -> Manifest:
    source = {name: page.hash for name, page in pages.items()}
    for name, image in images.items():
        source[name] = "" if image.content is None else sha256(image.content).hexdigest()
    return Manifest(
        about={"format": manifest.FORMAT} | {name: version(name) for name in RENDERERS},
        setting=choices.settings,
        chosen={name: pages[name].file.path if name in pages else "" for name in choices.files},
        source=source,
        image={name: image.page for name, image in images.items()},
        output={path: fingerprint(path, content) for path, content in files.items()},
    )
