"""When to ask for a save because the context or the allowance is running out.

Reading the transcript nearly doubles a hook's time, so that waits until it has grown by enough to matter.
"""

import os

from onward.hooks.call import Call
from onward.hooks.edits import unsaved_files
from onward.sessions import rate_limits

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
    try:
        size = os.path.getsize(session.transcript)
    except (OSError, ValueError):
        return 0
    room = (FULL * session.window - session.tokens) * _BYTES_PER_TOKEN
    if room <= 0:  # it has been told, or its window is not known yet
        room = _MOST_GROWTH
    # Early readings are closer, since the transcript lacks the host's own prompt and tools.
    growth = max(min(room, session.read_size, _MOST_GROWTH), _LEAST_GROWTH)
    return size if abs(size - session.read_size) >= growth else 0


def reason_to_save(call: Call) -> str:
    """Why the session should save at once. Each reason is given once, until it has ceased to hold."""
    session = call.session
    reasons = {}
    if session.window and session.tokens >= FULL * session.window:
        reasons["context"] = f"The context is {min(session.tokens / session.window, 1):.0%} full"
    if "allowance" in session.pressed or session.turns > 1 or unsaved_files(session):
        for limit in rate_limits.newest(call.now):
            is_its_own = limit.host == session.host and not limit.name
            if is_its_own and limit.used_percent >= rate_limits.NEARLY_SPENT:
                reasons["allowance"] = f"{rate_limits.label(limit)}: {rate_limits.remainder(limit, call.now)}"
    new = [text for name, text in reasons.items() if name not in session.pressed]
    if set(reasons) != set(session.pressed):
        session.pressed = list(reasons)
    return f"{'. '.join(new)}. Save now, then carry on" if new else ""
