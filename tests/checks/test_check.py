"""`onward check`, its rules and `--fix`."""

import json
import os
import random
import time
from datetime import date

import pytest
from ruamel.yaml import YAML

from onward.actions.check import check
from onward.actions.close import close
from onward.actions.init import init
from onward.actions.log import log
from onward.actions.save import save
from onward.checks.rules import summary_flaws
from onward.documents.table import read_continuity
from onward.model.errors import OnwardError
from tests.support import FIXTURES, run

EMPTY = "# Notes\n\n## Session Continuity\n| Timestamp | Agent | Summary |\n|-----------|-------|---------|\n"
TODAY = date.today().isoformat()
GOOD = "The gateway swallows 429s, so retry in the client."
TOKEN = "ghp_" + "sbUsUmRNn8X74dFU0DJ9Fm1mvdCgtH474T38"
BROKEN = {
    "stale-row": (EMPTY + f"| 2020-01-01 | a | {GOOD} |\n", 6),
    "overlong-row": (EMPTY + f"| {TODAY} | a | {GOOD * 6} |\n", 6),
    "missing-agent": (EMPTY + f"| {TODAY} | - | {GOOD} |\n", 6),
    "bad-timestamp": (EMPTY + f"| [now] | a | {GOOD} |\n", 6),
    "header-drift": (EMPTY.replace("Timestamp", "Date"), 4),
    "table-overgrown": (EMPTY + "".join(f"| {TODAY} | a | {GOOD} {n} |\n" for n in range(11)), 6),
    "restates-git": (EMPTY + f"| {TODAY} | a | Updated client.py and committed 3f2a9c1. |\n", 6),
    "routine-result": (EMPTY + f"| {TODAY} | a | ran the tests, they pass |\n", 6),
    "secret": (EMPTY + f"\nLog in with {TOKEN}\n", 7),
    "conflict-markers": (EMPTY + "<<<<<<< HEAD\n=======\n>>>>>>> other\n", 6),
    "unreadable-document": (EMPTY.encode("utf-16"), 1),
}


def rules(folder, *paths, **options):
    return [finding.rule for finding in check(*paths, project=folder, **options).findings]


def text(folder, name="NOTES.md"):
    return (folder / name).read_bytes().decode()


def rows(folder):
    return [row.summary for row in read_continuity(text(folder)).rows]


def configure(folder, settings):
    folder.write(".onward/config.toml", f"[check]\n{settings}\n")


def days_later(monkeypatch, days):
    then = time.time() + days * 86400
    monkeypatch.setattr(time, "time", lambda: then)


@pytest.mark.parametrize("rule", BROKEN)
def test_each_rule_finds_its_fault_without_init_and_can_be_switched_off(repo, rule):
    content, line = BROKEN[rule]
    repo.commit("Notes", {"NOTES.md": content})
    (finding,) = check(project=repo).findings
    assert (finding.rule, finding.path, finding.line) == (rule, "NOTES.md", line)
    assert finding.fix
    assert TOKEN not in finding.message
    assert repo.git("status", "--porcelain", "--ignored") == ""
    configure(repo, f'disable = ["{rule}"]')
    assert rules(repo, fix=True) == []
    assert repo.git("diff") == ""


@pytest.mark.parametrize(
    ("rule", "setting"),
    [
        ("stale-row", "stale_days = 0"),
        ("overlong-row", "max_summary = 400"),
        ("table-overgrown", "max_rows = 11"),
    ],
)
def test_limits_can_be_tuned(repo, rule, setting):
    repo.write("NOTES.md", BROKEN[rule][0])
    configure(repo, setting)
    assert rules(repo) == []


def test_an_unknown_rule_is_an_error(repo):
    configure(repo, 'disable = ["stale-rows"]')
    with pytest.raises(OnwardError, match="'stale-rows': use any of stale-row,"):
        check(project=repo)


