import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.actions.save import save
from onward.bridges import beads
from onward.bridges.beads import read_export
from onward.model.times import DAY, HOUR, from_iso, to_iso
from onward.project.root import find_project
from onward.project.store import load_state
from tests.stand_ins import HANGING, Programs, snapshot
from tests.support import FIXTURES, Folder

RECORDED = FIXTURES / "beads"
EXPORT = (RECORDED / "export.jsonl").read_bytes()
UNDER_WAY = [("demo-a1", "in_progress", []), ("demo-b2", "blocked", ["demo-a1"]), ("demo-e5", "blocked", [])]
SHAPES = {
    "bare": "issues",
    "envelope": "{'schema_version': 1, 'data': issues}",
    "page": "{'issues': issues, 'total': len(issues), 'limit': 0, 'offset': 0, 'has_more': False}",
}
FAILURES = {
    "error on stdout": f"print(open({str(RECORDED / 'show-missing.json')!r}).read()); sys.exit(1)",
    "error on stderr": "sys.exit(json.dumps({'error': 'Dolt server unreachable'}))",
    "error with exit 0": "print(json.dumps({'schema_version': 1, 'data': {'error': 'locked'}}))",
    "plain text": "sys.exit('Error: no beads database found')",
    "not JSON": "print('demo-a1 Parse the layout')",
    "unknown shape": "print(json.dumps({'rows': []}))",
}


