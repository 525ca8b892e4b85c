import copy

import pytest

from onward.model.handoff import Item
from onward.model.record import Record, fields, replace


def test_an_unknown_field_is_refused():
    with pytest.raises(TypeError, match="stauts"):
        Item(kind="task", name="Deploy", stauts="done")
    with pytest.raises(TypeError, match="detial"):
        replace(Item(kind="task", name="Deploy"), detial="")


def test_a_field_without_a_default_is_needed():
    with pytest.raises(TypeError, match="Item needs the field 'name'"):
        Item(kind="task")


def test_records_are_equal_when_their_fields_are():
    item = Item(kind="task", name="Deploy")
    assert item == Item(kind="task", name="Deploy", status="") == copy.deepcopy(item)
    assert item != replace(item, status="done")
    assert item != fields(item)


def test_a_subclass_has_its_parents_fields_first():
    class Words(Record):
        target: str
        text: str

    class Signed(Words):
        by: str = ""

    assert list(fields(Signed(target="t1", text="Ship"))) == ["target", "text", "by"]
