import json
import time

import pytest
from ruamel.yaml import YAML

from onward.actions.close import close
from onward.actions.forget import forget
from onward.actions.save import save
from onward.bridges import gbrain
from onward.model.times import HOUR, from_iso
from onward.project.root import find_project
from onward.project.store import load_state
from tests.stand_ins import HANGING, Programs
from tests.support import FIXTURES, new_repository

RECORDED = FIXTURES / "gbrain"
# Behaves as GBrain 0.46.28 was seen to, and answers in its recorded forms.
BRAIN = f"""
def recorded(name):
    return json.loads(pathlib.Path({str(RECORDED)!r}, name + ".json").read_text())

assert os.path.samefile(".", os.path.expanduser("~")) and os.environ["GBRAIN_SKIP_STARTUP_HOOKS"]
store, answer = here / "pages.json", {{"status": "ok"}}
pages = json.loads(store.read_text()) if store.exists() else {{}}
verb, slug = arguments[:2]
if verb == "put":
    text, page = sys.stdin.buffer.read().decode(), pages.setdefault(slug, {{"text": "", "tagged": False}})
    if text != page["text"]:
        page.update(text=text, tagged=page["tagged"] or "active-task" in text)
    answer = recorded("put")
elif verb in ("tag", "untag"):
    pages[slug]["tagged"] = verb == "tag"
elif slug == "list_pages":
    [theirs] = recorded("list-pages")
    answer = [{{**theirs, "slug": slug}} for slug, page in pages.items() if page["tagged"]] + [theirs]
elif slug == "get_page":
    answer = recorded("get-page")
elif slug == "delete_page":
    del pages[json.loads(arguments[2])["slug"]]
store.write_text(json.dumps(pages))
print(json.dumps(answer))
"""
# By its source, GBrain 0.51 refuses to change an existing page unless forced. 0.46 has no such option.
RULES = {
    "0.46": """
assert "force" not in " ".join(arguments)
""",
    "0.51": """
given = json.loads(arguments[2]) if arguments[0] == "call" else {"slug": arguments[1]}
changes = arguments[0] == "put" or arguments[1] == "delete_page"
is_forced = "--force" in arguments or given.get("force") is True
if changes and not is_forced and given["slug"] in json.loads((here / "pages.json").read_text()):
    print("A long warning comes first. " * 10, file=sys.stderr)
    sys.exit("Error [revision_conflict]: The page changed after the supplied revision was read.")
""",
}
HELD_BY_SERVER = "sys.exit('This brain is already open through `gbrain serve`.')"


class Brain(Programs):
    def pages(self):
        return json.loads((self.folder / "pages.json").read_text())

    def active(self):
        return [page["text"] for page in self.pages().values() if page["tagged"]]


@pytest.fixture
def brain(tmp_path, monkeypatch):
    programs = Brain(tmp_path / "bin", monkeypatch)
    programs.install("gbrain", BRAIN)
    return programs


@pytest.fixture
def opted_in(project, brain):
    project.write(".git/onward/config.toml", "[gbrain]\nenabled = true\n")
    return project


def refresh(folder):
    project = find_project(folder)
    gbrain.refresh(project, load_state(project).state)
    return gbrain.describe(project)


def is_due(folder, after=0):
    project = find_project(folder)
    return gbrain.is_due(project, load_state(project).state, time.time() + after)


def note_id(folder):
    return list(load_state(find_project(folder)).state.notes)[-1]


def test_nothing_is_sent_until_the_user_switches_it_on(project, brain):
    save("Retry belongs in the client.", project=project)
    assert refresh(project).summary.startswith("off")
    assert not is_due(project)
    project.onward("sync", "--gbrain")
    assert is_due(project)
    project.onward("save", "A save never waits for it.")
    project.onward("sync", "--no-gbrain")
    assert not is_due(project)
    assert brain.calls() == []
    assert project.git("status", "--porcelain") == ""


def test_open_work_becomes_a_tagged_page_once(opted_in, brain):
    save("Retry in the client.", project=opted_in, blocked=[("Deploy", "DNS")], decided=["Only GETs"])
    assert not refresh(opted_in).problem
    [page] = brain.active()
    assert all(text in page for text in ("> Retry in the client.", "- Deploy (blocked): DNS", "- Only GETs"))
    assert [is_due(opted_in), is_due(opted_in, HOUR)] == [False, True]
    brain.calls()
    refresh(opted_in)
    assert [words[1:3] for words in brain.calls()] == [["call", "list_pages"]]


