"""After any use and in any layout, a forgotten text is gone from the disk, or `forget` names where it is."""

import random
from contextlib import suppress

import pytest

from onward.actions.close import close
from onward.actions.edit import edit
from onward.actions.forget import forget
from onward.actions.init import init
from onward.actions.mirror import mirror
from onward.actions.note import note
from onward.actions.save import save
from onward.actions.undo import undo
from onward.model.errors import OnwardError
from tests.actions.test_forget import start_session
from tests.past import Transcript, found
from tests.support import Folder, new_repository
from tests.team import add_work_tree, files_holding

SECRET = "We fly to zanzibar & back."
LAYOUTS = ("linked", "separate git folder", "submodule", "bare", "moved")


def work_trees(tmp_path, layout):
    main = new_repository(tmp_path / "shop")
    if layout == "separate git folder":
        main.git("init", "-q", "--separate-git-dir", tmp_path / "shop.git")
    elif layout == "submodule":
        outer = new_repository(tmp_path / "outer")
        outer.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", main.path, "inner")
        main = Folder(outer / "inner")
    elif layout == "bare":
        main.git("clone", "-q", "--bare", main.path, tmp_path / "bare.git")
        main = add_work_tree(Folder(tmp_path / "bare.git"), "first")
    init(project=main, connect=False)
    return [main, add_work_tree(main, "linked")]


@pytest.mark.parametrize("seed", range(10))
def test_the_text_is_gone_or_each_place_is_named(tmp_path, home, seed):
    chance, layout = random.Random(seed), LAYOUTS[seed % len(LAYOUTS)]
    trees = work_trees(tmp_path, layout)
    saved = save(SECRET, project=chance.choice(trees), constraints=["Never mention zanzibar"]).handoff.id
    quoting = Transcript(trees[0])
    steps = [
        lambda tree: save("Harmless.", project=tree, agent=f"role{chance.random()}"),
        lambda tree: save(f"{SECRET} Again.", project=tree, agent="echo"),
        lambda tree: close(saved, project=tree),
        lambda tree: edit(saved, f"{SECRET} Soon.", project=tree),
        lambda tree: undo(project=tree),
        lambda tree: note("The story", body=SECRET, project=tree),
        lambda tree: mirror(project=tree),
        lambda tree: found("fly", tree),
        lambda tree: start_session(tree, f"s{chance.random()}"),
        lambda tree: quoting.user(f"You wrote: {SECRET}").command("make", error="No"),
    ]
    for step in chance.choices(steps, k=12):
        with suppress(OnwardError):  # such as nothing to undo
            step(chance.choice(trees))
    if layout == "moved":
        moved = trees.pop().path.rename(tmp_path / "moved")

    said = " ".join(forget(saved, project=chance.choice(trees)).still_held)

    left = set(files_holding("zanzibar", *trees, home)) - {quoting.path}
    assert [path for path in left if str(path) not in said] == []
    if layout == "moved":
        assert "shop-linked is not there" in said
        assert moved.exists()


def test_a_session_note_and_the_site_are_named_in_json(project):
    saved = save(SECRET, project=project).handoff.id
    written = note("The story", body=SECRET, project=project).path
    mirror(project=project)
    said = " ".join(project.json("forget", saved)["still_held"])
    assert str(project / written) in said
    assert str(project / "workshop") in said
