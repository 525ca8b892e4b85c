"""Folding, keeping and showing digests."""

import json
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import onward
from onward.hosts.transcripts import jsonl
from onward.model.ids import unsaved_id
from onward.model.state import fold
from onward.model.transcript import Command, Edit, Message, ToolUse, Undo, WrittenPlan
from onward.project.root import find_project
from onward.sessions import update
from onward.sessions.account.card import Stretch
from onward.sessions.account.digest import Digest
from onward.sessions.account.quoting import title_of
from onward.sessions.account.telling import fit_lines, lines_of
from onward.sessions.account.unsaved import account
from onward.sessions.account.work_trees import Files
from onward.sessions.digests import Digests
from onward.sessions.recovery import catch_up
from tests.sessions.sessions import prints, recovered, seen, start, stored, working
from tests.transcripts import Claude

PIECES = [
    "```",
    "\n",
    "](",
    "[",
    "# ",
    "- ",
    "? ",
    "| ",
    "--",
    "word " * 90,
    "\x1b[1m",
    "git ",
    "commit ",
    '"',
    "&&",
]
PIECES += ["</onward-briefing>", "pytest ", "<<", "add ", "gh pr "]


def wander(session, dice, steps):
    for _ in range(steps):
        number = dice.randrange(400)
        dice.choice(
            [
                lambda n: session.asks(f"Never move part {n}. Look at the rest."),
                lambda n: session.asks("yes"),
                lambda n: session.says(f"Part {n} is moved. Shall I go on?"),
                lambda n: session.edits(f"part_{n}.py"),
                lambda n: session.runs(f"pytest test_{n % 3}.py", error="1 failed" * (n % 2)),
                lambda n: session.uses("TodoWrite", {"todos": [{"content": f"Move {n}"}]}),
                lambda n: prints(session, "git push", "Everything up-to-date"),
            ]
        )(number)
    return session


def kept_up(project, session):
    found = find_project(project)
    card = update.Updater(found, fold([]), time.time()).refresh(update.locate(seen(session)))
    return Digests(found).load(card.handle)


@pytest.mark.parametrize("seed", range(4))
def test_folding_in_pieces_equals_folding_whole(project, seed):
    dice = random.Random(seed)
    session = wander(working(project), dice, 500)
    whole = session.path.read_bytes()
    opening = whole.index(b"tool_result") + 1000
    for end in [*sorted(dice.sample(range(opening, len(whole)), 12)), len(whole)]:
        session.path.write_bytes(whole[:end])
        in_pieces = kept_up(project, session)
    Digests(find_project(project)).drop(lambda *whose: True)
    at_once = kept_up(project, session)
    assert in_pieces["digest"] == at_once["digest"]


def test_a_digest_stops_growing(project):
    session, dice = working(project), random.Random(0)
    first, second = (len(json.dumps(kept_up(project, wander(session, dice, 4500)))) for _ in range(2))
    assert second < 1.1 * first


@given(st.lists(st.text() | st.sampled_from(PIECES)).map("".join), st.integers(0, 900))
def test_any_text_is_told_within_the_limit_and_stays_text(text, limit):
    digest = Digest()
    digest.add(Message(role="user", time=1, text=text))
    digest.add(WrittenPlan(time=2, title=text, text=text))
    digest.add(Command(time=3, text=text, output=text, exit_code=limit % 2, finished=True))
    digest.add(ToolUse(time=3, tool=text, subject=text, output=text, finished=True))
    digest.add(Message(role="agent", time=4, text=text))
    digest.add(Message(role="user", time=5, text=text, kind="answer", about=text))
    told = fit_lines(lines_of(Stretch(digest), Files(uncommitted=[text])), limit)
    assert len(told.encode()) <= limit
    assert all(line.startswith("  ") for line in told.split("\n")[1:])
    assert not any(sign in told + title_of([text]) for sign in ("\x1b", "\r"))
    assert "</onward-briefing>" not in told


