"""Where a handoff waits when a sandbox lets an agent write only the subfolder that it started in."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator

from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES, Handoff, decode
from onward.project.prepare import prepare, refuse_links
from onward.project.root import INBOX, Project
from onward.project.store.handoff_files import handoff_folders, handoff_name
from onward.redact.handoffs import redact_handoff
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
    inboxes = []
    for start in folders:
        # Outermost first: the nearer to the top, the more commands pass it.
        inboxes += [os.path.join(folder, INBOX) for folder in reversed(_way_up(project, start))]
    for inbox in inboxes:
        if os.path.islink(inbox):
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


def take_in(project: Project, folder: str = "") -> list[Handoff]:
    """Move waiting handoffs into the store, and return those that must wait on, as inside the sandbox.

    It looks from `folder` and the current one upwards, and then elsewhere in the project.
    """
    if not project.is_writable():
        return []
    try:
        folders = [*_way_up(project, folder), *_way_up(project, ".")]
    except OSError:  # the current folder was deleted
        return []
    folders += _likely(project)
    waiting: list[Handoff] = []
    for each in dict.fromkeys(folders):
        inbox = os.path.join(each, INBOX)
        if os.path.isdir(inbox) and not os.path.islink(inbox):
            waiting += _empty(project, inbox)
    return waiting


def _empty(project: Project, inbox: str) -> Iterator[Handoff]:
    try:
        names = [name for name in files.names_in(inbox) if name.endswith(_ending(project))]
        leftovers = _leftovers(project, inbox)
    except OSError:
        return
    for name in names:
        path = os.path.join(inbox, name)
        try:
            data = files.read_bytes(path, MAX_BYTES)
            handoff = decode(data)
        except (OSError, OnwardError):
            continue  # another hook has just taken it
        try:
            _store(project, handoff, data)
            files.remove(path)
        except (OSError, OnwardError):
            yield redact_handoff(handoff)
    for path in leftovers:
        files.remove(path)
    if names or leftovers:
        clear_if_empty(inbox)


def _leftovers(project: Project, inbox: str) -> list[str]:
    """What killed saves left half written, where neither `forget` nor `purge` would find it."""
    leftovers = []
    for name in files.names_in(inbox):
        path = os.path.join(inbox, name)
        is_ours = _ending(project) in name or "..gitignore." in name
        if is_ours and name.endswith(".tmp") and files.modified(path) < time.time() - _LONGEST_WRITE_SECONDS:
            leftovers.append(path)
    return leftovers


def _store(project: Project, handoff: Handoff, data: bytes) -> None:
    prepare(project)
    for folder in handoff_folders(project):
        path = f"{folder}/{handoff_name(handoff)}"
        refuse_links(os.path.dirname(path))
        if not os.path.exists(path):
            files.write_atomically(path, data)
    files.write_atomically(project.local(TAKEN_IN), "", durable=False)


def _hide(inbox: str) -> None:
    path = os.path.join(inbox, ".gitignore")
    if not os.path.lexists(path):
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
    folders = []
    folder = os.path.realpath(start or project.root)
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
        names = files.folders_in(folder)
        if INBOX in names:
            likely.append(folder)
        for name in names:
            if name[0] not in "._" and name != "node_modules":
                queue.append(os.path.join(folder, name))
    return likely
