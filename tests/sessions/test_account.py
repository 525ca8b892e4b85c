"""What a successor is told of a session."""

import json
import os
import re
import time
from itertools import pairwise

import pytest

from onward.model.times import DAY
from onward.sessions.account.quoting import pasted_lines, quote, title_of
from tests.making import record_session
from tests.sessions.sessions import (
    after_compaction,
    commits,
    on_disk,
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
        assert "You said (refusing make deploy): never touch production" in briefing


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
    [work] = recovered(project).sessions
    assert (work.session, work.sessions, work.title) == (builder.id, [session.id, builder.id], "Plan the cap")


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


def test_the_account_is_the_conversation_in_order_and_then_the_state_of_things(repo):
    session = working(repo, "Uploads retry for ever. Keep the retry in the client.")
    session.says("The cap is in. Shall I skip the metrics part?").asks("yes").says("Skipped.")
    session.asks("Never run migrations on the server. Now add jitter.")
    todos = [{"content": "Cap", "status": "completed"}, {"content": "Add jitter", "status": "pending"}]
    session.uses("TodoWrite", {"todos": todos})
    session.add("assistant", [{"type": "text", "text": "Writing the jitter test now."}])
    prints(on_disk(session.edits("test_retry.py")), "pytest | tail -3", "FAILED test_jitter\n1 failed")
    assert told(repo).split("\n  ")[1:] == [
        "Asked: Uploads retry for ever. Keep the retry in the client.",
        'You said (to "Shall I skip the metrics part?"): yes',
        "Replied: Skipped.",
        "Last asked: Never run migrations on the server. Now add jitter.",
        "Last said: Writing the jitter test now.",
        'Then did: edited test_retry.py; ran pytest | tail -3, which printed "FAILED test_jitter / 1 failed"',
        "Steps: Done 1 of 2. Open: Add jitter",
        "Uncommitted: test_retry.py, client.py",
    ]


def test_every_kind_of_call_after_the_last_words_is_told(repo):
    session = working(repo).says("I will open the tickets now.").runs("rm old.py")
    for number in range(4):
        session.uses("mcp__tracker__create", {"title": f"Bug {number}"}, f"id {number}")
    session.add(
        "assistant", [{"type": "tool_use", "id": "a", "name": "Task", "input": {"description": "Audit"}}]
    )
    session.add(
        "assistant", [{"type": "tool_use", "id": "b", "name": "Bash", "input": {"command": "./deploy"}}]
    )
    text = told(repo)
    assert "Then did: deleted old.py; ran rm old.py" in text
    assert "called tracker.create 4 times" in text
    assert all(f"Bug {number}" in text for number in range(4))
    assert "ran ./deploy, which has no result" in text
    assert "Subagents that had not reported: Audit" in text


@pytest.mark.parametrize(
    ("then", "is_told"),
    [
        (lambda s: s.uses("Read", {"file_path": "a.py"}).says("I see."), True),
        (lambda s: s.runs("./restart.sh"), True),
        (lambda s: s.runs("./restart.sh").says("It is up."), False),
        (lambda s: s.edits("server.py"), True),
        (lambda s: s.edits("server.py").says("It is up."), False),
        (lambda s: s.uses("mcp__cloud__restart", {"name": "web"}).says("It is up."), False),
    ],
)
def test_the_last_reply_is_told_until_later_work_has_been_reported(project, then, is_told):
    session = working(project).says("The server is down.").asks("Restart it.")
    then(session.add("assistant", [{"type": "text", "text": "On it."}]).uses("Read", {"file_path": "b.py"}))
    assert ("The server is down." in told(project)) == is_told
    assert "The server is down." in project.json("show", session.id)["digest"]


def test_the_reply_that_a_request_rests_on_is_told_until_that_is_done(repo):
    diagnosis = "The gateway swallows 429s. " + "It logs nothing about them. " * 20 + "Nothing is fixed yet."
    session = working(repo).says(diagnosis).asks("Fix all of it.").edits("gateway.py")
    assert "Nothing is fixed yet." in told(repo)
    session.says("Fixed.")
    assert "Nothing is fixed yet." not in told(repo)


@pytest.mark.parametrize(
    ("reply", "answer", "is_told"),
    [("It is ready to merge.", "merged", False), ("It is ready to merge. Shall I?", "yes", True)],
)
def test_one_word_settles_a_reply_that_asked_nothing(repo, reply, answer, is_told):
    working(repo).says(f"The cap is in. {reply}").asks(answer).says("On it:").edits("notes.py")
    assert ("The cap is in." in told(repo)) == is_told


def test_a_request_that_was_repeated_in_a_row_is_told_once(repo):
    session = working(repo)
    for percent in (10, 50, 90):
        session.says(f"It is at {percent}%.").asks("Check the import again.")
    assert told(repo).count("Check the import again.") == 1


def test_a_stray_key_is_not_counted_as_a_message_left_out(repo):
    Claude(repo).asks("=").says("What would you like?").asks("Cap the backoff.").edits("client.py")
    assert "Left out" not in told(repo)


def test_a_subagent_is_told_with_how_it_ended(repo):
    session = working(repo).says("Reviewing:").uses("Task", {"description": "Audit"}, "It is sound.")
    session.uses("Task", {"description": "Profile"}, "Overloaded", error=True)
    assert "(Audit), which reported; started a subagent (Profile), which failed" in told(repo)


def test_a_short_question_is_not_taken_for_an_answer(repo):
    working(repo).says("Shall I proceed?").asks("why was it deleted?")
    assert "Last asked: why was it deleted?" in told(repo)


def test_a_finished_session_without_edits_gets_the_room_that_is_left(project):
    findings = " ".join(f"Finding {number} is in the importer." for number in range(60))
    Claude(project).asks("Review the importer.").says(findings)
    assert findings in project.json("resume")["text"]


def test_remarks_from_before_the_user_broke_in_are_not_told(repo):
    session = working(repo).says("The fix is a loading row.").edits("tree.py").asks("No, use the spinner.")
    session.says("Undoing that.").edits("tree.py").says("Adding the spinner.").edits("tree.py")
    assert "loading row" not in told(repo)
    assert "Said: Undoing that.\n  Last said: Adding the spinner." in told(repo)


def test_a_summary_is_told_until_a_reply_follows_it(project):
    session = working(project).add("user", "Still to do: compile.", isCompactSummary=True)
    assert "Still to do" in told(project)
    session.runs("make").says("It compiles.")
    assert "Still to do" not in told(project)


def test_steps_that_work_went_on_without_are_marked(repo):
    session = working(repo).uses("TodoWrite", {"todos": [{"content": "Survey it", "status": "pending"}]})
    assert "Steps: Done 0 of 1. Open: Survey it" in told(repo)
    commits(session.edits("jitter.py")).says("All done.")
    assert "Steps (not kept up): Survey it" in told(repo)
    assert recovered(repo).finished


def test_a_plan_that_was_built_before_other_requests_is_marked(repo):
    session = working(repo, f"Implement the following plan:\n\n{PLAN}")
    assert "  Plan: Cap the upload backoff (work on it began)" in told(repo)
    session.says("Built and deployed.").asks("Now rename the exporter.")
    assert "  Earlier plan: Cap the upload backoff (worked on, and other requests followed)" in told(repo)
    assert "cap of 30 s" not in told(repo)
    assert "cap of 30 s" in repo.onward("show", session.id).stdout


def test_plan_mode_is_stated_while_it_lasts(repo):
    session = Claude(repo).asks("Plan the cap.", permissionMode="plan")
    assert "Mode: planning" in told(repo)
    session.says("Here it is.").asks("Build the cap.", permissionMode="default")
    assert "Mode:" not in told(repo)


def test_a_crash_after_a_remark_is_a_death_and_an_old_reply_is_not_its_last_word(repo):
    remark = working(repo).add("assistant", [{"type": "text", "text": "I see."}], {"stop_reason": None})
    remark.uses("Read", {"file_path": "a.py"})
    assert recovered(repo, later=300).unsaved[0].ending == "died"
    remark.says("Done.").asks("Now add jitter.").uses("Grep", {"pattern": "sleep"})
    assert "Replied: Done.\n  Last asked: Now add jitter.\n  Then did: read or searched once" in told(repo)


def test_edits_between_long_reads_and_by_subagents_are_listed(repo):
    session = Claude(repo).asks("Split it.").uses("Read", {}, "x" * 140_000).edits("core.py")
    session.uses("Read", {}, "x" * 400_000).edits("api.py")
    helper = Claude(repo, at=session.time).edits("helper.py")
    folder = session.path.with_suffix("") / "subagents"
    folder.mkdir(parents=True)
    helper.path.rename(folder / "agent-a1.jsonl")
    assert recovered(repo).unsaved[0].files == ["helper.py", "api.py", "core.py"]


def test_a_crash_leads_and_a_finished_session_gets_a_line(project):
    commits(working(project, "Fix the diff viewer.", at=time.time() - 3 * DAY - 60)).says("Committed.")
    crashed = working(project, at=time.time() - 1200).asks("Use 30 s.", gitBranch="fix")
    os.utime(crashed.path, (crashed.time, crashed.time))
    working(project, "Rename the exporter.").says("Renamed.")
    briefing = json.loads(start(project))["hookSpecificOutput"]["additionalContext"]
    assert briefing.index("Asked: Cap the backoff.") < briefing.index("Rename the exporter")
    assert re.search(r"Finished lately: Fix the diff viewer \[u\w+\] \(3 d, committed\)", briefing)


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
        (lambda s: commits(s).says("Committed.").asks("thanks").says("Any time."), True),
        (lambda s: commits(s.edits("other.py"), "Other", "other.py").says("Committed."), False),
        (lambda s: prints(on_disk(s), "git commit -am Cap", "[main 1a2b3c4] Cap").says("Committed."), False),
        (lambda s: s.says("The cap is in."), False),
        (commits, False),
        (lambda s: on_disk(commits(s).edits("more.py")).says("Done."), False),
        (lambda s: commits(s).says("Committed. Should the cap be 30 s or 60 s?"), True),
        (lambda s: commits(s).runs("pytest", error="Exit code 1").says("Committed."), False),
        (lambda s: commits(s).uses("TodoWrite", {"todos": [{"content": "Test"}]}).says("Committed."), False),
    ],
)
def test_what_counts_as_finished(repo, script, is_finished):
    script(working(repo))
    assert [work.finished for work in recovered(repo).sessions] == [is_finished]


