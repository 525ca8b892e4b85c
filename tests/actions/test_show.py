import shutil

from onward.actions.save import save
from onward.model.ids import short
from tests.past import found
from tests.team import Team


def test_a_handoff_that_only_the_index_holds_can_be_read(tmp_path):
    team = Team(tmp_path)
    saved = save("The walrus needs a bigger pool.", project=(clone := team.clone("shop"))).handoff.id
    assert found("walrus", clone) == [saved]
    shutil.rmtree(clone.path)
    clone = team.clone("shop")
    assert "bigger pool" in clone.onward("show", short(saved)).stdout