def test_the_command_prints_findings_as_text_json_and_annotations(repo):
    repo.write("NOTES.md", EMPTY)
    assert repo.onward("check").stdout == "No findings.\n"
    repo.write("a,b/state.md", BROKEN["missing-agent"][0])
    (finding,) = repo.json("check", "a,b/state.md", status=1)["findings"]
    assert (finding["path"], finding["line"], finding["rule"]) == ("a,b/state.md", 6, "missing-agent")
    printed = repo.onward(
        "check", "a,b/state.md", status=1, env={**os.environ, "GITHUB_ACTIONS": "true"}
    ).stdout
    assert printed.startswith("a,b/state.md:6: missing-agent: ")
    assert "\n::error file=a%2Cb/state.md,line=6,title=onward missing-agent::The note" in printed


def test_paths_limit_what_is_reported_and_fixed(repo):
    repo.write("NOTES.md", BROKEN["stale-row"][0])
    repo.write("docs/other.md", BROKEN["header-drift"][0])
    assert rules(repo, "docs/other.md", fix=True) == []
    assert text(repo, "docs/other.md") == EMPTY
    assert rules(repo, ".") == ["stale-row"]
    with pytest.raises(OnwardError, match="There is no file"):
        check("missing.md", project=repo)


def test_the_pre_commit_hook_names_a_command_that_runs(repo):
    hook = YAML(typ="safe").load(FIXTURES.parents[1] / ".pre-commit-hooks.yaml")[0]
    repo.write("NOTES.md", BROKEN["stale-row"][0])
    assert "stale-row" in repo.onward(*hook["entry"].split()[1:], "NOTES.md", status=1).stdout


@pytest.mark.parametrize(
    ("summary", "rule"),
    [
        ("Ran the tests, they pass", "routine-result"),
        ("All 214 tests pass. Lint is clean.", "routine-result"),
        ("CI is green ✅", "routine-result"),
        ("Ran `make test`: everything passed", "routine-result"),
        ("Committed the changes and pushed to main.", "restates-git"),
        ("Modified src/client.py, src/gateway.py and tests/test_retry.py", "restates-git"),
        ("3 files changed, 40 insertions. Tests pass.", "restates-git"),
        ("Added retry logic to client.py (commit a1b2c3d)", "restates-git"),
        ("Tests pass only with TZ=UTC.", None),
        ("The tests fail.", None),
        ("Tests pass; the migration has never run on real data.", None),
        ("Tests pass on the mock gateway.", None),
        ("Updated client.py. Next: cap the backoff.", None),
        ("Moved the retry to client.py because the gateway swallows 429s.", None),
        ("Moved retries into client.py, the gateway swallows every 429 it sees", None),
        ("Moved retries to client.py as the gateway swallows 429s", None),
        ("Removed cache.py to stop the double charge", None),
        ("Pushed 3f2a9c1; the deploy key expires on Friday.", None),
        ("Fixed the rounding of eggs.", None),
        ("重试应放在客户端。", None),
    ],
)
def test_noise_is_told_from_substance(summary, rule):
    assert [flaw.rule for flaw in summary_flaws(summary, 280)] == ([rule] if rule else [])


def test_no_summary_of_the_reading_cases_is_called_noise():
    cases = (FIXTURES / "documents").glob("*.expected.json")
    summaries = [row["summary"] for case in cases for row in json.loads(case.read_text("utf-8"))["rows"]]
    assert len(summaries) > 25
    assert [summary for summary in summaries if summary_flaws(summary, 0)] == []


def test_save_gives_the_same_advice(project):
    assert "routine result" in save("Ran the tests, they pass.", project=project).advice[0]
    assert rules(project) == ["routine-result"]
    assert "20 characters over 280" in save("x" * 300, project=project).advice[0]


