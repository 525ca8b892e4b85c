"""Hermes's scheduled jobs and platform connections, from the files that its gateway keeps."""

from typing import Any

from onward.hosts import hermes
from onward.hosts.hermes import home
from onward.hosts.jobs import each_job, job, platform, read_state, with_reason
from onward.model.reports import Status
from onward.model.times import from_iso
from onward.system.processes import pid_is_alive

_NOT_RUNNING = "not running, so no job or chat is served"


def statuses(now: float) -> list[Status]:
    """The jobs that may run again, and the platforms."""
    jobs = each_job(read_state(home("cron", "jobs.json")).get("jobs") or [], now, _job)
    gateway = read_state(home("gateway_state.json"))
    has_stopped = gateway.get("gateway_state") in (None, "stopped")
    if has_stopped and not any(status.next_run for status in jobs):
        return jobs  # nobody is waiting for the gateway
    # After a kill, the file still says "running".
    is_running = not has_stopped and pid_is_alive(gateway.get("pid") or 0) is not False
    records = gateway.get("platforms") or {}
    platforms = [_platform(name, record, now, is_running) for name, record in records.items()]
    if not is_running:
        platforms.insert(0, platform("hermes", "gateway", _NOT_RUNNING, now, failing=True))
    return [*platforms, *jobs]


def workspace() -> str:
    """The project that `connect` recorded."""
    return hermes.workspace()


def refresh(now: float) -> None:
    """Nothing is slow to learn: the files say it all."""


def _job(record: dict[str, Any], now: float) -> Status | None:
    if record.get("state") == "completed":
        return None
    paused = error = None
    if record.get("state") == "paused" or not record.get("enabled", True):
        paused = record.get("paused_reason") or ""
    if record.get("last_status") == "error":
        error = record.get("last_error") or ""
    elif record.get("last_delivery_error"):
        error = f"not delivered: {record['last_delivery_error']}"
    next_run = from_iso(record["next_run_at"]) if record.get("next_run_at") else None
    return job("hermes", record, now, paused=paused, error=error, next_run=next_run)


def _platform(name: str, record: dict[str, Any], now: float, is_running: bool) -> Status:
    state = record.get("state") or "unknown"
    is_healthy = state in ("connected", "connecting")
    described = with_reason(state, None if is_healthy else record.get("error_message"))
    if is_running:
        return platform("hermes", name, described, now, failing=not is_healthy and state != "paused")
    return platform("hermes", name, f"offline; was {described}", now, failing=False)
