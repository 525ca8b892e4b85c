"""Redacting a stored handoff, which an older release, a teammate or an editor may have written."""

from functools import lru_cache

from onward.model.handoff import Handoff, Item, Rewording, Row, item_id
from onward.model.ids import kind_of, named_id
from onward.model.record import replace
from onward.redact import redact, redact_detail, redact_name

# Roles and names recur from one handoff to the next.
_redact_role = lru_cache(maxsize=64)(redact)
_redact_name = lru_cache(maxsize=1024)(redact_name)


def redact_handoff(handoff: Handoff) -> Handoff:
    """The handoff without secrets. Its items keep their ids, since later handoffs refer to those."""
    cleaned = {
        "agent": _redact_role(handoff.agent),
        "job": _redact_role(handoff.job),
        "summary": redact(handoff.summary),
        "because": redact(handoff.because),
        "items": [_redact_item(item, handoff.branch) for item in handoff.items],
        "edits": [_redact_edit(edit, handoff.branch) for edit in handoff.edits],
        "rows": [_redact_row(row) for row in handoff.rows],
    }
    return replace(handoff, **{field: value for field, value in cleaned.items() if value})


def _redact_item(item: Item, branch: str) -> Item:
    name = _redact_name(item.name)
    if item.detail:
        item = replace(item, detail=redact_detail(item.detail, item.name))
    if name == item.name:
        return item
    return replace(item, name=name, id=item_id(item, branch))


def _redact_edit(edit: Rewording, branch: str) -> Rewording:
    if kind_of(edit.target) != "item":
        return replace(edit, text=redact(edit.text))
    text = redact_name(edit.text)
    if text == edit.text:
        return edit
    letter = edit.target[:1]
    return replace(
        edit,
        text=text,
        id=edit.id or named_id(letter, edit.text),
        scoped_id=edit.scoped_id or named_id(letter, edit.text, branch),
    )


def _redact_row(row: Row) -> Row:
    return replace(row, agent=redact(row.agent), summary=redact(row.summary))
