# FORWARD
from onward.project.root import Project
from onward.project.store import Loaded, load_state


def load_live_state(project: Project, now: float) -> Loaded:
    return load_state(project)
