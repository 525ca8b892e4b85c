"""Where the site has drifted from its sources. Fingerprints tell that without rendering anything."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Literal

from onward.model.record import Record
from onward.project.root import Project
from onward.site.choices import Choices, display_path, load_choices
from onward.site.known_drift import NOTE_PREFIX
from onward.site.manifest import Manifest
from onward.site.output import fingerprint_on_disk, signed_files
from onward.site.rooms import Page, Room, plan_rooms
from onward.site.sources import IMAGES, Sources

Kind = Literal["stale", "missing", "orphaned", "hand-edited"]


class Drifted(Record):
    """A file of the site that is not what its sources would give."""

    path: str  # relative to the project
    kind: Kind
    source: str
    message: str


class SiteStatus(Record):
    """How the site stands."""

    out: str
    exists: bool
    rooms: Sequence[Room]
    drift: Sequence[Drifted]


def describe_site(project: Project) -> SiteStatus:
    """The rooms as a render would fill them, and the drift of the site if there is one."""
    choices, sources = load_choices(project), Sources(project)
    rooms = plan_rooms(sources, choices)
    drift = compare(sources, choices, rooms)
    return SiteStatus(
        out=display_path(project, choices.out), exists=bool(choices.rendered), rooms=rooms, drift=drift
    )


def find_drift(project: Project) -> list[Drifted]:
    """The drift of the project's site; none if it has no site."""
    choices, sources = load_choices(project), Sources(project)
    return compare(sources, choices, plan_rooms(sources, choices)) if choices.rendered else []


def compare(sources: Sources, choices: Choices, rooms: Sequence[Room]) -> list[Drifted]:
    """One entry for each file that differs from the manifest, or whose source does."""
    if not choices.rendered:
        return []
    found: dict[str, Drifted] = {}
    for path, kind, source, reason in _differences(sources, choices, choices.rendered, rooms):
        found.setdefault(path, drifted(sources.project, choices.out, path, kind, reason, source))
    return sorted(found.values(), key=lambda entry: entry.path)


def drifted(project: Project, out: str, path: str, kind: Kind, reason: str, source: str = "") -> Drifted:
    """Describe one file of the site."""
    name = display_path(project, os.path.join(out, *path.split("/")))
    return Drifted(path=name, kind=kind, source=source, message=f"{name} is {kind}: {reason}")


def _differences(
    sources: Sources, choices: Choices, rendered: Manifest, rooms: Sequence[Room]
) -> Iterator[tuple[str, Kind, str, str]]:
    pages = {
        page.path: page.source
        for room in rooms
        for page in room.pages
        if not _is_unknown_to_format_1(page, rendered)
    }
    listed = {path for path in rendered.output if _is_shared(path)} | {room.path for room in rooms}
    for path in signed_files(choices.out):
        if path not in pages and path not in listed:
            yield path, "orphaned", "", "nothing is mirrored there any more"
    for path in [*pages, *listed]:
        source, actual = pages.get(path, ""), fingerprint_on_disk(choices.out, path)
        if not actual:
            yield path, "missing", source, f"{source} has no page" if source else "the site needs it"
        elif actual != rendered.output.get(path):
            yield path, "hand-edited", source, f"make the change in {source or 'the sources'} instead"
        elif source and _current(sources, source) != rendered.source.get(source):
            yield path, "stale", source, f"{source} has changed"
    for image, page in rendered.image.items():
        current = _current(sources, image) if sources.is_public(image, IMAGES) else ""
        if current != rendered.source.get(image) and (page in pages or page in listed):
            yield page, "stale", image, f"{image} has changed"
    if choices.settings != rendered.setting:
        yield "index.html", "stale", "", "the site's settings have changed"


def _is_unknown_to_format_1(page: Page, rendered: Manifest) -> bool:
    """Format 1 knew only one form of name for a note, and a site that lacks the others has not drifted."""
    is_other_note = page.path.startswith("notes/") and not os.path.basename(page.source).startswith(
        NOTE_PREFIX
    )
    return is_other_note and rendered.about.get("format") == "1"


def _is_shared(path: str) -> bool:
    folder, _, name = path.partition("/")
    return folder in ("assets", "media") and name == os.path.basename(name)


def _current(sources: Sources, name: str) -> str:
    return sha256(sources.read(name)).hexdigest()
