"""What the shell may do in the hook's place. `onward-filter`, beside this file, is the shell's half.

Each file written here allows something, and without it the call reaches the hook. So one that may be out of
date is simply removed.
"""

import os
import re
from contextlib import suppress

from onward.hooks import in_time
from onward.hooks.call import Call
from onward.mentions.lookup import read_table
from onward.project.cache import WATCH_LIST, remove_watch_lists, watch_lists
from onward.sessions import journal
from onward.system import files


def is_possible(call: Call) -> bool:
    """Whether the call came through the filter, and its ids can name files."""
    is_plain = re.fullmatch(r"[\w.-]+", call.session.id + call.event.agent)
    return call.event.filtered and bool(is_plain) and not os.environ.get("ONWARD_NO_CACHE")


def has_journal(call: Call) -> bool:
    return os.path.isdir(journal.path_of(call.event.host, call.event.session))


def open_journal(call: Call, *, may_name_files: bool) -> None:
    """Let the shell stand in for the hook. A private session's edits still come here, and leave no names."""
    session = call.session
    session.edits_read = 0
    with suppress(OSError):  # in a sandbox
        os.makedirs(journal.path_of(session.host, session.id), mode=0o700)
        if may_name_files:
            _write(journal.path_of(session.host, session.id, journal.EDITS), [])


def renew_journal(call: Call) -> None:
    """Say how much the context may grow unseen, and after a prompt, when its turn may end unseen."""
    event = call.event
    if not has_journal(call):
        return
    if event.kind == "end":
        journal.remove(event.host, event.session)
        return
    if not event.agent:
        _write(journal.path_of(event.host, event.session, journal.ROOM), [str(in_time.room(call.session))])
    turn = journal.path_of(event.host, event.session, journal.TURN)
    if event.kind == "prompt" and event.folder == call.project.root and not call.is_background_stale():
        _write(turn, [path for path in call.signs_of_work_for_a_turns_end() if os.path.exists(path)])
    elif event.kind in ("prompt", "turn-end"):
        files.remove(turn)


def remove_outdated_watch_lists(call: Call) -> None:
    """A new context has been told nothing, and new handoffs name new files."""
    if call.event.kind in ("file", "turn-end") or not watch_lists(call.project):
        return
    if call.event.kind != "prompt" or call.has_briefed or read_table(call.project) is None:
        remove_watch_lists(call.project)


def write_watch_list(call: Call, table: dict[str, list[str]]) -> None:
    """List the files and symbols on which this reader, a session or a subagent, may still get a note."""
    words = {_plain_end(key) for key, items in table.items() if any(map(call.may_tell, items))}
    _write(call.project.local(f"{WATCH_LIST}{call.session.id}.{call.event.agent}"), list(words))


def _write(path: str, lines: list[str]) -> None:
    content = os.fsencode("".join(f"{line}\n" for line in lines))
    if os.path.islink(path):
        files.remove(path)
    with suppress(OSError):  # in a sandbox
        files.write_atomically(path, content, mode=0o600, durable=False)


def _plain_end(key: str) -> str:
    """The end of a file's name or a symbol, from where neither a shell nor JSON would spell it otherwise."""
    return re.split(r"[^A-Za-z0-9_.-]", key.removesuffix("()"))[-1]
