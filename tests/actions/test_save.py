import json
import re

import pytest

import onward
from onward.system import hook_log
from tests.making import call_hook, injected, snapshot, start

FIVE_THINGS = [
    "Retry belongs in client.py. Next: cap the backoff at 30 s.",
    *("--active", "Rate-limit retries"),
    *("--blocked", "Deploy", "waiting for the DNS change"),
    *("--decided", "Retry idempotent calls only"),
    *("--rejected", "Token bucket", "it cannot see per-user quota"),
]


def open_notes(project):
    return sorted(note["summary"] for note in onward.resume(project=project).notes)


def test_five_things_fit_in_a_thousand_bytes(project):
    answer = project.onward("save", *FIVE_THINGS, "--agent", "implementer").stdout
    assert "a note, 1 active task, 1 blocked task, 1 decision, 1 rejection" in answer
    briefing = start(project)
    assert len(briefing.encode()) < 1000
    assert all(text in briefing for text in FIVE_THINGS if not text.startswith("--"))
    assert "implementer, just now" in briefing


def test_the_first_days_blocker_and_constraint_outlast_sixty_sessions(project):
    project.onward("save", *FIVE_THINGS, "--constraint", "Ask before changing the public API.")
    for day in range(60):
        summary = f"Session {day} moved the importer on. " * 9
        onward.save(
            summary, project=project, session=f"s{day}", active=[f"Step {day}"], decided=[summary[:90]]
        )
    briefing = start(project)
    assert len(briefing.encode()) <= 3000
    assert "waiting for the DNS change" in briefing
    assert "Ask before changing the public API." in briefing


def test_resume_json_has_every_kind(project):
    more = [
        "--pending",
        "Docs",
        "--constraint",
        "Ask",
        "--platform",
        "HN",
        "rate-limited",
        "--cron",
        "digest",
        "paused",
    ]
    project.onward("save", *FIVE_THINGS, *more, "--verify", "pytest -q")
    state = project.json("resume")
    assert state["headline"] == "Resuming Rate-limit retries; Deploy blocked; Docs pending."
    assert {(task["name"], task["status"], task["reason"]) for task in state["tasks"]} == {
        ("Rate-limit retries", "active", None),
        ("Deploy", "blocked", "waiting for the DNS change"),
        ("Docs", "pending", None),
    }
    assert state["notes"][0].keys() >= {"id", "timestamp", "agent", "summary", "branch", "stale"}
    assert all(len(state[key]) == 1 for key in ("constraints", "decisions", "rejected", "platforms", "crons"))
    assert state["unsaved"] == state["problems"] == []
    assert "Verify with: pytest -q" in state["text"]


def test_a_long_summary_is_kept_whole_and_its_excess_is_named(project):
    assert "20" in project.onward("save", "x" * 300).stdout.splitlines()[-1]
    assert open_notes(project) == ["x" * 300]


def test_a_session_replaces_its_own_note_and_leaves_a_parallel_one(project):
    onward.save("A1", project=project, session="a")
    onward.save("B1", project=project, session="b")
    assert "Retired note" in project.onward("save", "A2", "--session", "a").stdout
    assert open_notes(project) == ["A2", "B1"]


@pytest.mark.parametrize(
    ("earlier", "later", "is_continued"),
    [
        ({"active": ["T"]}, {"active": ["t"]}, True),
        ({"active": ["T"], "agent": "implementer"}, {"blocked": [("T", "why")]}, True),
        ({"active": ["T"], "agent": "implementer"}, {"active": ["T"], "agent": "reviewer"}, False),
        ({"active": ["T"]}, {"active": ["Unrelated"]}, False),
        ({"active": ["T"]}, {}, False),
        ({"agent": "implementer"}, {"agent": "Implementer"}, True),
        ({"agent": "implementer"}, {}, False),
    ],
)
@pytest.mark.parametrize("session", ["", "next"])
def test_which_shown_notes_a_save_carries_on(project, earlier, later, is_continued, session):
    onward.save("Earlier", project=project, session="first", **earlier)
    onward.resume(project=project, session=session)
    onward.save("Later", project=project, session=session, **later)
    assert open_notes(project) == (["Later"] if is_continued else ["Earlier", "Later"])


def test_a_note_without_tasks_is_left_alone_from_another_branch(project):
    onward.save("On main", project=project)
    project.git("switch", "-qc", "fix")
    onward.save("On fix", project=project)
    assert open_notes(project) == ["On fix", "On main"]


def test_reading_and_saving_items_consume_nothing(project):
    onward.save("Stays", project=project, active=["T"])
    start(project)
    onward.save(project=project, session="one", active=["T"], decided=["Something"])
    assert open_notes(project) == ["Stays"]


def test_finishing_the_last_task_retires_the_note_and_says_so(project):
    onward.save("About T", project=project, active=["T"])
    assert "About T" in project.onward("save", "--done", "t").stdout
    assert open_notes(project) == []
    assert "About T" in project.onward("log").stdout


