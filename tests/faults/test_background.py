"""The background run leaves no process behind, and finishes what a hook only began."""

import json
import os
import sys

import pytest

from onward.actions.forget import forget
from onward.actions.save import save
from onward.actions.sync import configure
from onward.system.processes import pid_is_alive
from onward.worker import refresh
from tests.faults.scenes import payload
from tests.support import Folder, run
from tests.team import Team, files_holding

# The run's deadline, which comes once a file exists instead of by the clock.
RUN_UNTIL_A_FILE_EXISTS = """
import os, sys, threading, time
from onward import worker

class Deadline(threading.Timer):
    def run(self):
        while not os.path.exists(sys.argv[2]):
            time.sleep(0.05)
        self.function()

threading.Timer = Deadline
worker._main(sys.argv[1])
"""


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
def test_the_deadline_ends_a_program_that_hangs(project, tmp_path, monkeypatch):
    programs, pid = Folder(tmp_path / "bin"), tmp_path / "pid"
    script = f"#!/bin/sh\ncat >/dev/null; echo $$ > '{pid}~'; mv '{pid}~' '{pid}'; exec sleep 60\n"
    programs.write("gbrain", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs.path), prepend=os.pathsep)
    configure(project=project, gbrain=True)
    save("Tell the brain.", project=project)
    run(sys.executable, "-c", RUN_UNTIL_A_FILE_EXISTS, project.path, pid, cwd=project)
    assert pid_is_alive(int(pid.read_text())) is False


def test_a_merged_tombstone_is_erased_even_if_a_hook_copies_it_first(tmp_path):
    team = Team(tmp_path, tracked=True)
    ours = team.clone("ours")
    secret = save("Off to zanzibar.", project=ours).handoff.id
    ours.commit("Save")
    ours.git("push", "-q")
    theirs = team.clone("theirs")
    forget(secret, project=theirs)
    theirs.commit("Forget")
    theirs.git("push", "-q")
    ours.git("pull", "-q")
    ours.hook("claude-code", json.loads(payload(ours, "Stop")))
    refresh(project=ours)
    assert files_holding("zanzibar", ours) == []