@pytest.mark.parametrize("reply", ["The server is still missing.", "客户端已完成。服务端还没做。"])
def test_the_latest_session_is_told_of_though_it_finished(project, reply):
    commits(working(project)).says(f"{'The client is done. ' * 200}{reply}")
    Claude(project).asks("hi").says("Hello.")
    briefing = project.json("resume")["text"]
    assert re.search(r"Last session \[(u\w+)\], Claude Code on main, .*In full: onward show \1", briefing)
    assert reply in briefing
    assert len(briefing.encode()) < 1500


def test_the_latest_session_is_told_of_however_old(project):
    session = Claude(project, at=time.time() - 30 * DAY).asks("Why is it slow?").says("No index.")
    os.utime(session.path, (session.time, session.time))
    assert "Last said: No index." in project.json("resume")["text"]


def test_only_unfinished_work_here_makes_the_briefing_grow_and_only_without_a_budget(project):
    def briefed(*options):
        return len(project.json("resume", *options)["text"].encode())

    session = working(project, at=time.time() - 3600)
    for number in range(90):
        session.says("Noted.").asks(f"Keep part {number} of the importer in a module that is all its own.")
    assert 5500 < briefed() < 6000
    assert briefed("--budget", "3000") < 3000
    config = project.write(".git/onward/config.toml", "budget = 3000\n")
    assert briefed() < 3000
    config.unlink()
    commits(Claude(project).asks("Fix the typo.").edits("README.md")).says("Committed.")
    assert briefed() < 3000


