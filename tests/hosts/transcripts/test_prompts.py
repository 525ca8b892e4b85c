import pytest

from onward.hosts.transcripts.entries import cleaned
from onward.hosts.transcripts.prompts import PICKUP_PROMPT, prompt_entries
from onward.model.transcript import Link, Mark, Message


def told(text):
    return cleaned(prompt_entries(1, text, "key"))


@pytest.mark.parametrize(
    "text",
    [
        "<heartbeat>\n<automation_id>ci</automation_id>\n</heartbeat>",
        "<task-notification>\n<task-id>1</task-id>",
        "<ci-monitor-event>The build failed.</ci-monitor-event>",
        "<create-pr-command>\nOpen a pull request.\n</create-pr-command>",
        "System: Please continue.",
        "Go on with the open tasks. Do not stop.\n<!-- OMO_INTERNAL_INITIATOR -->",
        "/session-start",
        "/onward:session-handoff",
        "/goal clear",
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


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("/plan-phase 14", "command", "/plan-phase 14"),
        ("/review", "command", "/review"),
        (
            "\nYou are an AI agent that brings the power of Gemini directly into the terminal. Go.",
            "command",
            "/init",
        ),
        (
            "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nGo.",
            "command",
            "/init",
        ),
        (
            "Create or update `AGENTS.md` for this repository.\n\nAim (honor these):\nbrief\n\n## How to go",
            "command",
            "/init brief",
        ),
        (
            "You are a code reviewer. Your job is to review.\n\n---\n\nInput: main\n\n---\n\nGo.",
            "command",
            "/review main",
        ),
        ("[$ship-it](/skills/ship-it/SKILL.md) to staging", "command", "$ship-it to staging"),
        ("/goal green CI", "goal", "green CI"),
    ],
)
def test_a_command_is_kept_as_it_was_typed(text, kind, words):
    assert [(entry.kind, entry.text) for entry in told(text)] == [(kind, words)]


def test_what_was_pasted_is_marked():
    [message] = told(
        'I got\n<pasted_content id="8faa">\nboom\nTry --force\n</pasted_content id="8faa">\nWhy?'
    )
    assert (message.text, message.pasted) == ("I got\nboom\nTry --force\nWhy?", ["boom\nTry --force"])


def test_pickups_prompt_names_a_session_and_is_not_the_users():
    prompt = PICKUP_PROMPT.format(id="u7hq2", onward="'/opt/my tools/onward'")
    link = Link(kind="pickup", host="", session="u7hq2")
    assert told(prompt) == [link, Mark(time=1, kind="woken")]
    assert [getattr(each, "text", each) for each in told(f"{prompt}\nBe quick.")] == [link, "Be quick."]
