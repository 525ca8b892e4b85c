"""Judging a value by its name, its position and its look together."""

from functools import lru_cache

from onward.model.record import Record
from onward.model.text import word_set
from onward.redact import looks

# A name's strength, from weakest to strongest, with what each takes for a secret.
HARMLESS = 0  # nothing
VAGUE = 1  # a random value that is no hash or UUID
LIKELY = 2  # any random value
SECRET = 3  # also a short jumble
PASSWORD = 4  # also what a person would make up

# From the position that says least to the one that says most.
SPOKEN = 0  # after the name in a sentence
LABELLED = 1  # after a colon or an equals sign, where prose or code could stand too
LITERAL = 2  # where nothing but the value itself can stand

_MAX_MADE_UP = 100

_NOUNS = {
    PASSWORD: "password passwd passphrase passcode pwd requirepass masterauth "
    "sshpass storepass keypass psk rootpw bindpw apipass dbpass rootpass",
    SECRET: "secret token apikey authkey accesskey secretkey privatekey privkey masterkey appkey pass pw",
    LIKELY: "credential credentials creds authorization bearer pat pepper mnemonic",
    VAGUE: "key auth keys tokens secrets passwords salt",
}
_STRENGTHS = {noun: strength for strength, nouns in _NOUNS.items() for noun in nouns.split()}
_ENDINGS = ("password", "passwd", "secret", "token", "apikey")  # as in PGPASSWORD

_SECRET_KEYS = word_set(
    "api access secret private priv signing encryption decryption master account license licence auth "
    "client app application deploy subscription shared session admin service hmac jwt aes crypto recovery "
    "unseal"
)
_HARMLESS_KINDS = {
    "key": "public pub publishable site host cache partition sort primary foreign row object s3 idempotency "
    "dedupe restore lock routing map hash storage translation project issue query gpg recv "
    "trace unique lookup",
    "token": "design color colour theme page next pagination continuation cursor sync resume cancel "
    "cancellation max min input output eos bos pad stop start end unexpected change idempotency",
    "pass": "first second third next last final single render compiler tests test must should",
}
# After the noun, these make it a fact about the secret.
ABOUT = word_set(
    "id ids name names file path dir url uri endpoint arn ref type kind format length len size count limit "
    "max min ttl expiry expires expiration timeout age hash hashed digest sha fingerprint checksum version "
    "prefix header field label hint placeholder prompt message error policy pattern regex provider method "
    "mode algorithm address usage budget env var stdin command helper commit revision etag uuid"
)
# Before a value, these say that it is something else's id.
OTHER_THINGS = word_set("commit session request trace run build job branch image digest pod user at")
_VERBS = word_set("show hide forgot forgotten change reset enter use has is allow enable require invalid")
_STAGES = word_set("prod production staging stage dev test qa live local old new value base plain raw")


class Secret(Record):
    """Where a text holds a secret."""

    name: str
    start: int
    end: int


def is_secret(value: str, strength: int, position: int) -> bool:
    """Whether a value is a secret, given the strength of its name and the position that it stands in."""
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
    if strength == PASSWORD:
        return _is_password(value, position)
    return _is_short_key(value, position)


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
    if looks.is_code(value) or looks.is_term(value):
        return False
    if looks.is_name(value) and not value[0].isupper():
        return False
    return looks.is_made_up(value) and not value.endswith(("Array", "Hash", "String"))


def _is_short_key(value: str, position: int) -> bool:
    if len(value) < 8 or not looks.is_made_up(value) or looks.is_name(value) or looks.is_term(value):
        return False
    if position == LITERAL:
        return True
    is_unlike_a_word = looks.is_scrambled(value) or not value.replace("_", "").isalnum()
    is_plain = position == LABELLED and value.islower() and value.isalnum()
    return not looks.is_code(value) and (is_unlike_a_word or is_plain)


@lru_cache(maxsize=1024)
def strength_of(name: str, word_before: str = "") -> int:
    """How much a name such as `DB_PASSWORD_PROD`, `apiKey` or "design token" says about its value.

    The word before counts where the name is one word of a label, as in "API key".
    """
    words = looks.words_of(name)
    for index in reversed(range(len(words))):
        noun = _noun_of(words[index])
        if noun:
            kind = words[index - 1] if index else word_before.lower()
            strength = _qualified(noun, kind, is_compound=index > 0)
            return _with_suffix(strength, words[index + 1 :])
    return HARMLESS


def _noun_of(word: str) -> str:
    """The word for a secret that this is or ends with, if any."""
    if word in _STRENGTHS:
        return word
    for ending in _ENDINGS:
        if word.endswith(ending):
            return ending
    return ""


def _qualified(noun: str, kind: str, *, is_compound: bool) -> int:
    singular = noun if noun == "pass" else noun.removesuffix("s")
    if kind in _HARMLESS_KINDS.get(singular, "").split():
        return HARMLESS
    if noun == "key" and kind in _SECRET_KEYS:
        return SECRET
    if kind in _VERBS and is_compound:
        return min(_STRENGTHS[noun], SECRET)
    if is_compound and noun in ("key", "auth", "salt"):
        return LIKELY
    if is_compound and noun in ("pass", "pw"):
        return PASSWORD
    return _STRENGTHS[noun]


def _with_suffix(strength: int, suffix: list[str]) -> int:
    if not ABOUT.isdisjoint(suffix):
        return HARMLESS
    if all(word in _STAGES or word.isdigit() for word in suffix):
        return strength
    return strength - 1 if strength >= SECRET else strength
