import pytest

from onward.hosts.transcripts.entries import cleaned
from onward.hosts.transcripts.prompts import prompt_entries
from onward.model.transcript import Mark, Message


def told(text):
    return cleaned(prompt_entries(1, text, "key"))


@pytest.mark.parametrize(
    "text",
    [
        "<heartbeat>\n<automation_id>ci</automation_id>\n</heartbeat>",
        "<task-notification>\n<task-id>1</task-id>",
        "<ci-monitor-event>The build failed.</ci-monitor-event>",
        "<create-pr-command>\nOpen a pull request.\n</create-pr-command>",
        "/session-start",
        "$session-start",
        "[$session-start](/skills/session-start/SKILL.md)",
        "Base directory for this skill: /skills/ship\n\n# Ship",
        "Review the code changes against the base branch 'main'. The merge base is abc.",
    ],
)
def test_a_turn_that_nobody_typed(text):
    assert told(text) == [Mark(time=1, kind="woken")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<system_instruction>\nYou are inside an app.\n</system_instruction>\n\nFix it", "Fix it"),
        ("/session-start then fix it", "then fix it"),
        ("/tmp is full", "/tmp is full"),
        ("/src/my-app/a.py is wrong", "/src/my-app/a.py is wrong"),
        ("$ make\nfails", "$ make\nfails"),
        ("Implement the following plan: add a cap", "Implement the following plan: add a cap"),
    ],
)
def test_a_persons_words(text, words):
    assert [(type(entry), entry.text) for entry in told(text)] == [(Message, words)]
