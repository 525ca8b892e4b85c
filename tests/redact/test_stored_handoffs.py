"""Handoffs that were stored with a secret in them."""

import pytest

from onward.actions.close import close
from onward.actions.save import save
from onward.actions.sync import sync
from onward.model.handoff import Handoff, Item, Rewording, encode, item_id
from onward.model.state import fold
from onward.project.store.handoff_files import handoff_name
from onward.redact import redact_name
from onward.redact.handoffs import redact_handoff
from tests.team import Team, files_holding, state_of

SECRET = "xq05zk9w!"
TASK = Item(kind="task", name=f"Rotate password={SECRET}", status="pending")
RULE = Item(kind="constraint", name=f"Log in with password={SECRET}")


def handoff(number, **fields):
    return Handoff(
        id=f"20260304T091500Z-aaaaaaa{number}", order=number, timestamp="2026-03-04T09:15:00Z", **fields
    )


def store(folder, stored):
    path = folder.path / ".onward/handoffs" / handoff_name(stored)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(stored))
    return path


def test_it_is_shown_and_sent_redacted_and_its_file_and_ids_stay(tmp_path):
    team = Team(tmp_path)
    laptop, desktop = team.clone("laptop"), team.clone("desktop")
    stored = handoff(1, summary=f"Use password={SECRET}", items=[TASK, RULE])
    path = store(laptop, stored)
    for command in (["resume"], ["status"], ["log", "--json"], ["show", "aaaa"], ["search", "Rotate"]):
        shown = laptop.onward(*command).stdout
        assert "redacted" in shown
        assert SECRET not in shown
    sync(project=laptop)
    sync(project=desktop)
    assert path.read_bytes() == encode(stored)
    assert not files_holding(SECRET, desktop.path)
    assert (
        set(state_of(laptop).facts) == set(state_of(desktop).facts) == {item_id(TASK, ""), item_id(RULE, "")}
    )


@pytest.mark.parametrize("stored_as", [SECRET, redact_name(f"password={SECRET}")[9:-4] + "]"])
def test_the_same_words_still_mean_the_stored_item(project, stored_as):
    task = Item(kind="task", name=TASK.name.replace(SECRET, stored_as), status="pending")
    rule = Item(kind="constraint", name=RULE.name.replace(SECRET, stored_as))
    store(project, handoff(1, items=[task, rule]))
    save(project=project, active=[TASK.name], constraints=[RULE.name])
    assert set(state_of(project).facts) == {item_id(task, ""), item_id(rule, "")}
    save(project=project, done=[TASK.name])
    close(RULE.name, project=project)
    assert not state_of(project).facts


@pytest.mark.parametrize("scope", ["", "branch"])
def test_an_edit_gives_the_same_id_when_redacted(scope):
    rule = Item(kind="constraint", name="Log in first", scope=scope)
    history = [
        handoff(1, branch="fix", items=[rule]),
        handoff(2, branch="fix", edits=[Rewording(target=item_id(rule, "fix"), text=RULE.name)]),
    ]
    redacted = fold(map(redact_handoff, history))
    assert list(redacted.facts) == list(fold(history).facts)
    assert SECRET not in repr(redacted)
