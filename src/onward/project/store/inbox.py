"""Where a handoff waits when a sandbox lets an agent write only the subfolder that it started in."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Iterator

from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES, Handoff
from onward.model.handoff_format import decode
from onward.project.prepare import prepare, refuse_links
from onward.project.root import INBOX, Project
from onward.project.store.handoff_files import handoff_folders, handoff_name
from onward.system import files

# In `.onward/local/`, from when a handoff is taken in until the documents have followed.
TAKEN_IN = "taken-in"
_IGNORE_ALL = "# Written by onward, which removes this folder when it has taken in the handoffs.\n*\n"
_FOLDERS_SEARCHED = 60
_LONGEST_WRITE_SECONDS = 60


def leave(project: Project, folders: Iterable[str], handoff: Handoff, data: bytes) -> str:
    """Put a handoff in the first of these subfolders that can be written. Returns its path, or nothing."""
    return put(project, folders, handoff.id + _ending(project), data)


def put(project: Project, folders: Iterable[str], name: str, data: bytes) -> str:
    """As `leave`, for a file of any kind."""
    # Outermost first: the nearer to the top, the more commands pass it.
    for folder in (each for start in folders for each in reversed(_way_up(project, start))):
        if os.path.islink(inbox := os.path.join(folder, INBOX)):
            continue
        path = os.path.join(inbox, name)
        try:
            _hide(inbox)
            files.write_atomically(path, data)
            _hide(inbox)  # a hook may have cleared the folder away meanwhile
        except OSError:
            continue
        return path
    return ""


def take_in(project: Project, folder: str = "", *, search: bool = True) -> list[Handoff]:
    """Move waiting handoffs into the store, and return those that must wait on, as inside the sandbox.

    It looks from `folder` and the current one upwards, and with `search` elsewhere in the project too.
    """
    try:
        folders = [*_way_up(project, folder), *_way_up(project, "."), *(_likely(project) if search else ())]
    except OSError:  # the current folder was deleted
        return []
    inboxes = [os.path.join(each, INBOX) for each in dict.fromkeys(folders)]
    found = [inbox for inbox in inboxes if os.path.isdir(inbox) and not os.path.islink(inbox)]
    return [handoff for inbox in found if project.is_opted_in() for handoff in _empty(project, inbox)]


def _empty(project: Project, inbox: str) -> Iterator[Handoff]:
    try:
        names = [name for name in files.names_in(inbox) if name.endswith(_ending(project))]
        leftovers = _leftovers(project, inbox)
    except OSError:
        return
    for path in (os.path.join(inbox, name) for name in names):
        try:
            handoff = decode(data := files.read_bytes(path, MAX_BYTES))
        except (OSError, OnwardError):
            continue  # another hook has just taken it
        try:
            _store(project, handoff, data)
            files.remove(path)
        except (OSError, OnwardError):
            yield handoff
    for path in leftovers:
        files.remove(path)
    if names or leftovers:
        clear_if_empty(inbox)


def _leftovers(project: Project, inbox: str) -> list[str]:
    """What killed saves left half written, where neither `forget` nor `purge` would find it."""
    ours = (name for name in files.names_in(inbox) if _ending(project) in name or "..gitignore." in name)
    paths = (os.path.join(inbox, name) for name in ours if name.endswith(".tmp"))
    return [path for path in paths if files.modified(path) < time.time() - _LONGEST_WRITE_SECONDS]


def _store(project: Project, handoff: Handoff, data: bytes) -> None:
    prepare(project)
    for path in (f"{folder}/{handoff_name(handoff)}" for folder in handoff_folders(project)):
        refuse_links(os.path.dirname(path))
        if not os.path.exists(path):
            files.write_atomically(path, data)
    files.write_atomically(project.local(TAKEN_IN), "", durable=False)


def _hide(inbox: str) -> None:
    if not os.path.lexists(path := os.path.join(inbox, ".gitignore")):
        files.write_atomically(path, _IGNORE_ALL, durable=False)


def clear_if_empty(inbox: str) -> None:
    """Remove an inbox in which nothing waits."""
    if files.names_in(inbox) not in ([], [".gitignore"]):
        return
    files.remove(os.path.join(inbox, ".gitignore"))
    with contextlib.suppress(OSError):
        os.rmdir(inbox)


def _ending(project: Project) -> str:
    """Proof that a file was left here for this project: one that came with a clone cannot know the number."""
    return f".{os.stat(project.root).st_ino}.json"


def _way_up(project: Project, start: str) -> list[str]:
    """A folder and those above it, short of the project's top."""
    folders, folder = [], os.path.realpath(start) if start else project.root
    while folder != project.root and files.is_within(folder, project.root):
        folders.append(folder)
        folder = os.path.dirname(folder)
    return folders


def _likely(project: Project) -> list[str]:
    """The folders nearest to the top that hold an inbox."""
    likely = []
    queue = [project.root]
    for searched, folder in enumerate(queue):
        if searched == _FOLDERS_SEARCHED:
            break
        try:
            with os.scandir(folder) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            continue
        likely += [folder] if INBOX in names else []
        queue += [
            os.path.join(folder, name) for name in names if name[0] not in "._" and name != "node_modules"
        ]
    return likely
