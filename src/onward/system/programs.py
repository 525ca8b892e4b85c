"""Starting programs from a hook. Loading `subprocess` takes longer than git does, so Linux goes without."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_SIGKILL = 9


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


def _detach_portably(command: list[str]) -> None:
    import subprocess

    quiet = subprocess.DEVNULL
    apart = sum(getattr(subprocess, flag, 0) for flag in ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP"))
    subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True, creationflags=apart
    )


if sys.platform == "linux":

    def _output_of(command: Sequence[str], environment: Mapping[str, str], timeout: float) -> bytes | None:
        import select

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
                os.kill(child, _SIGKILL)
        return None if os.waitpid(child, 0)[1] else b"".join(chunks)

    def _detach(command: list[str]) -> None:
        try:
            os.posix_spawn(command[0], command, os.environ, file_actions=_closed_streams(), setsid=True)
        except NotImplementedError:  # a Python built for glibc before 2.26, as conda-forge's 3.13 is
            _detach_portably(command)

    def _closed_streams() -> list[tuple[int | str, ...]]:
        return [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]

else:

    def _output_of(command: Sequence[str], environment: Mapping[str, str], timeout: float) -> bytes | None:
        import subprocess

        try:
            done = subprocess.run(
                command, input=b"", capture_output=True, env=environment, timeout=timeout, check=True
            )
        except subprocess.SubprocessError:
            return None
        return done.stdout

    _detach = _detach_portably
