"""Asking another tool's command line for JSON, within a time limit."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from onward.core.errors import OnwardError
from onward.core.redact import redact
from onward.core.text import clip, one_line
from onward.core.times import from_iso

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
    folder: str,
    timeout: float,
    env: Mapping[str, str],
    stdin: str = "",
) -> Any:
    """Run a program and return the JSON that it printed."""
    if not (path := locate(name)):
        raise ProgramError(f"{name} is not on PATH")
    # Files, not pipes: a server that the program starts would hold a pipe open for ever.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [path, *arguments],
                cwd=folder,
                env={**os.environ, **env},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise ProgramError(f"{name} would not start ({error.strerror})") from None
        try:
            process.communicate(stdin.encode(), timeout=timeout)
        except subprocess.TimeoutExpired:
            raise ProgramError(f"{name} gave no answer in time") from None
        finally:
            if process.returncode is None:
                _end(process)
        if process.returncode:
            raise ProgramError(
                f"{name} failed: {_complaint(errors) or _complaint(output) or 'no reason given'}"
            )
        return _answer(name, output)


def _end(process: subprocess.Popen[bytes]) -> None:
    """End a process together with those that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _complaint(stream: IO[bytes]) -> str:
    stream.seek(0)
    said = stream.read(4096).decode(errors="replace")
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        said = str(json.loads(said)["error"])
    return plain(said)


def _answer(name: str, output: IO[bytes]) -> Any:
    if output.seek(0, os.SEEK_END) > MAX_ANSWER_BYTES:
        raise ProgramError(f"{name} printed more than {MAX_ANSWER_BYTES >> 20} MiB")
    output.seek(0)
    try:
        return json.load(output)
    except (ValueError, RecursionError):
        raise ProgramError(f"{name} printed something other than JSON") from None


def plain(text: str, limit: int = 200) -> str:
    """One short line, without secrets or escape codes."""
    return clip(redact(one_line(text[: limit + 4096])), limit)


def moment(timestamp: object) -> float | None:
    """The time that a value gives, if it is one."""
    try:
        return from_iso(timestamp) if isinstance(timestamp, str) else None
    except (ValueError, OverflowError, OSError):
        return None
