"""Which sessions are off the record. They are neither digested, indexed nor quoted, and are still briefed."""

from __future__ import annotations

import os
import sys
import tomllib
from fnmatch import fnmatch

from onward.model.errors import OnwardError
from onward.model.ids import session_file_name, session_handle
from onward.project.root import INBOX, Project, find_project
from onward.project.store import inbox
from onward.project.store.inbox import clear_if_empty
from onward.sessions.ownership import known_projects
from onward.system import files
from onward.system.user_dirs import config_path, data_path, home

FORGOTTEN = "forgotten"  # the folder of markers for what `forget` has removed
_MARKERS = "private"
_REQUEST = "private-"


def is_private(host: str, session: str, *folders: str) -> bool:
    """Whether a session was made private, or worked in an excluded folder."""
    return os.path.exists(_marker(host, session)) or any(map(is_excluded, folders))


def mark_private(host: str, session: str) -> None:
    """Make a session private for good, without keeping anything of it."""
    os.makedirs(data_path(), mode=0o700, exist_ok=True)
    files.write_atomically(_marker(host, session), b"", mode=0o600)


def request_privacy(project: Project, host: str, session: str) -> None:
    """From inside a sandbox, which can write only in the project: have the session's next hook mark it."""
    name = _REQUEST + session_handle(host, session)
    try:
        files.write_atomically(project.local(name), b"")
    except OSError:
        if not inbox.put(project, ["."], name, b""):
            raise


def mark_if_asked(project: Project | None, host: str, session: str, folder: str) -> None:
    """For hooks, which inherit the host's environment: honour ONWARD_PRIVATE, or a sandboxed request."""
    name = _REQUEST + session_handle(host, session)
    places = [project.local(name), os.path.join(folder, INBOX, name)] if project else []
    requests = list(filter(os.path.exists, places))
    is_asked = os.environ.get("ONWARD_PRIVATE", "").lower() not in ("", "0", "false", "no", "off")
    if session and (is_asked or requests) and not is_private(host, session):
        mark_private(host, session)
    for request in requests:
        files.remove(request)
        clear_if_empty(os.path.join(folder, INBOX))


def is_excluded(folder: str) -> bool:
    """Whether the user's config excludes this folder, or the project that it is or was a part of."""
    if not folder or not (excluded := excluded_folders()):
        return False
    real = os.path.realpath(folder)
    return any(_covers(each, place) for place in (real, *_homes_of(real)) for each in excluded)


def excluded_folders() -> list[str]:
    """The real paths under `exclude` in the user's config.

    Raises while that file names `exclude` and cannot be read, so that nothing is kept or quoted by mistake.
    """
    if not os.path.isfile(config_path()):
        return []
    stamp = files.stamp(config_path())
    if (written := files.read_cache(data_path("excluded"), stamp)) is None:
        written = _read_exclude()
        if os.path.isdir(data_path()):
            files.write_cache(data_path("excluded"), written, stamp)
    paths = (os.fsdecode(each.encode()) for each in written)  # an ASCII locale could not spell them
    return [os.path.realpath(home(os.path.expanduser(os.path.expandvars(path)))) for path in paths]


def rules_stamp() -> str:
    """A value that changes whenever something is forgotten or becomes private, or a folder stops being so."""
    markers = (files.stamp(data_path(name)) for name in (_MARKERS, FORGOTTEN))
    return " ".join([*markers, *excluded_folders()]).strip()


def is_enforced() -> bool:
    """Whether what was kept of the sessions that are private now has been erased."""
    return rules_stamp() == (files.read_cache(data_path("enforced")) or "")


def note_enforced(stamp: str) -> None:
    """Record that erasing is done, for the rules as they stood at this stamp."""
    files.write_cache(data_path("enforced"), stamp)


def _homes_of(folder: str) -> list[str]:
    """Where a folder's project is kept now: it may be a work tree, or have been moved or removed."""
    if os.path.isdir(folder):
        return list(filter(None, [find_project(folder).common_dir]))
    known = known_projects().values()
    return [each.root for each in known if any(files.is_within(folder, root) for root in each.folders)]


def _covers(excluded: str, folder: str) -> bool:
    if sys.platform == "darwin":  # its disks ignore case, and so do the people who type its paths
        excluded, folder = excluded.casefold(), folder.casefold()
    if "*" not in excluded:
        return files.is_within(folder, excluded)
    return fnmatch(os.path.join(folder, ""), os.path.join(excluded.replace("[", "[[]"), "*"))


def _read_exclude() -> list[str]:
    """More lenient than the rest of the config, which reports these slips: here one would expose a folder."""
    if b"exclude" not in files.read_bytes(config_path()).replace(b"\0", b""):
        return []
    try:
        document = tomllib.loads(files.read_text(config_path()))
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{config_path()} is not valid TOML ({error})", "correct it") from None
    values = [table.get("exclude") for table in (document, *document.values()) if isinstance(table, dict)]
    folders = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each.strip() for each in folders if isinstance(each, str) and each.strip()]


def _marker(host: str, session: str) -> str:
    return data_path(_MARKERS, session_file_name(host, session))
