"""Asking `bd` or `br` about a tracker, with commands and flags that write nothing."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onward.bridges.beads.issues import only_issues, select
from onward.model.reports import Tracker
from onward.system import programs
from onward.system.run_json import ProgramError, plain

__all__ = ["ProgramError", "ask_tracker"]

# When no Dolt server answers, bd 0.62 starts one, which would outlive us.
# Current versions also send usage metrics, which nobody asked onward to do.
ENVIRONMENT = {"BEADS_DOLT_AUTO_START": "0", "BD_DISABLE_METRICS": "1", "NO_COLOR": "1"}


def ask_tracker(root: str, names: set[str], timeout: float) -> Tracker | None:
    """The answer of the first installed program that gives one in time. None if neither is installed."""
    deadline, failures = time.monotonic() + timeout, []
    for name, flags in _programs(Path(root, ".beads")).items():
        if programs.locate(name) and time.monotonic() < deadline:
            try:
                return _ask(name, flags, root, names, deadline)
            except ProgramError as failure:
                failures.append(failure)
    if failures:
        raise failures[0]
    return None


def _programs(folder: Path) -> dict[str, list[str]]:
    """The programs that can read this tracker, likeliest first, each with its read-only flags."""
    bd = {"bd": ["--readonly"]}
    if any(folder.glob("*dolt*")):
        return bd
    if any(folder.glob("*.db")):
        return {"br": ["--no-auto-import", "--no-auto-flush"], **bd}
    return {**bd, "br": ["--no-db"]}  # else br would create a database


def _ask(name: str, flags: Sequence[str], root: str, names: set[str], deadline: float) -> Tracker:
    def issues(*command: str) -> list[dict[str, Any]]:
        left = max(deadline - time.monotonic(), 0)
        answer = programs.ask_json(
            name, [*command, "--json", *flags], folder=root, timeout=left, env=ENVIRONMENT
        )
        return only_issues(_records(name, answer))

    found = issues("list", "--limit", "0")
    blocked = issues("blocked", *(("--limit", "0") if name == "br" else ()))  # bd has no limit, or flag
    if names - {issue["id"].lower() for issue in found}:
        # Not `show`, which takes part of an id for the whole, and fails on a word that is none.
        found += issues("list", "--status", "closed", "--limit", "0")
    waiting = {issue["id"]: _blocked_by(issue) for issue in blocked}
    by_id = {issue["id"]: issue for issue in [*blocked, *found]}
    return Tracker(source=name, checked_at=time.time(), beads=select(by_id.values(), waiting, names))


def _records(name: str, answer: object) -> list[object]:
    """Unwrap a list: bare, in bd's `data` envelope or in br's page of `issues`."""
    for wrapper in ("data", "issues"):
        if isinstance(answer, dict) and wrapper in answer:
            answer = answer[wrapper]
    if isinstance(answer, dict) and "error" in answer:
        raise ProgramError(f"{name} failed: {plain(str(answer['error']))}")
    if answer is not None and not isinstance(answer, list):  # Go prints an empty list as null
        raise ProgramError(f"{name} answered in a form that onward does not know")
    return answer or []


def _blocked_by(issue: dict[str, Any]) -> list[str]:
    others = issue.get("blocked_by")
    return [other for other in others if isinstance(other, str)] if isinstance(others, list) else []
