"""The one background run. It does what is too slow for a hook, and then ends."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from onward.actions.sync import sync_unasked
from onward.bridges import beads, gbrain
from onward.documents.catalog import locked
from onward.documents.update import renew_rows
from onward.erase import erase_forgotten, erase_private
from onward.hosts.registry import scheduler_of
from onward.index import indexer
from onward.model.times import WEEK
from onward.project.branches import WORKER_PATIENCE, Branches
from onward.project.config import load_config
from onward.project.root import Folder, Project, open_project
from onward.project.standing import view_of
from onward.project.store import load_state, make_safe_copies
from onward.sessions import store
from onward.sessions.recovery import catch_up
from onward.sync import status
from onward.system.hook_errors import record_error
from onward.system.locks import BusyError, Lock

# Every step can be cut short and taken up again, so a first index of gigabytes is spread over several runs.
LONGEST_SECONDS = 120
_GRACE_SECONDS = 5
# Long enough for a run that is just ending, whose state may be older than ours.
_PATIENCE_SECONDS = 5


def refresh(*, project: Folder = ".", host: str = "") -> None:
    """Bring the safe copy, slow sources and the index up to date. One run at a time."""
    found = open_project(project)
    try:
        with Lock(found.private("refresh.lock"), patience=_PATIENCE_SECONDS):
            local = (erase_private, erase_forgotten, _catch_up_files, _examine_branches, _digest, renew_rows)
            for step in (*local, _sync, _ask_beads, _tell_gbrain, lambda _: _ask_host(host), _index):
                _logging_faults(step, found)
    except BusyError:
        return


def _catch_up_files(project: Project) -> None:
    with locked(project):
        loaded = load_state(project)
        make_safe_copies(project, loaded)


def _examine_branches(project: Project) -> None:
    view_of(Branches(project, load_state(project).state, time.time(), WORKER_PATIENCE))


def _digest(project: Project) -> None:
    catch_up(project, load_state(project).state, time.time())
    store.drop_leftovers(time.time() - WEEK)


def _sync(project: Project) -> None:
    if load_config(project).sync_auto and status.is_due(project, load_state(project).state, time.time()):
        sync_unasked(project)


def _ask_beads(project: Project) -> None:
    state = load_state(project).state
    if beads.is_due(project, state, time.time()):
        beads.refresh(project, state)


def _ask_host(name: str) -> None:
    scheduler = scheduler_of(name)
    if scheduler:
        scheduler.refresh(time.time())


def _tell_gbrain(project: Project) -> None:
    state = load_state(project).state
    if gbrain.is_due(project, state, time.time()):
        gbrain.refresh(project, state)


def _index(project: Project) -> None:
    indexer.update(project, patience=0)


def _logging_faults(step: Callable[[Project], object], project: Project) -> None:
    try:
        step(project)
    except Exception as error:  # nobody is watching, and the other steps can still run
        record_error("background", error)


def _cut_short() -> None:
    """Interrupt the run, so that it ends the programs that it started. Failing that, end it outright."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)  # which also breaks off a wait
    time.sleep(_GRACE_SECONDS)
    os._exit(0)


def _main(project: str, host: str = "") -> None:
    os.closerange(3, 256)  # the host may be waiting for a pipe that the hook inherited
    os.chdir(os.sep)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the host may have had it ignored
    deadline = threading.Timer(LONGEST_SECONDS, _cut_short)
    deadline.daemon = True
    deadline.start()
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(KeyboardInterrupt):
        refresh(project=project, host=host)


if __name__ == "__main__":
    _main(*sys.argv[1:3])
