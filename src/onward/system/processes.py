"""Other processes: which called us, whether one still runs, and ending one.

Linux tells in /proc. Elsewhere psutil asks, which takes longer to load than a frequent hook may.
"""

import atexit
import gc
import os
import sys
from contextlib import suppress

from onward.model.record import Record
from onward.system import files

_HAS_PROC = sys.platform == "linux"
if not _HAS_PROC:
    import psutil

_SIGKILL = 9  # Windows lacks the name
_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "env", "pwsh", "powershell", "cmd")
_NAMING_WORDS = 3  # of a command line: an interpreter, an option and its script
_MAX_WRAPPERS = 12  # Windows reuses the id of a parent that has ended, so parents can form a ring


class _Process(Record):
    pid: int
    name: str
    parent: int
    started: str
    words: list[str]  # the start of its command line


def calling_process(program: str = "") -> str:
    """A token for the process that called onward, if it is that program and the system tells."""
    caller = _caller()
    if not caller:
        return ""
    is_program = any(program in word.lower() for word in (caller.name, *caller.words[:_NAMING_WORDS]))
    return f"{caller.pid} {caller.started} {_pid_namespace()}" if is_program else ""


def calling_command() -> list[str]:
    """The command line of the process that called onward. Empty if the system does not tell."""
    caller = _caller()
    return caller.words if caller else []


def _caller() -> _Process | None:
    pid = os.getppid()
    for _ in range(_MAX_WRAPPERS):
        try:
            process = _look_up(pid)
        except PermissionError:
            return None
        if not process or not _is_wrapper(process):
            return process
        pid = process.parent
    return None


def working_folder(process: str) -> str:
    """The current folder of the process behind such a token; empty if that cannot be told."""
    if not process:
        return ""
    pid = int(process.partition(" ")[0])
    if _HAS_PROC:
        with suppress(OSError):
            return os.readlink(f"/proc/{pid}/cwd")
    else:
        with suppress(psutil.Error, OSError):
            return str(psutil.Process(pid).cwd())
    return ""


def is_alive(process: str) -> bool | None:
    """Whether the process behind such a token still runs; None if that cannot be told from here."""
    if not process:
        return None
    pid, started, namespace = process.split(" ", 2)
    if namespace != _pid_namespace():
        return None
    try:
        found = _look_up(int(pid))
    except PermissionError:
        return None
    return found is not None and found.started == started


def pid_is_alive(pid: int) -> bool | None:
    """Whether any process has this id; None if that cannot be told."""
    if pid <= 0:
        return None
    try:
        if sys.platform == "win32":  # where signal 0 is Ctrl+C
            return psutil.pid_exists(pid)
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def kill_with_descendants(pid: int) -> None:
    """End a process and all that it started. A process group would do, but git cannot prompt from one."""
    for each in [pid, *_descendants(pid)]:
        with suppress(OSError):
            os.kill(each, _SIGKILL)


def _descendants(pid: int) -> list[int]:
    if not _HAS_PROC:
        try:
            return [child.pid for child in psutil.Process(pid).children(recursive=True)]
        except (psutil.Error, OSError):
            return []
    children: dict[int, list[int]] = {}
    for name in files.names_in("/proc"):
        process = _ask_proc(int(name)) if name.isdigit() else None
        if process:
            children.setdefault(process.parent, []).append(process.pid)
    found = children.pop(pid, [])
    for child in found:  # which grows as each one's children are added
        found.extend(children.pop(child, []))
    return found


def _is_wrapper(process: _Process) -> bool:
    """A shell, or on Windows onward's own launcher and the Python that it starts first."""
    is_launcher = any(_stem(word) in ("onward", "onward-hook") for word in process.words[:2])
    return is_launcher or _stem(process.name) in _SHELLS


def _stem(path: str) -> str:
    return os.path.basename(path).lower().removesuffix(".exe")


def _look_up(pid: int) -> _Process | None:
    """None if it has ended. Raises PermissionError where a sandbox will not tell."""
    return _ask_proc(pid) if _HAS_PROC else _ask_psutil(pid)


def _ask_proc(pid: int) -> _Process | None:
    name, _, rest = _read(f"/proc/{pid}/stat").partition("(")[2].rpartition(") ")
    values = rest.split()
    if not values or values[0] == "Z":
        return None
    words = _read(f"/proc/{pid}/cmdline").split("\0")
    return _Process(pid=pid, name=name, parent=int(values[1]), started=values[19], words=words)


def _ask_psutil(pid: int) -> _Process | None:
    try:
        process = psutil.Process(pid)
        if sys.platform != "win32" and process.status() == psutil.STATUS_ZOMBIE:
            return None
        known = process.as_dict(["ppid", "cmdline"])  # None for each that is withheld
        words = known["cmdline"] or [process.name()]
        started = f"{process.create_time():.2f}"
    except psutil.NoSuchProcess:
        return None
    except (psutil.Error, OSError) as error:
        raise PermissionError from error
    return _Process(pid=pid, name=words[0], parent=known["ppid"] or 0, started=started, words=words)


def _pid_namespace() -> str:
    """A sandbox or a container numbers its processes apart, and so does WSL."""
    try:
        return os.readlink("/proc/self/ns/pid") if _HAS_PROC else sys.platform
    except OSError:
        return ""


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(4096))
    except OSError:
        return ""


def collect_garbage_rarely() -> None:
    """For an entry point. What it loads is hardly ever garbage, and looking takes a tenth of its time."""
    gc.freeze()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the collections at exit would walk all of it