def test_a_done_that_matches_nothing_lists_near_names(project):
    onward.save(project=project, active=["Rate-limit retries", "Logo"])
    answer = project.onward("save", "--done", "rate limit retry").stdout
    assert "'Rate-limit retries'" in answer
    assert "Logo" not in answer


def test_close_takes_ids_and_names(project):
    project.onward("save", *FIVE_THINGS, "--platform", "HN", "down")
    state = project.json("resume")
    ids = [state[key][0]["id"] for key in ("notes", "decisions", "rejected")]
    project.onward("close", *ids, "deploy", "Rate-limit  retries", "hn")
    assert not any(
        project.json("resume")[key] for key in ("notes", "tasks", "decisions", "rejected", "platforms")
    )
    assert "closed already" in project.onward("close", ids[0]).stdout
    assert len(project.json("log")["handoffs"]) == 2


def test_an_unknown_name_closes_nothing(project):
    onward.save(project=project, active=["Deploy", "Logo"])
    assert "'Deploy'" in project.onward("close", "Logo", "Deplyo", status=1).stderr
    assert len(project.json("resume")["tasks"]) == 2


def test_an_ambiguous_name_lists_ids_that_work(project):
    onward.save(project=project, active=["Digest"], crons=[("digest", "paused")])
    error = project.onward("close", "digest", status=1).stderr
    project.onward("close", error.split("use ")[1].split()[0])
    state = project.json("resume")
    assert len(state["tasks"] + state["crons"]) == 1


def test_an_old_decision_can_still_be_closed_and_listed(project):
    onward.save(project=project, decided=[f"Decision {number}" for number in range(100)][::-1])
    oldest = project.json("resume")["decisions"][-1]
    assert oldest["text"] == "Decision 0"
    project.onward("close", oldest["id"])
    assert len(project.json("resume")["decisions"]) == 99


def test_show_finds_a_handoff_by_its_id_or_an_items(project):
    project.onward("save", *FIVE_THINGS)
    state = project.json("resume")
    for name in (state["notes"][0]["id"], state["decisions"][0]["id"]):
        assert FIVE_THINGS[0] in project.onward("show", name).stdout
    assert "onward log" in project.onward("show", "zzzzzz", status=1).stderr


def test_secrets_and_escape_codes_reach_no_file(project):
    token = "ghp_" + "a1B2" * 9
    password = "hunter" + "2secret"
    answer = project.onward(
        "save",
        f"Use {token} \x1b[31mnow",
        "--blocked",
        "DB",
        f"postgres://app:{password}@db/x",
        "--verify",
        token,
    )
    assert "redacted" in answer.stdout
    stored = b"".join(filter(None, snapshot(project).values()))
    assert b"Use " in stored
    assert not any(text.encode() in stored for text in (token, password, "\x1b[31m", "u001b"))


def test_evidence_holds_no_absolute_path(project):
    project.commit(files={"src/client.py": "pass\n"})
    saved = onward.save("Look at client.py:12.", project=project)
    assert [file.path for file in saved.handoff.files] == ["src/client.py"]
    assert (saved.handoff.branch, saved.handoff.commit) == ("main", project.git("rev-parse", "HEAD"))
    assert str(project.path) not in (project / saved.path).read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "nothing to save"),
        (["  "], 2, "nothing to save"),
        (["--active", " "], 2, "is empty"),
        (["--blocked", "Deploy", ""], 2, "no reason"),
        (["--active", "T", "--done", "t"], 2, "both active and done"),
        (["x" * 70_000], 1, "64 KiB"),
        (['"' * 40_000], 1, "64 KiB"),
        (["Note", "--closes", "zzzz"], 1, "Nothing open"),
        (["--from", "missing.json"], 1, "missing.json"),
        (["Note", "--project", "nowhere"], 1, "no folder"),
    ],
)
def test_bad_input_gets_one_sentence_and_saves_nothing(project, arguments, status, cause):
    error = project.onward("save", *arguments, status=status).stderr
    assert cause in error
    assert error.count("\n") == 1
    assert not onward.log(project=project).handoffs


def test_a_project_can_require_a_role(project):
    project.write(".onward/config.toml", "require_agent = true\n")
    assert "--agent" in project.onward("save", "Note", status=2).stderr
    assert "--agent ROLE" in start(project)
    assert "--agent ROLE" in injected(call_hook(project, "UserPromptSubmit", prompt="Thanks, bye"))


AS_JSON = json.dumps(
    {"summary": "Café next.", "active": ["T"], "blocked": [["Deploy", "DNS: slow"]]}, indent=1
)
AS_LINES = "Café next.\nActive: T\nBlocked: Deploy: DNS: slow\n"


