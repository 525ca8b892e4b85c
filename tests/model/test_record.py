import pytest

from onward.model.handoff import Item
from onward.model.record import replace


def test_a_misspelt_field_fails_a_test():
    with pytest.raises(TypeError, match="stauts"):
        Item(kind="task", name="Deploy", stauts="done")
    with pytest.raises(TypeError, match="detial"):
        replace(Item(kind="task", name="Deploy"), detial="")
