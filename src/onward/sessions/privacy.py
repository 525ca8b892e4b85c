"""What is off the record: private sessions, excluded folders, and whatever was forgotten.

Each mark is an empty file of its own, so that no fault of the session store or the index can lift one.
"""

import os
import sys
import tomllib
from fnmatch import fnmatch
from functools import lru_cache

from onward.model.errors import OnwardError
from onward.model.ids import session_file_name
from onward.project.root import find_project
from onward.sessions import store
from onward.system import files
from onward.system.user_dirs import config_path, data_path, home

HANDOFF = "handoff"  # stands in for the host where a handoff is meant
_PRIVATE = "private"
_FORGOTTEN = "forgotten"


def may_keep(host: str, session: str, *folders: str) -> bool:
    """Whether onward may keep or quote the words of a session that worked in these folders.

    Its token counts are kept either way, and it is still briefed.
    """
    return not is_forgotten(host, session) and not is_private(host, session, *folders)


def is_private(host: str, session: str, *folders: str) -> bool:
    """Whether a session was made private, or worked in an excluded folder."""
    return os.path.exists(_mark(_PRIVATE, host, session)) or any(map(is_excluded, folders))


def is_forgotten(host: str, name: str) -> bool:
    """Whether `forget` has removed this session or handoff."""
    return os.path.exists(_mark(_FORGOTTEN, host, name))


def mark_private(host: str, session: str) -> None:
    """Make a session private for good."""
    _set_mark(_mark(_PRIVATE, host, session))


def mark_forgotten(host: str, name: str) -> None:
    """Note that a session or handoff was forgotten."""
    _set_mark(_mark(_FORGOTTEN, host, name))


def is_excluded(folder: str) -> bool:
    """Whether the user's config excludes this folder, or the project that it is or was a part of."""
    excluded = excluded_folders()
    if not folder or not excluded:
        return False
    real = os.path.realpath(folder)
    places = [real, *_homes_of(real)]
    return any(_covers(each, place) for place in places for each in excluded)


def excluded_folders() -> list[str]:
    """The real paths under `exclude` in the user's config.

    Raises while that file names `exclude` and cannot be read, so that nothing is kept or quoted by mistake.
    """
    path = config_path()
    if not os.path.isfile(path):
        return []
    folders = []
    for written in _read_exclude(path, files.stamp(path)):
        name = os.fsdecode(written.encode())  # an ASCII locale could not spell it
        folders.append(os.path.realpath(home(os.path.expanduser(os.path.expandvars(name)))))
    return folders


def rules_stamp() -> str:
    """A value that changes whenever something is forgotten or becomes private, or a folder stops being so."""
    marks = [files.stamp(data_path(_PRIVATE)), files.stamp(data_path(_FORGOTTEN))]
    return " ".join([*marks, *excluded_folders()]).strip()


def is_enforced() -> bool:
    """Whether what was kept of the sessions that are private now has been erased."""
    return rules_stamp() == (files.read_cache(data_path("enforced")) or "")


def note_enforced(stamp: str) -> None:
    """Record that erasing is done, for the rules as they stood at this stamp."""
    files.write_cache(data_path("enforced"), stamp)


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
    if sys.platform == "darwin":  # its disks ignore case, and so do the people who type its paths
        excluded, folder = excluded.casefold(), folder.casefold()
    if "*" not in excluded:
        return files.is_within(folder, excluded)
    return fnmatch(os.path.join(folder, ""), os.path.join(excluded.replace("[", "[[]"), "*"))


@lru_cache(maxsize=1)
def _read_exclude(path: str, _stamp: str) -> list[str]:
    """More lenient than the rest of the config, which reports these slips: here one would expose a folder."""
    if b"exclude" not in files.read_bytes(path).replace(b"\0", b""):
        return []
    try:
        document = tomllib.loads(files.read_text(path))
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{path} is not valid TOML ({error})", "correct it") from None
    folders: list[object] = []
    for table in (document, *document.values()):
        if isinstance(table, dict):
            value = table.get("exclude")
            folders += value if isinstance(value, list) else [value]
    return [each.strip() for each in folders if isinstance(each, str) and each.strip()]


def _mark(kind: str, host: str, name: str) -> str:
    return data_path(kind, session_file_name(host, name))


def _set_mark(path: str) -> None:
    os.makedirs(data_path(), mode=0o700, exist_ok=True)
    files.write_atomically(path, b"", mode=0o600)
