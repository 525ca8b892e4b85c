"""A pytest plugin for Wine: a test skips when it asks for something that is missing there."""

import os
import shutil
import subprocess
import sys
from importlib.abc import MetaPathFinder

import pytest

_PROGRAMS = {"git": "git", "sh": "a POSIX shell", "bash": "a POSIX shell", "node": "Node.js"}
_BUILT_WITH_RUST = ("nh3", "rpds", "pydantic_core")
_INTERNAL_ERROR = 1359


def pytest_configure():
    _guard_process_starts()
    os.symlink = _no_link
    sys.meta_path.insert(0, _Unloadable())


def pytest_collection_modifyitems(items):
    """The commonest case, told without setting anything up."""
    for item in items:
        if "repo" in item.fixturenames and not shutil.which("git"):
            item.add_marker(pytest.mark.skip(reason="needs git"))


def _no_link(source, link, *_, **__):
    if not str(link).endswith("current"):  # pytest's own, to its latest temporary folder
        pytest.skip("needs symbolic links, which Wine only pretends to make")


def _guard_process_starts():
    """Skip for a missing program. onward's own calls go through: it must work without git."""
    start = subprocess.Popen.__init__

    def checked(self, args, *more, **options):
        needed = _PROGRAMS.get(args[0]) if isinstance(args, list | tuple) else None
        if needed and not shutil.which(args[0]) and not _is_onward_calling():
            pytest.skip(f"needs {needed}")
        try:
            start(self, args, *more, **options)
        except OSError as error:
            if error.winerror != _INTERNAL_ERROR:
                raise
            # Wine fails to start about one process in several thousand, of any program, before it runs.
            start(self, args, *more, **options)

    subprocess.Popen.__init__ = checked


def _is_onward_calling():
    frame = sys._getframe(2)
    while frame.f_globals["__name__"] == "subprocess":
        frame = frame.f_back
    return frame.f_globals["__name__"].startswith("onward.")


class _Unloadable(MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name in _BUILT_WITH_RUST:
            pytest.skip(f"needs {name}, for which Wine 8 lacks a DLL", allow_module_level=True)
