"""The checkout as a release would ship it. Import both fixtures."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import SCRIPTS, run

CHECKOUT = Path(__file__).parent.parent
# Read at import: installers need this machine's package settings. onward itself never runs with them.
INSTALLING = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")}
UV = shutil.which("uv", path=SCRIPTS)


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A repository that holds the checkout as it stands, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    listed = run("git", "ls-files", "-zco", "--exclude-standard", cwd=CHECKOUT, env=INSTALLING).stdout
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(CHECKOUT / name, folder / name)
    plain = {**INSTALLING, "GIT_CONFIG_GLOBAL": os.devnull}
    author = ("-c", "user.name=tester", "-c", "user.email=tester@example.invalid")
    for command in (["init"], ["add", "-A"], [*author, "commit", "-m", "Release"]):
        run("git", *command, cwd=folder, env=plain)
    return folder


@pytest.fixture(scope="session")
def wheel(source, tmp_path_factory):
    """Built by way of the source archive, as a release is."""
    built = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", built, cwd=source)
    return next(built.glob("*.whl"))


def uv(*arguments, cwd=CHECKOUT):
    run(UV, *arguments, cwd=cwd, env=INSTALLING)
