"""The command that saves, as a footer or a reminder gives it. It must run as printed in the agent's shell."""

from __future__ import annotations

from onward.hosts import launcher
from onward.model.errors import OnwardError
from onward.project.config import load_config
from onward.project.root import Project
from onward.sessions.store import Session


def reminder(reason: str, command: str) -> str:
    """The one line that the prompt hook adds."""
    return f"<onward-reminder>{reason}. To leave the next session a handoff: {command}</onward-reminder>"


def save_command(project: Project, session: Session, *, name_project: bool) -> str:
    """The command, with placeholders for what only the agent knows."""
    words = [launcher.shell_command(), 'save "why the next step is next" --active TASK']
    if _requires_role(project):
        words.append("--agent ROLE")
    if session.id:
        words.append(f"--session {session.handle}")
    if name_project:
        words.append(f"--project {launcher.quote(project.root)}")
    return " ".join(words)


def _requires_role(project: Project) -> bool:
    try:
        return load_config(project).require_agent
    except (OnwardError, OSError):
        return False  # the briefing reports it
