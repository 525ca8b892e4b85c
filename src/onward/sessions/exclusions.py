"""The folders under `exclude` in the user's config, whose sessions are private."""

import glob
import os
import sys
import tomllib
import unicodedata
from fnmatch import fnmatch
from functools import lru_cache

from onward.model.errors import OnwardError
from onward.project.root import find_project
from onward.sessions import store
from onward.system import files
from onward.system.user_dirs import config_path, home

_ANY_DEPTH = f"**{os.sep}"


def is_excluded(folder: str) -> bool:
    """Whether the user's config excludes this folder, or the project that it is or was a part of."""
    excluded = excluded_folders()
    if not folder or not excluded:
        return False
    real = os.path.realpath(folder)
    places = [real, *_homes_of(real)]
    return any(_covers(each, place) for place in places for each in excluded)


def is_owner_excluded(owner: str) -> bool:
    """Whether the project with this identity lies in an excluded folder, whatever has taken its old place."""
    known = store.known_projects().get(owner) if _entries() else None
    return bool(known and is_excluded(known.root))


def excluded_folders() -> list[str]:
    """The real paths under `exclude`.

    Raises while the config names `exclude` and cannot be read, so that nothing is kept or quoted by mistake.
    """
    folders = []
    for written in _entries():
        folders += _paths_meant(written)
    return folders


def moved_in() -> list[str]:
    """The folders where projects used to be that lie in an excluded folder now."""
    excluded = excluded_folders()
    if not excluded:
        return []
    former = []
    for known in store.known_projects().values():
        if _covers_any(excluded, {known.root}):
            former += [folder for folder in known.folders if not _covers_any(excluded, {folder})]
    return sorted(former)


def unmatched_entries() -> list[str]:
    """The entries, as written, that cover neither a folder on the disk nor one where a session worked."""
    unmatched = [written for written in _entries() if not any(map(_is_on_disk, _paths_meant(written)))]
    if not unmatched:
        return []
    worked_in = {session.folder or session.root for session in store.outlines()} - {""}
    return [written for written in unmatched if not _covers_any(_paths_meant(written), worked_in)]


def _is_on_disk(path: str) -> bool:
    pattern = glob.escape(path).replace("[*]", "*")
    return any(map(os.path.isdir, glob.iglob(pattern, include_hidden=True)))


def _covers_any(paths: list[str], folders: set[str]) -> bool:
    return any(_covers(path, folder) for path in paths for folder in folders)


def _paths_meant(written: str) -> list[str]:
    """An accent can be stored in two ways, and only the disk's own way leads through a link."""
    spellings = [unicodedata.normalize(form, written) for form in ("NFC", "NFD")]
    paths = []
    for spelling in dict.fromkeys([written, *spellings]):
        name = os.fsdecode(spelling.encode())  # an ASCII locale could not spell it
        path = os.path.realpath(home(os.path.expanduser(os.path.expandvars(name))))
        paths += [path, *_linked_from(path)]
        if _ANY_DEPTH in path:  # which may be no depth at all
            paths.append(path.replace(_ANY_DEPTH, ""))
        if name.startswith("**"):  # and, at the start, need not be in the home folder
            paths.append(os.path.normpath(name))
    return paths


def _linked_from(path: str) -> list[str]:
    """Where the links lead that this entry covers: hosts record a session's folder by its real path."""
    folder, pattern = os.path.split(path) if "*" in os.path.basename(path) else (path, "*")
    links = _links_in(folder, files.stamp(folder))
    return [os.path.realpath(link) for link in links if _covers(os.path.join(folder, pattern), link)]


@lru_cache
def _links_in(folder: str, _stamp: str) -> list[str]:
    """The links to folders in a folder of projects. Those in a repository lead to what it merely uses."""
    if os.path.exists(os.path.join(folder, ".git")):
        return []
    paths = glob.glob(os.path.join(glob.escape(folder), "*"))
    return [path for path in paths if os.path.islink(path) and os.path.isdir(path)]


def _homes_of(folder: str) -> list[str]:
    """Where a folder's project is kept now: it may be a work tree, or have been moved or removed."""
    if os.path.isdir(folder):
        common_dir = find_project(folder).common_dir
        return [common_dir] if common_dir else []
    homes = []
    for known in store.known_projects().values():
        if any(files.is_within(folder, root) for root in known.folders):
            homes.append(known.root)
    return homes


def _covers(excluded: str, folder: str) -> bool:
    excluded, folder = _comparable(excluded), _comparable(folder)
    if "*" not in excluded:
        return files.is_within(folder, excluded)
    return fnmatch(os.path.join(folder, ""), os.path.join(excluded.replace("[", "[[]"), "*"))


def _comparable(path: str) -> str:
    if sys.platform == "darwin":  # its disks ignore case, and so do the people who type its paths
        path = path.casefold()
    return unicodedata.normalize("NFC", path)


def _entries() -> list[str]:
    path = config_path()
    return _read_entries(path, files.stamp(path)) if os.path.isfile(path) else []


@lru_cache(maxsize=1)
def _read_entries(path: str, _stamp: str) -> list[str]:
    """More lenient than the rest of the config, which reports these slips: here one would expose a folder."""
    if b"exclude" not in files.read_bytes(path).replace(b"\0", b"").lower():
        return []
    try:
        document = tomllib.loads(files.read_text(path))
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{path} is not valid TOML ({error})", "correct it") from None
    folders: list[object] = []
    tables = [table for table in (document, *document.values()) if isinstance(table, dict)]
    for table in tables:
        for key, value in table.items():
            if key.lower().startswith("exclude"):
                folders += value if isinstance(value, list) else [value]
    return [each.strip() for each in folders if isinstance(each, str) and each.strip()]
