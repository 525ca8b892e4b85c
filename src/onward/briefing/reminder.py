"""When to remind an agent to save, and the command that saves. It must run as printed in its shell."""

from __future__ import annotations

from onward.hosts import launcher
from onward.model.errors import OnwardError
from onward.model.text import count
from onward.project.config import load_config
from onward.project.root import Project
from onward.sessions.store import Session

MANY_TURNS = 15
MANY_FILES = 8

# A sign-off ends the message, give or take a few parting words; "say goodbye to the old API" is none.
_SIGN_OFFS = """
    bye, goodbye, goodnight, good night, see you, see ya, talk later, talk tomorrow, talk to you,
    signing off, logging off, gotta go, got to go, have to go, heading out, i m off, off to bed,
    call it a day, call it a night, calling it a day, that s all, that is all, that s it for,
    enough for today, done for today, done for now, done for the day, done for the night,
    stop here, stop for today, stop for now, wrap up, wrap it up, wrapping up,
    continue tomorrow, up tomorrow, until tomorrow, restart you, restarting you
"""
_PARTING_WORDS = """
    a again all and day everyone for friday good great here in later lot monday morning much next night
    now ok please session so soon thank thanks the then there this time today tomorrow tonight week work you
"""


def is_sign_off(prompt: str) -> bool:
    """Whether the user seems to be leaving. English only."""
    if prompt.rstrip().endswith(("?", "`", '"')):
        return False
    words = "".join(sign if "a" <= sign <= "z" else " " for sign in prompt[-200:].lower()).split()
    phrases = tuple(f" {phrase.strip()}" for phrase in _SIGN_OFFS.split(","))
    while words:
        if f" {' '.join(words)}".endswith(phrases):
            return True
        if words.pop() not in _PARTING_WORDS.split():
            break
    return False


def backlog(turns: int, files: int) -> str:
    """How much is unsaved, in words, if that is a lot."""
    if files >= MANY_FILES:
        return f"{count(files, 'file')} edited since the last handoff"
    return f"{count(turns, 'turn')} since the last handoff" if turns >= MANY_TURNS else ""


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