def answering(shape="bare"):
    return f"""
recorded = pathlib.Path({str(RECORDED)!r})
if "closed" in arguments:
    records = map(json.loads, (recorded / "export.jsonl").read_text().splitlines())
    issues = [record for record in records if record.get("status") == "closed"]
else:
    issues = json.loads((recorded / (arguments[0] + ".json")).read_text())
print(json.dumps({SHAPES[shape]}))
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    return Programs(tmp_path / "bin", monkeypatch)


@pytest.fixture
def tracked(project, programs):
    (project / ".beads").mkdir()
    return project


def call(function, folder, *arguments, **options):
    project = find_project(folder)
    return function(project, load_state(project).state, *arguments, **options)


def standing(tracker):
    return [(bead.id, bead.status, list(bead.blocked_by)) for bead in tracker.beads]


@pytest.mark.parametrize("name", ["bd", "br"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_answer_gives_the_beads_under_way(tracked, programs, name, shape):
    programs.install(name, answering(shape))
    tracker = call(beads.current, tracked)
    assert (tracker.source, standing(tracker)) == (name, UNDER_WAY)


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failing_program_gives_way_to_the_export(tracked, programs, failure):
    programs.install("bd", FAILURES[failure])
    tracked.write(beads.EXPORT, EXPORT)
    tracker = call(beads.current, tracked)
    assert (tracker.source, standing(tracker)) == (beads.EXPORT, UNDER_WAY)
    assert beads.describe(find_project(tracked)).problem.startswith("bd ")


def test_a_hanging_program_is_ended_with_its_children(tracked, programs):
    programs.install("bd", HANGING)
    tracked.write(beads.EXPORT, EXPORT)
    assert call(beads.refresh, tracked, timeout=2).source == beads.EXPORT
    assert programs.survivors() == []


def test_without_program_or_export_there_is_no_tracker(tracked):
    assert call(beads.current, tracked) is None
    assert "neither bd nor br" in beads.describe(find_project(tracked)).problem


def test_a_project_without_beads_is_left_alone(project, programs):
    programs.install("bd", answering())
    assert call(beads.current, project) is None
    assert not call(beads.is_due, project, time.time())
    assert not beads.describe(find_project(project)).problem
    assert programs.calls() == []


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        ("dolt/x", ["bd", "--readonly"]),
        ("beads.db", ["br", "--no-auto-import", "--no-auto-flush"]),
    ],
)
def test_the_database_picks_the_program_and_every_call_only_reads(tracked, programs, marker, expected):
    programs.install("bd", answering())
    programs.install("br", answering())
    tracked.write(f".beads/{marker}", "")
    save("After demo-d4; --delete demo-zz", project=tracked)
    call(beads.current, tracked)
    calls = programs.calls()
    assert [words[1] for words in calls] == ["list", "blocked", "list"]
    assert all(set(expected) <= set(words) and "demo-zz" not in words for words in calls)


def test_bd_is_told_to_start_no_server(tracked, programs):
    programs.install("bd", "assert os.environ['BEADS_DOLT_AUTO_START'] == '0'; print('null')")
    assert call(beads.current, tracked).beads == []


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize(
    "mention", [{"summary": "Waits on (DEMO-D4)."}, {"pending": ["demo-d4: library"]}, {"row": "See demo-d4"}]
)
def test_closed_beads_come_along_when_something_open_names_them(tracked, programs, installed, mention):
    if installed:
        programs.install("bd", answering())
    tracked.write(beads.EXPORT, EXPORT)
    save("Nothing on demo-d4.1 or demo-d44", project=tracked, agent="reviewer")
    assert standing(call(beads.current, tracked)) == UNDER_WAY
    if "row" in mention:
        table = "## Session Continuity\n\n| Timestamp | Agent | Summary |\n|---|---|---|\n"
        tracked.write("NOTES.md", f"{table}| 2026-03-04 | planner | {mention['row']} |\n")
    else:
        save(project=tracked, **{"summary": "", **mention})
    [closed] = [bead for bead in call(beads.current, tracked).beads if bead.status == "closed"]
    assert (closed.id, closed.closed_at) == ("demo-d4", from_iso("2026-12-25T11:35:17Z"))


def test_nothing_is_written_before_init(repo, programs, home):
    programs.install("bd", answering())
    repo.write(beads.EXPORT, EXPORT)
    before = snapshot(repo, home)
    assert standing(call(beads.current, repo)) == UNDER_WAY
    assert snapshot(repo, home) == before


def test_hooks_read_the_last_answer_or_a_modest_export_and_never_run_the_program(tracked, programs):
    programs.install("bd", answering())
    tracked.write(beads.EXPORT, EXPORT + b"\n" * beads.HOOK_EXPORT_BYTES)
    assert call(beads.last_seen, tracked) is None
    tracked.write(beads.EXPORT, EXPORT)
    assert call(beads.last_seen, tracked).source == beads.EXPORT
    assert programs.calls() == []
    call(beads.refresh, tracked)
    assert call(beads.last_seen, tracked).source == "bd"


def test_the_start_hook_shows_beads_in_place_of_tasks_that_repeat_them(tracked, programs):
    programs.install("bd", answering())
    save("Footer totals are next.", project=tracked, active=["Parse the second vendor layout"])
    call(beads.refresh, tracked)
    programs.calls()
    start = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "s",
        "cwd": str(tracked.path),
    }
    briefing = tracked.hook("claude-code", start)
    assert "demo-a1 Parse the second vendor layout (in progress)" in briefing
    assert "Active:" not in briefing
    assert programs.calls() == []


def test_a_refresh_is_due_on_news_and_backs_off_after_failures(tracked, programs):
    programs.install("bd", answering())
    assert call(beads.is_due, tracked, time.time())
    call(beads.refresh, tracked)
    assert not call(beads.is_due, tracked, time.time())
    assert call(beads.is_due, tracked, time.time() + HOUR)
    save("Next is demo-c3", project=tracked)
    assert call(beads.is_due, tracked, time.time())

    programs.install("bd", FAILURES["plain text"])
    call(beads.refresh, tracked)
    assert [call(beads.is_due, tracked, time.time() + wait) for wait in (0, 130)] == [False, True]
    call(beads.refresh, tracked)
    assert [call(beads.is_due, tracked, time.time() + wait) for wait in (130, 250)] == [False, True]
    assert standing(call(beads.last_seen, tracked)) == UNDER_WAY


def test_the_export_is_as_old_as_its_last_change_though_a_clone_resets_its_time(tracked):
    path = tracked.write(beads.EXPORT, EXPORT.replace(b"2026-12-25", b"2020-01-02"))
    assert call(beads.current, tracked).checked_at == from_iso("2020-01-02T11:35:17Z")
    os.utime(path, (DAY, DAY))
    assert call(beads.current, tracked).checked_at == DAY


def test_a_linked_work_tree_reads_the_main_tracker(tracked, tmp_path):
    tracked.write(beads.EXPORT, EXPORT)
    tracked.git("worktree", "add", "-q", tmp_path / "linked")
    assert standing(call(beads.current, Folder(tmp_path / "linked"))) == UNDER_WAY


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_an_export_that_links_out_of_the_project_is_not_read(tracked):
    (tracked / beads.EXPORT).symlink_to(RECORDED / "export.jsonl")
    assert call(beads.current, tracked) is None


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + b"\n".join(EXPORT.splitlines()[1:]),
        EXPORT.replace(b"\n", b"\r\n"),
        EXPORT.replace(b'{"id"', b'{"_type":"issue","id"').replace(b':17Z"', b':17.123456789Z"'),
        b'<<<<<<< HEAD\n\xff\n[]\n{"id": 3}\n' + EXPORT + b'{"id": "demo-x", "tit',
    ],
    ids=["BOM", "CRLF", "typed", "damaged"],
)
def test_an_export_as_it_is_really_saved(data):
    assert standing(read_export("file", data, 0, set())) == UNDER_WAY


@pytest.mark.parametrize("status", [b"closed", b"done", b"tombstone"])
def test_a_finished_bead_blocks_nothing(status):
    tracker = read_export("file", EXPORT.replace(b"in_progress", status), 0, {"demo-a1"})
    assert standing(tracker) == [("demo-a1", "closed", []), ("demo-e5", "blocked", [])]


def test_titles_lose_secrets_and_escape_codes():
    issue = {"id": "a-1", "status": "blocked", "title": "\x1b[2JUse\n" + "ghp_" + "a1B2" * 9}
    assert read_export("file", json.dumps(issue).encode(), 0, set()).beads[0].title == "Use [redacted]"


VALUES = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["blocks", "a-1"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["type", "depends_on_id"]), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["priority", "dependencies", "updated_at", "closed_at"]), VALUES))
def test_no_value_in_an_optional_field_loses_an_issue(extras):
    lines = [json.dumps({"id": f"a-{status}", "title": "T", "status": status, **extras}) for status in "ab"]
    data = "\n".join(lines).replace('"a"', '"closed"').replace('"b"', '"blocked"').encode()
    assert [bead.status for bead in read_export("file", data, 0, {"a-a"}).beads] == ["closed", "blocked"]


def test_a_note_says_when_a_bead_that_it_names_has_closed_since(tracked):
    save("The parser waits on demo-d4.", project=tracked)
    for closed_at, is_news in ((time.time() - DAY, False), (time.time() + 60, True)):
        tracked.write(beads.EXPORT, EXPORT.replace(b"2026-12-25T11:35:17Z", to_iso(closed_at).encode()))
        [note] = tracked.json("resume")["notes"]
        assert any("demo-d4" in reason for reason in note["stale"]) == is_news


def test_hooked_and_custom_statuses_are_under_way():
    statuses = ("hooked", "in_review", "deferred", "pinned", "open", "wontfix")
    lines = [json.dumps({"id": f"a-{status}", "title": "T", "status": status}) for status in statuses]
    tracker = read_export("file", "\n".join(lines).encode(), 0, set())
    assert [bead.status for bead in tracker.beads] == ["hooked", "in_review"]


def test_a_redirect_leads_to_the_shared_tracker(tracked):
    Folder(tracked.path.parent / "shared").write(".beads/issues.jsonl", EXPORT)
    tracked.write(".beads/redirect", "# The team's tracker\r\n../shared/.beads\r\n")
    assert standing(call(beads.last_seen, tracked)) == UNDER_WAY


@pytest.mark.parametrize("name", ["bd", "br"])
def test_every_blocked_bead_is_asked_for_and_no_metrics_are_sent(tracked, programs, name):
    source = f"""
assert os.environ["BD_DISABLE_METRICS"] == "1"
is_blocked, has_limit = arguments[0] == "blocked", "--limit" in arguments
assert not (is_blocked and has_limit and {name == "bd"})
most = 50 if is_blocked and not has_limit and {name == "br"} else 60
issues = [dict(id=f"a-{{n}}", title="T", status="open", blocked_by=["a-x"]) for n in range(most)]
print(json.dumps(issues))
"""
    programs.install(name, source)
    assert len(call(beads.current, tracked).beads) == 60