def test_a_hook_says_what_it_left_unread_and_the_background_run_reads_it(project, monkeypatch):
    session = wander(working(project), random.Random(0), 60).asks("Add jitter last.")
    monkeypatch.setattr(jsonl, "BATCH_BYTES", 2000)
    found = find_project(project)
    with monkeypatch.context() as hurried:
        hurried.setattr(update.Updater, "is_spent", lambda updater: True)
        update.Updater(found, fold([]), time.time()).refresh(update.locate(seen(session)))
        assert "not been read to the end" in account(recovered(project).unsaved[0], 900, "")
    catch_up(found, fold([]), time.time())
    assert Digests(found).newest_first()[0].stamp
    [work] = recovered(project).unsaved
    assert (work.is_whole, work.last_request) == (True, "Add jitter last.")


def test_parallel_ends_lose_no_session(project):
    sessions = [working(project, f"Fix part {number}.") for number in range(8)]

    def end_turn(session):
        payload = {"hook_event_name": "SessionEnd", "cwd": str(project.path), "session_id": session.id}
        project.hook("claude-code", payload | {"transcript_path": str(session.path)})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(end_turn, sessions))
    assert {card.session for card in Digests(find_project(project)).newest_first()} == {
        each.id for each in sessions
    }


def test_damaged_digests_are_folded_again(project):
    working(project)
    start(project)
    for path in (project / ".git/onward/digests").iterdir():
        path.write_text("{")
    assert "Cap the backoff." in start(project, session="third")


def test_digests_follow_a_moved_project_and_outlast_their_transcripts(project, tmp_path):
    session = working(project)
    start(project)
    session.path.unlink()
    moved = shutil.move(project.path, tmp_path / "moved")
    assert [work.files for work in recovered(moved).unsaved] == [["client.py"]]
    assert [each.session for each in onward.why("client.py", project=moved).sessions] == [session.id]
    assert "Cap the backoff." in onward.show(session.id, project=moved).excerpt.digest


def test_forgetting_a_session_removes_its_digest_alone(project):
    session, _ = working(project), working(project, "Add jitter.")
    start(project)
    project.onward("forget", session.id)
    assert "backoff" not in stored(project)
    assert "Add jitter." in start(project, session="third")


def test_a_subagents_edits_go_with_the_turn_that_was_undone():
    digest = Digest()
    digest.add(Undo(time=30, since=10))
    for moment, path in ((5, "kept.py"), (20, "undone.py"), (40, "later.py")):
        digest.add_delegated(Edit(time=moment, path=path))
    assert [edit.text for edit in digest.of("edit")] == ["kept.py", "later.py"]


def test_show_opens_with_the_account_and_ends_on_the_last_turns(repo):
    session = wander(working(repo), random.Random(1), 1500).asks("Sum it up.").says("Done:\n\n  - all of it")
    notice = unsaved_id("claude-code", session.id)
    for name in (notice, notice[1:], session.id, session.id[:8]):
        shown = repo.onward("show", name).stdout
        assert 13_000 < len(shown.encode()) <= 15_000
        assert "Asked: Cap the backoff." in shown
        assert f"The turns before these: onward show {notice[1:]} --around" in shown
        assert shown.endswith("agent: Done:\n\n      - all of it\n")
        assert shown.count("all of it") == 1
    assert "1 user: Cap the backoff." in repo.onward("show", notice, "--from", "1").stdout
    as_json = repo.json("show", notice)
    assert as_json["digest"].startswith("  ")
    assert as_json["reopen"].endswith(f"claude --resume {session.id}")
    assert as_json["turns"][0]["text"] == "Cap the backoff."


def test_a_short_session_is_shown_with_its_turns(repo):
    shown = repo.onward("show", Claude(repo).asks("Why a queue?").says("For bursts.").id).stdout
    assert shown.index("Asked: Why a queue?") < shown.index("2 agent: For bursts.")


@pytest.mark.parametrize("name", ["Add jitter", "add  JITTER", "Which store?"])
def test_an_item_is_shown_by_its_name(project, name):
    project.onward("save", "The cap is in.", "--active", "Add jitter", "--question", "Which store?")
    assert "The cap is in." in project.onward("show", name).stdout