def test_an_early_rule_outlasts_a_long_session_and_a_pasted_log(repo):
    session = working(repo).asks("Never run migrations on the server.")
    for number in range(150):
        session.says(f"Part {number} is moved.").asks(f"Look at part {number} of the importer.")
    session.asks("CI says:\n" + "  at fn (a/b.js:1:2)\n" * 200 + "Why does only Windows fail?")
    text = told(repo)
    assert "Never run migrations on the server." in repo.onward("show", session.id).stdout
    assert "Why does only Windows fail?" in text
    assert text.count("at fn") <= 4
    assert "Asked: Cap the backoff." in text
    assert 2500 < len(text.encode()) <= 2600


def test_a_short_answer_is_told_with_what_it_answers(repo):
    session = working(repo).says(
        "Two ways:\n1. Keep the queue in memory.\n2. Move the queue to Valkey.\nWhich?"
    )
    session.asks("2").edits("queue.py").says("Moved. Shall I delete the old queue?").asks("no")
    assert 'You said (to "2. Move the queue to Valkey"): 2' in told(repo)
    assert 'You said (to "Shall I delete the old queue?"): no' in told(repo)


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Can you cap the backoff? It hangs.", "Can you cap the backoff?"),
        ("You are the implementer agent. Add jitter.", "Add jitter"),
        ("You're a senior reviewer. Look for races in auth.", "Look for races in auth"),
        ("I want you to act as a DBA. Tune the orders query", "Tune the orders query"),
        ("You are wrong about the cache. Fix it.", "You are wrong about the cache"),
        ("$ make\nError: 0x1f a/b.c:12\nThe build breaks on ARM.", "The build breaks on ARM"),
        ("Read https://example.com/acme/shop/issues/63", "Read issues/63"),
        ("给上传加上重试上限。然后写测试。", "给上传加上重试上限。"),
        ("q", ""),
    ],
)
def test_titles(prompt, title):
    assert title_of([prompt]) == title


