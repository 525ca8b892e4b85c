"""Where the site has drifted from its sources. Fingerprints tell that without rendering anything."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Literal

from onward.migrations.site import could_have_page
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project.config import Config
from onward.project.root import Project
from onward.site.choices import Choices, display_path, load_choices
from onward.site.last_render import rendered_folder
from onward.site.manifest import Manifest, read_manifest
from onward.site.output import fingerprint_on_disk, signed_files
from onward.site.sources import IMAGES, MARKDOWN, Room, Sources, is_note, plan_rooms
from onward.system import files

Kind = Literal["stale", "missing", "orphaned", "hand-edited"]
BRIEFED_SOURCES = 100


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


def drifted_sources(project: Project, config: Config) -> list[str]:
    """The drift that a briefing has time to find: the first sources that have changed, and new notes."""
    folder = rendered_folder(project, config)
    if not folder or "mirror-drift" in config.check_disable:
        return []
    rendered = read_manifest(project.inside(folder))
    if not rendered:
        return []
    sources = Sources(project)
    names = [name for name in rendered.source if name not in rendered.image]
    names.sort(key=lambda name: name not in rendered.chosen)
    changed = []
    for name in names[:BRIEFED_SOURCES]:
        try:
            current = _fingerprint(sources, name)
        except (OnwardError, OSError):
            current = ""
        if current != rendered.source[name]:
            changed.append(name)
    notes = project.inside(rendered.setting.get("documents_session_notes", config.documents_session_notes))
    for name in sorted(filter(is_note, files.names_in(notes))):
        note = project.relative(os.path.join(notes, name))
        is_new = note not in rendered.source and could_have_page(rendered.about, note)
        if is_new and sources.is_public(note, MARKDOWN):
            changed.append(note)
    return changed


def compare(sources: Sources, choices: Choices, rooms: Sequence[Room]) -> list[Drifted]:
    """One entry for each file that differs from the manifest, or whose source does."""
    if not choices.rendered:
        return []
    found: dict[str, Drifted] = {}
    for entry in _differences(sources, choices, choices.rendered, rooms):
        found.setdefault(entry.path, entry)
    return sorted(found.values(), key=lambda entry: entry.path)


def drifted(project: Project, out: str, path: str, kind: Kind, reason: str, source: str = "") -> Drifted:
    """Describe one file of the site."""
    name = display_path(project, os.path.join(out, *path.split("/")))
    return Drifted(path=name, kind=kind, source=source, message=f"{name} is {kind}: {reason}")


def _differences(
    sources: Sources, choices: Choices, rendered: Manifest, rooms: Sequence[Room]
) -> Iterator[Drifted]:
    project, out = sources.project, choices.out
    expected = _expected_files(rendered, rooms)
    for path in signed_files(out):
        if path not in expected:
            yield drifted(project, out, path, "orphaned", "nothing is mirrored there any more")
    for path, source in expected.items():
        actual = fingerprint_on_disk(out, path)
        if not actual:
            reason = f"{source} has no page" if source else "the site needs it"
            yield drifted(project, out, path, "missing", reason, source)
        elif actual != rendered.output.get(path):
            reason = f"make the change in {source or 'the sources'} instead"
            yield drifted(project, out, path, "hand-edited", reason, source)
        elif (
            source and path.endswith(".html") and _fingerprint(sources, source) != rendered.source.get(source)
        ):
            yield drifted(project, out, path, "stale", f"{source} has changed", source)
    for image, page in rendered.image.items():
        current = _fingerprint(sources, image) if sources.is_public(image, IMAGES) else ""
        if current != rendered.source.get(image) and page in expected:
            yield drifted(project, out, page, "stale", f"{image} has changed", image)
    if choices.settings != rendered.setting:
        yield drifted(project, out, "index.html", "stale", "the site's settings have changed")


def _expected_files(rendered: Manifest, rooms: Sequence[Room]) -> dict[str, str]:
    """The files that the site should have, each with its source if it is a page."""
    expected = {}
    for path in rendered.output:
        folder, _, name = path.partition("/")
        if folder in ("assets", "media") and name == os.path.basename(name):
            expected[path] = ""
    for room in rooms:
        expected[room.path] = ""
        for page in room.pages:
            if room.key != "notes" or could_have_page(rendered.about, page.source):
                expected[page.path] = page.source
            if page.text_path in rendered.output:
                expected[page.text_path] = page.source
    return expected


def _fingerprint(sources: Sources, name: str) -> str:
    return sha256(sources.read(name)).hexdigest()
