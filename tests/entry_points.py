"""Calling onward's commands inside this process: to kill one at a chosen call, or to run very many."""

import contextlib
import functools
import gc
import io
import json
import sys
from importlib.metadata import distribution
from unittest import mock


@functools.cache
def entry_points():
    return {entry.name: entry.load() for entry in distribution("onward").entry_points}


def call(program, arguments, stdin=""):
    """Call a command's entry point as its script does, and return the exit status."""
    typed = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    threshold = gc.get_threshold()
    with mock.patch.multiple(sys, argv=[program, *arguments], stdin=typed), mock.patch("os._exit", sys.exit):
        try:
            return entry_points()[program]()
        except SystemExit as ending:
            return ending.code
        finally:
            sys.stdout.flush()
            gc.unfreeze()
            gc.set_threshold(*threshold)


def told_by_hook(payload):
    """What Claude Code's hook tells the model when it gets that payload."""
    printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with contextlib.redirect_stdout(printed):
        call("onward-hook", ["claude-code"], json.dumps(payload))
    answer = json.loads(printed.buffer.getvalue() or "{}")
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")
