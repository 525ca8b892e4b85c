"""Finding a project's recent sessions among other projects', and how few files that opens."""

import os
import time

import pytest

from onward.hosts.claude_code.transcript import READER
from onward.hosts.transcripts import jsonl
from tests.transcripts import Claude


def session_in(folder, age):
    session = Claude(folder).asks("Fix it")
    os.utime(session.path, (time.time() - age,) * 2)
    return session


def found(folder, **options):
    return [source.session for source in READER.recent([str(folder)], 0, **options)]


@pytest.fixture
def opened(monkeypatch):
    paths, open_file = [], jsonl.open_file
    monkeypatch.setattr(jsonl, "open_file", lambda path, *more: paths.append(path) or open_file(path, *more))
    return paths


def test_sessions_come_newest_first_however_many_others_are_newer(tmp_path):
    old, new = session_in(tmp_path / "shop", 900), session_in(tmp_path / "shop" / "api", 800)
    for age in range(300):
        session_in(tmp_path / f"other{age % 3}", age)
    assert found(tmp_path / "shop") == [new.id, old.id]


def test_one_transcript_rules_out_the_rest_of_another_project(tmp_path, opened):
    newest, *_ = (session_in(tmp_path / "other", age) for age in (1, 2, 3))
    assert found(tmp_path / "shop") == []
    assert opened == [str(newest.path)]


def test_a_neighbour_with_the_same_slug_rules_out_nothing(tmp_path):
    session_in(tmp_path / "shop-old", 1)
    below = session_in(tmp_path / "shop" / "old", 2)
    assert found(tmp_path / "shop") == [below.id]


def test_a_group_that_several_projects_share_is_not_ruled_out(tmp_path):
    other, own = session_in(tmp_path / "other", 1), session_in(tmp_path / "shop", 2)
    shared = other.path.parent.rename(other.path.parent.with_name("work"))
    own.path.rename(shared / own.path.name)
    assert found(tmp_path / "shop") == [own.id]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_sessions_launched_through_a_link_of_another_name(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "current").symlink_to(tmp_path / "shop")
    sessions = [session_in(tmp_path / "current", age) for age in (1, 2)]
    assert found(tmp_path / "shop") == [session.id for session in sessions]


def test_a_skipped_file_is_not_opened(tmp_path, opened):
    other, own = session_in(tmp_path / "other", 1), session_in(tmp_path / "shop", 2)
    assert found(tmp_path / "shop", skip={other.id}) == [own.id]
    assert opened == [str(own.path)]
