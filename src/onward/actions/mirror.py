"""Render the mirror site, or check it against its sources."""

import os
import shutil
from collections.abc import Sequence

from onward.documents.session_notes import session_notes
from onward.documents.update import renew_rows
from onward.model.errors import OnwardError, UsageError
from onward.model.record import Record, replace
from onward.project.config import load_config, set_option
from onward.project.prepare import prepare, refuse_links
from onward.project.root import Folder, Project, find_project
from onward.site import manifest
from onward.site.build import Site, build
from onward.site.choices import Choices, display_path, load_choices, usual_folder
from onward.site.drift import Drifted, compare, drifted
from onward.site.last_render import remember_render
from onward.site.output import changed_files, edited_files, fingerprint_on_disk, write_site
from onward.site.sources import MARKDOWN, Sources, files_in, plan_rooms
from onward.system import files


class Mirrored(Record):
    """What a render did, or what a check found."""

    out: str
    pages: int
    drift: Sequence[Drifted] = ()
    written: Sequence[str] = ()  # relative to `out`
    removed: Sequence[str] = ()
    kept: Sequence[str] = ()  # copies of the files that had been edited by hand
    first: bool = False  # the project had no site here before
    left_behind: str = ""  # the folder that the site was in until now
    absent: Sequence[str] = ()  # chosen files that are not there
    ignored: Sequence[str] = ()  # chosen files that git ignores, which a clone therefore lacks
    ignored_notes: int = 0  # session notes that are left out, because git ignores them
    suggestions: Sequence[str] = ()  # files to choose from, while none is chosen


def mirror(
    *,
    project: Folder = ".",
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
    out: str = "",
    check: bool = False,
) -> Mirrored:
    """Render the site, or with `check` only report its drift. Paths are relative to `project`."""
    if check and (add or remove):
        raise UsageError("--check changes nothing", "run it without --add and --remove")
    here = find_project(project)
    if not check:
        renew_rows(here)
    sources = Sources(here)
    choices = load_choices(here, _output_folder(here, project, out) if out else "")
    choices.files = _chosen(sources, project, choices.files, add, remove)
    rooms = plan_rooms(sources, choices)
    mirrored = {file.source for file in files_in(rooms)}
    site = build(sources, choices, rooms, check=check)
    report = Mirrored(out=display_path(here, choices.out), pages=len(mirrored))
    if check:
        drift = compare(sources, choices, rooms)
        return replace(report, drift=drift + _other_drift(here, choices, site, drift))

    is_own = files.is_within(choices.out, here.root)  # else it is a copy
    left_behind = _earlier_site(here, choices.out) if out and is_own else ""
    changed = changed_files(choices.out, site.files, choices.rendered)
    _keep_choices(here, choices, chose_files=bool(add or remove), chose_folder=bool(out))
    kept = _keep_copies(here, choices.out, edited_files(choices.out, site.files, changed, choices.rendered))
    removed = write_site(choices.out, site.files, changed)
    if is_own:
        remember_render(here, choices.out)
    return replace(
        report,
        written=changed,
        removed=removed,
        kept=kept,
        first=is_own and not choices.rendered,
        left_behind=left_behind,
        absent=[name for name in choices.files if name not in mirrored],
        ignored=[name for name in sorted(mirrored) if not sources.is_public(name, MARKDOWN)],
        ignored_notes=sum(not note.problem and note.path not in mirrored for note in session_notes(here)),
        suggestions=[] if choices.files else _suggestions(sources),
    )


def _output_folder(project: Project, start: Folder, out: str) -> str:
    """Only the command line may name a folder outside the project, and not by way of a link in it."""
    path = os.path.abspath(os.path.join(os.path.realpath(start), out))
    return project.inside(path) if files.is_within(path, project.root) else os.path.realpath(path)


def _earlier_site(project: Project, out: str) -> str:
    folder = usual_folder(project, load_config(project))
    return display_path(project, folder) if folder != out and manifest.read_manifest(folder) else ""


def _chosen(
    sources: Sources, start: Folder, chosen: Sequence[str], add: Sequence[str], remove: Sequence[str]
) -> list[str]:
    added = {_name(sources.project, start, path) for path in add}
    removed = {_name(sources.project, start, path) for path in remove}
    for name in sorted(added):
        if not os.path.isfile(sources.locate(name, MARKDOWN)):
            raise OnwardError(f"There is no file {name} in {sources.project.root}", "check the path")
    unknown = removed - set(chosen)
    if unknown:
        raise OnwardError(f"{min(unknown)} is not one of the chosen files", "check the path")
    return sorted({*chosen, *added} - removed)


def _name(project: Project, start: Folder, path: str) -> str:
    """A link keeps its own name, as other files' links to it do."""
    folder, name = os.path.split(os.path.join(start, path))
    return project.relative(os.path.join(os.path.realpath(folder), name))


def _other_drift(project: Project, choices: Choices, site: Site, known: Sequence[Drifted]) -> list[Drifted]:
    """What only a render can tell. Other versions of the libraries give other bytes, which is not drift."""
    theirs = choices.rendered.about if choices.rendered else {}
    if any(theirs.get(name, own) != own for name, own in site.manifest.about.items()):
        return []
    found = []
    for path, content in site.files.items():
        actual = fingerprint_on_disk(choices.out, path)
        if not actual:
            found.append(drifted(project, choices.out, path, "missing", "it has not been rendered"))
        elif actual != manifest.fingerprint(path, content) and not (known and path == manifest.NAME):
            found.append(drifted(project, choices.out, path, "stale", "a render would change it"))
    named = {entry.path for entry in known}
    return [entry for entry in found if entry.path not in named]


def _keep_choices(project: Project, choices: Choices, *, chose_files: bool, chose_folder: bool) -> None:
    if not project.git_dir:
        prepare(project)
    if chose_files:
        set_option(project, "mirror", "files", list(choices.files))
    folder = display_path(project, choices.out)
    if chose_folder and not os.path.isabs(folder) and folder != load_config(project).mirror_out:
        set_option(project, "mirror", "out", folder)


def _keep_copies(project: Project, out: str, edited: Sequence[str]) -> list[str]:
    copies = {path: project.local("replaced", path.replace("/", "-")) for path in edited}
    for path, copy in copies.items():
        prepare(project)
        refuse_links(os.path.dirname(copy), copy)
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        shutil.copyfile(os.path.join(out, path), copy)
    return [project.relative(copy) for copy in copies.values()]


def _suggestions(sources: Sources) -> list[str]:
    return [name for name in sorted(os.listdir(sources.project.root)) if sources.is_public(name, MARKDOWN)]
