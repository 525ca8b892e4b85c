"""Which sessions are off the record. They are neither digested, indexed nor quoted, and are still briefed."""

from __future__ import annotations

import os

from onward.core.errors import OnwardError
from onward.core.ids import digest, session_handle
from onward.project.root import Project, find_project
from onward.system import files
from onward.system.user_dirs import config_path, data_path, home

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
    files.write_atomically(project.local(_REQUEST + session_handle(host, session)), b"")


def mark_if_asked(project: Project | None, host: str, session: str) -> None:
    """For hooks, which inherit the host's environment: honour ONWARD_PRIVATE, or a sandboxed request."""
    request = project.local(_REQUEST + session_handle(host, session)) if project else ""
    is_asked = os.environ.get("ONWARD_PRIVATE", "").lower() not in ("", "0", "false", "no", "off")
    if session and (is_asked or os.path.exists(request)) and not is_private(host, session):
        mark_private(host, session)
        files.remove(request)


def is_excluded(folder: str) -> bool:
    """Whether the user's config excludes this folder, or the clone that it is a work tree of."""
    if not folder or not (excluded := excluded_folders()):
        return False
    places = [os.path.realpath(folder)]
    if os.path.isdir(folder):
        places += filter(None, [find_project(folder).common_dir])
    return any(files.is_within(place, each) for place in places for each in excluded)


def excluded_folders() -> list[str]:
    """The real paths under `exclude` in the user's config. A slip in that file does not lift them."""
    if not (stamp := files.stamp(config_path())):
        return []
    known_stamp, known = files.read_cache(data_path("excluded")) or ("", [])
    if known_stamp != stamp:
        try:
            known = _read_exclude()
        except OnwardError:
            if not known_stamp:
                raise
        else:
            if os.path.isdir(data_path()):
                files.write_cache(data_path("excluded"), [stamp, known])
    return [os.path.realpath(home(os.path.expanduser(os.path.expandvars(each)))) for each in known]


def rules_stamp() -> str:
    """A value that changes whenever a session or a folder becomes private, or a folder stops being so."""
    return f"{files.stamp(data_path(_MARKERS))}{''.join(f' {each}' for each in excluded_folders())}"


def is_enforced() -> bool:
    """Whether what was kept of the sessions that are private now has been erased."""
    return rules_stamp() == (files.read_cache(data_path("enforced")) or "")


def note_enforced(stamp: str) -> None:
    """Record that erasing is done, for the rules as they stood at this stamp."""
    files.write_cache(data_path("enforced"), stamp)


def _read_exclude() -> list[str]:
    if b"exclude" not in files.read_bytes(config_path()).replace(b"\0", b""):
        return []
    import tomllib

    try:
        folders = tomllib.loads(files.read_text(config_path())).get("exclude", [])
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{config_path()} is not valid TOML ({error})", "correct it") from None
    if not isinstance(folders, list) or not all(isinstance(each, str) and each.strip() for each in folders):
        raise OnwardError(f"{config_path()} sets exclude to {folders!r}", "make it a list of folders")
    return folders


def _marker(host: str, session: str) -> str:
    return data_path(_MARKERS, digest(f"{host}\n{session}".encode(errors="replace")))
