"""Installing pinned hosts into .cache/hosts/. For session fixtures: a test itself has no network."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(__file__).parents[2] / ".cache" / "hosts"
_NPM_FLAGS = ("--no-package-lock", "--no-audit", "--no-fund")
# Read at import, before any test has cleared the environment. A running host never gets these.
_HOME = Path.home()
_PACKAGE_SETTINGS = {
    name: value
    for name, value in os.environ.items()
    if re.search(r"^(PATH$|NPM_CONFIG_|PIP_)|_PROXY$|SSL_CERT|CA_CERTS|CA_BUNDLE", name, re.IGNORECASE)
}


def npm_install(*pins):
    """Install npm packages side by side, and return the folder that holds their commands."""
    folder = _folder_for(pins)
    _install(folder, ["npm", "install", "--prefix", folder, *_NPM_FLAGS, *pins])
    return folder / "node_modules" / ".bin"


def npm_install_with_node(pin, node_pin):
    """Install a package that needs a newer Node, even to install. Returns the folders for PATH."""
    node, folder = npm_install(node_pin), _folder_for([pin])
    with_node = ["sh", "-c", 'PATH="$0:$PATH" exec "$@"', node]
    _install(folder, [*with_node, "npm", "install", "--prefix", folder, *_NPM_FLAGS, pin])
    return [node, folder / "node_modules" / ".bin"]


def pip_install(*pins):
    """Install PyPI packages into an environment of their own, and return the folder of its commands."""
    folder = _folder_for(pins)
    python = folder / "bin" / "python"
    _install(folder, [sys.executable, "-m", "venv", folder], [python, "-m", "pip", "install", "-q", *pins])
    return folder / "bin"


def _folder_for(pins):
    return CACHE / re.sub(r"[^\w.]+", "-", " ".join(pins)).strip("-")


def _install(folder, *commands):
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory() as home:
        if (folder / ".installed").exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for command in commands:
            try:
                subprocess.run(
                    command, cwd=folder, env=_environment(home), capture_output=True, timeout=1200, check=True
                )
            except (OSError, subprocess.SubprocessError) as error:
                output = (getattr(error, "stderr", None) or b"").decode(errors="replace")
                pytest.fail(f"COULD NOT INSTALL {folder.name}: {error}\n{output[-3000:]}", pytrace=False)
        (folder / ".installed").touch()


def _environment(home):
    """The user's package settings, but not their home: a host's install script may write there."""
    found = {
        "npm_config_userconfig": [".npmrc"],
        "npm_config_cache": [".npm"],
        "PIP_CONFIG_FILE": [".pip/pip.conf", ".config/pip/pip.conf"],
    }
    set_already = {name.lower() for name in _PACKAGE_SETTINGS}
    files = {
        name: str(_HOME / path)
        for name, paths in found.items()
        for path in paths
        if (_HOME / path).exists() and name.lower() not in set_already
    }
    return {**files, **_PACKAGE_SETTINGS, "HOME": home}
