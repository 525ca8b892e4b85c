from pathlib import Path

import pytest

from onward.model.transcript import About, Command, Link, Message, Undo
from tests.assistants import of_type
from tests.session_files import Sample, said


@pytest.fixture
def sample():
    return Sample("pi", "01a2adda-2c2a")


def prompt(text, parent="a5470711"):
    message = {"role": "user", "content": text}
    return {
        "type": "message",
        "id": "new",
        "parentId": parent,
        "timestamp": "2026-12-25T16:00:00Z",
        "message": message,
    }


@pytest.mark.parametrize(
    ("parent", "kept"), [("7e7e4e9a", ["Add a retry to fetch", "The retry is in."]), (None, [])]
)
def test_going_back_in_the_tree_undoes_what_followed(sample, parent, kept):
    earlier = sample.entries(Message)
    (undo,) = of_type(Undo, sample.after(prompt("Try another way", parent)))
    assert [each.text for each in earlier if each.time < undo.since] == kept


def test_only_the_words_after_a_skill_are_the_users(sample):
    entries = sample.after(
        prompt('<skill name="review" location="/x/SKILL.md">\nBe thorough.\n</skill>\n\nthe client')
    )
    assert said(entries) == [("command", "", "/review the client")]
    assert not of_type(Undo, entries)


def test_a_sessions_name_is_its_title(sample):
    assert sample.after({"type": "session_info", "name": "Retries"}) == [About(title="Retries")]


def test_a_fork_names_its_parent(sample):
    path = Path(sample.path)
    path.write_text(
        path.read_text().replace('"cwd"', '"parentSession":"/s/2026-12-25T15Z_abc.jsonl","cwd"', 1)
    )
    assert sample.entries(Link) == [Link(kind="fork", host="pi", session="abc")]


def test_a_failed_commands_exit_code(sample):
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "make"}}
    result = {
        "role": "toolResult",
        "toolCallId": "c",
        "isError": True,
        "content": "no\n\nCommand exited with code 2",
    }
    entries = sample.after(
        {"type": "message", "message": {"role": "assistant", "content": [call]}},
        {"type": "message", "message": result},
    )
    assert [each.exit_code for each in of_type(Command, entries)] == [None, 2]
