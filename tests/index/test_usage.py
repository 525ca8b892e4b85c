import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from onward.actions.usage import usage
from onward.index.tokens import allowance_text
from onward.model.record import replace
from onward.model.times import DAY, HOUR
from onward.model.transcript import Limit
from onward.sessions import rate_limits
from onward.system.user_dirs import data_path
from tests.past import Transcript, codex_rollout
from tests.support import Folder

NOW = 1_800_000_000
WEEKLY = Limit(host="codex", window_minutes=10080, used_percent=80, resets_at=NOW + 76 * HOUR, seen_at=NOW)


def token_count(total, last, limits=None):
    info = {"total_token_usage": {"total_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return {"type": "token_count", "info": info, "rate_limits": limits}


def test_the_briefing_line_is_the_newest_reading_from_any_host():
    assert rate_limits.briefing_line(NOW) == ""
    hours = replace(WEEKLY, window_minutes=300, used_percent=10, resets_at=NOW + 2 * HOUR)
    rate_limits.record([hours, WEEKLY, replace(WEEKLY, host="claude-code", seen_at=NOW - 1)])
    rate_limits.record([replace(WEEKLY, used_percent=5, seen_at=NOW - DAY)])
    assert rate_limits.briefing_line(NOW) == "Codex weekly: 20% left, resets in 3 d 4 h"
    assert rate_limits.briefing_line(NOW + DAY) == "Codex weekly: 20% left, resets in 2 d 4 h (read 24 h ago)"
    rate_limits.record([replace(hours, used_percent=100, seen_at=NOW + 1)])
    assert rate_limits.briefing_line(NOW) == "Codex 5 h: 0% left, resets in 2 h"


def test_a_reading_from_before_the_reset_is_not_shown():
    rate_limits.record([WEEKLY])
    assert rate_limits.newest(WEEKLY.resets_at) == []


@pytest.mark.parametrize("damage", ["", "[null, 3]", '[null, [{"host": 1}, 2]]'])
def test_damaged_readings_count_as_none_and_are_replaced(damage):
    rate_limits.record([WEEKLY])
    Path(data_path("allowance", "codex.json")).write_text(damage)
    assert rate_limits.briefing_line(NOW) == ""
    rate_limits.record([WEEKLY])
    assert rate_limits.briefing_line(NOW).startswith("Codex weekly: 20%")


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({}, "(read just now). At this pace it runs out in 23 h."),
        ({"used_percent": 50}, "At this pace it lasts until the reset."),
        ({"used_percent": 0}, "At this pace it lasts until the reset."),
        ({"resets_at": NOW + 167 * HOUR}, "Too early to tell the pace."),
        (
            {"seen_at": NOW - 2 * DAY},
            "(read 2 d ago). At that pace it would not have lasted until the reset.",
        ),
        ({"used_percent": 100}, "0% left, resets in 3 d 4 h (read just now)."),
        ({"resets_at": None}, "20% left (read just now)."),
    ],
)
def test_the_pace(changes, ending):
    assert allowance_text(replace(WEEKLY, **changes), NOW).endswith(ending)


def test_usage_shows_what_hosts_reported_and_estimates_nothing(tmp_path):
    now = int(time.time())
    limits = {"primary": {"used_percent": 80, "window_minutes": 10080, "resets_at": now + 76 * HOUR + 600}}
    events = [token_count(1000, 1000), token_count(1000, 1000), token_count(3000, 2000, limits)]
    codex_rollout(tmp_path, *events, at=now)
    Transcript(tmp_path, at=now - 1).spend("reply", fresh=100, cached=800, output=100)
    folder = Folder(tmp_path)
    lines = folder.onward("usage", "--days", "2").stdout.splitlines()
    assert lines[0].startswith(
        "Codex weekly: 20% left, resets in 3 d 4 h (read just now). At this pace it runs"
    )
    assert lines[1].startswith("Claude Code: unknown. See /usage in Claude Code")
    assert lines[3].endswith("Days start at midnight, UTC+00:00.")
    assert lines[4].endswith(" -")
    assert lines[5].endswith(" 4.0 k " + "█" * 9 + "▒" * 27)
    assert lines[6:] == ["█ Claude Code: 900 in (800 cached), 100 out", "▒ Codex: 3.0 k in (0 cached), 0 out"]
    report = folder.json("usage")
    assert report["limits"][0].keys() >= {"host", "window_minutes", "used_percent", "resets_at", "seen_at"}
    today = time.strftime("%Y-%m-%d", time.gmtime(now))
    assert report["days"][0] == {
        "date": today,
        "host": "claude-code",
        "input": 900,
        "cached_input": 800,
        "output": 100,
    }


def test_a_reply_counts_once_with_its_final_figures_even_after_its_transcript_is_gone(tmp_path):
    earlier = time.time() - HOUR
    first = Transcript(tmp_path, at=earlier).spend("reply", fresh=10, output=1)
    usage(project=tmp_path)
    first.spend("reply", fresh=10, output=50)
    fork = Transcript(tmp_path, at=earlier).spend("reply", fresh=10, output=1)
    usage(project=tmp_path)
    first.path.unlink()
    fork.path.unlink()
    assert [(day.input, day.output) for day in usage(project=tmp_path).days] == [(10, 50)]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="TZ has no effect here")
def test_evening_work_lands_on_the_users_day(tmp_path, monkeypatch):
    midnight = time.time() // DAY * DAY - DAY
    Transcript(tmp_path, at=midnight + 3 * HOUR).spend("reply", output=1)
    monkeypatch.setenv("TZ", "PST8")
    report = Folder(tmp_path).json("usage")
    assert report["zone"] == "UTC-08:00"
    assert report["days"][0]["date"] == str(datetime.fromtimestamp(midnight - DAY, UTC).date())


def test_an_idle_sessions_old_reading_does_not_raise_what_is_left():
    busy = replace(WEEKLY, host="claude-code", used_percent=92)
    last_window = replace(busy, used_percent=3, resets_at=NOW - HOUR, seen_at=NOW + 2)
    for reading in (busy, replace(busy, used_percent=15, seen_at=NOW + 1), last_window):
        rate_limits.record([reading])
        assert ": 8% left" in rate_limits.briefing_line(NOW + 2)
    rate_limits.record([replace(busy, used_percent=15, resets_at=NOW + 7 * DAY, seen_at=NOW + 3)])
    assert ": 85% left" in rate_limits.briefing_line(NOW + 3)
