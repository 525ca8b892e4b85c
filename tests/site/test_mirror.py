import hashlib
import json
import os
import re

import pytest

from onward.actions.mirror import mirror
from onward.documents.session_notes import newest_session_note
from onward.model.errors import OnwardError
from onward.project.root import find_project
from onward.site.drift import describe_site
from tests.making import snapshot, start
from tests.site.sample import AGENTS, CHOSEN, PROSE, contents, furnish, png
from tests.support import Folder, new_repository

MANIFEST = "workshop/.onward-mirror.jsonl"
TOKEN = "ghp" + "_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
needs_links = pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege")


@pytest.fixture
def shop(repo):
    mirror(project=furnish(repo), add=CHOSEN)
    repo.commit("Mirror")
    return repo


def page(folder, path):
    return (folder / "workshop" / path).read_text("utf-8")


def everything(folder):
    return b"".join(contents(folder / "workshop").values())


def drift(folder):
    return {(entry.path, entry.kind) for entry in describe_site(find_project(folder)).drift}


def clone(folder, name, *options):
    folder.git("clone", "-q", *options, ".", folder.path.parent / name)
    return Folder(folder.path.parent / name)


def list_in_manifest(folder, *rows):
    with (folder / MANIFEST).open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def test_first_render_suggests_files_and_offers_a_rule_but_publishes_none(repo):
    furnish(repo).write("notes/diary.md", "unpublishable")
    printed = repo.onward("mirror").stdout
    assert "--add AGENTS.md" in printed
    assert "run `onward mirror` and commit both" in printed
    assert os.listdir(repo / "workshop/markdowns") == ["index.html"]
    assert b"unpublishable" not in everything(repo)
    assert repo.git("status", "--short").splitlines() == ["?? notes/diary.md", "?? workshop/"]

    again = repo.onward("mirror", "--add", "AGENTS.md").stdout
    assert "--add" not in again
    assert "commit both" not in again
    assert "already up to date" in repo.onward("mirror").stdout


def test_rooms_list_their_pages_and_a_page_names_its_source(shop):
    rooms = {
        room.title: [page.source for page in room.pages] for room in describe_site(find_project(shop)).rooms
    }
    assert rooms == {
        "Home": [],
        "Artifacts": ["artifacts/login-review.md", "artifacts/retry-design.md"],
        "Notes": ["notes/session-note-002-backoff.md", "notes/session-note-001-gateway.md"],
        "Markdowns": list(CHOSEN),
    }
    agents = page(shop, "markdowns/agents.html")
    assert "<code>AGENTS.md</code>" in agents
    assert hashlib.sha256(AGENTS.encode()).hexdigest() in agents
    assert 'href="../artifacts/retry-design.html#backoff"' in agents
    assert 'href="../markdowns/agents.html">the rules' in page(shop, "markdowns/docs-releasing.html")
    assert "The sync rule" in page(shop, "markdowns/index.html")


def test_the_same_sources_give_the_same_bytes_however_and_wherever_they_are_saved(shop, tmp_path):
    other = Folder(tmp_path / "another näme")
    for name, text in PROSE.items():
        other.write(name, "\ufeff" + text.replace("\n", "\r\n"))
    other.write("artifacts/waits.png", png())
    other.onward("mirror", *(word for name in reversed(CHOSEN) for word in ("--add", name)))
    assert contents(other / "workshop") == contents(shop / "workshop")


@pytest.mark.parametrize("line_ends", ["core.autocrlf=false", "core.autocrlf=true"])
def test_a_fresh_clone_checks_and_renders_the_committed_site_with_no_setup(shop, line_ends):
    shop.write(".git/onward/config.toml", f'[mirror]\ntitle = "Shop"\nfiles = {json.dumps(CHOSEN)}\n')
    mirror(project=shop, out="public/site")
    shop.git("rm", "-rq", "workshop")
    shop.commit()
    other = clone(shop, "ci", "-c", line_ends)
    before = snapshot(other)
    assert "public/site matches its sources (8 pages)" in other.onward("mirror", "--check").stdout
    assert snapshot(other) == before
    assert mirror(project=other).written == []


def test_a_site_rendered_before_the_project_became_tracked_still_checks_in_a_clone(shop):
    shop.onward("init", "--tracked", "--no-connect")
    shop.commit()
    assert mirror(project=clone(shop, "ci"), check=True).drift == []


def test_drift_is_a_rule_of_check(shop):
    shop.write("AGENTS.md", "# Changed\n")
    [finding] = shop.json("check", status=1)["findings"]
    assert finding["rule"] == "mirror-drift"
    assert "AGENTS.md has changed" in finding["message"]


