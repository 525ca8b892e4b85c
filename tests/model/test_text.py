import pytest

from onward.bridges.beads import named_in
from onward.model.text import words_in


@pytest.mark.parametrize("text", ["See Shop-A1b.2.", "(shop-a1b.2)", "shop-a1b.2...then", "done--shop-a1b.2"])
def test_a_bead_id_is_found_in_the_same_way_everywhere(text):
    assert "shop-a1b.2" in words_in(text)
    assert named_in(text) == {"shop-a1b.2"}
