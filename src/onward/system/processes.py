"""Whether a session's host still runs."""

import os
import sys

_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "env")


def calling_process(program: str) -> str:
    """A token for the process that called this hook, if it is that program and the system tells."""
    pid = os.getppid()
    while (status := _status(pid)) and status[0] in _SHELLS:
        pid = int(status[1])
    words = _read(f"/proc/{pid}/cmdline").split("\0")[:3]
    if not status or not any(program in word for word in (status[0], *words)):
        return ""
    return f"{pid} {status[2]} {_process_space()}"


def is_alive(process: str) -> bool | None:
    """Whether the process behind such a token still runs; None if that cannot be told from here."""
    if not process:
        return None
    pid, started, space = process.split(" ", 2)
    if space != _process_space():
        return None
    status = _status(int(pid))
    return status is not None and status[2] == started


def pid_is_alive(pid: int) -> bool | None:
    """Whether any process has this id; None if that cannot be told."""
    if sys.platform == "win32" or pid <= 0:  # on Windows, signal 0 is Ctrl+C
        return None
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def _status(pid: int) -> tuple[str, str, str] | None:
    """A live process's name, parent and start time."""
    name, _, rest = _read(f"/proc/{pid}/stat").partition("(")[2].rpartition(") ")
    values = rest.split()
    return (name, values[1], values[19]) if values and values[0] != "Z" else None


def _process_space() -> str:
    # A sandbox or container numbers its processes apart.
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(4096).decode(errors="replace")
    except OSError:
        return ""
