"""When to ask for a save because the context or the allowance is running out.

Reading the transcript nearly doubles a hook's time, so that waits until it has grown by enough to matter.
"""

import os

from onward.hooks.call import Call
from onward.hooks.edits import unsaved_files
from onward.sessions import rate_limits
from onward.sessions.store import Session

FULL = 0.8  # of the window. Hosts compact from about 0.95, and one step can add much

# Transcripts spend more than this on a token, so the context cannot pass FULL unseen between two readings.
_BYTES_PER_TOKEN = 3
_LEAST_GROWTH = 24 * 1024
_MOST_GROWTH = 256 * 1024  # some hosts tell their allowance only in the transcript


def unread_size(call: Call) -> int:
    """The transcript's size if it is time to read on, else 0."""
    session = call.session
    if call.event.kind == "prompt" and session.turns <= 1 and not session.read_size:
        return 0  # its first, before any reply
    size = _transcript_size(session)
    return size if abs(size - session.read_size) >= _growth_between_readings(session) else 0


def room(session: Session) -> int:
    """How many bytes of tool calls may pass unseen: half of what is left, as the model writes too."""
    unread = abs(_transcript_size(session) - session.read_size)
    return max((_growth_between_readings(session) - unread) // 2, _LEAST_GROWTH)


def reason_to_save(call: Call) -> str:
    """Why the session should save at once. Each reason is given once, until it has ceased to hold."""
    session = call.session
    reasons = {}
    if session.window and session.tokens >= FULL * session.window:
        reasons["context"] = f"The context is {min(session.tokens / session.window, 1):.0%} full"
    if "allowance" in session.pressed or session.turns > 1 or unsaved_files(session):
        for limit in rate_limits.newest_of(session.host, call.now):
            if not limit.name and limit.used_percent >= rate_limits.NEARLY_SPENT:
                reasons["allowance"] = f"{rate_limits.label(limit)}: {rate_limits.remainder(limit, call.now)}"
    new = [text for name, text in reasons.items() if name not in session.pressed]
    if set(reasons) != set(session.pressed):
        session.pressed = list(reasons)
    return f"{'. '.join(new)}. Save now, then carry on" if new else ""


def _transcript_size(session: Session) -> int:
    try:
        return os.path.getsize(session.transcript)
    except (OSError, ValueError):
        return 0


def _growth_between_readings(session: Session) -> int:
    until_full = int(FULL * session.window - session.tokens) * _BYTES_PER_TOKEN
    if until_full <= 0:  # it has been told, or its window is not known yet
        until_full = _MOST_GROWTH
    # Early readings are closer, since the transcript lacks the host's own prompt and tools.
    return max(min(until_full, session.read_size, _MOST_GROWTH), _LEAST_GROWTH)
