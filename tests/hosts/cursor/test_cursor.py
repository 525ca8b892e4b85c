"""Cursor cannot be run here. Its samples are made up, in the shapes that its documents show."""

import json
import re
from datetime import datetime
from pathlib import Path

import pytest

from onward.model.transcript import Command, Edit, Mark, Message, Plan, ToolUse, WrittenPlan
from onward.sessions.store import every_session
from tests.assistants import of_type
from tests.session_files import SHOP, Sample, payload

NOTE = "Retry belongs in the client."


@pytest.fixture
def call(project):
    project.onward("save", NOTE)
    return lambda name, hook="cursor", **changes: json.loads(
        project.hook(hook, payload("cursor", name, project, **changes))
    )


def is_briefing(output):
    return NOTE in output.get("additional_context", "")


def filed_under(sample, folder):
    group = Path(sample.path).parents[2]
    group.rename(group.with_name(re.sub(r"[^A-Za-z0-9]", "-", str(folder).lstrip("/").replace(":", ""))))


def test_the_start_briefs_and_the_prompt_then_does_not(call):
    assert is_briefing(call("sessionStart"))
    assert call("beforeSubmitPrompt") == {"continue": True}
    assert call("postToolUse") == call("stop") == call("sessionEnd") == {}


@pytest.mark.parametrize(
    ("reason", "ending"), [("completed", "closed"), ("error", "error"), ("window_close", "interrupted")]
)
def test_a_headless_run_ends_as_its_reason_says(call, reason, ending):
    call("sessionStart")
    call("sessionEnd", reason=reason)
    assert [session.ending for session in every_session()] == [ending]


def test_the_prompt_is_a_second_chance(call):
    output = call("beforeSubmitPrompt")
    assert is_briefing(output)
    assert output["continue"] is True
    assert call("sessionStart") == {}


def test_the_briefing_is_back_after_a_compaction_but_a_subagent_gets_none(call):
    call("sessionStart")
    assert call("preCompact") == {}
    assert call("postToolUse", conversation_id="a subagent", transcript_path=None) == {}
    assert [is_briefing(call("postToolUse")) for _ in range(2)] == [True, False]


def test_a_session():
    sample = Sample("cursor")
    messages = sample.entries(Message)
    assert [each.text for each in messages] == [
        "Add a retry to fetch",
        "Reading the file.",
        "Testing.",
        "The retry is in.",
        "Now add a timeout",
    ]
    assert messages[0].time == pytest.approx(
        datetime.fromisoformat("2026-08-24T15:01-05:00").timestamp(), abs=0.01
    )
    assert [edit.path for edit in sample.entries(Edit)] == [f"{SHOP}/fetch.py", f"{SHOP}/test_fetch.py"]
    assert [(each.text, each.finished, each.exit_code) for each in sample.entries(Command)] == [
        ("pytest", False, None),
        ("pytest", True, None),
    ]
    assert [mark.kind for mark in sample.entries(Mark)] == ["finished", "interrupted"]


def test_a_task_list_is_merged_by_id():
    def write(merge, *todos):
        block = {"type": "tool_use", "name": "TodoWrite", "input": {"merge": merge, "todos": todos}}
        return {"role": "assistant", "message": {"content": [block]}}

    sample = Sample("cursor")
    sample.after(write(False, {"id": "a", "content": "Cap"}, {"id": "b", "content": "Test"}))
    (plan,) = of_type(Plan, sample.after(write(True, {"id": "a", "status": "completed"})))
    assert [(step.text, step.done) for step in plan.steps] == [("Cap", True), ("Test", False)]


def test_an_unsaved_session_is_found_by_its_slug_alone(project):
    sample = Sample("cursor")
    text = Path(sample.path).read_text().replace(SHOP, project.path.as_posix())
    Path(sample.path).write_text(re.sub("<timestamp>.*?</timestamp>", "", text))
    project.write("fetch.py", "RETRIES = 2\n")
    filed_under(sample, project.path)
    assert [each["host"] for each in project.json("search", "timeout")["results"]] == ["cursor"]
    (unsaved,) = project.json("resume")["unsaved"]
    assert (unsaved["host"], unsaved["ending"], "fetch.py" in unsaved["files"]) == (
        "cursor",
        "interrupted",
        True,
    )


def test_a_slug_that_fits_two_folders_names_neither(tmp_path):
    sample = Sample("cursor")
    filed_under(sample, tmp_path / "shop-old")
    (tmp_path / "shop-old").mkdir()
    assert sample.source().folder == str(tmp_path / "shop-old")
    (tmp_path / "shop" / "old").mkdir(parents=True)
    assert sample.source().folder == ""


def test_the_hosts_own_prompts_are_not_the_users():
    def query(text):
        return {
            "role": "user",
            "message": {"content": [{"type": "text", "text": f"<user_query>{text}</user_query>"}]},
        }

    plan, woken = Sample("cursor").after(
        query(
            "Exporter\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit it."
        ),
        query("Briefly inform the user about the task result and perform any follow-up actions (if needed)."),
    )
    assert (type(plan), plan.state, woken.kind) == (WrittenPlan, "accepted", "woken")


def test_a_dynamic_tool_is_a_servers_or_cursors_own():
    todos = {"todos": [{"id": "1", "content": "Cap it", "status": "pending"}]}
    calls = [
        {"namespace": "user-tracker", "toolName": "create"},
        {"namespace": "cursor", "toolName": "TodoWrite", "arguments": todos},
    ]
    blocks = [{"type": "tool_use", "name": "CallDynamicTool", "input": call} for call in calls]
    entries = Sample("cursor").after({"role": "assistant", "message": {"content": blocks}})
    assert [use.tool for use in of_type(ToolUse, entries)][-2:] == ["tracker.create", "TodoWrite"]
    assert [step.text for step in of_type(Plan, entries)[-1].steps] == ["Cap it"]


def test_a_deletion_and_an_mcp_call():
    created = {"server": "user-tracker", "toolName": "create", "arguments": {"title": "Bug 3"}}
    calls = [("Delete", {"path": "/a.py"}), ("CallMcpTool", created)]
    blocks = [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in calls]
    entries = Sample("cursor").after({"role": "assistant", "message": {"content": blocks}})
    use = of_type(ToolUse, entries)[-1]
    assert (of_type(Edit, entries)[0].deleted, use.tool, use.subject) == (
        True,
        "tracker.create",
        "title: Bug 3",
    )
