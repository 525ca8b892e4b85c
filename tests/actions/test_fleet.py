import os
import tempfile
import time

import pytest

from onward.actions.fleet import fleet
from onward.actions.init import init
from onward.actions.save import save
from onward.actions.sync import sync
from onward.model.times import from_iso
from tests.actions.test_status import cut_off
from tests.past import Transcript
from tests.stand_ins import snapshot
from tests.support import Folder, new_repository
from tests.team import Team, add_work_tree

TABLE = "## Session Continuity\n\n| Timestamp | Agent | Summary |\n|---|---|---|\n"


def opted_in(path):
    repository = new_repository(path)
    init(project=repository, connect=False)
    return repository


@pytest.fixture
def work(tmp_path):
    work = Folder(tmp_path / "work")
    busy = opted_in(work / "a" / "shop")
    save("Cap the backoff next.", project=busy, agent="implementer", blocked=[("Deploy", "DNS")])
    add_work_tree(busy, "linked")
    transcript = Transcript(busy, at=time.time() + 5).user("Plan the trip, day by day.")
    transcript.command("touch trip.md").agent("Half done.").user("Add the ferry times.")
    transcript.command("make plan", error="No ferries")
    opted_in(work / "b" / "shop")
    new_repository(work / "by hand").write("NOTES.md", TABLE + "| 2020-03-04T09:15:00Z | planner | Old |\n")
    new_repository(work / "node_modules" / "library")
    return work


def test_each_repository_gets_its_figures_and_the_fleet_its_share_at_rest(work):
    survey = work.json("fleet", ".")
    busy, resting, by_hand = survey["repositories"]
    assert [each["location"] for each in (busy, resting)] == [str(work / name / "shop") for name in "ab"]
    assert (busy["open_notes"], busy["blockers"], busy["unsaved_sessions"]) == (1, ["Deploy"], 1)
    assert (resting["at_rest"], resting["open_notes"], resting["oldest_note"]) == (True, 0, None)
    assert from_iso(by_hand["oldest_note"]) == from_iso("2020-03-04T09:15:00Z")
    assert "stale-row" in [finding["rule"] for finding in by_hand["findings"]]
    assert survey["share_at_rest"] == pytest.approx(1 / 3)


def test_the_table_has_a_line_each_and_the_share(work):
    new_repository(work / ("odd\x1b[2J\nname" if os.name != "nt" else "odd name"))
    lines = work.onward("fleet", ".").stdout.splitlines()
    assert lines[0].split() == ["REPOSITORY", "NOTES", "OLDEST", "TASKS", "BLOCKED", "UNSAVED", "FINDINGS"]
    assert lines[1].split() == [os.path.join("a", "shop"), "1", "0", "min", "1", "1", "1", "0"]
    assert lines[4].startswith("odd name ")
    assert lines[-1] == "At rest: 2 of 4 (50%)."


def test_cut_off_work_and_an_open_question_are_not_at_rest_here_or_in_status(tmp_path):
    work = Folder(tmp_path / "work")
    cut_off(opted_in(work / "cut"))
    save(project=opted_in(work / "asked"), questions=["Which store?"])
    save(project=opted_in(work / "quiet"), crons=[("backup", "ran at 03:00")])
    assert [each.at_rest for each in fleet(work).repositories] == [False, False, True]
    assert "At rest      quiet\n" in work.onward("status", "--all").stdout


def test_it_only_reads(work, home):
    (work / "a/shop/.onward/local/state.json").unlink()
    before = snapshot(work, home)
    work.onward("fleet", ".")
    assert snapshot(work, home) == before


def test_a_url_gives_tracked_handoffs_documents_and_the_sync_ref(tmp_path, monkeypatch):
    team = Team(tmp_path, tracked=True)
    clone = team.clone("first")
    save("Committed.", project=clone, agent="a")
    clone.commit(files={"NOTES.md": TABLE + "| 2020-03-04 | planner | By hand |\n"})
    clone.git("push", "-q")
    assert fleet(team.remote.path.as_uri()).repositories[0].open_notes == 2
    save("Only synced.", project=clone, agent="b", blocked=[("Deploy", "DNS")])
    sync(project=clone)
    monkeypatch.setattr(tempfile, "tempdir", str(Folder(tmp_path / "temporary").path))
    for place in (team.remote.path.as_uri(), team.remote.path):
        [remote] = fleet(place).repositories
        assert (remote.open_notes, remote.blockers, remote.unsaved_sessions) == (3, ["Deploy"], None)
    assert os.listdir(tmp_path / "temporary") == []


def test_one_failure_does_not_stop_the_rest(work):
    (work / "b/shop/.onward/config.toml").write_text("budget = [")
    gone = (work / "gone.git").as_uri()
    survey = work.json("fleet", gone, "missing", ".", "a/shop", status=1)
    errors = {each["location"]: each["error"] for each in survey["repositories"]}
    assert len(errors) == 5
    assert errors[gone].startswith("Cannot clone")
    assert "no folder" in errors["missing"]
    assert "not valid TOML" in errors[str(work / "b" / "shop")]
    assert (
        "At rest: 0 of 2 (0%). 3 could not be read."
        in work.onward("fleet", gone, "missing", ".", status=1).stdout
    )


def test_progress_counts_every_repository(work):
    steps = []
    fleet(work, progress=lambda done, total: steps.append((done, total)))
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_a_folder_inside_a_project_means_that_project(project):
    (project / "src").mkdir()
    assert [each.location for each in fleet(project / "src").repositories] == [str(project.path)]