def test_clones_follow_each_others_choices(shop):
    other = clone(shop, "other")
    mirror(project=other, add=["PRIVATE.md"], remove=["SOUL.md"])
    other.commit()
    shop.git("pull", "-q", other.path)
    assert mirror(project=shop).written == []

    config = shop / ".git/onward/config.toml"
    config.write_text(config.read_text().replace('"README.md", ', ""))
    assert mirror(project=shop).removed == ["markdowns/readme.html", "markdowns/readme.onward.txt"]
    assert mirror(project=shop).written == []


def test_a_render_settles_a_merge_conflict_and_keeps_both_choices(shop):
    other = clone(shop, "other")
    for folder, name in ((shop, "ONE.md"), (other, "OTHER.md")):
        folder.write(name, f"# {name}\n")
        mirror(project=folder, add=[name])
        folder.commit()
    shop.git("pull", "--no-rebase", other.path, status=1)
    assert mirror(project=shop).pages == 10
    assert b"<<<<<<<" not in everything(shop)


def test_check_names_each_kind_of_drift_and_a_render_ends_it(shop):
    shop.write("AGENTS.md", AGENTS + "More.\n")
    (shop / "workshop/markdowns/readme.html").unlink()
    shop.write("artifacts/new.md", "# New\n")
    (shop / "artifacts/login-review.md").unlink()
    shop.write("workshop/markdowns/soul.html", "mine now")
    shop.write("workshop/assets/onward.css", "")
    shop.write("artifacts/waits.png", png(10))
    expected = {
        ("workshop/markdowns/agents.html", "stale"),
        ("workshop/artifacts/retry-design.html", "stale"),
        ("workshop/markdowns/readme.html", "missing"),
        ("workshop/artifacts/new.html", "missing"),
        ("workshop/artifacts/login-review.html", "orphaned"),
        ("workshop/artifacts/login-review.onward.txt", "orphaned"),
        ("workshop/markdowns/soul.html", "hand-edited"),
        ("workshop/assets/onward.css", "hand-edited"),
    }
    before = snapshot(shop)
    assert drift(shop) == expected
    printed = shop.onward("mirror", "--check", status=1).stdout
    assert all(f"{path} is {kind}" in printed for path, kind in expected)
    assert snapshot(shop) == before

    copy = ".onward/local/replaced/markdowns-soul.html"
    assert copy in shop.onward("mirror").stdout
    assert (shop / copy).read_text() == "mine now"
    assert mirror(project=shop, check=True).drift == []
    assert len(os.listdir(shop / "workshop/media")) == 1


def test_check_fails_where_no_site_was_rendered(repo):
    assert "workshop/index.html is missing" in repo.onward("mirror", "--check", status=1).stdout
    assert drift(repo) == set()
    repo.onward("mirror", "--check", "--add", "README.md", status=2)


def test_check_sees_through_an_edit_that_the_manifest_was_made_to_match(shop):
    shop.write("workshop/markdowns/soul.html", "forged")
    list_in_manifest(shop, ["output", "markdowns/soul.html", hashlib.sha256(b"forged").hexdigest()])
    assert "workshop/markdowns/soul.html" in [entry.path for entry in mirror(project=shop, check=True).drift]
    list_in_manifest(shop, ["about", "pygments", "1.0"])
    assert mirror(project=shop, check=True).drift == [], "another version's bytes are no drift"


def test_the_briefing_mentions_drift_until_the_next_render(project):
    mirror(project=furnish(project), add=CHOSEN)
    project.write("AGENTS.md", AGENTS.replace("\n", "\r\n"))
    assert "mirror" not in start(project)
    project.write("AGENTS.md", "# Changed\n")
    project.write("notes/session-note-003-new.md", "# New\n")
    assert "AGENTS.md, notes/session-note-003-new.md" in start(project, "two")
    mirror(project=project)
    assert "mirror" not in start(project, "three")


@pytest.mark.parametrize("name", ["PRIVATE.md", "artifacts/flow.svg", "notes/session-note-001-gateway.md"])
def test_a_secret_stops_the_render_and_is_named_by_file_and_line(shop, name):
    shop.write(name, f"One\r\n\r\nUse {TOKEN} here\r\n")
    before = snapshot(shop)
    refused = shop.onward("mirror", "--add", "PRIVATE.md", status=1)
    assert f"{name}:3" in refused.stderr
    assert TOKEN not in refused.stderr
    assert snapshot(shop) == before


