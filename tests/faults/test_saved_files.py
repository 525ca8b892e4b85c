"""Drafts and configs as people and agents really write them."""

import pytest

from onward.actions.save.from_file import read_draft
from onward.model.errors import OnwardError
from onward.project.config import load_config, set_option
from onward.project.root import find_project

CONFIG = '# Café\nbudget = 2000\n\n[mirror]\ntitle = "Café"\n'


@pytest.mark.parametrize(
    "text",
    [
        '```json\r\n{"summary": "Why.", "active": ["A", "B"], "blocked": [["C", "DNS"]]}\r\n```\r\n',
        '```\n{"summary": "Why.", "active": ["A", "B"], "blocked": [["C", "DNS"]]}\n```',
        "```text\nWhy.\nActive: A\nActive: B\nBlocked: C: DNS\n```\n",
        "Why.\n\n- Active: A\n* active: B\n1. Blocked: C: DNS\n",
        "**Summary:** Why.\n**Active:** A\n- **Active**: B\n**Blocked:** C: DNS",
        "Summary:\nWhy.\n\nActive:\n\n- A\n- B\n\nBlocked:\n  - C: DNS\nDone:\n",
        "Active:\n- A\n- B\nWhy.\nBlocked: C: DNS",
    ],
)
def test_markdown_does_not_hide_a_drafts_items(text):
    read = read_draft(text, "draft")
    read.pop("order", None)
    assert read == {"summary": "Why.", "active": ["A", "B"], "blocked": [("C", "DNS")]}


@pytest.mark.parametrize(
    "text", ["Next:\n- cap it\n- test it", "Done\n- nothing", "```\none\n```\nor\n```\ntwo\n```"]
)
def test_other_markdown_stays_in_the_summary(text):
    assert read_draft(text, "draft") == {"summary": text}


def test_a_draft_loses_no_label_and_no_command():
    assert read_draft("Pending:\nonly the docs.", "draft") == {"summary": "Pending: only the docs."}
    assert read_draft("Verify:\n- make lint\n- make test", "draft")["verify"] == "make lint && make test"


@pytest.mark.parametrize("text", ["\ufeff" + CONFIG, CONFIG.replace("\n", "\r\n"), CONFIG.rstrip()])
def test_a_config_reads_and_changes_however_it_was_saved(project, text):
    path, found = project.write(".onward/config.toml", text), find_project(project)
    set_option(found, "check", "stale_days", 3)
    config = load_config(found)
    assert (config.budget, config.mirror_title, config.check_stale_days) == (2000, "Café", 3)
    assert "# Café" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CONFIG.encode("utf-16"), "not UTF-8"),
        (CONFIG.encode("cp1252"), "not UTF-8"),
        ('budget = "2000"', "whole number"),
        ("\nbudget =\xa02000", "line 2, column 9"),
        ("budget = " + "9" * 5000, "not valid TOML"),
        ("budget = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_config_that_cannot_be_read_says_why(project, content, cause):
    project.write(".onward/config.toml", content)
    with pytest.raises(OnwardError, match=cause):
        load_config(find_project(project))
