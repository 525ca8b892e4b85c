"""Where Hermes keeps things."""

import os

from onward.system import files, user_dirs

HOST = "hermes"
WORKSPACE_FILE = "onward-workspace"


def home(*parts: str) -> str:
    """A path in the home of the profile in use."""
    if chosen := os.environ.get("HERMES_HOME", "").strip():
        return os.path.join(chosen, *parts)
    profile = os.path.join(
        _root(), "profiles", _line_in(os.path.join(_root(), "active_profile")) or "default"
    )
    return os.path.join(profile if os.path.isdir(profile) else _root(), *parts)


def homes() -> list[str]:
    """Every profile's home, the one in use first."""
    profiles = os.path.join(_root(), "profiles")
    found = [home(), _root(), *(os.path.join(profiles, name) for name in sorted(files.names_in(profiles)))]
    return list(dict.fromkeys(map(os.path.realpath, found)))


def workspace() -> str:
    """The project that `connect` recorded for chats and scheduled jobs, which start in no project."""
    return _line_in(home(WORKSPACE_FILE))


def _root() -> str:
    if os.name == "nt":
        return os.path.join(os.environ.get("LOCALAPPDATA") or user_dirs.home("AppData", "Local"), "hermes")
    return user_dirs.home(".hermes")


def _line_in(path: str) -> str:
    return files.read_text(path).strip() if os.path.isfile(path) else ""
