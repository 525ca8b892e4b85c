"""How much a name such as `DB_PASSWORD_PROD`, `apiKey` or "design token" says about its value."""

from functools import lru_cache

from onward.model.text import word_set
from onward.redact.looks import words_of

# From weakest to strongest, with what each takes for a secret.
HARMLESS = 0  # nothing
VAGUE = 1  # a random value that is no hash or UUID
LIKELY = 2  # any random value
SECRET = 3  # also a short jumble
PASSWORD = 4  # also what a person would make up

_NOUNS = {
    PASSWORD: "password passwd passphrase passcode passwort pwd requirepass masterauth "
    "sshpass storepass keypass",
    SECRET: "secret token apikey authkey accesskey secretkey privatekey privkey masterkey appkey pass pw psk",
    LIKELY: "credential credentials creds authorization bearer pat pepper passe senha kennwort contrase",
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
_VERBS = word_set("show hide forgot forgotten change reset enter use has is allow enable require invalid")
_STAGES = word_set("prod production staging stage dev test qa live local old new value base plain raw")


@lru_cache(maxsize=1024)
def strength_of(name: str, word_before: str = "") -> int:
    """The word before counts where the name is one word of a label, as in "API key"."""
    words = words_of(name)
    for index in reversed(range(len(words))):
        if noun := noun_of(words[index]):
            kind = words[index - 1] if index else word_before.lower()
            strength = _qualified(noun, kind, is_compound=index > 0)
            return _with_suffix(strength, words[index + 1 :])
    return HARMLESS


def noun_of(word: str) -> str:
    """The word for a secret that this is or ends with, if any."""
    if word in _STRENGTHS:
        return word
    return next(filter(word.endswith, _ENDINGS)) if word.endswith(_ENDINGS) else ""


def _qualified(noun: str, kind: str, *, is_compound: bool) -> int:
    if kind in _HARMLESS_KINDS.get(noun.removesuffix("s") if noun != "pass" else noun, "").split():
        return HARMLESS
    if noun == "key" and kind in _SECRET_KEYS:
        return SECRET
    if kind in _VERBS and is_compound:
        return min(_STRENGTHS[noun], SECRET)
    if is_compound and noun in ("key", "auth", "salt"):
        return LIKELY
    return PASSWORD if is_compound and noun in ("pass", "pw") else _STRENGTHS[noun]


def _with_suffix(strength: int, suffix: list[str]) -> int:
    if not ABOUT.isdisjoint(suffix):
        return HARMLESS
    if all(word in _STAGES or word.isdigit() for word in suffix):
        return strength
    return strength - 1 if strength >= SECRET else strength
