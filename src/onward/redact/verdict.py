"""Whether a value is a secret, given the strength of its name and the position that it stands in."""

from onward.redact import looks
from onward.redact.names import HARMLESS, LIKELY, PASSWORD, SECRET, VAGUE

# From the position that says least to the one that says most.
SPOKEN = 0  # after the name in a sentence
LABELLED = 1  # after a colon or an equals sign, where prose or code could stand too
LITERAL = 2  # where nothing but the value itself can stand

_MAX_MADE_UP = 100


def is_secret(value: str, strength: int, position: int) -> bool:
    if strength == HARMLESS or (strength < PASSWORD and len(value) < 20 and value.isalpha()):
        return False
    if looks.is_documented_example(value) or looks.is_location(value):
        return False
    if _is_generated(value, position):
        return strength >= LIKELY or (strength == VAGUE and not looks.is_hash_or_uuid(value))
    if strength < SECRET or not 3 < len(value) <= _MAX_MADE_UP:
        return False
    if looks.is_stand_in(value) or looks.is_sentence(value):
        return False
    return _is_password(value, position) if strength == PASSWORD else _is_short_key(value, position)


def _is_generated(value: str, position: int) -> bool:
    """A random stretch outweighs a harmless prefix, but not the code or the sentence that it is a part of."""
    if value.count(" ") > 1 or value.startswith("[redacted"):
        return False
    if position != LITERAL and looks.is_code(value):
        value = value.partition("(")[0].partition("[")[0]
    return looks.holds_random(value)


def _is_password(value: str, position: int) -> bool:
    if position == LITERAL:
        return not looks.is_reference(value)
    if position == LABELLED and value.isdigit():
        return len(value) >= 6
    is_other = (
        looks.is_code(value) or looks.is_term(value) or (looks.is_name(value) and not value[0].isupper())
    )
    return looks.is_made_up(value) and not is_other and not value.endswith(("Array", "Hash", "String"))


def _is_short_key(value: str, position: int) -> bool:
    if len(value) < 8 or not looks.is_made_up(value) or looks.is_name(value) or looks.is_term(value):
        return False
    if position == LITERAL:
        return True
    is_unlike_a_word = looks.is_scrambled(value) or not value.replace("_", "").isalnum()
    is_plain = position == LABELLED and value.islower() and value.isalnum()
    return not looks.is_code(value) and (is_unlike_a_word or is_plain)
