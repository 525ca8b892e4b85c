"""What a successor is told of a session."""

import json
import os
import time
from itertools import pairwise

import pytest

from onward.model.times import DAY
from onward.sessions.account import phrases
from onward.sessions.account.unsaved import account
from tests.making import record_session
from tests.sessions.sessions import (
    after_compaction,
    commits,
    prints,
    recovered,
    seen,
    start,
    told,
    working,
)
from tests.transcripts import Claude, codex_path, lines

PLAN = (
    "# Cap the upload backoff\n\nUploads retry for ever.\n\n## Steps\n\n1. Add a cap of 30 s to the client.\n"
)
REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file"
    " edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


def records(session):
    return [json.loads(line) for line in session.path.read_text().splitlines()]


def chain(session):
    """Link each record to the one before, as the host does."""
    linked = records(session)
    for before, record in pairwise(linked):
        record["parentUuid"] = before["uuid"]
    session.path.write_bytes(lines(*linked))
    return linked


def test_an_undone_turn_leaves_no_trace(project):
    session = working(project, "add a retry").says("The retry is in.")
    kept = len(records(session))
    session.asks("drop the invoices table").uses("TodoWrite", {"todos": [{"content": "Drop invoices"}]})
    reply = chain(session.runs("psql -c 'drop table invoices'", error="Exit code 1").says("It failed."))[
        kept - 1
    ]
    assert "invoices" in start(project)
    session.asks("document it", parentUuid=reply["uuid"])
    for briefing in (start(project, session="third"), after_compaction(project, session)):
        assert "document it" in briefing
        assert "invoices" not in briefing


def test_answers_and_refusals_are_told_and_come_back_after_compaction(project):
    session, asked = working(project), {"questions": [{"question": "Which store?"}]}
    session.add("assistant", [{"type": "tool_use", "id": "q", "name": "AskUserQuestion", "input": asked}])
    answer = [{"type": "tool_result", "tool_use_id": "q", "content": 'answered: "Which store?"="valkey"'}]
    session.add("user", answer, toolUseResult=asked | {"answers": {"Which store?": "valkey"}})
    session.uses("Bash", {"command": "make deploy"}, REFUSED + "never touch production", error=True)
    for briefing in (start(project), after_compaction(project, session)):
        assert "You chose: Which store? valkey" in briefing
        assert "(refusing make deploy) never touch production" in briefing


def test_a_plan_for_the_next_session_stays_until_one_takes_it_up(project):
    session, file = (
        Claude(project, at=time.time() - 900).asks("Plan the cap."),
        "/x/.claude/plans/calm-river.md",
    )
    session.uses("Write", {"file_path": file, "content": PLAN})
    session.uses("ExitPlanMode", {"plan": PLAN}, REFUSED + "build it next session", error=True).says(
        "I will."
    )
    briefing = start(project)
    for words in (
        f"Plan: Cap the upload backoff ({file}, not approved)",
        "cap of 30 s",
        "build it next session",
    ):
        assert words in briefing
    builder = working(project, f"Implement the following plan:\n\n{PLAN}")
    assert [(work.session, work.title) for work in recovered(project).sessions] == [
        (builder.id, "Cap the upload backoff")
    ]


def test_turns_that_nobody_typed_are_not_requests(repo):
    def event(**payload):
        return {"timestamp": time.strftime("%FT%TZ", time.gmtime()), "type": "event_msg", "payload": payload}

    def turn(prompt, reply, *work):
        said = (event(type="user_message", message=prompt), event(type="agent_message", message=reply))
        return [said[0], *work, said[1], event(type="task_complete")]

    edit = event(
        type="item_completed", item={"type": "FileChange", "changes": {"a.py": {}}, "status": "completed"}
    )
    beats = turn("<heartbeat>\n<instructions>Check in</instructions>\n</heartbeat>", "Nothing new.") * 3
    meta = event(id="t1", cwd=str(repo.path)) | {"type": "session_meta"}
    codex_path("t1").write_bytes(lines(meta, *turn("Cap the backoff.", "The cap is in.", edit), *beats))
    [work] = recovered(repo).unsaved
    assert (work.last_request, work.last_reply) == ("Cap the backoff.", "The cap is in.")


