"""Asking OpenClaw's gateway how its channels stand. It takes seconds, so only the background run does."""

import json
import os
import shutil
import signal
import subprocess
import sys
from typing import Any

from onward.core.briefing.inputs import Status
from onward.hosts.jobs import platform, with_reason
from onward.hosts.transcripts.entries import MISSHAPEN

TIMEOUT_SECONDS = 45


def ask(now: float) -> list[Status] | None:
    """Each channel account that is set up, or None if there is no answer."""
    try:
        channels = json.loads(_run("channels", "status", "--json"))["channelAccounts"]
        return [
            _status(name if len(accounts) == 1 else f"{name} ({account['accountId']})", account, now)
            for name, accounts in channels.items()
            for account in accounts
            if account.get("configured") and account.get("enabled", True)
        ]
    except (OSError, *MISSHAPEN):
        return None


def _status(name: str, account: dict[str, Any], now: float) -> Status:
    if account.get("running") and account.get("connected", True):
        return platform(name, "connected", now, failing=False)
    state = "disconnected" if account.get("running") else "stopped"
    return platform(name, with_reason(state, account.get("lastError")), now, failing=True)


def _run(*arguments: str) -> bytes:
    with subprocess.Popen(
        [shutil.which("openclaw") or "openclaw", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # the command starts itself again as a child, which must end with it
    ) as process:
        try:
            return process.communicate(timeout=TIMEOUT_SECONDS)[0]
        except subprocess.TimeoutExpired:
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            return b""
