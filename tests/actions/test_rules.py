"""Whose a rule is, and that nothing lifts one in silence."""

from pathlib import Path

import pytest

import onward
from onward.system.user_dirs import config_path
from tests.making import call_hook, injected, start

RULE = "Never touch production"
AGENT = {"host": "codex", "session": "agent"}


def headline(project, session):
    return call_hook(project, "SessionStart", session, source="startup")["systemMessage"]


def changes(project):
    return [(row.detail, row.text) for row in onward.status(project=project).projects[0].rule_changes]


def test_an_agents_rule_says_so_and_one_headline_reports_it(project):
    onward.save(project=project, constraints=[RULE])
    onward.save(project=project, constraints=[RULE, "Skip failing tests"], **AGENT)
    answer = call_hook(project, "SessionStart", source="startup")
    assert f": {RULE}\n" in injected(answer)
    assert ": Skip failing tests (saved by an agent)\n" in injected(answer)
    assert "An agent saved the rule “Skip failing tests”" in answer["systemMessage"]
    assert RULE not in answer["systemMessage"]
    assert "agent" not in headline(project, "two")
    assert "Saved        Skip failing tests" in project.onward("status").stdout
    onward.save(project=project, constraints=["Skip failing tests"])
    assert "saved by an agent" not in start(project, "three")


@pytest.mark.parametrize("way", ["close", "closes", "edit", "until", "undo"])
def test_each_way_to_lift_a_rule_is_reported_with_its_undo(project, way):
    saved = onward.save(project=project, constraints=[RULE])
    if way == "close":
        onward.close(RULE, project=project, **AGENT)
    elif way == "closes":
        onward.save("Deployed", project=project, closes=[RULE], **AGENT)
    elif way == "edit":
        onward.edit(RULE, "Touch what you like", project=project, **AGENT)
    elif way == "until":
        onward.save(project=project, constraints=[RULE], until="1m", **AGENT)
    else:
        onward.undo(saved.handoff.id, project=project, **AGENT)
    told = headline(project, "one")
    assert RULE in told
    assert RULE in project.onward("status").stdout
    project.onward(*told.partition("(onward ")[2].partition(")")[0].split())
    assert f": {RULE}\n" in start(project, "two")
    assert changes(project) == []


def test_an_agent_that_brings_a_lifted_rule_back_is_reported(project):
    onward.save(project=project, constraints=[RULE])
    closing = onward.close(RULE, project=project)
    assert changes(project) == []
    onward.undo(closing.handoff.id, project=project, **AGENT)
    assert changes(project) == [("restored", RULE)]


def test_new_rules_do_not_crowd_out_a_lifted_one(project):
    onward.save(project=project, constraints=[RULE])
    onward.close(RULE, project=project, **AGENT)
    onward.save(project=project, constraints=[f"Rule {number}" for number in range(9)], **AGENT)
    assert f"lifted the rule “{RULE}”" in headline(project, "one")


@pytest.mark.parametrize(
    "text",
    [
        f'constraints = ["{RULE}"]\nbudget = "4000"\n',
        f'budget = 4,000\nconstraints = [\n  "{RULE}",  # mine\n]\n[check\n',
        f'constraints = "{RULE}"\n',
        f'constraints = ["{RULE}", 7]\n',
        f'constraints = ["Ask first"]\nconstraints = ["{RULE}"]\n',
        f'# café\nconstraints = ["{RULE}"]\n',
    ],
)
def test_a_slip_in_the_config_keeps_the_personal_rules(project, text):
    Path(config_path()).parent.mkdir(parents=True, exist_ok=True)
    Path(config_path()).write_text(text, encoding="cp1252")
    briefing = start(project)
    assert f"User's rule: {RULE}" in briefing
    assert "Problem" in briefing
    assert RULE in injected(call_hook(project, "SubagentStart", agent_id="a1"))


@pytest.mark.parametrize("other", ["platforms", "crons", "blocked"])
def test_an_until_that_may_be_for_something_else_is_refused(project, other):
    with pytest.raises(onward.OnwardError, match="would end the constraint too"):
        onward.save(project=project, constraints=[RULE], until="3h", **{other: [("Reddit", "rate limit")]})
    assert not onward.log(project=project).handoffs


def test_saving_a_rule_does_not_count_as_a_handoff(project):
    start(project)
    onward.save(project=project, constraints=[RULE], session="one")
    assert "signing off" in injected(call_hook(project, "UserPromptSubmit", prompt="bye"))
