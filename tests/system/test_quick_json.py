import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.system import quick_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(VALUES)
def test_it_agrees_with_the_json_package(value):
    assert quick_json.dumps(value) == json.dumps(value)
    assert quick_json.loads(f" {json.dumps(value, ensure_ascii=False)}\n".encode()) == value


@pytest.mark.parametrize("text", ["", "{", "[1] 2", '"\n"'])
def test_bad_text_gets_the_usual_error(text):
    with pytest.raises(json.JSONDecodeError):
        quick_json.loads(text)
