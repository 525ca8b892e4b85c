"""Secrets inside an address or a connection string, other than a URL's `user:password@`."""

from collections.abc import Iterator

from onward.redact import looks
from onward.redact.hints import Spelling
from onward.redact.looks import regex
from onward.redact.verdict import LITERAL, PASSWORD, Secret, is_secret

_URL = r"""://(?P<host>[^\s/?#"'`<>]{1,200}+)(?P<path>[^\s?#"'`<>)\\]{0,400}+)"""
_QUERY = r"""[^\s"'`<>)\\]{10,2000}+"""
# Where an address works as a key: it lets whoever has it post, trigger, join, reset or spend.
_CAPABILITY = (
    r"(?i)hook|trigger|ping\b|heartbeat|push\b|notify|/bot|invit|reset|magic|verify|confirm|unsubscribe|private|"
    r"secret|token|/(?:api)?key|rpc|mainnet|testnet|sepolia|infura|alchemy|quiknode|ingest|receiver|/inputs/|"
    r"/(?:integration|deploy)|/catch|/with/|darksky|/forecast/|exchangerate|cronitor|snitch|pipedream|"
    r"rtmp|/ws/|fury\.io|cloudsmith"
)
_UUID_LENGTH = 36
_ONE_TIME_LINK = r"/(?:magic|reset|verify|confirm|invite|activate)[\w-]*$"
_KEY_NAMES = (
    r"[\w-]{0,30}(?:key|token|secret|auth|sig|signature|hmac|ticket|jwt)|(?:access|auth)?_?code"
    r"|appid|app_id|apiid|ak|sk|tk|k|access|sas|session|sid|otp|licen[cs]e"
)
_HARMLESS_PARAMETER = r"(?i).(?:\w*(?:page|sort|cache|public|site|project|issue|idempotency|sync|next)|pub)"

# For each form: a text that it must hold, and its expression.
_ORACLE_LOGIN = r"""\w+/"?([^\s"']{3,100}?)"?@(?![^\s@]{0,100}@)"""
FORMS = {
    "jdbc:oracle:": rf"jdbc:oracle:\w{{1,9}}:{_ORACLE_LOGIN}",
    "sqlplus ": r"""sqlplus (?:-\w+ ){0,3}["']?\w+/([^\s"']{3,100}?)(?:@(?![^\s@]{0,100}@)|["'\s]|$)""",
    "pdp ": rf"(?:ex|im)pdp {_ORACLE_LOGIN}",
    ";password=": r""";(?i:password)=([^;"'\n={$<]{4,60});(?=[\w ]{1,30}=)""",
    ";pwd={": r""";(?i:pwd)=\{(?![{$]|\w*(?i:pass|pwd)|\d\})((?:[^}\n]|\}\}){4,60})\}(?:;|$|["'])""",
    "proxy": r""":(?<=\.\w:|\w\w:)\d{4,5}:[A-Za-z][\w-]{1,60}:(?=\S{0,60}\d)([^\s"'`:]{6,100}+)(?!:)""",
}
# These end in a mark, and are read backwards from it.
_BEFORE_HOST = r"""(?<![\w/:.@+-])[A-Za-z][\w.-]{0,40}(?P<sign>[:/])(?P<value>[^\s"'`/:]{4,80})$"""
_HOST = r"@(?:(?P<driver>(?:tcp|unix)?\()|(?://)?[A-Za-z\d][\w.-]*+(?<!sha256)(?![\w@]))"
_AFTER_USER = r"""[?&](?:u|user|username|login)=[^\s&]{1,60}&p=(?=[^\s&\d]{3,60}\d)([^\s&#"']{6,60})"""
_PGPASS = r""":(?:[56]\d{3}|\*):[\w*-]{1,60}:[\w.@*-]{1,60}:([^\s"'`]{4,100})"""


def find_in_addresses(text: str, spelling: Spelling) -> Iterator[Secret]:
    """Keys in a URL's path or query, and passwords in the connection strings that are no URLs."""
    spans: list[tuple[int, int]] = []
    if "://" in text:
        spans += _in_paths(text)
    for mark in "?#&":  # a signature is often pasted without its address
        if mark in text:
            spans += _in_queries(text, mark)
    if "@" in text:
        spans += _before_hosts(text)
    for hint in spelling.hints:
        if hint in FORMS:
            spans += _passwords(FORMS[hint], text)
    if "432:" in text or "*:" in text or b"pgpass" in spelling.words:
        spans += _passwords(_PGPASS, text)
    if b"p" in spelling.words and "&p=" in text:
        spans += _passwords(_AFTER_USER, text)
    for start, end in spans:
        yield Secret(name="secret in an address", start=start, end=end)


def _in_queries(text: str, mark: str) -> Iterator[tuple[int, int]]:
    for query in regex(f"[{mark}]{_QUERY}").finditer(text):
        opens_an_account = regex(_ONE_TIME_LINK).search(text, max(query.start() - 20, 0), query.start())
        names = r"\w+" if opens_an_account else _KEY_NAMES
        for parameter in regex(rf"[?&#;](?i:{names})=([\w.~%+/=:-]{{8,}})").finditer(text, *query.span()):
            value = parameter[1].rstrip(".:")
            if _is_key(value) and not regex(_HARMLESS_PARAMETER).match(parameter[0]):
                yield parameter.start(1), parameter.start(1) + len(value)


def _in_paths(text: str) -> Iterator[tuple[int, int]]:
    for url in regex(_URL).finditer(text):
        for part in regex(r"[\w=@-]{10,}").finditer(text, *url.span("path")):
            lead = text[max(url.start() - 5, 0) : part.start() + 8]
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
            is_after_version = regex(r"/v\d/.{8}$").search(lead)
            is_before_its_use = text.startswith(("/announce", "/private/"), part.end())
            if is_after_version or is_before_its_use or regex(_CAPABILITY).search(lead):
                yield part.span()


def _is_key(value: str) -> bool:
    if looks.is_documented_example(value) or looks.is_public_id(value):
        return False
    is_hex = bool(regex(r"(?=.*\d)(?=.*[a-f])[\da-f]{12,}").fullmatch(value))
    is_grouped = bool(regex(r"(?=.*\d.*\d)(?=.*[G-Zg-z])\w{4,5}(?:-\w{4,5}){3,}").fullmatch(value))
    return (
        is_hex
        or (is_grouped and looks.is_scrambled(value))
        or looks.holds_random(value)
        or looks.is_jumble(value)
    )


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
