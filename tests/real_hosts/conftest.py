import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest

from tests.real_hosts.catalogue import CATALOGUE
from tests.real_hosts.drivers import ClaudeCode, Codex
from tests.real_hosts.model import Model
from tests.real_hosts.network import loopback_only
from tests.real_hosts.protocols import PROTOCOLS
from tests.real_hosts.world import World
from tests.support import new_repository


@pytest.fixture
def world(home, monkeypatch):
    """A project that has opted in, no host connected, no network, and a PATH that lacks onward."""
    tools = [os.path.dirname(path) for name in ("node", "git") if (path := shutil.which(name))]
    monkeypatch.setenv("PATH", os.pathsep.join(dict.fromkeys([*tools, "/usr/bin", "/bin"])))
    monkeypatch.setenv("LANG", "C.UTF-8")
    # Not in /tmp, all of which Codex's sandbox leaves writable.
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as scratch:
        own_home = shutil.copytree(home, Path(scratch).resolve() / "home")
        monkeypatch.setenv("HOME", str(own_home))
        monkeypatch.setenv("ONWARD_SYSTEM_ROOT", str(own_home / "system"))
        project = new_repository(own_home / "shop")
        project.onward("init", "--no-connect")
        with loopback_only(), Model(PROTOCOLS) as model:
            world = World(own_home, project, model)
            yield world
            world.close()


@pytest.fixture(scope="session")
def installed(request):
    """Parametrise it indirectly by names in the catalogue. Its scope puts it before the network is cut."""
    install, make_driver = CATALOGUE[request.param]
    return partial(make_driver, install())


@pytest.fixture
def driver(installed, world):
    return installed(world=world)


@pytest.fixture(scope="session")
def claude_program():
    return CATALOGUE["claude-code"][0]()


@pytest.fixture(scope="session")
def codex_program():
    return CATALOGUE["codex"][0]()


@pytest.fixture
def claude(claude_program, world):
    return ClaudeCode(claude_program, world)


@pytest.fixture
def codex(codex_program, world):
    return Codex(codex_program, world)