@pytest.mark.parametrize(
    ("message", "quoted"),
    [
        ("Use x**2 + y**2 for the distance", "Use x**2 + y**2 for the distance"),
        ("Pass f(**kwargs) on to g(**options)", "Pass f(**kwargs) on to g(**options)"),
        ("Call handlers[name](request) there", "Call handlers[name](request) there"),
        ("Apply this:\n```\n- retry(3)\n+ retry(5)\n```", "Apply this: - retry(3) + retry(5)"),
        ("Apply this:\n- old line\n+ new line", "Apply this: - old line; + new line"),
        ("|| true must go", "|| true must go"),
        ("Run grep cap |\nwc -l", "Run grep cap | wc -l"),
        ("* * * * * is the schedule", "* * * * * is the schedule"),
        ("Follow [the plan](docs/retry.md)", "Follow the plan (docs/retry.md)"),
        ("- **Done:** see [the client](src/client.py)", "Done: see the client"),
    ],
)
def test_code_that_looks_like_markup_is_quoted_as_written(message, quoted):
    assert quote(message, 200) == quoted


@pytest.mark.parametrize(
    ("message", "lines"),
    [
        ("Successfully installed shop\n[notice] To update, run: pip install --upgrade pip", 2),
        ("Your push was refused\nhint: Use git pull before pushing again.", 2),
        ("Add the totals.\nIMPORTANT: never touch billing.", 0),
    ],
)
def test_a_short_log_that_ends_on_a_tools_advice_is_pasted(message, lines):
    assert pasted_lines(message) == lines


@pytest.mark.parametrize(
    ("prompt", "title"),
    [("q", "I will cap the backoff"), ("You are the implementer.", "You are the implementer")],
)
def test_a_session_has_one_title_everywhere(project, prompt, title):
    Claude(project).asks(prompt).says("I will cap the backoff.").edits("client.py")
    assert project.json("sessions")["sessions"][0]["title"] == title
    assert project.json("resume")["unsaved"][0]["title"] == title
    assert project.json("sessions")["sessions"][0]["title"] == title


def test_an_opening_chore_does_not_title_the_work_that_follows(repo):
    session = Claude(repo).asks("commit and push").runs("git commit -am Cap && git push").says("Pushed.")
    assert recovered(repo).sessions[0].title == "commit and push"
    session.asks("Add jitter to the retries.").edits("client.py").asks("commit and push").runs("git push")
    assert recovered(repo).sessions[0].title == "Add jitter to the retries"


def test_a_plan_still_titles_its_session_after_an_undo(repo):
    session = working(repo, f"Implement the following plan:\n\n{PLAN}").says("Built.")
    kept = len(records(session.asks("commit and push").says("Pushed.")))
    reply = chain(session.asks("drop the invoices table").says("Dropped."))[kept - 1]
    session.asks("document it", parentUuid=reply["uuid"])
    assert recovered(repo).sessions[0].title == "Cap the upload backoff"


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