def test_notes_and_tasks_go_stale_with_age(project, monkeypatch):
    save(GOOD, project=project, active=["Retries"])
    days_later(monkeypatch, 6)
    assert rules(project) == []
    days_later(monkeypatch, 9)
    findings = check(project=project).findings
    assert sorted(finding.rule for finding in findings) == ["stale-row", "stale-task"]
    lines = {one.rule: text(project, one.path).splitlines()[one.line - 1] for one in findings}
    assert GOOD in lines["stale-row"]
    assert "Retries" in lines["stale-task"]


def test_a_note_goes_stale_when_its_file_is_changed_and_committed(project):
    project.write("client.py", "retry = 1\n")
    save("The cap belongs in client.py, since the gateway has no state.", project=project)
    project.commit()
    project.write("client.py", "retry = 2\n")
    assert rules(project) == ["stale-row"]
    configure(project, "stale_commits = 0")
    assert rules(project) == []


def test_a_damaged_handoff_and_a_secret_in_one_are_found(project):
    path = project / save(GOOD, project=project).path
    path.write_text(path.read_text().replace("gateway", TOKEN))
    (path.parent / "20260101T000000Z-aaaaaaaa.json").write_text("{")
    assert sorted(rules(project)) == ["damaged-handoff", "secret"]


def test_onwards_own_ids_are_never_taken_for_secrets(project, monkeypatch):
    chance = random.Random(7)
    monkeypatch.setattr(os, "urandom", chance.randbytes)
    monkeypatch.setattr(time, "time", lambda: 1798921744.0)  # an id starts with the time
    configure(project, 'disable = ["routine-result", "table-overgrown"]')
    endings = [
        "they pass.",
        "the password",
        "its password is",
        "the API key:",
        "we log in with",
        "das Passwort",
    ]
    for number in range(25):
        ending = chance.choice(endings)
        name = f"{chance.choice(['password', 'api_key', 'token', 'secret'])}.py"
        project.write(name, f"tries = {number}\n")
        note = f"Next is {name}, since the gateway ignores {ending}"
        saved = save(note, project=project, keep=True, decided=[f"Step {number} renames {ending}"])
        if number % 5 == 0:
            close(saved.handoff.id, project=project, because=f"It renames {ending}")
    assert [finding for finding in check(project=project).findings if finding.rule == "secret"] == []


def test_a_mirror_that_has_drifted_is_found(repo):
    repo.onward("mirror", "--add", "README.md")
    assert rules(repo) == []
    repo.write("README.md", "# Another shop\n")
    assert set(rules(repo)) == {"mirror-drift"}


def test_a_note_that_only_repeats_a_bead_is_found(project):
    bead = {"id": "shop-4k2", "title": "Print shelf labels", "status": "in_progress"}
    project.write(".beads/issues.jsonl", json.dumps(bead) + "\n")
    save("shop-4k2: the offset comes from the driver.", project=project, agent="a")
    assert rules(project) == []
    save(
        "Working on shop-4k2, print shelf labels.", project=project, agent="b", active=["Print shelf labels"]
    )
    assert rules(project) == ["restates-bead"] * 2


@pytest.mark.parametrize("opted_in", [False, True])
@pytest.mark.parametrize(
    "case", sorted((FIXTURES / "documents").glob("[0-9]*.md")), ids=lambda path: path.stem
)
def test_fix_drops_no_text(repo, case, opted_in):
    original = case.read_text("utf-8").replace("2026-", "2020-")
    repo.write("NOTES.md", original.replace("\n", "\r\n"))
    if opted_in:
        init(project=repo, connect=False)
    assert not {"stale-row", "header-drift"} & set(rules(repo, fix=True))
    history = repo / (".onward/TASK_HISTORY.md" if opted_in else "TASK_HISTORY.md")
    kept = (text(repo) + (history.read_text("utf-8") if history.exists() else "")).replace("\\|", "|")
    cells = [cell.replace("\\|", "|") for row in read_continuity(original).rows for cell in row.cells]
    assert [cell for cell in cells if cell not in kept] == []
    assert text(repo).count("\n") == text(repo).count("\r\n")
    assert check(project=repo, fix=True).fixed == []


