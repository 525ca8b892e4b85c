"""A save covers only what it says."""

import time

import pytest

from tests.sessions.sessions import commits, on_disk, prints, working
from tests.transcripts import Claude


def saves(project, session, *arguments):
    printed = project.onward(*arguments, "--session", session.id).stdout
    return prints(session, f"onward {arguments[0]} …", printed)


def briefing(project):
    return project.json("resume")["text"]


@pytest.mark.parametrize(
    "arguments", [("close", "Which store?", "--because", "valkey"), ("save", "--decided", "Use valkey")]
)
def test_closing_a_question_or_saving_an_item_hides_nothing(project, arguments):
    project.onward("save", "--question", "Which store?")
    saves(project, working(project), *arguments).says("Noted.")
    assert "Asked: Cap the backoff." in briefing(project)


@pytest.mark.parametrize("clock", [-600, 600], ids=["a transcript's clock that is behind", "and ahead"])
def test_a_note_stands_in_for_what_came_before_its_place_in_the_transcript(project, clock):
    session = saves(project, working(project, at=time.time() + clock), "save", "The cap is in.")
    saves(project, session.says("Saved.").asks("Now add jitter."), "save", "--active", "Jitter")
    session.edits("jitter.py")
    assert "Asked: Now add jitter." in briefing(project)
    assert "Cap the backoff." not in briefing(project)


def test_a_note_does_not_hide_an_uncommitted_file(project):
    session = saves(project, on_disk(working(project, at=time.time() - 900)), "save", "The cap is in.")
    session.says("Saved.")
    assert not project.json("resume")["unsaved"]
    assert "Last said: Saved.\n  Uncommitted: client.py" in briefing(project)
    commits(Claude(project).asks("Fix the typo.").edits("README.md"), "Typo", "README.md").says("Fixed.")
    assert "saved a note" in briefing(project)
