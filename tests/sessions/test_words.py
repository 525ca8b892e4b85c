"""Which of the user's and the agent's words a successor is told."""

import json
import re

import pytest

from onward.sessions.account.unsaved import account
from tests.sessions.sessions import Codex, recovered, start, told, working
from tests.transcripts import Claude


def at_every_size(repo):
    work = recovered(repo).unsaved[0]
    return [account(work, limit, "") for limit in range(60, 900, 7)]


def test_a_prompt_is_never_told_without_those_after_it(repo):
    session = working(repo).says("Capped.").asks("Always use Redis for the queue.").says("Noted.")
    session.asks("Actually, Valkey.").says("Noted.").asks("Write docs.")
    texts = at_every_size(repo)
    assert "Always use Redis" in texts[-1]
    assert all(text.index("Redis") < text.index("Valkey") for text in texts if "Redis" in text)


def test_old_and_long_prompts_are_trimmed_before_any_is_dropped(repo):
    session = working(repo)
    for number in range(12):
        session.says("Noted.").asks(
            f"Wish {number} opens so. {'Some more of it. ' * 40}And {number} ends so."
        )
    text = told(repo)
    assert all(
        f"Wish {number} opens so." in text and f"And {number} ends so." in text for number in range(12)
    )
    assert "Left out" not in text
    short = told(repo, 900)
    assert f"(Left out: {12 - short.count('Wish')} of your messages.)" in short


def test_a_prompt_sent_again_after_an_interruption_is_told_once(repo):
    session = working(repo).says("Capped.").asks("Now add some jitter to the retry loop")
    session.asks("[Request interrupted by user]").asks("Now add some jitter to the retry loop, at most 10%.")
    assert told(repo).count("jitter") == 1
    assert "at most 10%" in told(repo)


def test_prompts_that_only_open_alike_are_both_told(repo):
    working(repo).asks("Add some tests for the parser").asks("Add some tests for the lexer")
    assert "parser" in told(repo)


@pytest.mark.parametrize(
    "log",
    [
        'Traceback (most recent call last):\n  File "a.py", line 1\n    import x\nImportError: no x',
        "npm WARN deprecated a@1\nnpm WARN deprecated b@2\nnpm WARN deprecated c@3\nnpm WARN old lockfile",
        "```\nstarting the server\nlistening now\n```".replace("now", "now\nstopped"),
        "\n".join(f"12:00:0{second} upload failed" for second in range(9)),
    ],
)
def test_a_pasted_log_is_not_given_as_the_users_words(repo, log):
    working(repo).says("Capped.").asks(f"All I got is this\n{log}\nNever use this library in production.")
    [line] = [line for line in told(repo).split("\n") if "Never use" in line]
    assert re.match(r"  You pasted \d+ lines: All I got is this", line)


def test_a_list_of_wishes_is_not_a_paste(repo):
    working(
        repo, "Three things:\n- cap client.py at 30 s\n  - and test it\n- add jitter\n1. update docs/a.md"
    )
    assert "Asked: Three things: cap client.py at 30 s; and test it; add jitter; 1. update" in told(repo)


def test_a_long_plan_leaves_room_for_the_users_words(repo):
    steps = "\n".join(f"{number}. Move part {number} of the importer to its module." for number in range(200))
    session = working(repo, f"Implement the following plan:\n\n# Split the importer\n\n{steps}")
    wishes = [f"Keep the {name} in its own file." for name in ("parser", "lexer", "writer", "cache")]
    for wish in wishes:
        session.says("Noted.").asks(wish)
    assert all(wish in told(repo, 700) for wish in wishes)


@pytest.mark.parametrize("host", [Claude, Codex])
def test_a_request_given_with_onwards_skill_is_the_title(repo, host):
    working(repo, "/session-start Cap the backoff", host)
    assert recovered(repo).unsaved[0].title == "Cap the backoff"


def test_a_turn_rolled_back_in_codex_leaves_no_trace(project):
    session = working(project, host=Codex).says("The cap is in.").asks("drop the invoices table")
    session.calls("update_plan", {"plan": [{"step": "Drop invoices", "status": "pending"}]}, "Plan updated")
    session.edits("invoices.sql").runs("psql invoices", error="refused").says("It failed.")
    assert "invoices" in start(project)
    session.add(type="thread_rolled_back", num_turns=1)
    briefing = start(project, session="third")
    assert "Last said: The cap is in." in briefing
    assert "invoices" not in briefing


def test_an_answer_in_codex_is_told_and_found(project):
    asked, given = [{"id": "a", "question": "Which store?"}], {"a": {"answers": ["valkey"]}}
    session = working(project, host=Codex)
    session.calls("request_user_input", {"questions": asked}, json.dumps({"answers": given}))
    assert "You chose: Which store? valkey" in start(project)
    assert session.id in str(project.json("search", "valkey"))


def test_a_plan_left_for_later_in_codex_is_told(project):
    session = Codex(project).asks("Plan the cap.")
    session.says("<proposed_plan>\n# Cap it\n1. Add a cap of 30 s\n</proposed_plan>")
    session.asks("build it next session").says("I will.")
    assert "cap of 30 s" in start(project)


@pytest.mark.parametrize(
    ("message", "ending"),
    [("last status: 429 Too Many Requests", "throttled"), ("You've hit your usage limit.", "limit")],
)
def test_a_rate_limit_in_codex_is_not_the_usage_limit(repo, message, ending):
    working(repo, host=Codex).add(type="task_complete", error={"message": message})
    assert recovered(repo).unsaved[0].ending == ending


def test_markup_hides_no_secret(repo):
    working(repo).says("It printed ghp_a1B2c3**D4e5F6g7H8i9J0**k1L2m3N4o5P6q7R8 at the end.")
    assert "It printed" in told(repo)
    assert "a1B2c3" not in told(repo)