@needs_links
@pytest.mark.parametrize(
    "name", ["../outside.md", ".git/x.md", ".onward/local/x.md", "link.md", "env.md", "talk.jsonl", "none.md"]
)
def test_only_the_projects_own_markdown_can_be_chosen(repo, name):
    for private in ("../outside.md", ".git/x.md", ".onward/local/x.md", ".env", "talk.jsonl"):
        repo.write(private, "unpublishable")
    (repo / "link.md").symlink_to("../outside.md")
    (repo / "env.md").symlink_to(".env")
    with pytest.raises(OnwardError, match=re.escape(name)):
        mirror(project=repo, add=[name])
    assert not (repo / "workshop").exists()


@needs_links
def test_links_and_images_publish_nothing_private(repo):
    private = ["../outside.png", ".git/x.png", ".onward/local/x.png", "ignored/x.png", ".env", "other.md"]
    for name in [*private, "../away/x.md", "artifacts/draft.md"]:
        repo.write(name, "unpublishable")
    repo.write(".gitignore", "ignored/\ndraft.md\n")
    for number, name in enumerate(private):
        (repo / f"link{number}.png").symlink_to(name)
    (repo / "artifacts/away").symlink_to("../../away")
    (repo / "artifacts/out.md").symlink_to("../../away/x.md")
    addresses = [*private, *(f"link{n}.png" for n in range(6)), "%2e%2e/outside.png", repo / "../outside.png"]
    repo.write("README.md", "".join(f'![a]({to}) [b]({to}) <img src="{to}">\n' for to in addresses))
    assert mirror(project=repo, add=["README.md"]).pages == 1
    assert b"unpublishable" not in everything(repo)
    assert not re.search(r'(href|src)="[^#]', page(repo, "markdowns/readme.html").split("<article")[1])


def test_other_peoples_files_in_the_folder_survive_whatever_the_manifest_says(shop):
    copy = page(shop, "markdowns/soul.html")
    theirs = {"CNAME": "shop", "markdowns/mine.html": copy, "media/a.onward-0.png": "x", "../keep.txt": "x"}
    for name, text in theirs.items():
        shop.write(f"workshop/{name}", text)
        list_in_manifest(shop, ["output", name, hashlib.sha256(text.encode()).hexdigest()])
    list_in_manifest(shop, ["output", "assets/\0", ""], ["output", 1, None], {"a": 1}, ["image", "../x", "y"])
    assert mirror(project=shop, remove=["SOUL.md"]).removed == [
        "markdowns/soul.html",
        "markdowns/soul.onward.txt",
    ]
    assert all((shop / "workshop" / name).read_text("utf-8") == text for name, text in theirs.items())
    assert mirror(project=shop, check=True).drift == []


def test_a_manifest_cannot_choose_a_file_that_the_repository_does_not_hold(shop):
    shop.write("USER.md", "unpublishable")
    list_in_manifest(shop, ["chosen", "USER.md", ""], ["chosen", "../outside.md", ""])
    mirror(project=shop)
    assert b"unpublishable" not in everything(shop)
    list_in_manifest(shop, ["setting", "mirror_artifacts", ".."])
    with pytest.raises(OnwardError, match="outside"):
        mirror(project=shop)


def test_a_file_in_the_way_stops_the_render_before_anything_is_written(repo):
    repo.write("docs/index.html", "theirs")
    before = snapshot(repo)
    with pytest.raises(OnwardError, match=r"index\.html was not written by onward"):
        mirror(project=repo, out="docs", add=["README.md"])
    assert snapshot(repo) == before


@needs_links
@pytest.mark.parametrize("link", ["workshop", "workshop/notes", "workshop/index.html"])
def test_nothing_is_written_through_a_link(repo, tmp_path, link):
    (tmp_path / "away").mkdir()
    (repo / link).parent.mkdir(exist_ok=True)
    (repo / link).symlink_to(tmp_path / "away")
    with pytest.raises(OnwardError):
        mirror(project=repo)
    assert os.listdir(tmp_path / "away") == []


@pytest.mark.parametrize("out", [".", "..", ".git/site", ".onward/site", "README.md"])
def test_the_site_needs_a_folder_of_its_own(repo, out):
    assert "Traceback" not in repo.onward("mirror", "--out", out, status=1).stderr
    repo.onward("mirror")
    assert repo.git("status", "--short") == "?? workshop/"


def test_a_folder_outside_the_project_gets_a_copy_and_is_not_remembered(shop, tmp_path):
    copied = mirror(project=shop, out=str(tmp_path / "copy"))
    assert (copied.first, copied.left_behind) == (False, "")
    assert contents(tmp_path / "copy") == contents(shop / "workshop")
    assert mirror(project=shop).out == "workshop"


