"""Secrets inside an address or a connection string, other than a URL's `user:password@`."""

from collections.abc import Iterator

from onward.redact import looks
from onward.redact.cues import Spelling
from onward.redact.looks import regex
from onward.redact.verdict import LITERAL, PASSWORD, Secret, is_secret

_URL = r"""://(?P<host>[^\s/?#"'`<>]{1,200}+)(?P<path>[^\s?#"'`<>)\\]{0,400}+)(?P<query>[^\s"'`<>)\\]{0,2000}+)"""
# Where an address works as a key: it lets whoever has it post, trigger, join, reset or spend.
_CAPABILITY = (
    r"(?i)hook|trigger|ping\b|heartbeat|push\b|notify|/bot|invit|reset|magic|verify|confirm|unsubscribe|private|"
    r"secret|token|/(?:api)?key|rpc|mainnet|testnet|sepolia|infura|alchemy|quiknode|ingest|receiver|/inputs/|"
    r"/(?:integration|deploy)|/catch|/with/|darksky|/forecast/|exchangerate|cronitor|snitch|pipedream"
)
_UUID_LENGTH = 36
_KEY_PARAMETER = (
    r"(?i)[?&#;](?:[\w-]{0,30}(?:key|token|secret|auth|sig|signature|hmac|ticket|jwt)"
    r"|code|appid|app_id|apiid|ak|sk|tk|k|access|sas|session|sid|otp)=([\w.~%+/=:-]{8,})"
)
_HARMLESS_PARAMETER = r"(?i).(?:\w*(?:page|sort|cache|public|site|project|issue|idempotency|sync|next)|pub)"

# For each form: a text that it must hold, and its expression.
_ORACLE_LOGIN = r"""\w+/"?([^\s"']{3,100}?)"?@(?![^\s@]{0,100}@)"""
_FORMS = {
    "jdbc:oracle:": rf"jdbc:oracle:\w{{1,9}}:{_ORACLE_LOGIN}",
    "sqlplus ": r"""sqlplus (?:-\w+ ){0,3}["']?\w+/([^\s"']{3,100}?)(?:@(?![^\s@]{0,100}@)|["'\s]|$)""",
    "pdp ": rf"(?:ex|im)pdp {_ORACLE_LOGIN}",
    ";password=": r""";(?i:password)=([^;"'\n={$<]{4,60});(?=[\w ]{1,30}=)""",
}
# These end in a mark, and are read backwards from it.
_BEFORE_HOST = r"""(?<![\w/:.@+-])[A-Za-z][\w.-]{0,40}(?P<sign>[:/])(?P<value>[^\s"'`/:]{4,80})$"""
_HOST = r"@(?:(?P<driver>(?:tcp|unix)?\()|(?://)?[A-Za-z\d][\w.-]*+(?<!sha256)(?![\w@]))"
_PGPASS = r""":(?:[56]\d{3}|\*):[\w*-]{1,60}:[\w.@*-]{1,60}:([^\s"'`]{4,100})"""


def find_in_addresses(text: str, spelling: Spelling) -> Iterator[Secret]:
    """Keys in a URL's path or query, and passwords in the connection strings that are no URLs."""
    spans: list[tuple[int, int]] = []
    if "://" in text:
        spans += _in_urls(text)
    if "@" in text:
        spans += _before_hosts(text)
    for hint in spelling.present(_FORMS):
        spans += _passwords(_FORMS[hint], text)
    if "432:" in text or "*:" in text or b"pgpass" in spelling.words:
        spans += _passwords(_PGPASS, text)
    for start, end in spans:
        yield Secret(name="secret in an address", start=start, end=end)


def _in_urls(text: str) -> Iterator[tuple[int, int]]:
    for url in regex(_URL).finditer(text):
        for parameter in regex(_KEY_PARAMETER).finditer(text, *url.span("query")):
            value = parameter[1].rstrip(".:")
            if _is_key(value) and not regex(_HARMLESS_PARAMETER).match(parameter[0]):
                yield parameter.start(1), parameter.start(1) + len(value)
        for part in regex(r"[\w=@-]{12,}").finditer(text, *url.span("path")):
            lead = text[url.start() : part.start() + 8]
            is_code = regex(r"/(?:commits?|blob|tree|raw|compare|tx|address|block|runs?|docs?)/").search(lead)
            is_listed = regex(r"/v\d/(?:(?:web)?hooks/)?$").search(text, url.start(), part.start())
            if (
                is_code
                or (is_listed and len(part[0]) == _UUID_LENGTH)
                or not _is_key(part[0])
                or _is_slug(part[0])
            ):
                continue
            # No resource is named directly after an API's version.
            if regex(_CAPABILITY).search(lead) or regex(r"/v\d/.{8}$").search(lead):
                yield part.span()


def _is_key(value: str) -> bool:
    if looks.is_documented_example(value) or looks.is_public_id(value):
        return False
    is_hex = bool(regex(r"(?=.*\d)(?=.*[a-f])[\da-f]{12,}").fullmatch(value))
    return is_hex or looks.holds_random(value) or looks.is_jumble(value)


def _is_slug(value: str) -> bool:
    """A page's title, perhaps with its id."""
    return bool(regex(r"(?:[A-Za-z][a-z]{2,}-){2}").match(value)) and not looks.is_hash_or_uuid(value)


def _before_hosts(text: str) -> Iterator[tuple[int, int]]:
    """`user:password@host` with no scheme, as Go's drivers take it, and Oracle's `user/password@host`."""
    for host in regex(_HOST).finditer(text):
        login = regex(_BEFORE_HOST).search(text, max(host.start() - 120, 0), host.start())
        if not login:
            continue
        value = login["value"]
        is_odd = looks.is_like_a_password(value) or looks.is_jumble(value)
        is_weak = login["sign"] == ":" and looks.is_word_and_number(value, digits=1)
        is_mail = login[0].startswith(("mailto", "user:", "sip:", "acct:", "serviceAccount", "npm:"))
        if (host["driver"] or is_odd or (is_weak and not is_mail)) and is_secret(value, PASSWORD, LITERAL):
            yield login.span("value")


def _passwords(expression: str, text: str) -> Iterator[tuple[int, int]]:
    for match in regex(expression).finditer(text):
        if is_secret(match[1], PASSWORD, LITERAL):
            yield match.span(1)
