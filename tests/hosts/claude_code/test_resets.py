"""The reset time in the sentence about a usage limit."""

from zoneinfo import available_timezones

import pytest

from onward.hosts.claude_code.resets import reset_in
from onward.model.times import from_iso

SAID_AT = from_iso("2026-12-30T18:42:41Z")


@pytest.mark.skipif("Asia/Tokyo" not in available_timezones(), reason="this system has no time zones")
@pytest.mark.parametrize(
    ("words", "reset"),
    [
        ("4:30am (Asia/Tokyo)", "2026-12-30T19:30:00Z"),
        ("11pm (UTC)", "2026-12-30T23:00:00Z"),
        ("12am (UTC)", "2026-12-31T00:00:00Z"),
        ("12:30pm (UTC)", "2026-12-31T12:30:00Z"),
        ("6:42pm (UTC)", "2026-12-30T18:42:00Z"),
        ("Dec 31, 3pm (UTC)", "2026-12-31T15:00:00Z"),
        ("Jan 2 at 9am (America/New_York)", "2027-01-02T14:00:00Z"),
    ],
)
def test_it_is_the_next_such_time_in_that_zone(words, reset):
    assert reset_in(f"You've hit your limit · resets {words}", SAID_AT) == from_iso(reset)


@pytest.mark.parametrize(
    "words", ["7pm", "7pm (Mars/Olympus)", "7pm (Asia)", "Feb 30, 7pm (UTC)", "7:99pm (UTC)"]
)
def test_a_time_that_is_not_certain_is_unknown(words):
    assert reset_in(f"You've hit your limit · resets {words}", SAID_AT) == 0
