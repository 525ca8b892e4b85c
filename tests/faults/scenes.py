"""What the fault tests share: a project with documents of its own, and what must always hold."""

import json
import os
import re

from onward.actions.init import init
from onward.model.state import fold
from onward.project.root import find_project
from onward.project.store import load_state, read_all
from tests.entry_points import told_by_hook

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
TABLE = "| Timestamp | Agent | Summary |\n|---|---|---|\n"
ABOVE = f"# Our notes\n\nThe café opens at nine.\n\n## Session Continuity\n\n{TABLE}"
BELOW = "\n## Recipes\n\n" + "Keep this line.\n" * 400
HISTORY = "# Task history\n\n## 2025-01-02 Opened the shop\n\nSold one teapot.\n"


def use_own_documents(folder):
    """Have the project track its handoffs, and keep the table and the history in files of its own."""
    init(project=folder, tracked=True, connect=False)
    folder.commit("Keep notes", {"NOTES.md": ABOVE + BELOW, "TASK_HISTORY.md": HISTORY})


def payload(folder, event):
    return json.dumps(
        {"hook_event_name": event, "session_id": "one", "cwd": os.fspath(folder), "source": "startup"}
    )


def hear(folder, event, session="one", transcript=""):
    """Answer a hook's call in this process, and return what the agent would be told."""
    said = json.loads(payload(folder, event)) | {"session_id": session, "transcript_path": str(transcript)}
    return told_by_hook(said)


def open_notes(folder):
    """The open notes' summaries, once it is clear that every file reads and the cache agrees with them."""
    project = find_project(folder)
    handoffs, problems = read_all(project)
    assert not problems
    notes = fold(handoffs).notes
    assert load_state(project).state.notes.keys() == notes.keys()
    return {note.summary for note in notes.values()}


def rows(folder):
    """The summaries in the table, once it is clear that the user's own text is whole."""
    if (folder / "NOTES.md").exists():
        text = (folder / "NOTES.md").read_text("utf-8")
        assert text.startswith(ABOVE)
        assert text.endswith(BELOW)
        assert (folder / "TASK_HISTORY.md").read_text("utf-8").startswith(HISTORY)
    else:
        text = (folder / ".onward/NOTES.md").read_text("utf-8")
    return sorted(re.findall(r"^\| \d{4}-[^|]*\|[^|]*\| (.*?)(?: ?<!--.*-->)? \|$", text, re.MULTILINE))


def strays(folder):
    """What `git status` shows, beyond the files that a save is meant to add or change."""
    listed = folder.git("status", "--porcelain", "-uall").splitlines()
    meant = r"M (NOTES|TASK_HISTORY)\.md|\?\? \.onward/handoffs/[\d-]+/[\w-]+\.json"
    return [line for line in listed if not re.fullmatch(meant, line.strip())]
