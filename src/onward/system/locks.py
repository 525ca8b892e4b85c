"""An exclusive lock on a file, which the system frees when its holder dies. Light enough for a hook."""

import os
import sys
import time

from onward.model.errors import OnwardError

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class BusyError(OnwardError):
    """Another process held the lock for longer than the caller would wait."""


class Lock:
    """Taken when it is made, waiting up to `patience` seconds, and given up at the end of a `with` block."""

    def __init__(self, path: str, patience: float) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
        started = time.monotonic()
        while not self._try_to_take():
            waited = time.monotonic() - started
            if waited >= patience:
                os.close(self._descriptor)
                raise BusyError(f"Another onward has held {path} for {patience:g} s", "end it, and try again")
            time.sleep(min(0.002 + waited / 10, 0.05))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def _try_to_take(self) -> bool:
        try:
            _take(self._descriptor)
        except (BlockingIOError, PermissionError):  # the latter is how Windows says so
            return False
        return True
