import shutil

import pytest

from onward.hosts.claude_code.transcript import READER
from onward.model.transcript import About, Command, Edit, Limit, Mark, Message, Plan, Tokens
from tests.support import FIXTURES
from tests.transcripts import Claude, entries, recorded


def read(name, kind):
    return entries(READER, READER.locate(name, str(recorded("claude-code", name))), kind)


def written(session, kind):
    return entries(READER, READER.locate(session.id, ""), kind)


@pytest.mark.parametrize(
    ("name", "prompts", "marks"),
    [
        (
            "two-turns",
            ["Add a greet function to app.py, then tests.", "Now write the test."],
            "finished finished",
        ),
        ("compacted", ["What is uncommitted?", "What is next?"], "finished compacted finished"),
        ("notification", ["Find callers."], "finished woken finished"),
        ("stop-hook", ["hi"], "finished finished"),
        ("queued", ["api key turn", "typed while busy"], "finished"),
        ("killed", ["Fix the failing test."], ""),
        ("limit", ["Commit the fix."], "limit"),
        (
            "interactive",
            ["hello", "slow one", "second slow", "queued words", "queued words"],
            "finished interrupted finished finished",
        ),
    ],
)
def test_prompts_and_turn_ends(name, prompts, marks):
    assert [entry.text for entry in read(name, Message) if entry.role == "user"] == prompts
    assert [entry.kind for entry in read(name, Mark)] == marks.split()


def test_edits_failures_and_the_task_list():
    assert [edit.path.rpartition("/")[2] for edit in read("two-turns", Edit)] == ["app.py", "test_app.py"]
    ran, failed = read("two-turns", Command)
    assert (failed.text, failed.key, failed.failed) == ("python3 test_app.py", ran.key, True)
    assert "Traceback" in failed.output
    assert [step.done for step in read("two-turns", Plan)[-1].steps] == [True, False]


def test_the_old_format_has_its_plan_and_edit():
    assert [step.text for plan in read("2.0.76", Plan) for step in plan.steps] == ["Add greet()"]
    assert len(read("2.0.76", Edit)) == 1


def test_title_folder_and_branch():
    about = {}
    for entry in read("interactive", About):
        about |= {name: value for name, value in vars(entry).items() if value}
    assert about == {"folder": "/home/dev/shop", "branch": "feature/greet", "title": "greet work"}


def test_a_refusal_is_a_limit_and_neither_a_reply_nor_spending():
    [limit] = read("limit", Limit)
    assert (limit.window_minutes, limit.used_percent, limit.resets_at) == (10080, 100, 1798472226)
    assert len(read("limit", Message | Tokens)) == 1


def test_a_fork_repeats_its_parents_keys_and_says_when_it_began():
    parent, fork = ({entry.key: entry for entry in read(name, Tokens)} for name in ("two-turns", "fork"))
    [own] = [fork[key] for key in fork.keys() - parent.keys()]
    assert (own.input, own.cached_input, own.output) == (1300, 1000, 50)
    began = max(about.began for about in read("fork", About))
    later = [entry for entry in read("fork", Message | Edit) if entry.time >= began]
    assert [entry.text for entry in later if getattr(entry, "role", "") == "user"] == [
        "Would a template be better?"
    ]
    assert not any(isinstance(entry, Edit) for entry in later)


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<command-name>/model</command-name>\n<command-args>opus</command-args>", []),
        ("<command-name>/goal</command-name>\n<command-args>green CI</command-args>", ["green CI"]),
        ("<command-message>ship</command-message>\n<command-name>/ship</command-name>", ["/ship"]),
        ("<local-command-stdout>Bye</local-command-stdout>", []),
        ("<task-notification>\n<task-id>1</task-id>", []),
        ("<system-reminder>Be brief.</system-reminder>\nFix it", ["Fix it"]),
        ([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "image"}], []),
        ("<div> is misaligned", ["<div> is misaligned"]),
        ('Explain "content":[{"tool_use_id": in logs', ['Explain "content":[{"tool_use_id": in logs']),
    ],
)
def test_only_what_a_person_typed_is_a_prompt(tmp_path, content, typed):
    assert [entry.text for entry in written(Claude(tmp_path).asks(content), Message)] == typed


def test_refused_calls_are_neither_edits_nor_failures(tmp_path):
    session = Claude(tmp_path).uses("Edit", {"file_path": "a.py"}, "<tool_use_error>Not read", error=True)
    session.runs("rm -r build", error="The user doesn't want to proceed with this tool use.")
    assert [(entry.text, entry.failed) for entry in written(session, Edit | Command)] == [
        ("rm -r build", False)
    ]


def test_a_prompt_joined_to_an_unwanted_record_counts(tmp_path):
    session = Claude(tmp_path).asks("Fix it")
    session.path.write_bytes(b'{"type":"mode","mode":"normal"}' + session.path.read_bytes())
    assert [entry.text for entry in written(session, Message)] == ["Fix it"]


def test_a_result_finds_its_call_across_a_cursor_that_holds_no_secret(tmp_path):
    token = "gh" + "p_" + "a1B2c3D4" * 5
    session = Claude(tmp_path).runs(f"login {token}", error="Exit code 2")
    whole = session.path.read_bytes()
    session.path.write_bytes(whole.splitlines(keepends=True)[0])
    [first] = READER.read(READER.locate(session.id, ""), "")
    session.path.write_bytes(whole)
    [second] = READER.read(READER.locate(session.id, ""), first.cursor)
    assert [(entry.text, entry.failed) for entry in second.entries] == [("login [redacted]", True)]
    assert token not in first.cursor


@pytest.mark.parametrize("place", ["two-turns/subagents/agent-a1.jsonl", "agent-a1.jsonl"])
def test_a_subagent_speaks_for_no_user(place):
    path = recorded("claude-code", "two-turns").parent / place
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FIXTURES / "claude-code" / "subagent.jsonl", path)
    [subagent] = [source for source in READER.sources() if source.subagent == "a1"]
    assert subagent.session in ("two-turns", "c24a6420-60a7-4f11-a572-eb8d8b827fc0")
    assert {entry.role for entry in entries(READER, subagent, Message)} == {"agent"}
    assert [source.session for source in READER.recent(["/home/dev/shop"], 0)] == ["two-turns"]


def test_folders_with_one_slug_are_told_apart(tmp_path):
    top, below, _ = (Claude(tmp_path / name).asks("Fix it") for name in ("shop", "shop/old", "shop-old"))
    found = {source.session for source in READER.recent([str(tmp_path / "shop")], 0)}
    assert found == {top.id, below.id}


def test_the_config_folder_can_be_elsewhere(home, tmp_path, monkeypatch):
    recorded("claude-code", "killed")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    assert not list(READER.sources())
    (home / ".claude").rename(tmp_path / "moved")
    assert [source.session for source in READER.sources()] == ["killed"]
