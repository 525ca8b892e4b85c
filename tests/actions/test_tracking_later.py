"""Handoffs that were saved for one person are not offered for commit when the project becomes tracked."""

import pytest

from onward.actions.init import init
from onward.actions.save import save


def offered(project):
    return project.git("ls-files", "--others", "--exclude-standard", ".onward/handoffs").split()


@pytest.mark.parametrize("by", ["init", "a teammate's config"])
def test_earlier_handoffs_stay_out_of_git_until_asked_for(project, by):
    earlier = save("For my eyes.", project=project)
    if by == "init":
        assert init(project=project, tracked=True, connect=False).withheld == 1
    else:
        project.write(".onward/config.toml", "tracked = true\n")
    later = save("For the team.", project=project)
    assert offered(project) == [later.path]
    assert init(project=project, connect=False, with_earlier=True).withheld == 0
    assert set(offered(project)) == {earlier.path, later.path}
