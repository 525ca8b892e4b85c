"""Counting the files that a running session has edited since its last save."""

import time
from contextlib import suppress

from onward.hooks.call import Call
from onward.hosts.registry import reader_of
from onward.model.ids import digest
from onward.model.transcript import Edit
from onward.sessions.privacy import may_keep

_READING_SECONDS = 0.1
_FILES_KEPT = 200


def count_edits(call: Call) -> None:
    """Read on in the session's transcript, and add what it edited to `session.edited`."""
    session = call.session
    with suppress(Exception):  # not worth an error here; the next briefing reports it
        reader = reader_of(session.host)
        if not reader or not may_keep(session.host, session.id, call.project.root):
            return
        source = reader.locate(session.id, session.transcript)
        if not source:
            return
        deadline = time.process_time() + _READING_SECONDS
        edited = list(session.edited)
        for batch in reader.read(source, session.cursor):
            for entry in batch.entries:
                # A save is dated in whole seconds.
                if isinstance(entry, Edit) and entry.time >= session.saved + 1:
                    edited.append(digest(entry.path.encode(errors="replace")))
            session.edited = list(dict.fromkeys(edited))[-_FILES_KEPT:]
            session.cursor = batch.cursor
            if time.process_time() > deadline:
                break