@pytest.mark.parametrize(
    "content",
    [
        AS_JSON,
        "\ufeff" + AS_JSON.replace("\n", "\r\n"),
        '{"Summary": "Café next.", "active": "T", "blocked": {"Deploy": "DNS: slow"}, "done": null}',
        '{"summary": "Café next.", "active": "T", "blocked": [{"task": "Deploy", "reason": "DNS: slow"}]}',
        AS_LINES,
        "\ufeff" + AS_LINES.replace("\n", "\r\n").rstrip(),
    ],
)
@pytest.mark.parametrize("source", ["-", "draft"])
def test_save_from_reads_what_people_write(project, content, source):
    project.write("draft", content)
    project.onward("save", "--from", source, stdin=content)
    (saved,) = onward.log(project=project).handoffs
    assert saved.summary == "Café next."
    assert [(item.name, item.detail) for item in saved.items] == [("T", ""), ("Deploy", "DNS: slow")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"summary": "x",}', "not valid JSON"),
        (b'{"sumary": "x"}', "unknown key"),
        (b'{"active": "A", "active": "B"}', "twice"),
        (b'{"blocked": ["Deploy"]}', "pairs"),
        (b'{"summary": 3}', "must be text"),
        (b'[{"summary": "x"}]', "not a JSON object"),
        (b"Blocked: Deploy", "line 1"),
        ("Café".encode("utf-16"), "not UTF-8"),
        (b"x" * 600_000, "64 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_save_from_names_what_is_wrong(project, content, cause):
    project.write("draft", content)
    assert cause in project.onward("save", "--from", "draft", status=1).stderr


def test_the_api_refuses_a_text_where_a_list_belongs(project):
    with pytest.raises(onward.OnwardError, match="must be a list"):
        onward.save(project=project, active="Deploy")


@pytest.mark.parametrize("summary", ["--force is unsafe here", "- A bullet", "-x stops at the first failure"])
def test_a_summary_may_start_with_a_dash(project, summary):
    project.onward("save", summary, "--active", "T")
    assert open_notes(project) == [summary]
    assert "--active" in project.onward("save", "--activ", "T", status=2).stderr


def test_a_lone_dash_reads_standard_input_and_is_no_note(project):
    project.onward("save", "-", stdin="From the pipe\n")
    project.onward("save", "-", stdin="", status=2)
    assert open_notes(project) == ["From the pipe"]


def test_a_name_is_the_same_however_its_accents_are_encoded(project):
    onward.save(project=project, active=["Caf\u00e9 menu"])
    onward.save(project=project, done=["Cafe\u0301 menu"])
    assert onward.resume(project=project).tasks == []


def test_a_task_whose_name_is_not_quoted_exactly_is_known_by_its_id(project):
    name = "Route /users/<user-id> to the new service"
    onward.save(project=project, active=[name])
    task_id = re.search(r"Active: Route .* \[(\w+)\]", start(project))[1]
    onward.save(project=project, blocked=[(task_id, "no DNS")])
    assert [(task["name"], task["status"]) for task in onward.resume(project=project).tasks] == [
        (name, "blocked")
    ]
    onward.save(project=project, done=[task_id])
    assert onward.resume(project=project).tasks == []


def test_closing_many_names_again_reads_the_history_once(project, monkeypatch):
    from onward.actions.save import lookup

    names = [f"Task {number}" for number in range(10)]
    onward.save(project=project, pending=names)
    onward.close(*names, project=project)
    readings, read_all = [], lookup.read_all
    monkeypatch.setattr(lookup, "read_all", lambda found: readings.append(found) or read_all(found))
    assert onward.close(*names, project=project).advice == [f"{name} was closed already." for name in names]
    assert len(readings) == 1


def test_every_unmatched_done_is_named_but_only_the_first_get_near_names(project):
    onward.save(project=project, pending=["Task 0"])
    advice = onward.save(project=project, done=[f"Task 0{number}" for number in range(22)]).advice
    assert ["If you meant" in line for line in advice] == [True] * 20 + [False] * 2


def test_a_done_that_misses_narrowly_is_not_saved_and_the_rest_is(project):
    onward.save(project=project, active=["Rate-limit retries"])
    saved = onward.save("It works.", project=project, done=["Rate limit the retries", "Order pizza"])
    assert [item.name for item in saved.handoff.items] == ["Order pizza"]
    project.onward("save", *saved.advice[0].split("`")[1].split())
    assert onward.resume(project=project).tasks == []


def test_a_save_stands_when_the_background_run_cannot_start(project, monkeypatch):
    def refuse(*arguments):
        raise BlockingIOError("no more processes")

    project.write(".git/onward/config.toml", "[sync]\nauto = true\n")
    monkeypatch.delenv("ONWARD_NO_BACKGROUND")
    monkeypatch.setattr("onward.system.programs.detach", refuse)
    assert onward.save("Kept", project=project).handoff.summary == "Kept"
    assert "no more processes" in hook_log.last_error().message


def test_a_save_keeps_its_branch_while_git_is_missing(project, monkeypatch, tmp_path):
    project.commit(files={"client.py": "pass\n"})
    project.git("switch", "-c", "retries")
    monkeypatch.setenv("PATH", str(tmp_path))
    handoff = onward.save("See client.py", project=project).handoff
    assert (handoff.branch, handoff.commit, list(handoff.files)) == ("retries", "", [])


def test_a_save_says_once_that_it_kept_handoffs_out_of_a_package(project):
    project.write("Dockerfile", "FROM scratch\n")
    assert ".dockerignore" in onward.save(project=project, active=["One"]).advice[0]
    assert onward.save(project=project, active=["Two"]).advice == []
