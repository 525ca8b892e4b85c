"""What the shell has noted of a running session in the hook's place. The store reads it with the row.

`hooks/onward-filter` writes these files. They are outside the project, where a sandboxed agent could put a
link in their place.
"""

import os
from contextlib import suppress

from onward.system import files
from onward.system.user_dirs import data_path

EDITS = "edits"  # a line for each edit: the file's absolute path
TURN = "turn"  # emptied when the turn ends
ROOM = "room"


def path_of(host: str, session: str, *file: str) -> str:
    """A session's folder, or a file in it."""
    return data_path("journal", f"{host}+{session}", *file)


def sessions() -> set[tuple[str, str]]:
    """The host and the id of each session that has a journal."""
    found = set()
    for name in files.folders_in(data_path("journal")):
        host, _, session = name.partition("+")
        found.add((host, session))
    return found


def edits_after(host: str, session: str, known: int) -> list[tuple[str, float]]:
    """The real path and the time of each edit after the first `known` ones."""
    path = path_of(host, session, EDITS)
    try:
        with files.open_file(path) as file:
            lines = file.read().split(b"\n")[known:-1]
    except OSError:
        return []
    last_noted = files.modified(path)
    edited = [os.path.realpath(os.fsdecode(line)) for line in lines]
    return [(file, min(files.modified(file) or last_noted, last_noted)) for file in edited]


def turn_ended(host: str, session: str) -> float:
    """When the latest turn ended, or 0 if the shell has not seen it end."""
    try:
        status = os.stat(path_of(host, session, TURN))
    except OSError:
        return 0
    return 0 if status.st_size else status.st_mtime


def erase_names(host: str, session: str) -> None:
    """Remove the paths of a session's edits. The shell notes no more of them."""
    files.remove(path_of(host, session, EDITS))


def remove(host: str, session: str) -> None:
    """Remove a journal. The shell then passes every call on."""
    for file in files.paths_below(path_of(host, session)):
        files.remove(file)
    with suppress(OSError):
        os.rmdir(path_of(host, session))
