"""A secret's name is often in the agent's question, and only its value in the user's answer."""

import time

import pytest

import onward
from onward.actions.save.draft import REDACTED
from onward.redact import redact_answer
from tests.making import start
from tests.past import Transcript, found, stored_bytes
from tests.redact.test_redact import filled
from tests.team import files_holding


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the DB password?", "«human»"),
        ("I need the admin password to go on.", "sure, it's `«weak»`."),
        ("Which API key should I use?", "«hex»"),
        ("The build is ready.\n\nPlease paste your `GITHUB_TOKEN`:", "here you go: «random»"),
        ("", "«random»"),
        ("Done.", "«base64»\n"),
        ("", "‹hex›"),
        ("Which commit broke it?", "‹hex›"),
        ("Which session?", "it was ‹random› I think"),
        ("Which password hash do you prefer?", "argon2id or scrypt16"),
        ("Which variable holds the API key?", "OPENAI_API_KEY"),
        ("Where is the token?", "see config/secrets.yaml"),
        ("The password check is fixed. Which ticket is next?", "shop1234"),
        ("Shall I reset the password?", "yes, go ahead"),
        ("", "toolu_‹random›"),
    ],
)
def test_an_answer_is_judged_with_its_question(question, answer):
    for seed in range(5):
        text, expected = filled(answer, seed)
        assert redact_answer(text, question) == expected


def test_it_reaches_neither_the_briefing_nor_the_index(project, home):
    chosen, typed = filled("«human»")[0], filled("«hex»")[0]
    session = Transcript(project, at=time.time() - 3600).user("Deploy the walrus service.")
    session.answer("What is the DB password?", chosen).command("make deploy", error="401")
    session.agent("Please paste your API key.")
    assert found("walrus", project)  # the answer comes after the index has read the question
    session.user(f"use {typed}")
    assert "What is the DB password? [redacted]" in start(project, "next")
    assert found("walrus", project)
    for secret in (chosen, typed):
        assert secret.encode() not in stored_bytes()
        assert files_holding(secret, project, home / ".local") == []


def test_nor_a_handoff(project):
    secret = filled("«human»")[0]
    saved = onward.save(
        project=project, questions=["What is the DB password?"], blocked={"Need the password": secret}
    )
    closed = onward.close("What is the DB password?", because=f"it is {secret}", project=project)
    assert REDACTED in saved.advice
    assert REDACTED in closed.advice
    assert "What is the DB password? it is [redacted]" in start(project)
    assert files_holding(secret, project) == []
