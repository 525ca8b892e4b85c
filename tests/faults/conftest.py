import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.faults.scenes import use_own_documents
from tests.support import run


class Mounts:
    """A mount namespace, in which folders are really read-only or full: root ignores a file's mode."""

    def __init__(self, pid):
        self.pid = pid

    def run(self, *command, cwd=os.sep, **options):
        enter = ("nsenter", f"--target={self.pid}", "--user", "--mount", "--preserve-credentials")
        return run(*enter, "env", f"--chdir={os.fspath(cwd)}", *command, cwd=os.sep, **options)

    def make_read_only(self, *folders):
        for folder in map(os.fspath, folders):
            self.run("mount", "--bind", "-o", "ro", folder, folder)

    def seen_inside(self, path):
        return Path(f"/proc/{self.pid}/root{os.fspath(path)}")


@pytest.fixture
def mounts():
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("NOT TESTED: a full disk and a read-only folder need Linux's unshare and nsenter")
    holder = ["unshare", "--map-root-user", "--mount", "sh", "-c", "mount -t tmpfs probe /mnt && umount /mnt"]
    if (refused := run(*holder, cwd=os.sep, status=None)).returncode:
        pytest.skip(f"NOT TESTED: this system allows no mount namespace ({refused.stderr.strip()})")
    with subprocess.Popen(
        [*holder[:-1], "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        yield Mounts(process.pid)


@pytest.fixture(params=["views", "own documents"])
def shop(request, project):
    if request.param == "own documents":
        use_own_documents(project)
    return project
