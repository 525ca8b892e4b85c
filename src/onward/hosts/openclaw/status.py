"""OpenClaw's scheduled jobs, from its files, and its channels, which only a slow command tells."""

import json
import os
from collections.abc import Iterator
from typing import Any

from onward.hosts import openclaw
from onward.hosts.jobs import each_job, job, platform, read_state, with_reason
from onward.hosts.transcripts.entries import MALFORMED
from onward.hosts.transcripts.sqlite import Database
from onward.model.ids import digest
from onward.model.reports import Status
from onward.model.times import DAY, MINUTE
from onward.system import files, programs, user_dirs

TIMEOUT_SECONDS = 45
_ASK_EVERY = 10 * MINUTE
_TOO_OLD = 7 * DAY


def statuses(now: float) -> list[Status]:
    """The channels as they were last seen, and the user's own jobs."""
    _, channels = _last_answer()
    recent = [channel for channel in channels if now - channel.checked_at < _TOO_OLD]
    return recent + each_job(_jobs(), now, _job)


def workspace() -> str:
    """The default agent's folder, if it is in its usual place."""
    folder = os.path.expanduser(os.environ.get("OPENCLAW_WORKSPACE_DIR") or openclaw.state("workspace"))
    return folder if os.path.isdir(folder) else ""


def refresh(now: float) -> None:
    """Ask the gateway about its channels. If it does not answer, what it last said stays, with its age."""
    asked, known = _last_answer()
    if abs(now - asked) < _ASK_EVERY or not (known or openclaw.config_mentions("channels")):
        return
    channels = ask_channels(now)
    files.write_cache(_cache(), [now, known if channels is None else channels])


def ask_channels(now: float) -> list[Status] | None:
    """Each channel account that is set up, or None if the gateway gives no answer. It takes seconds."""
    channels = []
    try:
        answer = programs.ask_json("openclaw", ("channels", "status", "--json"), timeout=TIMEOUT_SECONDS)
        for name, accounts in answer["channelAccounts"].items():
            for account in accounts:
                if account.get("configured") and account.get("enabled", True):
                    label = name if len(accounts) == 1 else f"{name} ({account['accountId']})"
                    channels.append(_channel(label, account, now))
    except (programs.ProgramError, *MALFORMED):
        return None
    return channels


def _channel(name: str, account: dict[str, Any], now: float) -> Status:
    if account.get("running") and account.get("connected", True):
        return platform("openclaw", name, "connected", now, failing=False)
    state = "disconnected" if account.get("running") else "stopped"
    return platform("openclaw", name, with_reason(state, account.get("lastError")), now, failing=True)


def _cache() -> str:
    return user_dirs.data_path("channels", digest(os.fsencode(openclaw.state())))


def _last_answer() -> tuple[float, list[Status]]:
    """When the gateway was last asked, and the channels as it last told them."""
    asked, channels = files.read_cache(_cache()) or (0, [])
    return asked, [Status(**stored) for stored in channels]


def _jobs() -> Iterator[dict[str, Any]]:
    """Each job's record, with its state inside."""
    path = openclaw.state("state", "openclaw.sqlite")
    if os.path.isfile(path):
        with Database(path) as store:
            if {"job_json", "state_json"} <= store.columns("cron_jobs"):
                rows = store.rows("SELECT job_json, state_json, enabled FROM cron_jobs")
                for record, state, enabled in rows:
                    yield {**json.loads(record), "enabled": enabled, "state": json.loads(state)}
                return
    states = read_state(openclaw.state("cron", "jobs-state.json")).get("jobs", {})
    for record in read_state(openclaw.state("cron", "jobs.json")).get("jobs", []):
        yield {**record, "state": states.get(record["id"], record).get("state", {})}


def _is_noise(record: dict[str, Any], state: dict[str, Any]) -> bool:
    """Whether a job is OpenClaw's own housekeeping, or a one-off that has run well."""
    is_one_off = record.get("schedule", {}).get("kind") == "at"
    return bool(record.get("declarationKey")) or (is_one_off and state.get("lastRunStatus") == "ok")


def _job(record: dict[str, Any], now: float) -> Status | None:
    state = record["state"]
    if _is_noise(record, state):
        return None
    return job(
        "openclaw",
        record,
        now,
        paused=None if record.get("enabled", True) else "",
        error=state.get("lastError", "") if state.get("lastRunStatus") == "error" else None,
        next_run=state["nextRunAtMs"] / 1000 if state.get("nextRunAtMs") else None,
    )
