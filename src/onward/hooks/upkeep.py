"""What a hook does now and then: what a sandboxed command could not, and starting the background run."""

from contextlib import suppress
from functools import lru_cache

from onward import background
from onward.documents.update import follow_inbox
from onward.hooks.call import BACKGROUND_STARTED, Call
from onward.model.errors import OnwardError
from onward.project.prepare import prepare
from onward.project.store import Loaded, load_state, make_safe_copies
from onward.sessions import ownership
from onward.sessions.update import Updater, locate
from onward.system import files
from onward.system.hook_errors import record_error

# More copies than this are left to the background run.
_COPIES_IN_A_HOOK = 20
_LAST_READING_SECONDS = 0.3  # some hosts kill an end hook after a second and a half


@lru_cache(maxsize=1)
def open_state(call: Call) -> Loaded:
    """The project's state, with any handoff that waits in a sandbox's inbox. A call loads it once."""
    with suppress(OSError, OnwardError):  # a new or cleaned work tree lacks `.onward/`, and may be read-only
        prepare(call.project)
    return load_state(call.project, near=call.event.folder)


def note_own_save(call: Call) -> None:
    """If the session has left a note, count its unsaved work afresh. A rule or a task alone covers none."""
    session = call.session
    note = open_state(call).state.last_notes.get(session.id)
    saved = note.time if note else 0
    if saved != session.saved:
        session.saved = saved
        session.turns = 0
        session.reminded = ()


def keep_up(call: Call) -> None:
    """Make safe copies, digest a session that has ended, and start the background run if it is due."""
    for step in (_remember_project, _follow_handoffs, _digest_ended_session, _start_background):
        try:
            step(call)
        except Exception as error:  # none is worth the reply
            record_error(call.event.host, error)


def _remember_project(call: Call) -> None:
    ownership.remember_project(call.project)


def _follow_handoffs(call: Call) -> None:
    loaded = open_state(call)
    make_safe_copies(call.project, loaded, most=_COPIES_IN_A_HOOK)
    follow_inbox(call.project)
    if not call.is_background_due():
        background.start_if_sharing(call.project, loaded.state, call.now)


def _digest_ended_session(call: Call) -> None:
    """Not left to the background run, which may die with the session's container."""
    if call.event.kind != "end" or call.session.unattended:
        return
    source = locate(call.session)
    if source:
        Updater(call.project, open_state(call).state, call.now, _LAST_READING_SECONDS).refresh(source)


def _start_background(call: Call) -> None:
    if call.is_background_due() and background.start(call.project, call.event.host):
        files.write_cache(call.project.private(BACKGROUND_STARTED), None)
