import re

import pytest

from onward.actions.check import check
from onward.actions.mirror import mirror
from onward.actions.save import save
from onward.model.errors import OnwardError

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
TABLE = "## Session Continuity\n| Timestamp | Agent | Summary |\n|---|---|---|\n"


def rules(project, **options):
    return [finding.rule for finding in check(project=project, **options).findings]


def read(project, name):
    return (project / name).read_text("utf-8")


def test_a_tracked_row_stays_until_a_tracked_history_can_keep_it(project):
    project.commit("Notes", {"NOTES.md": f"{TABLE}| 2020-03-04 | planner | Next: ask about the quota. |\n"})
    assert "Create TASK_HISTORY.md" in check(project=project, fix=True).fixed[0]
    assert project.git("status", "--porcelain") == ""
    project.write("TASK_HISTORY.md", "")
    assert rules(project, fix=True) == []
    assert ("quota" in read(project, "NOTES.md"), "quota" in read(project, "TASK_HISTORY.md")) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    ("summary", "found"),
    [
        ("Cap the backoff so that retries stop", True),
        ("Capped backoff so that retries stop (#12). Tests pass.", True),
        ("Cap the backoff so that retries stop. Next: jitter.", False),
    ],
)
def test_a_row_that_repeats_a_commits_subject_restates_git(repo, summary, found):
    repo.commit("fix(client): Cap the backoff so that retries stop")
    repo.write("NOTES.md", f"{TABLE}| 2020-03-04 | planner | {summary} |\n")
    assert ("restates-git" in rules(repo)) == found


def test_a_save_that_names_nobody_lacks_no_agent(project, home):
    project.write("NOTES.md", TABLE)
    (home / ".gitconfig").write_text("")
    project.onward("save", "Next: add jitter.")
    assert "| - |" in read(project, "NOTES.md")
    assert rules(project) == []


def test_the_historys_own_colon_makes_no_secret_but_a_typed_one_is_found(project):
    save(
        project=project,
        blocked=[
            ("Renew the API token", "JIRA-4821 tracks it"),
            ("Reset the password", "Qz7x-Kp93-Lm2v is the ticket"),
        ],
    )
    assert rules(project) == []
    history = ".onward/TASK_HISTORY.md"
    project.write(history, read(project, history).replace("tracks it", TOKEN))
    assert rules(project) == ["secret"]


def test_a_finding_can_be_allowed_for_check_and_mirror_alike(project):
    project.write("NOTES.md", f"The manual's example is {TOKEN}.\n")
    (finding,) = check(project=project).findings
    with pytest.raises(OnwardError) as refusal:
        mirror(project=project, add=["NOTES.md"])
    (fingerprint,) = re.findall(r'"\w{12}"', finding.fix)
    assert fingerprint in str(refusal.value)
    assert TOKEN[4:] not in finding.fix + str(refusal.value)
    project.write(".onward/config.toml", f"[check]\nallow = [{fingerprint}]\n")
    mirror(project=project, add=["NOTES.md"])
    assert rules(project) == []
    project.write("NOTES.md", f"{TOKEN}\n{TOKEN[:-1]}9\n")
    assert rules(project).count("secret") == 1


def test_the_table_and_the_site_follow_a_handoff_corrected_by_hand(project):
    project.write("NOTES.md", TABLE)
    save("Next: add jiter.", project=project)
    (path,) = (project / ".onward/handoffs").rglob("*.json")
    path.write_text(path.read_text("utf-8").replace("jiter", "jitter"), "utf-8")
    mirror(project=project, add=["NOTES.md"])
    for text in (read(project, "NOTES.md"), read(project, "workshop/markdowns/notes.html")):
        assert ("add jitter" in text, "jiter" in text) == (True, False)


def test_the_table_and_the_history_follow_edit_and_undo(project):
    project.write("NOTES.md", TABLE)
    key = save("Next: add jiter.", project=project).handoff.id
    project.commit()
    project.onward("edit", key, "Next: add jitter.")
    assert re.findall(r"jit+er", read(project, "NOTES.md")) == ["jitter"]
    assert "jitter" in read(project, ".onward/TASK_HISTORY.md").rpartition("\n## ")[2]
    project.onward("close", key)
    project.commit()
    project.onward("undo")
    save(project=project, decided=["Use SQLite"])
    assert re.findall(r"jit+er", read(project, "NOTES.md")) == ["jitter"]


def test_the_history_has_the_new_kinds_and_not_an_ended_branchs_work(project):
    project.git("switch", "-qc", "cart")
    project.commit("Cart", {"cart.py": ""})
    save("On the cart.", project=project, pending=["Coupons"], findings=["Totals are cached"])
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "cart")
    save(project=project, goal="Faster uploads", pending=["Cap", "Jitter"], questions=["Which store?"])
    save(project=project, constraints=["Docs only"], scope="branch")
    last = read(project, ".onward/TASK_HISTORY.md").rpartition("\n## ")[2]
    assert re.findall(r"(?m)^- (.*)", last) == [
        "Question: Which store?",
        "Goal: Faster uploads (done 0 of 2)",
        "Pending: Cap",
        "Pending: Jitter",
        "Constraint: Docs only (only on main)",
        "Found: Totals are cached",
    ]
    assert "On the cart." not in read(project, ".onward/NOTES.md")


def test_a_forgotten_edit_or_goal_leaves_the_history(project):
    goal = save(project=project, goal="Please the walrus", pending=["Cap"]).handoff.id
    save(project=project, decided=["Use SQLite"])
    edit = project.json("edit", "Use SQLite", "Use the narwhal")["handoff"]["id"]
    save(project=project, pending=["Jitter"])
    assert read(project, ".onward/TASK_HISTORY.md").count("narwhal") == 2
    for key in (goal, edit):
        project.onward("forget", key)
    assert not re.search("walrus|narwhal", read(project, ".onward/TASK_HISTORY.md"))


def test_a_check_says_what_it_could_not_ask_git(project):
    assert check(project=project).notices == []
    project.write(".git/index", "damaged")
    assert "The mirror site was not checked. git ls-files failed" in project.onward("check").stdout
