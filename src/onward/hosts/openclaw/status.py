"""OpenClaw's scheduled jobs, from its files, and its channels, which only a slow command tells."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from onward.hosts.jobs import each_job, job, read_state
from onward.hosts.openclaw import paths
from onward.hosts.openclaw.channels import ask
from onward.hosts.transcripts.sqlite import Database
from onward.model.ids import digest
from onward.model.reports import Status
from onward.model.times import DAY, MINUTE
from onward.system import files, user_dirs

_ASK_EVERY = 10 * MINUTE
_TOO_OLD = 7 * DAY


def statuses(now: float) -> list[Status]:
    """The channels as they were last seen, and the user's own jobs."""
    channels = [Status(**stored) for stored in _last_answer()[1]]
    jobs = each_job(_jobs(), now, _job)
    return [*(status for status in channels if now - status.checked_at < _TOO_OLD), *jobs]


def refresh(now: float) -> None:
    """Ask the gateway about its channels. If it does not answer, what it last said stays, with its age."""
    answer = ask(now)
    files.write_cache(_cache(), [now, _last_answer()[1] if answer is None else answer])


def is_due(now: float) -> bool:
    """Whether there may be channels, and the last attempt is old."""
    asked, channels = _last_answer()
    return abs(now - asked) >= _ASK_EVERY and (bool(channels) or paths.config_mentions("channels"))


def _cache() -> str:
    return user_dirs.data_path("channels", digest(os.fsencode(paths.state())))


def _last_answer() -> tuple[float, list[dict[str, Any]]]:
    asked, channels = files.read_cache(_cache()) or (0, [])
    return asked, channels


def _jobs() -> Iterator[dict[str, Any]]:
    """Each job's record, with its state inside."""
    if os.path.isfile(path := paths.state("state", "openclaw.sqlite")):
        with Database(path) as store:
            if {"job_json", "state_json"} <= store.columns("cron_jobs"):
                rows = store.rows("SELECT job_json, state_json, enabled FROM cron_jobs")
                for record, state, enabled in rows:
                    yield {**json.loads(record), "enabled": enabled, "state": json.loads(state)}
                return
    states = read_state(paths.state("cron", "jobs-state.json")).get("jobs", {})
    for record in read_state(paths.state("cron", "jobs.json")).get("jobs", []):
        yield {**record, "state": states.get(record["id"], record).get("state", {})}


def _is_noise(record: dict[str, Any], state: dict[str, Any]) -> bool:
    """Whether a job is OpenClaw's own housekeeping, or a one-off that has run well."""
    is_one_off = record.get("schedule", {}).get("kind") == "at"
    return bool(record.get("declarationKey")) or (is_one_off and state.get("lastRunStatus") == "ok")


def _job(record: dict[str, Any], now: float) -> Status | None:
    if _is_noise(record, state := record["state"]):
        return None
    return job(
        record.get("name") or record["id"],
        now,
        paused=None if record.get("enabled", True) else "",
        error=state.get("lastError", "") if state.get("lastRunStatus") == "error" else None,
        next_run=state["nextRunAtMs"] / 1000 if state.get("nextRunAtMs") else None,
    )
