"""The words for which a tool call is worth starting Python. `hosts/launcher.py` has the shell's half.

Each reader, a session or one of its subagents, has a list. Without one, every call of its tools gets through.
So a list that may be out of date is simply removed.
"""

import os
import re
from contextlib import suppress

from onward.hooks.call import Call
from onward.mentions.lookup import read_table
from onward.project.cache import WATCH_LIST, remove_watch_lists, watch_lists
from onward.system import files

# Edits are counted, whatever their file.
_EDITS = [f'"tool_name":"{tool}"' for tool in ("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch")]
_FILLING_UP = 0.7  # of the window. From here on every call looks whether it is time to save


def remove_if_outdated(call: Call) -> None:
    """A new context has been told nothing, and new handoffs name new files."""
    if call.event.kind in ("file", "turn-end") or not watch_lists(call.project):
        return
    if call.event.kind != "prompt" or call.has_briefed or read_table(call.project) is None:
        remove_watch_lists(call.project)


def write(call: Call, table: dict[str, list[str]]) -> None:
    """List the files and symbols that are named by the items which this reader may still be told."""
    session = call.session
    reader = f"{session.id}.{call.event.agent}"
    if os.environ.get("ONWARD_NO_CACHE") or not re.fullmatch(r"[\w.-]+", reader):
        return
    path = call.project.local(WATCH_LIST + reader)
    if session.window and session.tokens > _FILLING_UP * session.window and "context" not in session.pressed:
        files.remove(path)
        return
    words = {_plain_end(key) for key, items in table.items() if any(map(call.may_tell, items))}
    if not call.event.agent:  # the shell takes a subagent for its session if its id comes late in the payload
        words.add('"agent_id"')
    with suppress(OSError):  # in a sandbox
        files.write_atomically(path, "\n".join([*_EDITS, *words, ""]), mode=0o600, durable=False)


def _plain_end(key: str) -> str:
    """The end of a file's name or a symbol, from where neither a shell nor JSON would spell it otherwise."""
    return re.split(r"[^A-Za-z0-9_.-]", key.removesuffix("()"))[-1]
