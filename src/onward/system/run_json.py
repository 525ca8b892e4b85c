"""Asking another tool's command line for JSON, within a time limit."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.text import clip, one_line
from onward.model.times import from_iso
from onward.redact import redact
from onward.system import programs

MAX_ANSWER_BYTES = 64 * 1024 * 1024


class ProgramError(OnwardError):
    """The program is missing, took too long, failed or gave an answer that makes no sense."""


def locate(name: str) -> str | None:
    """The program's path. Never one in the current folder, which may be a stranger's clone."""
    path = shutil.which(name)
    return path if path and os.path.isabs(path) else None


def ask(
    name: str,
    arguments: Sequence[str],
    *,
    timeout: float,
    folder: str = "",
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> Any:
    """Run a program and return the JSON that it printed."""
    if not (path := locate(name)):
        raise ProgramError(f"{name} is not on PATH")
    try:
        done = programs.run(
            [path, *arguments], {**os.environ, **(env or {})}, timeout, stdin=stdin.encode(), folder=folder
        )
    except TimeoutError:
        raise ProgramError(f"{name} gave no answer in time") from None
    except OSError as error:
        raise ProgramError(f"{name} would not start ({error.strerror})") from None
    if done.status:
        reason = _complaint(done.errors) or _complaint(done.output) or "no reason given"
        raise ProgramError(f"{name} failed: {reason}")
    if len(done.output) > MAX_ANSWER_BYTES:
        raise ProgramError(f"{name} printed more than {MAX_ANSWER_BYTES >> 20} MiB")
    try:
        return json.loads(done.output)
    except (ValueError, RecursionError):
        raise ProgramError(f"{name} printed something other than JSON") from None


def _complaint(printed: bytes) -> str:
    said = printed[:4096].decode(errors="replace")
    try:
        return plain(str(json.loads(said)["error"]))
    except (ValueError, TypeError, KeyError, RecursionError):
        return plain(said)


def plain(text: str, limit: int = 200) -> str:
    """One short line, without secrets or escape codes."""
    return clip(redact(one_line(text[: limit + 4096])), limit)


def moment(timestamp: object) -> float | None:
    """The time that a value gives, if it is one."""
    try:
        return from_iso(timestamp) if isinstance(timestamp, str) else None
    except (ValueError, OverflowError, OSError):
        return None
