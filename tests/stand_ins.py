"""Putting small Python programs on PATH in place of other tools."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

from onward.system.processes import pid_is_alive

_PREAMBLE = """\
import json, os, pathlib, subprocess, sys, time
here, arguments = pathlib.Path(__file__).parent, sys.argv[1:]
with open(here / "calls", "a") as log:
    print(json.dumps([pathlib.Path(__file__).stem, *arguments]), file=log)
"""
HANGING = """\
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
(here / "pids").write_text(f"{os.getpid()} {child.pid}")
time.sleep(60)
"""


class Programs:
    """A folder that is the whole PATH, apart from git's."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(Path(shutil.which("git")).parent)]))

    def install(self, name, source):
        script = self.folder / f"{name}.py"
        script.write_text(_PREAMBLE + source, encoding="utf-8")
        if os.name == "nt":
            (self.folder / f"{name}.cmd").write_text(f'@"{sys.executable}" -S "{script}" %*')
        else:
            (self.folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{script}" "$@"\n')
            (self.folder / name).chmod(0o755)

    def calls(self):
        """The command lines since the last look."""
        log = self.folder / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [json.loads(line) for line in lines]

    def survivors(self):
        """The hanging program's processes that are still there after a moment."""
        pids, deadline = list(map(int, (self.folder / "pids").read_text().split())), time.monotonic() + 10
        while (pids := list(filter(pid_is_alive, pids))) and time.monotonic() < deadline:
            time.sleep(0.05)
        return pids


def snapshot(*folders):
    """Every file below these folders, with its content."""
    return {
        path: path.read_bytes() for folder in folders for path in Path(folder).rglob("*") if path.is_file()
    }
