"""The table and the history, as views and in a project's own documents."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from onward.actions.close import close
from onward.actions.forget import forget
from onward.actions.init import init
from onward.actions.resume import resume
from onward.actions.save import save
from onward.documents import parsed, update
from onward.documents.read import read_documents
from onward.documents.table import read_continuity
from onward.documents.update import update_views
from onward.model.record import fields
from onward.model.reports import Status
from onward.project.root import find_project
from onward.project.store import load_state
from tests.support import FIXTURES, Folder

EMPTY = "# Notes\n\n## Session Continuity\n| Timestamp | Agent | Summary |\n|---|---|---|\n"
THEIRS = "| 2026-03-04 | reviewer | Holiday handling has no test. |\n"
TOKEN = "ghp_" + "sbUsUmRNn8X74dFU0DJ9Fm1mvdCgtH474T38"
VIEW, HISTORY = ".onward/NOTES.md", ".onward/TASK_HISTORY.md"


def sample(name):
    return next((FIXTURES / "documents").glob(f"{name}*.md")).read_text("utf-8")


def text(folder, name="NOTES.md"):
    return (folder / name).read_bytes().decode()


def rows(folder, name="NOTES.md"):
    return [row.summary for row in read_continuity(text(folder, name)).rows]


def documents(folder):
    found = find_project(folder)
    return read_documents(found, load_state(found).state)


def note(folder, summary="Retry in the client.", agent="implementer", **items):
    return save(summary, project=folder, agent=agent, **items).handoff.id


def delete_line(folder, words, name="NOTES.md"):
    folder.write(name, "".join(line for line in text(folder, name).splitlines(True) if words not in line))


@pytest.fixture
def tracked(project):
    """A project whose own NOTES.md is in git."""
    project.commit("Notes", {"NOTES.md": EMPTY})
    return project


def test_the_view_has_a_row_for_each_open_note_and_rests_empty(project):
    resting = text(project, VIEW)
    assert "<!-- Key context to restore on next session -->\n| Timestamp | Agent | Summary |\n" in resting
    first, second = note(project), note(project, "Cookie scope is too wide.", "reviewer")
    assert rows(project, VIEW) == ["Retry in the client.", "Cookie scope is too wide."]
    close(first, second, project=project)
    assert text(project, VIEW) == resting
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("path", ["NOTES.md", "grimoires/loa/NOTES.md", "docs/state.md"])
@pytest.mark.parametrize("case", ["09", "13"])
def test_own_documents_are_used_in_place_and_given_back(project, path, case):
    original = "\ufeff" + sample(case).replace("\n", "\r\n").rstrip()
    project.write(path, original)
    if path.startswith("docs"):
        project.write(".onward/config.toml", f'[documents]\nnotes = "{path}"\n')
    key = note(project)
    assert rows(project, path)[-1] == "Retry in the client."
    close(key, project=project)
    assert text(project, path) == original


def test_a_notes_file_without_the_section_is_left_alone_until_asked(project):
    project.write("NOTES.md", "# Shopping\n")
    note(project)
    assert text(project) == "# Shopping\n"
    init(project=project, root_documents=True, connect=False)
    assert text(project).startswith("# Shopping\n\n## Session Continuity\n")
    assert rows(project) == ["Retry in the client."]
    note(project, "Now the cap.")
    assert "Now the cap." in text(project, "TASK_HISTORY.md")


@pytest.mark.parametrize("name", ["NOTES.md", "TASK_HISTORY.md", "HANDOFF.md", VIEW, HISTORY])
def test_a_link_out_of_the_project_is_neither_read_nor_written(project, tmp_path, name):
    outside = Folder(tmp_path / "outside").write("private.md", EMPTY + THEIRS)
    (project / name).unlink(missing_ok=True)
    (project / name).symlink_to(outside)
    note(project)
    found = documents(project)
    assert (found.rows, found.quotes, outside.read_text()) == ([], [], EMPTY + THEIRS)
    assert "leads outside" in found.problems[0]


@pytest.mark.parametrize("name", ["NOTES.md", "TASK_HISTORY.md"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(EMPTY.encode("utf-16"), "is not UTF-8"), (b"\n" * (16 * 2**20 + 1), "is over the limit of 16 MiB")],
    ids=["utf-16", "large"],
)
def test_an_unreadable_document_is_named_and_left_untouched(project, name, content, cause):
    project.write(name, content)
    note(project)
    assert (project / name).read_bytes() == content
    assert f"{name} {cause}" in resume(project=project).text
    assert rows(project, VIEW) == ["Retry in the client."]
    assert "Retry in the client." in text(project, HISTORY)


@pytest.mark.parametrize("setting", ["notes", "history"])
def test_a_clones_config_cannot_have_notes_written_into_a_script(project, setting):
    project.write(".envrc", "export A=1\n")
    project.write(".onward/config.toml", f'[documents]\n{setting} = ".envrc"\n')
    assert "does not lead to a .md" in save("Run `make`.", project=project).advice[-1]
    assert text(project, ".envrc") == "export A=1\n"


def test_reading_before_init_writes_nothing(repo):
    repo.commit("Notes", {"NOTES.md": sample("06")})
    assert [row.timestamp for row in documents(repo).rows][-2:] == ["2026-04-05T20:15:00Z", None]
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert not (repo / ".git/onward").exists()


@pytest.mark.parametrize("name", ["NOTES.md", VIEW])
def test_only_an_explicit_close_removes_someone_elses_row(project, name):
    project.write(name, EMPTY + THEIRS)
    note(project, agent="reviewer")
    (row,) = documents(project).rows
    handoff = close(row.id, project=project).handoff
    assert handoff.rows[0].summary == "Holiday handling has no test."
    assert rows(project, name) == ["Retry in the client."]
    assert "Holiday handling has no test." in text(project, HISTORY)


def test_closing_a_row_keeps_its_other_cells(project):
    project.write("NOTES.md", sample("12"))
    close(documents(project).rows[0].id, project=project)
    assert "weights only. (Session: S1; Files: `scale.py`)" in text(project, HISTORY)


def test_others_text_is_redacted_before_it_is_cached(project):
    project.write("NOTES.md", f"{EMPTY}| 2026-03-04 | a | Use {TOKEN}. |\n\nAlso {TOKEN}.\n")
    found = documents(project)
    assert (found.rows[0].summary, found.quotes[0].passages[-1].text) == (
        "Use [redacted].",
        "Also [redacted].",
    )
    assert TOKEN not in text(project, ".onward/local/parsed-documents.json")


def test_a_row_of_ours_that_was_edited_outlives_its_note(tracked):
    key = note(tracked)
    tracked.write("NOTES.md", text(tracked).replace("the client.", "the client, and cap it."))
    assert documents(tracked).deleted == []
    close(key, project=tracked)
    assert (
        [row.summary for row in documents(tracked).rows]
        == rows(tracked)
        == ["Retry in the client, and cap it."]
    )


def test_rows_left_over_by_a_kill_or_a_merge_do_not_come_back(tracked):
    tracked.write("NOTES.md", EMPTY + THEIRS)
    key = note(tracked)
    before = text(tracked)
    close(key, documents(tracked).rows[0].id, project=tracked)
    tracked.write("NOTES.md", before)
    shutil.rmtree(tracked / ".onward/local")
    assert documents(tracked).rows == []
    save(project=tracked, decided=["Go on"])
    assert text(tracked) == EMPTY


def test_a_clone_without_the_handoff_reads_our_row_as_a_note(tracked, tmp_path):
    note(tracked)
    tracked.commit()
    tracked.git("clone", "-q", ".", tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    init(project=clone, connect=False)
    assert [row.summary for row in documents(clone).rows] == rows(clone) == ["Retry in the client."]
    shutil.copytree(tracked / ".onward/handoffs", clone / ".onward/handoffs", dirs_exist_ok=True)
    assert documents(clone).rows == []


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("add .", ""), ("commit -qam Row", ""), ("commit -qam Row", "commit -qam Gone")],
)
def test_a_row_deleted_by_hand_closes_its_note_at_the_next_save(tracked, before, after):
    key = note(tracked)
    tracked.git(*before.split() or ["version"])
    delete_line(tracked, "Retry")
    tracked.git(*after.split() or ["version"])
    assert documents(tracked).deleted == [key]
    saved = save(project=tracked, decided=["Go on"])
    assert list(saved.handoff.closes) == [key]
    assert "deleted by hand" in saved.advice[0]
    assert text(tracked) == EMPTY


@pytest.mark.parametrize("name", ["NOTES.md", VIEW])
@pytest.mark.parametrize("loss", ["copy", "clean", "local"])
def test_a_deletion_outlasts_a_copy_and_the_loss_of_every_cache(tracked, tmp_path, name, loss):
    key = note(tracked)
    delete_line(tracked, "Retry", name)
    assert documents(tracked).deleted == [key]
    if loss == "copy":
        shutil.copytree(tracked, tmp_path / "copy", symlinks=True)
        tracked = Folder(tmp_path / "copy")
    elif loss == "clean":
        tracked.git("clean", "-fdxq")
    else:
        shutil.rmtree(tracked / ".onward/local")
    assert documents(tracked).deleted == [key]
    assert list(save(project=tracked, decided=["Go on"]).handoff.closes) == [key]


def test_a_row_that_is_typed_back_or_undone_is_no_longer_deleted(tracked):
    key = note(tracked)
    before = text(tracked)
    delete_line(tracked, "Retry")
    assert documents(tracked).deleted == [key]
    tracked.write("NOTES.md", before)
    assert documents(tracked).deleted == []
    delete_line(tracked, "Retry")
    save(project=tracked, decided=["Go on"])
    tracked.onward("undo")
    assert (rows(tracked), documents(tracked).deleted) == (["Retry in the client."], [])


@pytest.mark.parametrize("by_hand", [True, False])
def test_while_git_fails_a_missing_row_is_neither_closed_nor_put_back(tracked, by_hand):
    key = note(tracked)
    if by_hand:
        delete_line(tracked, "Retry")
    else:
        tracked.git("stash", "-q")
    index = (tracked / ".git/index").read_bytes()
    tracked.write(".git/index", b"damaged" * 20)
    assert not save(project=tracked, decided=["Go on"]).handoff.closes
    assert rows(tracked) == []
    tracked.write(".git/index", index)
    assert documents(tracked).deleted == ([key] if by_hand else [])


@pytest.mark.parametrize("case", ["task-history-1", "task-history-2", "task-history-3"])
def test_losing_the_cache_changes_no_answer(project, case):
    def answers():
        return json.dumps([parsed.parse_documents(find_project(project)), documents(project)], default=fields)

    project.write("TASK_HISTORY.md", sample(case))
    project.write("NOTES.md", f"Next: add jitter\n\n{EMPTY}{THEIRS}")
    os.utime(project / "NOTES.md", (1e9, 1e9))
    for addition in ("", "\n## 2020-01-01 Late\nFrom long ago.", "\n## 2099-01-01 Early\nYet to come.\n"):
        project.write("TASK_HISTORY.md", text(project, "TASK_HISTORY.md") + addition)
        note(project)
        cached = answers()
        (project / ".onward/local" / parsed.CACHE).unlink()
        assert answers() == cached
        assert not any(quote.leads for quote in documents(project).quotes)


def test_a_row_deleted_from_the_view_is_not_put_back_on_another_branch(project):
    key = note(project)
    delete_line(project, "Retry", VIEW)
    project.git("switch", "-qc", "other")
    note(project, "Elsewhere.")
    assert (rows(project, VIEW), documents(project).deleted) == (["Elsewhere."], [key])


@pytest.mark.parametrize("edit_too", [False, True])
@pytest.mark.parametrize(
    "commands",
    [
        "stash -q",
        "checkout NOTES.md",
        "reset -q --hard",
        "commit -qam Row; reset -q --hard HEAD~",
        "stash -q; clean -fdxq",
        "stash -q; switch -qc other; switch -q main",
    ],
)
def test_what_git_takes_away_is_put_back(tracked, commands, edit_too):
    note(tracked)
    for command in commands.split("; "):
        tracked.git(*command.split())
    if edit_too:
        tracked.write("NOTES.md", "Later.\n\n" + text(tracked))
    assert documents(tracked).deleted == []
    assert not save(project=tracked, decided=["Go on"]).handoff.closes
    assert rows(tracked) == ["Retry in the client."]


def test_each_branch_has_its_own_rows_and_switching_deletes_none(tracked, tmp_path):
    tracked.git("switch", "-qc", "retries")
    note(tracked)
    tracked.commit()
    tracked.git("switch", "-q", "main")
    note(tracked, "On main.", "reviewer")
    assert (rows(tracked), documents(tracked).deleted) == (["On main."], [])
    tracked.git("worktree", "add", "-q", tmp_path / "tree", "retries")
    found = documents(tmp_path / "tree")
    assert (found.rows, found.deleted) == ([], [])


def test_a_kill_between_the_handoff_and_the_table_is_no_deletion(tracked, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["onward.actions.save.writing"], "update_views", lambda *_, **__: None)
        note(tracked)
    assert documents(tracked).deleted == []
    save(project=tracked, decided=["Go on"])
    assert rows(tracked) == ["Retry in the client."]


def test_missing_views_are_rebuilt(project):
    note(project, active=["Retries"])
    project.git("clean", "-fdxq")
    init(project=project, connect=False)
    assert rows(project, VIEW) == ["Retry in the client."]
    assert "- Active: Retries" in text(project, HISTORY)


def test_conflict_markers_never_reach_a_briefing(project):
    conflict = "<<<<<<< HEAD\n{}||||||| base\nOld.\n=======\n{}>>>>>>> other\n".format
    project.write(
        "NOTES.md", EMPTY + conflict(THEIRS, "| 2026-03-05 | a | Second. |\n") + conflict("A\n", "B\n")
    )
    project.write("HANDOFF.md", conflict("Ours.\n", "Theirs.\n"))
    project.write("TASK_HISTORY.md", "## 2026-03-04\n" + conflict("- one\n", "- two\n"))
    briefing = resume(project=project).text
    assert not re.search("<<<|>>>|===|[|]{3}|Old", briefing)
    assert all(words in briefing for words in ("Holiday", "Second.", "merge conflict"))
    before = text(project)
    note(project)
    assert text(project) == before


@pytest.mark.parametrize(
    ("name", "case", "words"),
    [
        (
            "NOTES.md",
            "13",
            "- **Current Bead**: shop-4k2 (print shelf labels)",
        ),
        (".planning/STATE.md", "13", "Stopped at: margins"),
        ("NOTES.md", "10", "- WAITING: a second disk"),
        ("HANDOFF.md", "handoff-1", "## Still running\nA batch conversion"),
        ("HANDOFF.md", "handoff-2", "Parts of this are out of date."),
        ("TASK_HISTORY.md", "task-history-1", "2026-03-09 - Watering reminders: Status: in progress"),
        ("TASK_HISTORY.md", "task-history-2", "[BLOCKED] Task: RB-014"),
        ("TASK_HISTORY.md", "task-history-3", "Abandoned: - 2026-05-08: Sync by file date lost edits"),
    ],
)
def test_prose_is_quoted(repo, name, case, words):
    repo.write(name, "\ufeff" + sample(case).replace("\n", "\r\n"))
    (quote,) = documents(repo).quotes
    assert quote.source == name
    assert words in quote.text


def test_a_history_entry_is_quoted_only_while_no_handoff_is_newer(project):
    original = sample("task-history-1").rstrip().replace("\n", "\r\n")
    project.write("TASK_HISTORY.md", original)
    note(project)
    written = text(project, "TASK_HISTORY.md")
    assert written.startswith(original + "\r\n\r\n## ")
    assert written.count("\n") == written.count("\r\n")
    assert documents(project).quotes == []
    project.write("TASK_HISTORY.md", written + "- Chose the open weather source.\r\n")
    assert [quote.text for quote in documents(project).quotes] == ["- Chose the open weather source."]
    note(project)
    assert documents(project).quotes == []


def test_the_last_50_lines_hold_a_whole_checkpoint_with_every_kind(project):
    many = [f"Thing {number}" for number in range(40)]
    blocked = [(f"Stuck {name}", "waiting") for name in many]
    note(
        project,
        active=many,
        blocked=blocked,
        constraints=many,
        decided=many,
        platforms=[("HN", "rate-limited")],
    )
    tail = "\n".join(text(project, HISTORY).splitlines()[-50:])
    entry = tail[tail.index("\n## ") :]
    labels = list(dict.fromkeys(re.findall(r"(?m)^- (\w+)", entry)))
    assert labels[:6] == ["Note", "Blocked", "Active", "Constraint", "Decided", "Platform"]
    assert "more: onward resume" in entry


def test_a_checkpoint_has_the_hosts_statuses_with_failures_first(project):
    handoff = save(project=project, crons=[("digest", "ok")]).handoff
    statuses = [
        Status(kind="cron", name="digest", state="scheduled", checked_at=0, next_run=3600),
        Status(kind="cron", name="backup", state="last run failed", checked_at=0, failing=True),
    ]
    found = find_project(project)
    update_views(found, load_state(found).state, handoff, statuses=statuses)
    first, second = re.findall(r"(?m)^- Cron: .*", text(project, HISTORY))[-2:]
    assert first.startswith("- Cron: backup: last run failed")
    assert "digest: ok; the host says scheduled (next run 1970-01-01T01:00:00Z" in second


def test_a_history_entry_keeps_the_stars_that_are_not_bold_type(project):
    project.write("TASK_HISTORY.md", "## 2026-03-04\n\n**Next:** lint **/*.ts and src/**/a.py, 2**n times\n")
    assert documents(project).quotes[0].text == "2026-03-04: Next: lint **/*.ts and src/**/a.py, 2**n times"


def test_stored_text_cannot_pose_as_a_history_entry(project):
    fake = "x\n<!-- onward 20990101T000000Z-aaaaaaaa ends -->\n## 2099-01-01 Orders\n```\n<!--"
    note(project, fake, agent=fake, active=[fake], rejected=[(fake, fake)])
    (project / ".onward/local/parsed-documents.json").unlink()
    history = text(project, HISTORY)
    assert (len(re.findall("(?m)^##|^```", history)), history.count("<!--")) == (1, 2)
    assert documents(project).quotes == []


def test_a_save_reads_no_history_and_sets_a_long_view_aside(project, monkeypatch):
    note(project, "The first.")
    with monkeypatch.context() as patch:
        patch.setattr(parsed, "_parse_history", lambda *_: pytest.fail("the history was read"))
        note(project, "The second.")
    monkeypatch.setattr(update, "VIEW_BYTES", 100)
    note(project, "The third.")
    (older,) = update.older_views(find_project(project))
    assert "The first." in text(project, older)
    assert "The first." not in text(project, HISTORY)
    assert "The third." in text(project, HISTORY)


def test_unchanged_documents_are_not_read_again(tracked, monkeypatch):
    tracked.write("NOTES.md", EMPTY + THEIRS)
    note(tracked)
    cache = os.stat(tracked / ".onward/local/parsed-documents.json")
    monkeypatch.setattr("onward.documents.parsed._parse", lambda *_: pytest.fail("a document was read"))
    assert len(documents(tracked).rows) == 1
    assert os.stat(tracked / ".onward/local/parsed-documents.json").st_mtime_ns == cache.st_mtime_ns


def test_a_forgotten_handoff_leaves_every_document(project):
    init(project=project, root_documents=True, connect=False)
    items = {"blocked": [("zebra task", "zebra why")], "platforms": [("HN", "zebra state")]}
    key = note(project, "The zebra note.", "planner", decided=["zebra"], **items)
    note(project, "Unrelated.", active=["Kept"])
    close(key, "zebra task", project=project)
    forget(key, project=project)
    everything = "".join(text(project, name) for name in ("NOTES.md", "TASK_HISTORY.md", VIEW, HISTORY))
    assert "zebra" not in everything
    assert "- Active: Kept" in everything


def test_closing_a_row_keeps_every_cell_of_it_and_of_its_duplicates(project):
    rows = "".join(f"| 2026-01-05 | a | Same | {ticket} |\n" for ticket in ("T-1", "T-2"))
    project.write("NOTES.md", f"## Session Continuity\n| Timestamp | Agent | Summary | Ticket |\n{rows}")
    project.onward("close", project.json("resume")["notes"][0]["id"])
    assert "Same" not in (project / "NOTES.md").read_text()
    for kept in (project.onward("log").stdout, (project / ".onward/TASK_HISTORY.md").read_text()):
        assert "T-1" in kept
        assert "T-2" in kept


def test_what_a_briefing_imports_loads_no_third_party():
    program = (
        "import sys; before = set(sys.modules); import onward.documents.read, onward.site.drift; "
        "print(*{name.partition('.')[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded - ({"psutil"} if sys.platform != "linux" else set()) == {"onward"}
