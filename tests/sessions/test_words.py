"""Which of the user's and the agent's words a successor is told."""

import json

import pytest

from onward.sessions.account.unsaved import account
from tests.sessions.sessions import Codex, commits, recovered, start, told, working
from tests.transcripts import Claude


def at_every_size(repo):
    work = recovered(repo).unsaved[0]
    return [account(work, limit, "") for limit in range(60, 900, 7)]


def comes_first(repo, wanted, other):
    texts = at_every_size(repo)
    return wanted in texts[-1] and all(wanted in text for text in texts if other in text)


@pytest.mark.parametrize(
    ("rule", "correction"),
    [
        ("Always use Redis for the queue.", "Actually, Valkey."),
        ("Always store sessions in Redis.", "Scratch that, Postgres."),
        ("Always use tabs in the generated files.", "Switch the generated files to spaces."),
    ],
)
def test_a_rule_is_never_told_without_what_overturned_it(repo, rule, correction):
    working(repo).says("Capped.").asks(rule).says("Noted.").asks(correction).says("Noted.").asks(
        "Write docs."
    )
    assert comes_first(repo, correction, rule)
    assert rule in told(repo)


def test_a_prompt_sent_again_after_an_interruption_is_told_once(repo):
    session = working(repo).says("Capped.").asks("Now add some jitter to the retry loop")
    session.asks("[Request interrupted by user]").asks("Now add some jitter to our retry loop, at most 10%.")
    assert told(repo).count("jitter") == 1
    assert "at most 10%" in told(repo)


def test_prompts_that_only_open_alike_are_both_told(repo):
    working(repo).asks("Add some tests for the parser").asks("Add some tests for the lexer")
    assert "parser" in told(repo)


def test_chores_that_were_done_and_bare_statuses_take_no_room(repo):
    session = working(repo).says("All tests pass.\nThe gateway swallows 429s, so the cap is in the client.")
    commits(session.asks("commit this").says("Wait.").asks("no new branch")).says("Still active.")
    session.asks("Add jitter.").edits("jitter.py")
    assert [words in told(repo) for words in ("swallows", "no new branch")] == [True, True]
    assert not any(words in told(repo) for words in ("commit this", "All tests pass", "Still active"))


@pytest.mark.parametrize(
    "pasted",
    [
        "1. High: client.py:12 must never retry a POST.\n" + "The call is not safe to repeat at all. " * 6,
        '"It must never retry a POST. That is the only safe way."\nwhy?',
        "The run failed: cannot retry a POST, not without a key.",
    ],
)
def test_what_the_user_wants_comes_before_what_they_passed_on(repo, pasted):
    wish = "The exporter's columns stay in their present order"
    session = working(repo).says("Capped.").asks(wish).says("Noted.").asks(pasted).edits("client.py")
    session.says("Mended.").asks("Write docs.")
    assert comes_first(repo, wish, "retry a POST")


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
