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


@pytest.mark.parametrize("starts_servers", [True, False])
def test_a_program_gives_its_status_and_all_that_it_printed(starts_servers):
    command = ["sh", "-c", "cat; echo no >&2; exit 3"]
    done = programs.run(command, os.environ, 100, stdin=b"x" * 200_000, starts_servers=starts_servers)
    assert done == programs.Finished(status=3, output=b"x" * 200_000, errors=b"no\n")


def test_a_missing_program_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        programs.run([str(tmp_path / "missing")], os.environ, 1)


@pytest.mark.parametrize("starts_servers", [True, False])
def test_a_program_that_overruns_ends_with_its_children(tmp_path, starts_servers):
    command = ["sh", "-c", HANGS.format(tmp_path / "pid")]
    with pytest.raises(TimeoutError):
        programs.run(command, os.environ, 1, starts_servers=starts_servers)
    assert has_ended(tmp_path / "pid")


def test_gits_transport_ends_with_a_git_that_overruns(repo, tmp_path):
    ssh = {"GIT_SSH_COMMAND": HANGS.format(tmp_path / "pid") + " #", "GIT_SSH_VARIANT": "ssh"}
    with pytest.raises(git.GitError, match="no answer"):
        git.run(str(repo.path), "ls-remote", "localhost:shop", timeout=2, env=ssh)
    assert has_ended(tmp_path / "pid")
