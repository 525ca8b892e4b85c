"""Asking OpenClaw's gateway how its channels stand. It takes seconds, so only the background run does."""

from typing import Any

from onward.hosts.jobs import platform, with_reason
from onward.hosts.transcripts.entries import MALFORMED
from onward.model.reports import Status
from onward.system import run_json

TIMEOUT_SECONDS = 45


def ask(now: float) -> list[Status] | None:
    """Each channel account that is set up, or None if there is no answer."""
    try:
        answer = run_json.ask("openclaw", ("channels", "status", "--json"), timeout=TIMEOUT_SECONDS)
        return [
            _status(name if len(accounts) == 1 else f"{name} ({account['accountId']})", account, now)
            for name, accounts in answer["channelAccounts"].items()
            for account in accounts
            if account.get("configured") and account.get("enabled", True)
        ]
    except (run_json.ProgramError, *MALFORMED):
        return None


def _status(name: str, account: dict[str, Any], now: float) -> Status:
    if account.get("running") and account.get("connected", True):
        return platform(name, "connected", now, failing=False)
    state = "disconnected" if account.get("running") else "stopped"
    return platform(name, with_reason(state, account.get("lastError")), now, failing=True)
