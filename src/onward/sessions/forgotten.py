"""What must stay out of the index for good. Kept beside it, so that a new index still obeys."""

import os

from onward.model.ids import session_file_name
from onward.sessions.privacy import FORGOTTEN, is_private
from onward.system import files
from onward.system.user_dirs import data_path

HANDOFF = "handoff"  # stands in for the host where a handoff is meant


def mark_forgotten(host: str, name: str) -> None:
    """Note that a session or handoff was forgotten, without keeping anything of it."""
    files.write_atomically(_marker(host, name), b"", mode=0o600)


def may_keep_text(host: str, session: str, *folders: str) -> bool:
    """Whether onward may keep or quote the words of a session that worked in these folders.

    Its token counts are kept either way.
    """
    return not is_forgotten(host, session) and not is_private(host, session, *folders)


def is_forgotten(host: str, name: str) -> bool:
    """Whether `forget` has removed this session or handoff."""
    return os.path.exists(_marker(host, name))


def _marker(host: str, name: str) -> str:
    return data_path(FORGOTTEN, session_file_name(host, name))