def test_fix_renames_a_header_that_hid_its_rows(repo):
    repo.write(
        "NOTES.md",
        EMPTY.replace("Timestamp | Agent | Summary", "When | Who | What") + f"| {TODAY} | a | b |\n",
    )
    assert rules(repo) == ["header-drift"]
    assert (rules(repo, fix=True), rows(repo)) == ([], ["b"])


def test_fix_moves_more_rows_than_one_handoff_holds(project):
    summaries = [*(f"{number} {'word ' * 2000}end" for number in range(10)), "long " * 20_000 + "end"]
    project.write("NOTES.md", EMPTY + "".join(f"| 2020-01-01 | a | {summary} |\n" for summary in summaries))
    assert rules(project, fix=True) == []
    assert text(project) == EMPTY
    assert all(summary in text(project, ".onward/TASK_HISTORY.md") for summary in summaries)


def test_fix_closes_a_merged_branchs_note_with_a_handoff(project):
    init(project=project, root_documents=True, connect=False)
    project.commit()
    project.git("switch", "-qc", "retries")
    project.commit("Retry", {"client.py": "retry\n"})
    key = save(GOOD, project=project).handoff.id
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "retries")
    assert check(project=project).findings == []
    project.onward("check")
    assert (rules(project, fix=True), rows(project)) == ([], [])
    assert [key] in [list(handoff.closes) for handoff in log(project=project).handoffs]
    assert f"on retries: {GOOD}" in text(project, "TASK_HISTORY.md").partition("- Closed")[2]


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
@pytest.mark.parametrize("notes", [EMPTY, "## Session Continuity\nProse.\n"], ids=["table", "prose"])
def test_fix_resolves_a_real_merge_by_keeping_what_is_open(project, style, notes):
    project.write("NOTES.md", notes)
    init(project=project, root_documents=True, connect=False)
    shared = [f"Shared rule {number}" for number in range(8)]
    save(project=project, constraints=shared)
    configure(project, 'disable = ["stale-row"]')
    project.commit()
    project.git("switch", "-qc", "other")
    retired = save("Closed later.", project=project, agent="a").handoff.id
    save("Theirs.", project=project, agent="b")
    project.commit()
    project.git("switch", "-q", "main")
    save("Ours.", project=project, agent="c", pending=["Docs"])
    close(retired, project=project)
    project.commit()
    sides = [project.git("show", f"{branch}:TASK_HISTORY.md") for branch in ("main", "other")]
    run("git", "-c", f"merge.conflictStyle={style}", "merge", "other", cwd=project, status=1)
    assert set(rules(project)) == {"conflict-markers"}

    assert rules(project, fix=True) == []
    assert sorted(rows(project)) == ["Ours.", "Theirs."]
    history = text(project, "TASK_HISTORY.md")
    entries = {entry.strip() for side in sides for entry in side.split("\n## ")}
    assert sorted(entry.strip() for entry in history.split("\n## ")) == sorted(entries)


def test_fix_leaves_a_conflict_in_prose_to_a_person(repo):
    conflicted = BROKEN["stale-row"][0] + "\n<<<<<<< HEAD\nOne view.\n=======\nAnother.\n>>>>>>> other\n"
    repo.write("NOTES.md", conflicted)
    assert "conflict-markers" in rules(repo, fix=True)
    assert text(repo) == conflicted


def test_fix_keeps_both_sides_history_entries_whole(repo):
    repo.write(
        "TASK_HISTORY.md",
        "# History\n\n<<<<<<< HEAD\n## 2026-03-04 One\n"
        "=======\n## 2026-03-05 Two\n>>>>>>> other\n- Status: done\n",
    )
    assert rules(repo, fix=True) == []
    expected = "# History\n\n## 2026-03-04 One\n- Status: done\n\n## 2026-03-05 Two\n- Status: done\n"
    assert text(repo, "TASK_HISTORY.md") == expected
