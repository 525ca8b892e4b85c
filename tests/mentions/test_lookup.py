import subprocess
import sys

import pytest

import onward
from onward.mentions.items import Mentions
from onward.mentions.lookup import items_naming
from onward.model.state import KEPT_OF_A_KIND
from onward.project.root import find_project
from tests.making import call_hook, injected


@pytest.fixture
def shop(project):
    project.commit("Code", {"client.py": "def retry_upload():\n    pass\n", "server.py": "x = 1\n"})
    return project


def correct(shop, saved, old, new):
    """Change a handoff's file in place, as an editor may."""
    path = shop / saved.path
    path.write_text(path.read_text().replace(old, new))


def told(shop, name, session):
    tool = {"tool_name": "Read", "tool_input": {"file_path": str(shop / name)}}
    return injected(call_hook(shop, "PostToolUse", session, **tool))


@pytest.mark.parametrize("later_items", [0, KEPT_OF_A_KIND])
def test_a_handoff_corrected_by_hand_is_followed(shop, later_items):
    saved = onward.save(project=shop, rejected=[("A bucket in client.py", "too slow")])
    onward.save("Later.", project=shop, rejected=[(f"Way {n}", "no") for n in range(later_items)])
    assert "too slow" in told(shop, "client.py", "one")
    assert told(shop, "server.py", "one") == ""
    correct(shop, saved, "too slow", "server.py drops it")
    assert "server.py drops it" in told(shop, "server.py", "two")
    assert [each["detail"] for each in shop.json("why", "client.py")["rejected"]] == ["server.py drops it"]


def test_the_table_answers_until_a_handoff_arrives(shop):
    onward.save(project=shop, decided=["retry_upload is pure"])
    project = find_project(shop)
    assert items_naming(project, "client.py") is None
    [(mention, _)] = Mentions(project).candidates("client.py")
    assert (items_naming(project, "client.py"), items_naming(project, "server.py")) == ({mention.id}, set())
    onward.save(project=shop, decided=["server.py stays"])
    assert items_naming(project, "server.py") is None


def test_the_look_up_loads_nothing_heavy():
    script = "import sys, onward.mentions.lookup, onward.system.hook_log; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    heavy = {
        "subprocess",
        "dataclasses",
        "psutil",
        "onward.redact",
        "onward.project.git",
        "onward.model.state",
    }
    assert heavy.isdisjoint(loaded.stdout.split())
