"""Telling a session, once for each file, that another running session has edited it too."""

import os
from collections.abc import Sequence

from onward.briefing.footer import reminder
from onward.hooks.call import Call
from onward.hooks.edits import in_common
from onward.mentions.items import files_matching
from onward.model.text import count
from onward.model.wording import fit
from onward.sessions.store import Session, file_key
from onward.system.processes import is_alive

_FILES_NAMED = 5


def warn_of_shared_files(call: Call, rivals: Sequence[Session]) -> None:
    """Name the files, and say nothing of the other session, which may be private."""
    keys: set[str] = set()
    for other in rivals:
        if is_alive(other.process) is not False:
            keys |= in_common(call.session, other)
    if not keys:
        return
    call.session.warned = [*call.session.warned, *sorted(keys)]
    root = call.project.root
    paths = [path for path in files_matching(call.project, ".") if file_key(os.path.join(root, path)) in keys]
    names = [fit(path, 80) for path in paths[:_FILES_NAMED]]
    if len(names) < len(keys):
        names.append(count(len(keys) - len(names), "more file" if names else "file"))
    listed = ", ".join(names)
    call.say(reminder(f"Another running session has also edited {listed}. Read again before you edit."))
