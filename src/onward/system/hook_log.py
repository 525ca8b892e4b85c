"""When each hook last ran, and the last fault, for `onward doctor`. Kept per user, as connections are."""

import os
import re

from onward.model.record import Record
from onward.system import files
from onward.system.user_dirs import data_path


class HookError(Record):
    """A fault that a hook swallowed so that its session could go on."""

    time: float
    host: str
    message: str
    trace: str = ""


def start_log() -> None:
    """Make the log's folder. Until a project has opted in there is none, and hooks write nothing."""
    os.makedirs(data_path(), mode=0o700, exist_ok=True)
    os.makedirs(data_path("hooks"), exist_ok=True)


def record_run(host: str, event: str) -> None:
    """Note that a hook ran now."""
    path = data_path("hooks", host + "+" + re.sub(r"[^\w.-]", "", event))
    try:
        os.utime(path)
    except FileNotFoundError:
        start_log()
        files.write_cache(path, None)


def last_runs() -> dict[tuple[str, str], float]:
    """When each host's events last reached the hook in a project that has opted in."""
    runs = {}
    for name in files.names_in(data_path("hooks")):
        host, is_run, event = name.partition("+")
        if is_run and not name.startswith("."):
            runs[host, event] = os.path.getmtime(data_path("hooks", name))
    return runs


def last_error() -> HookError | None:
    """The latest fault, if there has been one."""
    stored = files.read_cache(data_path("hooks", "last-error"))
    return HookError(**stored) if stored else None