def test_the_tag_moves_to_a_later_page_and_goes_when_the_work_closes(opted_in, brain):
    save("First.", project=opted_in, active=["Retries"])
    refresh(opted_in)
    save("Second.", project=opted_in, closes=[note_id(opted_in)])
    assert is_due(opted_in)
    refresh(opted_in)
    [page] = brain.active()
    assert "Second." in page
    assert "Retries (active)" in page
    close(note_id(opted_in), "Retries", project=opted_in)
    refresh(opted_in)
    assert (len(brain.pages()), brain.active()) == (2, [])


def test_a_task_alone_is_open_work_and_a_decision_is_not(opted_in, brain):
    save(project=opted_in, decided=["Integer cents"])
    refresh(opted_in)
    assert brain.pages() == {}
    save(project=opted_in, pending=["Docs"])
    refresh(opted_in)
    assert "- Docs (pending)" in brain.active()[0]


def test_a_users_words_cannot_change_a_pages_form(opted_in, brain):
    save('## History: "x"\n---\nslug: a <!-- timeline --> 日本', project=opted_in, agent="a: b")
    refresh(opted_in)
    _, front, body = brain.active()[0].split("---\n")
    assert YAML(typ="safe").load(front)["agent"] == "a: b"
    assert body.startswith("\n> ## History")
    assert "<!--" not in body


def test_others_pages_are_quoted_but_not_other_projects_handoffs(opted_in, brain, tmp_path):
    other = new_repository(tmp_path / "other" / "shop")
    other.onward("init", "--no-connect")
    other.onward("sync", "--gbrain")
    save("Another shop.", project=other)
    refresh(other)
    refresh(opted_in)
    [quote] = gbrain.last_seen(find_project(opted_in))
    assert (quote.source, quote.time) == (
        "GBrain page handoffs/invoice-importer",
        from_iso("2026-12-25T11:38:24.512Z"),
    )
    assert "waiting for a sandbox account" in quote.text
    assert "Handoff for the invoice importer" in opted_in.onward("resume").stdout
    assert len(brain.active()) == 1


@pytest.mark.parametrize("failure", [HELD_BY_SERVER, "print('No pages found.')", "print('{}')"])
def test_a_failure_backs_off_and_is_caught_up_with(opted_in, brain, failure):
    save("First.", project=opted_in, session="s")
    refresh(opted_in)
    brain.install("gbrain", failure)
    save("Second.", project=opted_in, session="s")
    assert refresh(opted_in).problem.startswith("gbrain ")
    assert [is_due(opted_in), is_due(opted_in, 130)] == [False, True]
    assert len(gbrain.last_seen(find_project(opted_in))) == 1
    brain.install("gbrain", BRAIN)
    assert not refresh(opted_in).problem
    assert ["Second." in page for page in brain.active()] == [True]


def test_a_missing_program_is_a_problem_with_a_fix(opted_in, brain):
    for path in brain.folder.glob("gbrain*"):
        path.unlink()
    health = refresh(opted_in)
    assert (health.problem, "--no-gbrain" in health.fix) == ("gbrain is not on PATH", True)
    assert not is_due(opted_in)


def test_a_hanging_program_is_ended_with_its_children(opted_in, brain, monkeypatch):
    brain.install("gbrain", HANGING)
    monkeypatch.setattr(gbrain, "CALL_SECONDS", 2)
    assert refresh(opted_in).problem == "gbrain gave no answer in time"
    assert brain.survivors() == []


@pytest.mark.parametrize("version", RULES)
def test_a_page_follows_its_note(opted_in, brain, version):
    brain.install("gbrain", RULES[version] + BRAIN)
    save("Retry in the client.", project=opted_in, active=["Retries"])
    refresh(opted_in)
    save(project=opted_in, blocked=[("Retries", "DNS")])
    assert not refresh(opted_in).problem
    assert "- Retries (blocked): DNS" in brain.active()[0]


@pytest.mark.parametrize("version", RULES)
def test_forgotten_words_leave_every_page_that_held_them(opted_in, brain, version):
    brain.install("gbrain", RULES[version] + BRAIN)
    save("Mentions zanzibar.", project=opted_in, active=["Visit zanzibar"])
    secret = note_id(opted_in)
    refresh(opted_in)
    save("Harmless.", project=opted_in, closes=[secret])
    refresh(opted_in)
    assert ["zanzibar" in page["text"] for page in brain.pages().values()] == [True, True]
    forget(secret, project=opted_in)
    assert is_due(opted_in)
    refresh(opted_in)
    assert "zanzibar" not in json.dumps(brain.pages())
    assert ["Harmless." in page for page in brain.active()] == [True]
