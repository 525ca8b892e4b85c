"""Running other programs. One that overruns its time is ended, with every process that it started."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from tempfile import TemporaryFile
from typing import Any

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.redact import safe_line
from onward.system.processes import kill_with_descendants

MAX_OUTPUT_BYTES = 256 * 1024 * 1024
MAX_ANSWER_BYTES = 64 * 1024 * 1024
_MAX_ERROR_BYTES = 4096


class ProgramError(OnwardError):
    """The program is missing, took too long, failed or gave an answer that makes no sense."""

    printed = b""  # by a program that failed; the message holds only its start


class Finished(Record):
    """A program's exit status, and what it printed."""

    status: int
    output: bytes
    errors: bytes


def run(
    command: Sequence[str],
    environment: Mapping[str, str],
    timeout: float,
    *,
    stdin: bytes = b"",
    folder: str = "",
    starts_servers: bool = True,
) -> Finished:
    """Run a program to its end. Raises TimeoutError, or another OSError if it will not start.

    A server that the program starts, as ssh may, would hold a pipe open for ever, so its output goes to
    temporary files. One that starts none gets pipes, which are quicker and need no writable folder.
    """

    def start(output: Any, errors: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command, cwd=folder or None, env=environment, stdin=subprocess.PIPE, stdout=output, stderr=errors
        )

    if not starts_servers:
        return _finish(start(subprocess.PIPE, subprocess.PIPE), stdin, timeout)
    with TemporaryFile() as output, TemporaryFile() as errors:
        status = _finish(start(output, errors), stdin, timeout).status
        output.seek(0)
        errors.seek(0)
        return Finished(
            status=status, output=output.read(MAX_OUTPUT_BYTES), errors=errors.read(_MAX_ERROR_BYTES)
        )


def detach(module: str, *arguments: str) -> None:
    """Run one of our modules on its own, holding none of this process's standard streams."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        # -P: never import from the current folder, which may be a stranger's.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )


def locate(name: str) -> str | None:
    """The program's path. Never one in the current folder, which may be a stranger's clone."""
    path = shutil.which(name)
    return path if path and os.path.isabs(path) else None


def ask_json(
    name: str,
    arguments: Sequence[str],
    *,
    timeout: float,
    folder: str = "",
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> Any:
    """Run a program and return the JSON that it printed."""
    path = locate(name)
    if not path:
        raise ProgramError(f"{name} is not on PATH")
    environment = {**os.environ, **(env or {})}
    try:
        done = run([path, *arguments], environment, timeout, stdin=stdin.encode(), folder=folder)
    except TimeoutError:
        raise ProgramError(f"{name} gave no answer in time") from None
    except OSError as error:
        raise ProgramError(f"{name} would not start ({error.strerror})") from None
    if done.status:
        reason = _complaint(done.errors) or _complaint(done.output) or "no reason given"
        failure = ProgramError(f"{name} failed: {reason}")
        failure.printed = done.errors + done.output
        raise failure
    if len(done.output) > MAX_ANSWER_BYTES:
        raise ProgramError(f"{name} printed more than {MAX_ANSWER_BYTES >> 20} MiB")
    try:
        return json.loads(done.output)
    except (ValueError, RecursionError):
        raise ProgramError(f"{name} printed something other than JSON") from None


def _finish(process: subprocess.Popen[bytes], stdin: bytes, timeout: float) -> Finished:
    try:
        output, errors = process.communicate(stdin, timeout)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    finally:
        if process.returncode is None:
            kill_with_descendants(process.pid)
            process.wait()
    return Finished(status=process.returncode, output=output, errors=errors)


def _complaint(printed: bytes) -> str:
    said = printed[:_MAX_ERROR_BYTES].decode(errors="replace")
    try:
        return safe_line(str(json.loads(said)["error"]))
    except (ValueError, TypeError, KeyError, RecursionError):
        return safe_line(said)
