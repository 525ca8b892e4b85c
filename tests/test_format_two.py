"""What the released version makes of today's handoffs."""

import json

import pytest

import onward
from tests.released import released  # noqa: F401
from tests.support import run


@pytest.mark.install
def test_the_released_version_reads_what_uses_nothing_new_and_names_the_rest(project, released):  # noqa: F811
    new = [onward.save(project=project, goal="Move", questions=["Store?"])]
    onward.save(
        "Why.", project=project, active=["Schema"], pending=["Tpyo", "Docs"], decided=["D"], keep=True
    )
    new.append(onward.edit("Tpyo", "Typo", project=project))
    onward.save(project=project, done=["Typo"], constraints=["Ask"], scope="project")
    new.append(onward.save(project=project, constraints=["Docs only"], scope="branch"))
    new.append(onward.undo(project=project))

    seen = json.loads(run(released.onward, "resume", "--json", cwd=project).stdout)
    assert [task["name"] for task in seen["tasks"]] == ["Schema", "Docs"]
    assert [each["text"] for each in (*seen["decisions"], *seen["constraints"])] == ["D", "Ask"]
    assert len(seen["problems"]) == 2 * len(new)  # each in the work tree and in the safe copy
    assert all(f"{saved.handoff.id}.json is in a newer format" in str(seen["problems"]) for saved in new)

    run(released.onward, "save", "--done", "Schema", "--pending", "Audit", cwd=project)
    (goal,) = project.json("resume")["goals"]
    assert (goal["done"], goal["total"], goal["next"]) == (2, 4, "Docs")
