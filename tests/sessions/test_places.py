import json

import pytest

from onward.actions.pickup import pickup
from onward.erase import erase_private
from tests.making import start
from tests.support import Folder
from tests.transcripts import Claude


@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_a_session_that_goes_on_to_an_excluded_folder_is_dropped(project, home, tmp_path, is_excluded_first):
    def exclude(*folders):
        Folder(home).write(".config/onward/config.toml", f"exclude = {json.dumps(list(map(str, folders)))}")

    session = Claude(project.path).asks("Port the zanzibar importer").edits("importer.py")
    assert "zanzibar" in start(project, "one")
    exclude(*[tmp_path / "client"] * is_excluded_first)
    session.asks("Look at theirs", cwd=str(tmp_path / "client")).edits("importer.py")
    assert ("zanzibar" in start(project, "two")) != is_excluded_first
    exclude(tmp_path / "client")
    assert "zanzibar" not in start(project, "three")
    erase_private()
    assert not any(b"zanzibar" in path.read_bytes() for path in (project / ".git/onward/digests").iterdir())
    exclude()
    assert "zanzibar" in start(project, "four")


def test_a_session_is_picked_up_where_its_project_is_now(project, tmp_path):
    session = Claude(Folder(project / "api").path).asks("Port the importer").edits("importer.py")
    start(project)
    store = project.path.rename(tmp_path / "store")
    assert pickup(session.id, project=store).folder == str(store / "api")
