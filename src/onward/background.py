"""Starting the one background run."""

import os
from contextlib import suppress

from onward.bridges import gbrain
from onward.model.errors import OnwardError
from onward.model.state import State
from onward.project.config import load_config
from onward.project.root import Project
from onward.sync import status
from onward.system import programs
from onward.system.hook_errors import record_error


def is_enabled() -> bool:
    """Whether anything may run in the background."""
    return not os.environ.get("ONWARD_NO_BACKGROUND")


def start(project: Project, host: str = "") -> bool:
    """Start the run, and say whether that worked. It also asks this host about its jobs."""
    # Inside a sandbox the run could write nothing; the hook at the end of the turn starts it instead.
    if not is_enabled() or not os.access(project.private(), os.W_OK):
        return False
    try:
        programs.detach("onward.worker", project.root, host)
    except OSError as error:  # the save that asked for it has succeeded, and must not look as if it had not
        record_error("background", error)
        return False
    return True


def start_if_sharing(project: Project, state: State, now: float) -> None:
    """Start the run if handoffs are waiting to go elsewhere."""
    with suppress(OnwardError):  # the briefing reports a broken config
        config = load_config(project)
        is_sync_due = config.sync_auto and status.is_due(project, state, now)
        if is_sync_due or (config.gbrain_enabled and gbrain.is_due(project, state, now)):
            start(project)