def test_moving_the_site_names_the_folder_that_it_leaves(shop):
    assert "workshop/ is no longer updated" in shop.onward("mirror", "--out", "site").stderr
    assert shop.onward("mirror", "--out", "site").stderr == ""


def test_awkward_names_each_get_a_page(tmp_path):
    repo = new_repository(tmp_path / "shop")
    names = ["index.md", "a/b.md", "a-b.md", "a b#c%.md", "設計.md", "_.md", "long" * 60 + ".md"]
    for name in names:
        repo.write(name, "[next](/a%20b%23c%25.md)")
    mirror(project=repo, add=names)
    assert len(os.listdir(repo / "workshop/markdowns")) == 2 * len(names) + 1
    assert 'href="../markdowns/a-b-c.html"' in page(repo, "markdowns/設計.html")
    assert mirror(project=repo / "a", remove=["b.md"]).pages == len(names) - 1


def test_a_chosen_file_that_is_deleted_loses_its_page_until_it_returns(shop):
    (shop / "SOUL.md").unlink()
    assert "--remove SOUL.md" in shop.onward("mirror").stderr
    assert not (shop / "workshop/markdowns/soul.html").exists()
    shop.write("SOUL.md", "Back")
    assert drift(shop) == {("workshop/markdowns/soul.html", "missing")}


def test_a_room_can_have_the_users_own_hero(shop):
    shop.write(".onward/config.toml", '[mirror]\nnotes_hero = "art.png"\n')
    with pytest.raises(OnwardError, match="notes_hero"):
        mirror(project=shop)
    shop.write("art.png", png(1))
    mirror(project=shop)
    address = re.search(r'<img src="(.*?)"', page(shop, "notes/index.html"))[1]
    assert (shop / "workshop/notes" / address).read_bytes() == png(1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("é".encode("utf-16"), "not UTF-8"), (b"x" * (3 << 20), "limit of 2 MiB")],
    ids=range(2),
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(repo, content, cause):
    repo.write("README.md", content)
    with pytest.raises(OnwardError, match=rf"README\.md is .*{cause}"):
        mirror(project=repo, add=["README.md"])


def test_a_briefing_tells_of_changed_sources_and_new_notes(project):
    project.commit("Files", {"README.md": "# Shop\n", ".gitignore": "*-secret.md\n"})
    mirror(project=project, add=["README.md"])
    project.write("README.md", "\ufeff# Shop\r\n")
    project.write("notes/session-note-001-secret.md", "# Ignored\n")
    assert "mirror site" not in project.onward("resume").stdout
    project.write("README.md", "# Store\n")
    project.write("notes/session-note-002-new.md", "# New\n")
    assert "behind README.md, notes/session-note-002-new.md:" in project.onward("resume").stdout
    mirror(project=project)
    assert "mirror site" not in project.onward("resume").stdout


def test_a_clone_checks_a_site_whose_false_secret_was_allowed(shop):
    shop.write("SOUL.md", f"An example: {TOKEN}\n")
    fingerprint = re.search(r'add "(\w+)"', shop.onward("mirror", status=1).stderr)[1]
    with (shop / ".git/onward/config.toml").open("a") as config:
        config.write(f'\n[check]\nallow = ["{fingerprint}"]\n')
    mirror(project=shop)
    shop.commit()
    other = clone(shop, "ci")
    assert mirror(project=other, check=True).drift == []
    other.write("SOUL.md", f"Changed: {TOKEN}\n")
    assert "secret" in other.onward("mirror", "--check", status=1).stderr


def test_mirror_says_what_git_ignores(repo):
    furnish(repo).git("rm", "-rq", "--cached", "notes", "SOUL.md")
    repo.write(".gitignore", "notes/\nSOUL.md\n")
    warned = repo.onward("mirror", "--add", "SOUL.md").stderr
    assert "Git ignores SOUL.md" in warned
    assert "2 session notes that git ignores" in warned
    assert "git ignores" in page(repo, "notes/index.html")


def test_notes_are_listed_by_date_whatever_number_their_branch_gave_them(project):
    for name, day in (("001-first", 1), ("002-main", 2), ("003-main", 3), ("002-merged-k3f9", 4)):
        project.write(f"notes/session-note-{name}.md", f"# {name}\n\n- Created: 2026-03-0{day} 09:00:00Z\n")
    mirror(project=project)
    listed = re.findall(r"2026-03-0(\d) · notes/session-note-(\d+)", page(project, "notes/index.html"))
    assert listed == [("4", "002"), ("3", "003"), ("2", "002"), ("1", "001")]
    assert "merged" in newest_session_note(find_project(project))
