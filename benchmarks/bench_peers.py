"""Saving and resuming beside aictx and session-glue, each with 60 saved sessions."""

import itertools
import subprocess
import sys
from pathlib import Path

import onward
from benchmarks.histories import SENTENCE, hook_call
from benchmarks.measure import ONWARD, SCRIPTS, cost, new_repository, report, times_bare_python

PEERS = Path(__file__).parent.parent / ".cache" / "peers"
SESSIONS = 60
GLUE_SECTIONS = (
    "Resume Prompt",
    "What We Did",
    "Current State",
    "Decisions Made",
    "Failed Attempts / Dead Ends",
    "Next-Agent Instructions",
    "Commands And Validation",
    "Risks And Constraints",
)


def prepare():
    if not (PEERS / "bin" / "glue").exists():
        subprocess.run(
            [SCRIPTS / "uv", "venv", "-q", "--clear", "--python", sys.executable, PEERS], check=True
        )
        install = [SCRIPTS / "uv", "pip", "install", "-q", "--compile-bytecode", "-p", PEERS]
        subprocess.run([*install, "aictx==7.0.1", "session-glue==0.4.1"], check=True)


def run(scratch, data):
    ours, theirs, glued = (new_repository(scratch / name) for name in ("onward", "aictx", "glue"))
    aictx, glue = PEERS / "bin" / "aictx", PEERS / "bin" / "glue"
    onward.init(project=ours, connect=False)
    cost([aictx, "init", "--yes", "--no-register", "--no-mcp"], cwd=theirs)
    numbers = itertools.count()

    def summary():
        return f"{SENTENCE * 5}Next: step {next(numbers)}."

    saves = {
        "onward save": lambda: cost([ONWARD, "save", summary(), "--active", "Importer"], cwd=ours),
        "aictx finalize": lambda: cost(
            [aictx, "finalize", "--status", "success", "--summary", summary()], cwd=theirs
        ),
        "glue create": lambda: cost([glue, "create"], cwd=glued, stdin=_glue_handoff(glued, next(numbers))),
    }
    resumes = {
        "onward's start hook": lambda: hook_call(
            "codex", "SessionStart", ours, f"s{next(numbers)}", source="startup"
        ),
        "onward resume": lambda: cost([ONWARD, "resume"], cwd=ours),
        "aictx resume": lambda: cost([aictx, "resume", "--task", "Importer"], cwd=theirs),
        "glue resume-prompt": lambda: cost([glue, "resume-prompt"], cwd=glued),
    }
    for name, ratio in {**times_bare_python(saves, SESSIONS), **times_bare_python(resumes, 15)}.items():
        report(name, ratio, "x")


def _glue_handoff(repository, number):
    facts = {
        "session_id": f"session-{number}",
        "session_date": "2026-03-04",
        "generated_at": "2026-03-04T09:15:00Z",
        "schema_version": 1,
        "project_root": repository,
        "repo_root": repository,
        "current_branch": "main",
        "head_commit": "abc1234",
        "agent": "codex",
        "status": "IN_PROGRESS",
        "primary_goal": "Importer",
    }
    lists = ("active_context_files", "completed_tasks", "next_todo_items", "known_issues", "search_tags")
    lines = [
        "---",
        *(f"{key}: {value}" for key, value in facts.items()),
        *(f"{key}:\n  - importer" for key in lists),
        "validation:\n  - command: pytest\n    result: passed",
        "---",
        *(f"# {section}\n\n{SENTENCE}\n" for section in GLUE_SECTIONS),
    ]
    return "\n".join(lines)
