import os
import time

import psutil
import pytest

from onward.project import git
from onward.system import programs

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
HANGS = "sleep 600 & echo $! > {}; wait"


def has_ended(pid_file):
    for _ in range(200):
        try:
            if psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_a_hooks_program_that_overruns_ends_with_its_children(tmp_path):
    assert programs.output_of(["sh", "-c", HANGS.format(tmp_path / "pid")], os.environ, 1) is None
    assert has_ended(tmp_path / "pid")


def test_gits_transport_ends_with_a_git_that_overruns(repo, tmp_path):
    ssh = {"GIT_SSH_COMMAND": HANGS.format(tmp_path / "pid") + " #", "GIT_SSH_VARIANT": "ssh"}
    with pytest.raises(git.GitError, match="no answer"):
        git.run(str(repo.path), "ls-remote", "localhost:shop", timeout=2, env=ssh)
    assert has_ended(tmp_path / "pid")
