"""How an agent is asked to save. Each command must run in its shell once the placeholder is filled in."""

from __future__ import annotations

from onward.hosts import launcher
from onward.model.errors import OnwardError
from onward.project.config import load_config
from onward.project.root import Project
from onward.sessions.store import Session

NOTE_PLACEHOLDER = "why the next step is next"
RULE_PLACEHOLDER = "their words"
KEEP_RULES = f'If the user gives a lasting rule, at once save --constraint "{RULE_PLACEHOLDER}".'


def save_reminder(reason: str, project: Project, session: Session, *, name_project: bool) -> str:
    """One line that asks for a handoff."""
    command = save_command(project, session, name_project=name_project)
    return reminder(f"{reason}. To leave the next session a handoff: {command}")


def rule_reminder(project: Project, session: Session, *, name_project: bool) -> str:
    """One line after a prompt that may hold a rule. Whether it does is for the agent to judge."""
    command = _command([f'--constraint "{RULE_PLACEHOLDER}"'], project, session, name_project)
    return reminder(f"Only if the user just gave a rule that outlasts this task, keep it now: {command}")


def reminder(text: str) -> str:
    """A hook's own line, in the tag by which transcript readers know that no person typed it."""
    return f"<onward-reminder>{text}</onward-reminder>"


def save_command(project: Project, session: Session, *, name_project: bool) -> str:
    """The command that saves a note. It names no task: a model that copies one changes that task's status."""
    arguments = [f'"{NOTE_PLACEHOLDER}"']
    if not (session.role() or session.job) and _requires_role(project):
        arguments.append("--agent ROLE")
    return _command(arguments, project, session, name_project)


def _command(arguments: list[str], project: Project, session: Session, name_project: bool) -> str:
    words = [launcher.shell_command(), "save", *arguments]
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
