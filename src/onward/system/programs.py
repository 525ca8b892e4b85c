"""Running other programs. One that overruns its time is ended, with every process that it started."""

from __future__ import annotations

import os
import select
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile

from onward.model.record import Record

MAX_OUTPUT_BYTES = 256 * 1024 * 1024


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
) -> Finished:
    """Run a program to its end. Raises TimeoutError, or another OSError if it will not start."""
    # Files, not pipes: a server that the program starts would hold a pipe open for ever.
    with TemporaryFile() as output, TemporaryFile() as errors:
        process = subprocess.Popen(
            command, cwd=folder or None, env=environment, stdin=subprocess.PIPE, stdout=output, stderr=errors
        )
        try:
            process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        finally:
            if process.returncode is None:
                _end(process.pid)
                process.wait()
        output.seek(0)
        errors.seek(0)
        return Finished(
            status=process.returncode, output=output.read(MAX_OUTPUT_BYTES), errors=errors.read(4096)
        )


def output_of(command: Sequence[str], environment: Mapping[str, str], timeout: float) -> bytes | None:
    """What a program printed; None if it is missing, fails or takes too long."""
    try:
        return _output_of(command, environment, timeout)
    except OSError:
        return None


def detach(module: str, *arguments: str) -> None:
    """Run one of our modules on its own, holding none of this process's standard streams."""
    # -P: never import from the current folder, which may be a stranger's.
    _detach([sys.executable, "-P", "-m", module, *arguments])


def _end(pid: int) -> None:
    """Kill a process and its descendants. In a process group of its own, git could not prompt."""
    import psutil

    family = []
    with suppress(psutil.Error, OSError):
        family = [child.pid for child in psutil.Process(pid).children(recursive=True)]
    for each in (pid, *family):
        with suppress(OSError):
            os.kill(each, 9)  # SIGKILL, which Windows lacks as a name


def _detach_portably(command: list[str]) -> None:
    quiet = subprocess.DEVNULL
    apart = sum(getattr(subprocess, flag, 0) for flag in ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP"))
    subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True, creationflags=apart
    )


if sys.platform == "linux":  # loading `subprocess` takes longer than git does, so hooks go without

    def _output_of(command: Sequence[str], environment: Mapping[str, str], timeout: float) -> bytes | None:
        reading, writing = os.pipe()
        with open(reading, "rb", buffering=0) as pipe:
            with open(writing, "wb", buffering=0):
                streams = [*_closed_streams(), (os.POSIX_SPAWN_DUP2, writing, 1)]
                child = os.posix_spawnp(command[0], list(command), environment, file_actions=streams)
            deadline, chunks, waiting = time.monotonic() + timeout, [], select.poll()
            waiting.register(pipe)
            while waiting.poll(max(deadline - time.monotonic(), 0) * 1000):
                if not (chunk := pipe.read(1 << 16)):
                    break
                chunks.append(chunk)
            else:
                _end(child)
        try:
            return None if os.waitpid(child, 0)[1] else b"".join(chunks)
        except ChildProcessError:  # our parent had SIGCHLD ignored, so the status is lost
            return b"".join(chunks)

    def _detach(command: list[str]) -> None:
        try:
            os.posix_spawn(command[0], command, os.environ, file_actions=_closed_streams(), setsid=True)
        except NotImplementedError:  # a Python built for glibc before 2.26, as conda-forge's 3.13 is
            _detach_portably(command)

    def _closed_streams() -> list[tuple[int | str, ...]]:
        return [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]

else:

    def _output_of(command: Sequence[str], environment: Mapping[str, str], timeout: float) -> bytes | None:
        done = run(command, environment, timeout)
        return None if done.status else done.output

    _detach = _detach_portably
