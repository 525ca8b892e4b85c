"""Running a command in a child that gets a real SIGKILL in the middle of its work.

The child is forked with onward already loaded, so no kill is wasted on the interpreter's start. Most kills
come just before a chosen system or database call. The rest come by the clock, and so can land inside one.
"""

import functools
import itertools
import os
import random
import signal
import sqlite3
import sys
import threading
import time
import traceback
from importlib import import_module
from pathlib import Path

import onward
from tests import entry_points
from tests.support import run

# Read at import, before the environment is cleared for the tests.
IS_FULL_RUN = os.environ.get("FAULTS") == "full"
SEED = int(os.environ.get("FAULTS_SEED", "1"))

# Each of these can change a file, or waits while git does.
STEPS = {
    *("open", "write", "flush", "fsync", "truncate", "__exit__", "replace", "unlink", "chmod"),
    *("mkdir", "rmdir", "flock", "fork_exec", "poll", "waitpid", "sendfile"),
    *("execute", "executemany", "executescript", "commit"),
}


class Killer:
    """Kills runs of one kind of command, at points spread over the length of the last whole run."""

    def __init__(self, seed, scratch):
        self.random = random.Random(seed)
        self.printed, self.measured = scratch / "printed", scratch / "measured"
        self.kills = 0
        _load_onward()

    def rounds(self, kills):
        """Count rounds until so many runs have been killed. A run that finishes first does not count."""
        for number in itertools.count():
            assert number < 10 * kills + 10, "the kills do not land"
            if self.kills >= kills:
                return
            yield number

    def run(self, folder, *arguments):
        """Run `onward`, and return what it printed before it died or finished."""
        return self.call(folder, lambda: entry_points.call("onward", arguments))

    def sweep(self, folder, program, *arguments, stdin=""):
        """Kill a command at ever later points, until it gets to the end. Returns all that the runs printed.

        This suits work that is done only once, such as a migration: each run meets what the last one left.
        """
        printed, step = "", 0
        while True:
            step += 1 + int(step * self.random.uniform(0, 0.04 if IS_FULL_RUN else 0.6))
            kills = self.kills
            printed += self._fork(folder, lambda: entry_points.call(program, arguments, stdin), step, None)
            if self.kills == kills:
                return printed

    def call(self, folder, work):
        """Like `run`, for any function that returns an exit status or None."""
        return self._fork(folder, work, *self._next_point())

    def _fork(self, folder, work, step, delay):
        as_group = self.random.random() < 0.5  # as a host ends a tool call, with any git that it started
        self.printed.write_text("")
        if not (pid := os.fork()):
            self._be_the_child(folder, work, step, delay, as_group)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        printed = self.printed.read_text("utf-8")
        assert status in (0, -signal.SIGKILL), f"exit {status}: {printed}"
        self.kills += status != 0
        assert _ends_by_itself(pid), "a process was left behind"
        return printed

    def _next_point(self):
        if not self.measured.exists():
            return None, None
        steps, seconds = self.measured.read_text().split()
        share, is_timed = self.random.uniform(0, 1.05), self.random.random() < 0.25
        return (None, share * float(seconds)) if is_timed else (int(share * int(steps)), None)

    def _be_the_child(self, folder, work, step, delay, as_group):
        steps, status, started = itertools.count(), 1, time.monotonic()

        def die():
            os.kill(-os.getpid() if as_group else os.getpid(), signal.SIGKILL)

        def watch(frame, event, called):
            if event == "c_call" and _is_step(called) and next(steps) == step:
                die()

        try:
            os.setsid()
            os.chdir(folder)
            sys.stdout = sys.stderr = self.printed.open("a", encoding="utf-8", buffering=1)
            timer = threading.Timer(delay, die)
            if delay is not None:
                timer.start()
            sys.setprofile(watch)
            status = work() or 0
            sys.setprofile(None)
            if delay is not None:
                timer.cancel()
                timer.join()
            self.measured.write_text(f"{next(steps)} {time.monotonic() - started}")
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)


@functools.cache
def _load_onward():
    """Load the package but for its slow MCP server."""
    package = Path(onward.__file__).parent
    for path in package.rglob("*.py"):
        names = path.relative_to(package.parent).with_suffix("").parts
        if "mcp" not in names and names[-1] != "__init__":
            import_module(".".join(names))
    entry_points.entry_points()


def _is_step(called):
    owner = called.__self__
    return called.__name__ in STEPS and (
        isinstance(owner, sqlite3.Connection)
        or getattr(owner, "__name__", type(owner).__module__)
        in ("posix", "io", "_io", "fcntl", "select", "_posixsubprocess")
    )


def _ends_by_itself(group):
    """Whether the process group empties. A git whose parent was killed may finish what it was doing."""
    for _ in range(300):
        try:
            os.killpg(group, 0)
        except (ProcessLookupError, PermissionError):
            return True
        # In a container nothing may reap an orphan that has ended.
        listed = map(str.split, run("ps", "-A", "-o", "pgid=,stat=", cwd=os.sep).stdout.splitlines())
        if all(state.startswith("Z") for member, state in listed if int(member) == group):
            return True
        time.sleep(0.1)
    return False
