"""One user's machine: a home, a project, a scripted model, and the hosts that the test starts."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial

from tests.real_hosts.model import Hang

PATIENCE = 300


class World:
    def __init__(self, home, project, model):
        self.home, self.project, self.model = home, project, model
        self._started = []

    def write(self, name, text):
        """Write a file in the home folder."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def start(self, *command, env=None, cwd=None, terminal=False):
        """Start a program in a process group of its own, which ends with the test at the latest."""
        output = tempfile.TemporaryFile()  # noqa: SIM115 (a pipe would wait for the children that outlive it)
        keyboard, screen = _terminal_into(output) if terminal else (None, None)
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd or self.project,
            env={**os.environ, "PWD": os.fspath(cwd or self.project), **(env or {})},
            stdin=screen or subprocess.DEVNULL,
            stdout=screen or output,
            stderr=screen or output,
            start_new_session=True,
        )
        if screen:
            os.close(screen)
            process.type = partial(_type, keyboard)
        process.output = lambda: os.pread(output.fileno(), 1 << 24, 0).decode(errors="replace")
        self._started.append((process, output))
        return process

    def run(self, *command, steps=(), status=0, env=None, cwd=None):
        """Run a host through the model's steps and return the model's requests.

        If the last step is a Hang, the host is killed with SIGKILL when it gets there.
        """
        self.model.play(*steps)
        process = self.start(*command, env=env, cwd=cwd)
        if steps and isinstance(steps[-1], Hang):
            for _ in range(PATIENCE * 10):
                if steps[-1].reached.wait(0.1) or process.poll() is not None:
                    break
            self.kill(process)
            assert steps[-1].reached.is_set(), process.output()
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            assert process.returncode is not None, f"still running\n{process.output()}"
            assert status in (None, process.returncode), f"exit {process.returncode}\n{process.output()}"
        self.output = process.output()
        assert not self.model.script, f"steps were left: {self.model.script}\n{self.output}"
        return self.model.requests

    def kill(self, process):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for process, output in self._started:
            self.kill(process)
            output.close()


def _terminal_into(output):
    master, screen = os.openpty()

    def copy():
        with open(master, "rb", buffering=0) as shown, suppress(OSError, ValueError):
            while data := shown.read(4096):
                os.write(output.fileno(), data)

    threading.Thread(target=copy, daemon=True).start()
    return master, screen


def _type(keyboard, line):
    """Pause before each part, or the host takes them for one pasted text."""
    for keys in (line, "\r"):
        time.sleep(1)
        os.write(keyboard, keys.encode())


def wait_until(is_done, process=None):
    """Wait for something to come about, giving up if the program that should bring it about has ended."""
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        can_hope = time.monotonic() < deadline and (process is None or process.poll() is None)
        assert can_hope, process.output() if process else "waited in vain"
        time.sleep(0.2)


def briefings(request):
    """The briefings in a request to the model, oldest first."""
    return re.findall(r"<onward-briefing>.*?</onward-briefing>", request.text, re.DOTALL)


def escaped_briefings(request):
    """For a host that escapes angle brackets. The tags are restored; the rest stays as the model sees it."""
    found = re.findall(r"&lt;onward-briefing&gt;(.*?)&lt;/onward-briefing&gt;", request.text, re.DOTALL)
    return [f"<onward-briefing>{text}</onward-briefing>" for text in found]


def footer_command(briefing, summary, task):
    """The command at the foot of a briefing, with its placeholder filled in and a task added."""
    command = briefing.splitlines()[-2]
    assert " save " in command, briefing
    return re.sub(r' save "[^"]*"', f' save "{summary}" --active "{task}"', command)
