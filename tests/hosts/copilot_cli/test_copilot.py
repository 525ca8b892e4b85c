import json
import os
from pathlib import Path

import pytest

from onward.model.transcript import Command, Edit, Link, Mark, Plan, Subagent, Tokens, WrittenPlan
from tests.assistants import execute, of_type
from tests.session_files import SHOP, Sample, payload, said

NOTE = "Retry belongs in the client."


@pytest.fixture
def sample():
    return Sample("copilot-cli", "a585")


@pytest.fixture
def call(project):
    project.onward("save", NOTE)

    def call(name, hook="copilot-cli", **changes):
        return json.loads(project.hook(hook, payload("copilot-cli", name, project, **changes)) or "{}")

    return call


def event(kind, /, **data):
    return {"type": kind, "data": data}


def tool(name, **arguments):
    start = event("tool.execution_start", toolCallId=name, toolName=name, arguments=arguments)
    return [start, event("tool.execution_complete", toolCallId=name, success=True)]


def saved_host(project, briefing):
    handle = briefing.partition("--session ")[2].split()[0]
    project.onward("save", "Mine.", "--session", handle)
    return next(each["host"] for each in project.json("log")["handoffs"] if each["summary"] == "Mine.")


@pytest.mark.parametrize("first", ["SessionStart", "UserPromptSubmit"])
def test_one_briefing_in_both_shapes_whichever_hook_runs_first(call, project, first):
    output = call(first)
    assert NOTE in output["additionalContext"] == output["hookSpecificOutput"]["additionalContext"]
    assert not call("SessionStart", timestamp="later")
    assert not call("UserPromptSubmit")
    assert not call("PostToolUse-Read")
    assert saved_host(project, output["additionalContext"]) == "copilot-cli"
    assert [bool(call("SessionStart", source="resume")) for _ in range(2)] == [True, False]


def test_only_a_compaction_that_took_effect_brings_the_briefing_back(call):
    sample = Sample("copilot-cli", "a097")
    call("SessionStart", session_id=sample.session)
    for success in (False, True, True):
        sample.after(event("session.compaction_complete", success=success))
        told = [call("PostToolUse-Read", session_id=sample.session) for _ in range(2)]
        assert [NOTE in each.get("additionalContext", "") for each in told] == [success, False]


def test_vs_codes_own_harness_is_its_own_host(call, project, home):
    workspace = home / ".config/Code/User/workspaceStorage/a1"
    transcript = workspace / "GitHub.copilot-chat/transcripts/chat.jsonl"
    own = {"session_id": "chat", "transcript_path": str(transcript)}
    assert saved_host(project, call("SessionStart", **own)["additionalContext"]) == "vscode"
    assert not call("Stop", hook_event_name="PreCompact", **own)
    assert not call("UserPromptSubmit", **own)  # where text would be lost
    assert "Mine." in call("PostToolUse-Read", **own)["hookSpecificOutput"]["additionalContext"]

    transcript.parent.mkdir(parents=True)
    (workspace / "workspace.json").write_text(json.dumps({"folder": project.path.as_uri()}))
    records = [event("session.start"), event("user.message", content="Limit refunds")]
    transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert [each["host"] for each in project.json("search", "refunds")["results"]] == ["vscode"]


def test_an_earlier_releases_hook_approves_nothing_since_that_would_overrule_a_denial(call):
    assert not call("permissionRequest-bash")


def test_answers_plans_and_refusals(sample):
    def response(**fields):
        return event("human_response.recorded", actor="human_response", response=fields)

    entries = sample.after(
        *tool("ask_user", question="Which store?"),
        response(responseKind="user_input", question="Which store?", answer="valkey"),
        response(responseKind="exit_plan_mode", planContent="# Cap it", approved=False, feedback="Too much"),
        tool("bash", command="make migrate")[0],
        event("permission.completed", toolCallId="bash", result={"feedback": "Not there"}),
        event("abort"),
    )
    assert said(entries) == [
        ("question", "", "Which store?"),
        ("answer", "Which store?", "valkey"),
        ("refusal", "plan", "Too much"),
        ("refusal", "make migrate", "Not there"),
    ]
    assert [(plan.title, plan.state) for plan in of_type(WrittenPlan, entries)] == [("Cap it", "refused")]
    assert of_type(Mark, entries)[-1].kind == "interrupted"


def test_autopilot_out_of_credits_was_not_interrupted(sample):
    assert of_type(Mark, sample.after(event("abort", reason="autopilot_credit_limit")))[-1].kind == "limit"


