"""One user's machine: a home, a project, a scripted model, and the hosts that the test starts."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress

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

    def start(self, *command, env=None, cwd=None):
        """Start a program in a process group of its own, which ends with the test at the latest."""
        output = tempfile.TemporaryFile()  # noqa: SIM115 (a pipe would wait for the children that outlive it)
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd or self.project,
            env={**os.environ, "PWD": os.fspath(cwd or self.project), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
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


def briefings(request):
    """The briefings in a request to the model, oldest first."""
    return re.findall(r"<onward-briefing>.*?</onward-briefing>", request.text, re.DOTALL)


def footer_command(briefing, summary, task):
    """The command at the foot of a briefing, with nothing changed but its two placeholders."""
    command = briefing.splitlines()[-2]
    assert " save " in command, briefing
    return re.sub(r' save "[^"]*"', f' save "{summary}"', command).replace(" TASK", f' "{task}"')
