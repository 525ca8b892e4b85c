"""The earlier releases, installed beside the current one. Mark a test that uses one `install`."""

import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.building import CHECKOUT, INSTALLING, uv
from tests.support import SCRIPTS, run

FIRST, SECOND = RELEASES = ("09026d1", "b6ed37c")  # both call themselves 0.1.0
CACHE = (CHECKOUT / ".cache").resolve() / "released"


class Installation:
    """An environment of its own, which holds one version of onward and that version's dependencies."""

    def __init__(self, folder):
        self.folder = folder
        scripts, suffix = folder / Path(SCRIPTS).name, ".exe" if os.name == "nt" else ""
        self.python, self.onward, self.hook = (
            scripts / f"{name}{suffix}" for name in ("python", "onward", "onward-hook")
        )

    def install(self, source):
        """Replace whatever is here with the version in this source tree, as `uv tool upgrade` would."""
        shutil.rmtree(self.folder, ignore_errors=True)
        uv("venv", "--python", sys.executable, self.folder)
        pinned = ("--constraints", "requirements.lock", "--refresh-package", "onward")
        uv("pip", "install", "--python", self.python, "--compile-bytecode", *pinned, ".", cwd=source)
        return self


class Release(Installation):
    """An earlier release. Tests share it, so one that upgrades installs `source` somewhere else."""

    def __init__(self, commit):
        folder = CACHE / f"{commit}-{sys.implementation.cache_tag}"
        super().__init__(folder / "venv")
        self.commit, self.source = commit, folder / "source"
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not ((folder / ".installed").exists() and self.python.exists()):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                _export(commit, folder / "source.tar", self.source)
                self.install(self.source)
                (folder / ".installed").touch()


@pytest.fixture(scope="session")
def released():
    """The first release, whose commands are the paths `released.onward` and `released.hook`."""
    return Release(FIRST)


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    """Each release in turn."""
    return Release(request.param)


def _export(commit, archive, source):
    done = run("git", "archive", "-o", archive, commit, cwd=CHECKOUT, env=INSTALLING, status=None)
    if done.returncode:
        pytest.fail(
            f"Cannot read release {commit}. Try `git fetch --unshallow`.\n{done.stderr}", pytrace=False
        )
    with tarfile.open(archive) as files:
        files.extractall(source, filter="data")
    archive.unlink()
