"""When each hook last ran, and the last fault, for `onward doctor`. Kept per user, as connections are."""

import os
import re
import time

from onward.model.record import Record
from onward.model.text import one_line
from onward.redact import safe_line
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


def record_error(host: str, error: BaseException) -> HookError:
    """Keep a fault, in place of the one before it."""
    fault = HookError(
        time=time.time(),
        host=one_line(host),
        message=safe_line(f"{type(error).__name__}: {error}", 300),
        trace=_trace(error),
    )
    if os.path.isdir(data_path("hooks")):
        files.write_cache(data_path("hooks", "last-error"), fault)
    return fault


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


def _trace(error: BaseException) -> str:
    """A line for each call that led to the error. `traceback` is too slow for every hook to load."""
    lines = []
    call = error.__traceback__
    while call:
        code = call.tb_frame.f_code
        lines.append(f'  File "{code.co_filename}", line {call.tb_lineno}, in {code.co_name}\n')
        call = call.tb_next
    return "".join(lines)
