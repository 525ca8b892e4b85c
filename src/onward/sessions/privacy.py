"""What is off the record: private sessions, excluded folders, and whatever was forgotten.

Each mark is a file of its own, so that no fault of the session store or the index can lift one. It holds
only the host's name.
"""

import os
from collections.abc import Iterable, Sequence

from onward.hosts.registry import reader_of
from onward.model.errors import OnwardError, explain
from onward.model.ids import session_file_name
from onward.model.text import count, one_line
from onward.model.times import DAY, MINUTE
from onward.project.config import user_warnings
from onward.sessions import store
from onward.sessions.exclusions import excluded_folders, is_excluded, moved_in, unmatched_entries
from onward.sessions.store import Session
from onward.system import files
from onward.system.user_dirs import config_path, data_path

HANDOFF = "handoff"  # stands in for the host where a handoff is meant
_PRIVATE = "private"
_FORGOTTEN = "forgotten"
_PURGED = "purged"  # apart from the others, so that a purge can be undone by itself
_OF_SESSIONS = (_PRIVATE, _FORGOTTEN, _PURGED)
_HANDOFFS = os.path.join(_FORGOTTEN, "handoffs")  # apart too, so that no session need be looked at anew
_IDS_SHOWN = 5


class Marks:
    """All the marks, read once, for a job that asks about thousands of sessions."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        for kind in (*_OF_SESSIONS, _HANDOFFS):
            self._names.update(files.names_in(data_path(kind)))

    def has(self, host: str, name: str) -> bool:
        """Whether this very session or handoff was made private or forgotten."""
        return bool(self._names) and session_file_name(host, name) in self._names


def may_keep(host: str, session: str, *folders: str) -> bool:
    """Whether onward may keep or quote the words of a session that worked in these folders.

    Its token counts are kept either way, and it is still briefed.
    """
    return not is_forgotten(host, session) and not is_private(host, session, *folders)


def must_erase(host: str, session: str, *folders: str) -> bool:
    """Whether what was kept of a session has to go.

    An `exclude` can be too wide by a slip, so it only hides a session whose transcript is gone.
    """
    if not may_keep(host, session):
        return True
    return any(map(is_excluded, folders)) and has_transcript(host, session)


def is_private(host: str, session: str, *folders: str) -> bool:
    """Whether a session was made private, or worked in an excluded folder."""
    return os.path.exists(_mark(_PRIVATE, host, session)) or any(map(is_excluded, folders))


def is_forgotten(host: str, session: str) -> bool:
    """Whether `forget` or `purge` has removed this session."""
    return any(os.path.exists(_mark(kind, host, session)) for kind in (_FORGOTTEN, _PURGED))


def is_copy_barred(host: str, parent: str, copied_from: float, owner: str) -> bool:
    """Whether the history that a fork or an import copied may be that of a session which is off the record.

    `copied_from` is the time of the first entry copied, and `owner` the identity of the fork's project. Some
    hosts do not name the parent, and a parent may itself be a fork. So any marked session of that host
    counts, unless it is known to be another project's or to have ended before that time.
    """
    if parent:
        known = store.load(host, parent) or Session(host=host, id=parent)
        if not may_keep(host, parent, known.folder, known.root):
            return True
    if not copied_from:
        return False
    suspects = _marks_since(host, copied_from - DAY)  # a session is marked at its start, or later
    if not suspects:
        return False
    for session in store.outlines():
        name = session_file_name(session.host, session.id)
        if name in suspects and _is_unrelated(session, copied_from, owner):
            suspects.remove(name)
    return bool(suspects)


def has_transcript(host: str, session: str, path: str = "") -> bool:
    """Whether the host still has this session, so that what onward keeps of it is not the only copy."""
    reader = reader_of(host)
    if not path:
        known = store.load(host, session)
        path = known.transcript if known else ""
    try:
        return bool(reader and reader.locate(session, path))
    except Exception:  # other programs' files can hold anything, and one that cannot be read is no copy
        return False


def mark_private(host: str, session: str) -> None:
    """Make a session private for good."""
    _set_mark(_PRIVATE, host, session)


def mark_forgotten(host: str, name: str) -> None:
    """Note that a session or handoff was forgotten."""
    _set_mark(_HANDOFFS if host == HANDOFF else _FORGOTTEN, host, name)


def mark_purged(host: str, session: str) -> None:
    """Keep a purged session out of the index, which would otherwise read its transcript again."""
    _set_mark(_PURGED, host, session)


def rules_stamp() -> str:
    """A value that changes whenever a session is forgotten or becomes private, or a folder stops being so."""
    marks = [files.stamp(data_path(kind)) for kind in _OF_SESSIONS]
    return " ".join([*marks, *excluded_folders(), *moved_in()]).strip()


def handoffs_stamp() -> str:
    """A value that changes whenever a handoff is forgotten."""
    return files.stamp(data_path(_HANDOFFS))


def is_enforced() -> bool:
    """Whether what was kept of the sessions that are private now has been erased."""
    return rules_stamp() == (files.read_cache(data_path("enforced")) or "")


def note_enforced(stamp: str, hidden: Iterable[str]) -> None:
    """Record that erasing is done for the rules as of this stamp, and the ids of the only copies it left."""
    files.write_cache(data_path("hidden"), sorted(hidden), excluded_folders())
    files.write_cache(data_path("enforced"), stamp)


def warnings() -> list[str]:
    """A sentence on each way in which the user's config may not keep out what it was meant to.

    They name private folders, so they are for the user, and stay out of briefings.
    """
    try:
        found = user_warnings()
        for written in unmatched_entries():
            entry = one_line(written)
            found.append(f'{config_path()} has "{entry}" under exclude, which matches no folder: correct it.')
        return found + hidden_copies()
    except (OnwardError, OSError) as error:
        return [explain(error)]


def hidden_copies() -> list[str]:
    """A sentence on the only copies that `exclude` hides, if there are any."""
    hidden = files.read_cache(data_path("hidden"), excluded_folders())
    if not hidden:
        return []
    covered = f"{count(len(hidden), 'session')} of which onward has the only copy ({some_ids(hidden)})"
    fix = "narrow `exclude` to get that back, or run `onward purge --excluded` to erase it"
    return [f"`exclude` hides {covered}: {fix}."]


def some_ids(ids: Sequence[str]) -> str:
    """The first few of these ids, as a list to read."""
    listed = ", ".join(ids[:_IDS_SHOWN])
    return f"{listed} and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else listed


def _is_unrelated(session: Session, copied_from: float, owner: str) -> bool:
    if owner and session.owner and session.owner != owner:
        return True
    return 0 < files.modified(session.transcript) < copied_from - MINUTE


def _marks_since(host: str, moment: float) -> set[str]:
    names = set()
    for kind in _OF_SESSIONS:
        for name in files.names_in(data_path(kind)):
            path = data_path(kind, name)
            is_recent = not name.startswith(".") and os.path.isfile(path) and files.modified(path) > moment
            if is_recent and files.read_bytes(path) in (host.encode(), b""):  # an empty one may be any host's
                names.add(name)
    return names


def _mark(kind: str, host: str, name: str) -> str:
    return data_path(kind, session_file_name(host, name))


def _set_mark(kind: str, host: str, name: str) -> None:
    os.makedirs(data_path(), mode=0o700, exist_ok=True)
    files.write_atomically(_mark(kind, host, name), host, mode=0o600)
