"""Reading on in a running session's transcript, for how full its context is and for its allowance."""

import time
from contextlib import suppress

from onward.hooks.call import Call
from onward.hosts.registry import reader_of
from onward.model.transcript import Limit, Mark, Tokens
from onward.sessions import rate_limits
from onward.sessions.privacy import may_keep

_READING_SECONDS = 0.1


def read_context(call: Call) -> bool:
    """Bring the session's figures up to date. False if time ran out, and the next hook must read on."""
    session = call.session
    with suppress(Exception):  # not worth an error here; the next briefing reports it
        reader = reader_of(session.host)
        if not reader or not may_keep(session.host, session.id, call.project.root):
            return True
        source = reader.locate(session.id, session.transcript)
        if not source:
            return True
        deadline = time.process_time() + _READING_SECONDS
        for batch in reader.read(source, session.cursor):
            for entry in batch.entries:
                if isinstance(entry, Tokens):
                    session.tokens = entry.context or session.tokens
                    session.window = entry.window or session.window
                elif isinstance(entry, Mark) and entry.kind == "compacted":
                    session.tokens = 0
            rate_limits.record(entry for entry in batch.entries if isinstance(entry, Limit))
            session.cursor = batch.cursor
            if time.process_time() > deadline:
                return False
    return True