def test_the_task_list_comes_from_the_sessions_database(sample):
    database = Path(sample.path).with_name("session.db")
    execute(
        database,
        "CREATE TABLE todos AS SELECT 'Cap' AS title, 'done' AS status UNION SELECT 'Test', 'blocked'",
    )
    (plan,) = sample.entries(Plan)
    assert [(step.text, step.done) for step in plan.steps] == [("Cap", True), ("Test", False)]


def test_a_subagents_edits_count_and_the_agents_own_notes_do_not(sample):
    records = [*tool("create", path="cap.py"), event("assistant.message", content="Made it.")]
    notes = tool("create", path=str(Path(sample.path).with_name("plan.md")))
    entries = sample.after(*({**record, "agentId": "a1"} for record in records), *notes)
    assert [edit.path for edit in of_type(Edit, entries)] == [os.path.join(SHOP, "cap.py")]
    assert not said(entries) + of_type(Mark, entries)


def answered(name, content, **arguments):
    start, end = tool(name, **arguments)
    end["data"]["result"] = {"content": content}
    return start, end


def test_older_versions_tell_answers_verdicts_and_exit_codes_only_in_results(sample):
    entries = sample.after(
        *answered("ask_user", "User selected: Writer", question="Which first?"),
        *answered("exit_plan_mode", "Plan not approved. User feedback:\n\nLater\n\nPlease update the plan"),
        *answered("exit_plan_mode", "Plan approved! Exited plan mode.", summary="Move the writer"),
        *answered("bash", "no rule\n<exited with exit code 2>", command="make"),
    )
    assert said(entries)[1:] == [("answer", "Which first?", "Writer"), ("refusal", "plan", "Later")]
    assert [plan.state for plan in of_type(WrittenPlan, entries)] == [
        "proposed",
        "refused",
        "proposed",
        "accepted",
    ]
    ran = of_type(Command, entries)[-1]
    assert (ran.exit_code, ran.output) == (2, "no rule")


def test_autopilot_gives_its_objective_and_its_result_but_no_nudge(sample):
    objective = "The user set this explicit autopilot objective with /autopilot:\n\nGreen CI\n"
    objective += "\nWork autonomously toward it"
    entries = sample.after(
        event("user.message", content=objective),
        event("user.message", content="You have not yet marked the task as complete using the tool."),
        *tool("task_complete", summary="CI is green."),
        event("session.task_complete", summary="CI is green."),
    )
    assert said(entries) == [("goal", "", "Green CI"), ("said", "", "CI is green.")]


def test_a_subagent_in_the_background_outlives_its_call(sample):
    [started] = of_type(Subagent, sample.after(*tool("task", description="Migrate", mode="background")))
    [ended] = sample.after(event("subagent.completed", toolCallId="task") | {"agentId": "a"})
    assert (started.task, started.finished, ended.key, ended.finished) == (
        "Migrate",
        False,
        started.key,
        True,
    )


def test_a_fork_names_its_parent(sample):
    parent, own = "a6adc034-adbd-4927-a0d8-557a327a4994", sample.session
    entries = sample.after(
        event("session.info", infoType="fork", message=f'Forked this session into "b" ({parent}).'),
        event("session.info", infoType="fork", message=f'Forked from "a" ({parent}) as "b" ({own}).'),
    )
    assert entries == [Link(kind="fork", host="copilot-cli", session=parent)]


def test_older_versions_tell_input_tokens_only_on_shutting_down(sample):
    def shutdown(sent, output):
        return event(
            "session.shutdown", modelMetrics={"m": {"usage": {"inputTokens": sent, "outputTokens": output}}}
        )

    Path(sample.path).write_text("")
    reply = event("assistant.message", content="Done.", outputTokens=70)
    spent = of_type(Tokens, sample.after(reply, shutdown(500, 70), reply, shutdown(900, 140), reply))
    assert (sum(each.input for each in spent), sum(each.output for each in spent)) == (900, 210)


def test_a_slow_command_gets_its_result_from_a_notice_or_a_later_read(sample):
    waiting = "Compiling\n<command with shellId: 7 is still running after 30 seconds. Use read_bash.>"
    entries = sample.after(
        *answered("bash", waiting, command="cargo test"),
        *answered("read_bash", waiting, shellId="7"),
        event("system.notification", kind={"type": "shell_completed", "shellId": "7", "exitCode": 101}),
        *answered("read_bash", "1 failed\n<shellId: 7 completed with exit code 101>", shellId="7"),
    )
    results = [(ran.key, ran.text, ran.exit_code, ran.output) for ran in of_type(Command, entries)[1:]]
    assert results == [("bash", "cargo test", 101, ""), ("bash", "cargo test", 101, "1 failed")]
