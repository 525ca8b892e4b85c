import os
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.support import new_repository

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# What programs need in order to start at all.
KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "TMPDIR", "PYTEST_CURRENT_TEST")
GIT_CONFIG = """\
[user]
name = tester
email = tester@example.invalid
[init]
defaultBranch = main
[gc]
auto = 0
"""


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give every test a throwaway home and a cleared environment, so that none can reach a real agent."""
    folder = tmp_path_factory.mktemp("home")
    (folder / ".gitconfig").write_text(GIT_CONFIG)
    for name in set(os.environ) - set(KEPT_VARIABLES):
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("ONWARD_SYSTEM_ROOT", str(folder / "system"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("ONWARD_NO_BACKGROUND", "1")
    if hasattr(time, "tzset"):
        time.tzset()
    return folder


@pytest.fixture
def repo(tmp_path):
    """A git repository with one commit, which has not opted in."""
    return new_repository(tmp_path / "shop")


@pytest.fixture
def project(repo):
    """A git repository that has opted in."""
    from onward.actions.init import init

    init(project=repo, connect=False)
    return repo