@pytest.mark.parametrize(
    ("then", "output", "failing"),
    [
        ("pytest 2>&1 | tail -3", "1 failed, 4 passed in 0.1s", "pytest"),
        ("pytest | tail", "FAILED tests/test_a.py::test_cap", "pytest"),
        ("pytest 2>&1 | tail -3", "5 passed, 0 failed", ""),
        ("pytest tests/test_other.py", "2 passed", "pytest"),
        ("pytest tests/test_a.py", "2 passed", ""),
        ("make test", "ok", ""),
        ("ruff check", "All checks passed!", "pytest"),
    ],
)
def test_a_check_is_judged_by_its_output(repo, then, output, failing):
    prints(working(repo).runs("pytest", error="Exit code 1\nFAILED tests/test_a.py::test_cap"), then, output)
    assert recovered(repo).unsaved[0].failing_command == failing


def test_a_cured_failure_is_not_told(repo):
    session = working(repo).runs("rm .git/index.lock && git pull", error="Exit code 1").runs("git pull")
    session.runs("pytest", error="Exit code 1").says("Two tests fail in the client.").asks("Mend the client.")
    session.edits("client.py").runs("pytest").says("The client is mended.")
    assert "fail" not in told(repo).lower()


def test_a_crash_after_a_remark_is_a_death_and_an_old_reply_is_not_its_last_word(repo):
    remark = working(repo).add("assistant", [{"type": "text", "text": "I see."}], {"stop_reason": None})
    remark.uses("Read", {"file_path": "a.py"})
    assert recovered(repo, later=300).unsaved[0].ending == "died"
    remark.says("Done.").asks("Now add jitter.").uses("Grep", {"pattern": "sleep"})
    assert "Last asked: Now add jitter.\n  Last said: No reply yet." in told(repo)


def test_edits_between_long_reads_and_by_subagents_are_listed(repo):
    session = Claude(repo).asks("Split it.").uses("Read", {}, "x" * 140_000).edits("core.py")
    session.uses("Read", {}, "x" * 400_000).edits("api.py")
    helper = Claude(repo, at=session.time).edits("helper.py")
    folder = session.path.with_suffix("") / "subagents"
    folder.mkdir(parents=True)
    helper.path.rename(folder / "agent-a1.jsonl")
    assert recovered(repo).unsaved[0].files == ["helper.py", "api.py", "core.py"]


def test_the_work_between_two_chores_is_told(repo):
    session = Claude(repo).asks("commit and push").says("Pushed.").asks("Cap the backoff.").edits("client.py")
    session.says("The cap is in.").asks("commit and push")
    assert "Cap the backoff." in told(repo)
    assert recovered(repo).unsaved[0].title == "Cap the backoff"


def test_a_crash_leads_and_a_finished_session_gets_a_line(project):
    commits(working(project, "Fix the diff viewer.", at=time.time() - 3 * DAY - 60)).says("Committed.")
    crashed = working(project, at=time.time() - 1200).asks("Use 30 s.", gitBranch="fix")
    os.utime(crashed.path, (crashed.time, crashed.time))
    working(project, "Rename the exporter.").says("Renamed.")
    briefing = json.loads(start(project))["hookSpecificOutput"]["additionalContext"]
    assert briefing.index("Asked: Cap the backoff.") < briefing.index("Rename the exporter")
    assert "Finished lately: Fix the diff viewer (3 d, committed)" in briefing


@pytest.mark.parametrize("runs", [17, 41])
def test_sessions_that_did_no_work_push_out_none(project, runs):
    crashed = working(project)
    for _ in range(runs):
        record_session(project, seen(Claude(project).asks("ping").says("pong")))
    recovery = recovered(project)
    assert ([work.session for work in recovery.sessions], recovery.recent) == (
        [crashed.id],
        ["Cap the backoff"],
    )


def test_a_passing_rate_limit_is_not_the_usage_limit(project):
    said = "API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited"
    working(project).add(
        "assistant", [{"type": "text", "text": said}], error="rate_limit", isApiErrorMessage=True
    )
    assert "was rate-limited" in start(project)


@pytest.mark.parametrize(
    ("script", "is_finished"),
    [
        (lambda s: commits(s).says("Committed. Say the word and I'll push."), True),
        (lambda s: commits(s).says("Committed.").asks("thanks").says("Anything else?"), True),
        (lambda s: commits(s, command="git add client.py && git commit -m").says("Committed."), True),
        (lambda s: commits(s, command="git add other.py && git commit -m").says("Committed."), False),
        (lambda s: commits(s, command="cd /tmp/try && git commit -am").says("Tried."), False),
        (
            lambda s: prints(s, "git commit -am Cap | tail", "husky - pre-commit script failed").says("Hm."),
            False,
        ),
        (lambda s: s.says("The cap is in."), False),
        (commits, False),
        (lambda s: commits(s).edits("more.py").says("Done."), False),
        (lambda s: commits(s).says("Committed. Should the cap be 30 s or 60 s?"), False),
        (lambda s: commits(s).says("Committed. The next step is the jitter."), False),
        (lambda s: commits(s).runs("pytest", error="1 failed").says("Committed."), False),
        (lambda s: commits(s).uses("TodoWrite", {"todos": [{"content": "Test"}]}).says("Committed."), False),
        (lambda s: commits(s).runs("git stash").says("Stashed the rest."), False),
    ],
)
def test_what_counts_as_finished(repo, script, is_finished):
    script(working(repo))
    assert [work.finished for work in recovered(repo).sessions] == [is_finished]


def test_git_work_is_told(repo):
    session = prints(commits(working(repo)), "git push && gh pr create", "https://example.com/a/b/pull/212")
    session.edits("jitter.py").runs("git stash")
    assert '"Cap the backoff", pushed; PR #212' in told(repo)
    assert "work is in git stash" in told(repo)


def test_an_instruction_is_never_told_without_its_correction(repo):
    session = working(repo).asks("Always store the tokens in Redis.").says("Stored.")
    session.asks("On second thoughts, and after talking it over at length, drop Redis for the tokens.")
    work = recovered(session.says("Dropped.").asks("Write the docs.").folder).unsaved[0]
    texts = [account(work, limit, "") for limit in range(60, 600, 7)]
    assert "Always store" in texts[-1]
    assert all(text.index("Always") < text.index("drop Redis") for text in texts if "Always" in text)


def test_an_early_rule_outlasts_a_long_session_and_a_pasted_log(repo):
    session = working(repo).asks("Never run migrations on the server.")
    for number in range(150):
        session.says(f"Part {number} is moved.").asks(f"Look at part {number} of the importer.")
    session.asks("CI says:\n" + "  at fn (a/b.js:1:2)\n" * 200 + "Why does only Windows fail?")
    text = told(repo)
    assert "Never run migrations on the server." in text
    assert "Why does only Windows fail?" in text
    assert text.count("at fn") <= 1
    assert 2500 < len(text.encode()) <= 2600


def test_a_short_answer_is_told_with_what_it_answers(repo):
    session = working(repo).says(
        "Two ways:\n1. Keep the queue in memory.\n2. Move the queue to Valkey.\nWhich?"
    )
    session.asks("2").edits("queue.py").says("Moved. Shall I delete the old queue?").asks("no")
    assert "(to: 2. Move the queue to Valkey.) 2 | (to: Moved. Shall I delete the old queue?) no" in told(
        repo
    )


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("ok, can you please cap the backoff? It hangs.", "Cap the backoff?"),
        ("<system_instruction>\nYou work in an app.\n</system_instruction>\nAdd jitter", "Add jitter"),
        ("$ make\nError: 0x1f a/b.c:12\nThe build breaks on ARM.", "The build breaks on ARM"),
        ("Read https://example.com/acme/shop/issues/63", "Read issues/63"),
        ("给上传加上重试上限。然后写测试。", "给上传加上重试上限。"),
        ("ok, continue", ""),
    ],
)
def test_titles(prompt, title):
    assert phrases.title(prompt) == title


def test_sessions_that_open_alike_get_titles_that_differ(repo):
    for subject in ("Pin the linter", "Mend the cache key"):
        commits(working(repo, "Find out why the nightly job is red.")).says("Committed.")
        commits(working(repo, "Sort out the backlog."), subject).says("Committed.")
    assert len({work.title for work in recovered(repo).finished}) == 4


def test_a_crash_gives_way_to_the_session_that_went_on_with_its_files(repo):
    working(repo, at=time.time() - 3600)
    successor = working(repo, "Finish the cap.").says("The cap is in.")
    assert recovered(repo, later=300).unsaved[0].session == successor.id


def test_what_the_user_went_back_to_is_told_last(repo):
    working(repo, "Use Redis for the queue.").asks("Use Valkey instead.").asks("Use Redis for the queue.")
    assert told(repo).rindex("Redis") > told(repo).index("Valkey")


@pytest.mark.parametrize("opening", ["/session-start", "$session-start", "/onward:session-start"])
def test_onwards_own_skill_is_not_the_request(repo, opening):
    Claude(repo).asks(opening).says("Nothing is under way.").asks("Cap the backoff.").edits("client.py")
    [work] = recovered(repo).unsaved
    assert (work.title, work.first_request) == ("Cap the backoff", "Cap the backoff.")


def test_a_note_that_is_cut_says_how_to_read_the_rest(project):
    project.onward("save", "The cap is in. " * 2000)
    assert f"onward show {project.json('resume')['notes'][0]['id']}" in start(project)
