"""Secrets that the text's syntax points to: an assigned value, a command's flag, a part of a URL."""

from collections.abc import Iterator, Sequence
from re import Match

from onward.redact import looks
from onward.redact.looks import regex
from onward.redact.verdict import (
    HARMLESS,
    LABELLED,
    LIKELY,
    LITERAL,
    PASSWORD,
    SECRET,
    SPOKEN,
    VAGUE,
    Secret,
    is_secret,
    strength_of,
)

ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_NEXT_FIELD = r"""[;,&][A-Za-z_][\w.-]{0,30}+=(?![=\s"']|$)|&&|\|\||</"""
_QUOTED = r"""(?P<quote>\"{3}(?!")|\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:[^\n\\]|\\.))++)(?P=quote)"""
_BARE = rf"""(?P<bare>(?:[^\s"'`\\”’，。;,&|<]++|(?!{_NEXT_FIELD})[;,&|<]|\\(?![nrt"'\s]))++)"""
# A quoted value, perhaps inside JSON, or else one that runs to the next space or field.
_VALUE = rf"""(?:{_QUOTED}|[“‘]?(?:\\?["'])?{_BARE})"""
READS_A_SECRET = (  # a command that takes one from its standard input
    r"(?:sudo -k?S|(?:sudo )?(?:\w{0,3}passwd|cryptsetup|kinit|su )|"
    r"[^\n|]{0,100}?(?:--pass\w+-(?:stdin|fd)|--with-token|secret (?:put|set|create)|secrets create))"
)
_LONG_MATCH = 120

_TYPE = r"(?: ?: ?[\w&'.\[\]<>|? ]{1,30}?| string|\[\d*\]) "
_OWNER = r"(?: (?:for|of)(?: [\w.@-]{1,30}+){1,3}?)"
_LINKS = {
    "equals": rf"(?:{_TYPE}| FOR \S{{1,80}})?[ \t]{{0,30}}+(?::=|=>|\?=|<-|=(?![=~]))",
    "field": r"""(?:,|\ \{|></?\w{1,9}>)?\s{0,30}+["'<]?(?:[Vv]alue|default)["']? ?[=:>]""",
    "colon": rf"(?: \([\w ]{{1,20}}\)\**|{_OWNER})? {{0,3}}(?::(?!:)-?|：)(?:\*\*|__)?(?: [|>]-?\r?\n)?",
    "fallback": r"""(?:\)? ?(?:\?\?|\|\|)|(?:\)|(?<=\])) or) ?(?=["'])""",  # `env.TOKEN ?? "…"`
    "tag": r">(?=[^\s<]{4,200}+</)",
    "argument": r"""(?:(?<=["']),|\((?=["'])) ?(?=\\?["'])""",
    # Most names stand in ordinary sentences, so these ask for a quote, a digit or a sign at once.
    "words": rf"(?:(?<=')s|{_OWNER}? (?:is now|is|was|(?:set |reset |changed )?to|->?|[→—–|]):?)?"
    r"(?=[ \t]{1,9}+(?:[\"'`]|[A-Za-z*_-]{0,30}+[\d@#$%^&+!]))",
}
_ANY_LINK = "|".join(f"(?P<{link}>{expression})" for link, expression in _LINKS.items())
_SCHEME = r"(?:Basic|Bearer|[Tt]oken|Bot|Api-?Key|SSWS) "
# Bold type, a string's prefix, a header's scheme or a shell variable with a default may open the value.
_OPENING = rf"""(?:\*\*|[bfrNE@](?=["']))?(?:{_SCHEME}|\$\{{\w{{1,60}}:?-)?"""
_ASSIGNMENT = (
    rf"""(?P<name>[\w-]{{2,50}}+)(?:\\?["'`\]*]){{0,3}}+(?:{_ANY_LINK})"""
    rf"(?P<gap>[ \t]{{0,30}}+){_OPENING}{_VALUE}"
)
# Cheap to compile and to run, and enough to pass over most names in sentences, paths and code.
_OTHER_WORD = r"(?:s|e[ds]|ing|words?)(?<!password)\b|iz|board|or|entic|(?<=--- pass)"
_GOES_ON = r"""[.,)/;]|\([^"']| (?!(?:is|was|to|for|of|set|reset|changed|string) )[a-z]{1,15}+[\s,.]"""
_MAY_BE_ASSIGNED = rf"(?!{_OTHER_WORD})(?=[\w-]{{0,48}}+(?!{_GOES_ON}))"
_NAME_CHARACTERS = ALPHANUMERIC + "_-"
_VERBS = (" is ", " was ", " are ", " has ", " fails", " failed", " needs ", " should ", " does ", " still ")

_GLUED = r"(?![ -])" + _VALUE
_NEXT = r" {0,3}+(?!-)" + _VALUE
_APART = r" {1,3}+(?!-)" + _VALUE
_AFTER_USER = r"""[ =]?["']?[^\s:%"']{0,100}+[:%]""" + _VALUE
_MYSQL = "mysql mysqldump mysqladmin mysqlsh mysqlimport mariadb mariadb-dump 7z 7za unrar rar"
_MONGO = "mongo mongosh mongodump mongorestore mongoexport mongoimport"
_LDAP = "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd"

# For each flag: the tools that take a password there (none for all), and how it follows the flag.
_FLAGS: dict[str, Sequence[tuple[str, str]]] = {
    "-p": [
        (f"sshpass {_MYSQL}", _GLUED),
        (f"login sshpass cqlsh cypher-shell useradd rabbitmqadmin unlock-keychain {_MONGO}", _APART),
    ],
    "-P": [
        ("sqlcmd osql bcp isql zip unzip mosquitto_pub mosquitto_sub ipmitool", _NEXT),
        ("ssh-keygen", _APART),
    ],
    "-a": [("redis-cli valkey-cli keydb-cli redis-benchmark", _APART), ("http https xh", _AFTER_USER)],
    "-u": [("curl", _AFTER_USER), ("lftp", r" [^\s,]{1,100}+," + _VALUE)],
    "-U": [("curl smbclient rpcclient", _AFTER_USER)],
    "-w": [(f"add-generic-password add-internet-password {_LDAP}", _APART)],
    "-t": [("doctl", _APART)],
    "-s": [("ldappasswd slappasswd", _APART)],
    "-k": [("enc", _APART)],
    "-N": [("ssh-keygen", _APART)],
    **dict.fromkeys(("-storepass", "-srcstorepass", "-deststorepass", "-keypass"), (("", _APART),)),
    "--user": [("curl", _AFTER_USER)],
    "--proxy-user": [("curl", _AFTER_USER)],
    "--auth": [("http https xh", _AFTER_USER)],
    "--password": [("", _APART)],
    "--passphrase": [("", _APART)],
    "--secret-string": [("", _APART)],
}
_ANY_FLAG = " -(?:" + "|".join(flag[1:] for flag in sorted(_FLAGS, key=len, reverse=True)) + ")"
_REACH = 300
_ARGUMENT = r""" +(?:"[^"\n]{1,60}"|[^\s|;&>]{1,100})"""
_USER = r"""\(["'][^"'\n]{1,60}["'], ?(?=["'])"""
_PASSED = r"""(?:["'][^"'\n]{0,200}["']|[$\w.]{1,40}), ?"""  # an argument of a call
_THIRD = rf"""{_PASSED}{_PASSED}(?=["'])"""
_SECRET_VARIABLE = rf"\w{{0,60}}(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET) +{_VALUE}(?![^\n] ?[a-z])"
# For each tool or function: what stands between its name and the password.
POSITIONAL = {
    "rabbitmqctl ": rf"(?:add_user|change_password|authenticate_user){_ARGUMENT} +",
    "_passwd -": rf"(?:c -)?b(?: -c)?{_ARGUMENT}{_ARGUMENT} +",
    # With -n it takes no file.
    "htpasswd -": rf"(?=[-\w ]{{0,9}}b)\w++(?: -\w+| \d+)*+{_ARGUMENT}(?:{_ARGUMENT})? +",
    "machine ": r"\S{1,100}\s+login \S{1,100}\s+password +",
    "wpa_passphrase": rf"{_ARGUMENT} +",
    "net use": r"(?:r \S{1,60}|(?: \S{1,100}){1,2} /user:\S{1,60}) +",
    "mc alias set": rf"{_ARGUMENT} +http\S{{1,100}}{_ARGUMENT} +",
    "mysqladmin ": r"[^\n]{0,80}?password +",
    "wifi connect": rf"{_ARGUMENT} password +",
    "gh secret set": rf"{_ARGUMENT} +(?:-b|--body)[ =]",
    "config pypi-token": r"\.\S{1,60} +",
    "requirepass ": "",
    "walletpassphrase ": "",
    " pass:": r"(?! )",
    "securestring ": r"""(?:-String )?(?=["'])""",
    "auth": rf"(?:=|enticate|::new)?{_USER}",
    "login(": _USER.removeprefix(r"\("),
    "credential": rf"s?{_USER}",
    "createhmac": _USER,
    "wifi.begin": _USER,
    "bcrypt.hash": r"""(?:Sync|pw)?\(b?(?=["'])""",
    **dict.fromkeys(("getconnection(", "pdo(", "mysqli(", "mysqli_connect("), _THIRD),
    **dict.fromkeys(("plainauth(", "ldap_bind(", "set_password("), _THIRD),
    "jwt.": r"""(?:sign|verify|encode|decode)\((?:\{[^\n]{0,100}?\}|[\w.]{1,40}), ?(?=["'])""",
}

_URL = (
    r"""://(?:[^\s/:\["']{0,100}+:(?!\d{2,5}[/?,)]|\$\{?\w*PORT)(?P<password>[^\s"'`]{1,200}?)@(?![^\s/@]{0,60}@)[\w\[$]"""
    r"|(?P<user>[\w-]{20,200}+)(?::x-oauth-basic|:)?@)"
)
_SAID = r"""(?: (?:for|of|on|to)(?: [\w-]{1,20}){1,4}?)?(?: is:?| was|["']? ?[:=]|\()[\s"'`]{0,4}"""
_SEED_WORDS = r"(?P<code>(?:(?!(?:the|and|for|not|are|was|with) )[a-z]{3,8} ){11,23}[a-z]{3,8})\b"
_DIGITS = rf"{_SAID}(?P<code>\d{{4,8}})(?![\w-]|\.\d)"
_GROUP = r"(?![a-z]{4,}-[a-z]{4,}\b|X{4}|20\d\d-\d\d-)[A-Za-z\d]{4,8}"
_GROUPS = rf"(?P<groups>{_GROUP}(?:(?:-|,? (?=[A-Za-z]*\d)){_GROUP})++)"
# For each hint: what is found there, and its form.
PHRASES = {
    "://": ("password in a URL", _URL),
    "cookie": ("cookie", r"""(?i:cookie)["']?(?::| =| )[ "']{0,3}(?P<jar>[\w.-]{1,60}+=[^\n"'`]++)"""),
    "identified ": ("password", r"(?i:identified (?:with \w{1,40} )?by (?:password )?)" + _VALUE),
    "auth ": ("password", rf"AUTH (?:default )?(?=\S{{8}})(?=\S*\d)(?=\S*[a-z]){_VALUE}(?![^\n])"),  # Redis
    "bearer ": ("token", r"(?i:bearer) +(?P<token>[\w.~+/=-]{6,}+)"),
    "pin": ("PIN", rf"(?<![A-Za-z])(?:PIN|[Pp]in(?= code| is))(?:[ _](?i:code|number))?{_DIGITS}"),
    **dict.fromkeys(("alarm code", "door code", "keypad code"), ("PIN", rf"\w+ \w+{_DIGITS}")),
    "totp": (
        "one-time codes' key",
        rf"(?i:totp)[ _](?i:seed|key|secret){_SAID}(?P<code>[A-Z2-7]{{16,64}})\b",
    ),
    "seed": ("seed phrase", rf"(?i:seed(?:[ _]?(?:phrase|words))?){_SAID}{_SEED_WORDS}"),
    "mnemonic": ("seed phrase", rf"(?i:mnemonic(?:[ _]?phrase)?){_SAID}{_SEED_WORDS}"),
    "recovery": (
        "recovery code",
        rf"(?i:recovery[ _]?(?:phrase|codes?|key)){_SAID}(?:{_SEED_WORDS}|{_GROUPS})",
    ),
    "backup code": ("recovery code", rf"(?i:backup codes?){_SAID}{_GROUPS}"),
    "licen": ("licence key", rf"(?i:licen[cs]e[ _]?(?:key|code)){_SAID}{_GROUPS}"),
    "env ": ("password", rf"(?i:env) +{_SECRET_VARIABLE}"),
    "_param ": ("password", rf"_param +{_SECRET_VARIABLE}"),
    "setx ": ("password", rf"setx +{_SECRET_VARIABLE}"),
    "echo ": ("password", rf"echo (?:-n )?{_VALUE} ?\| ?{READS_A_SECRET}"),
    "printf ": ("password", rf"printf (?:'%s(?:..)?' )?{_VALUE} ?\| ?{READS_A_SECRET}"),
}


def find_assigned(text: str, folded: str, hint: str) -> Iterator[Secret]:
    """Values that directly follow a name with this hint: in code, config, markup, flags, SQL and prose."""
    done = 0
    for name in regex(hint + _MAY_BE_ASSIGNED).finditer(folded):
        if name.start() < done:
            continue
        match = regex(_ASSIGNMENT).match(text, name.start())
        if match:
            done = _resume_after(match)
            secret = _assigned_secret(match)
            if secret:
                yield secret


def assigned_at(text: str, position: int) -> Iterator[Secret]:
    """The value that directly follows the name at this position, if it is a secret."""
    match = regex(_ASSIGNMENT).match(text, position)
    secret = match and _assigned_secret(match)
    if secret:
        yield secret


def _assigned_secret(match: Match[str]) -> Secret | None:
    text = match.string
    given = match["quoted"] or match["bare"]
    if len(given) < 4 or (match["words"] == "" and given[0] == "-"):  # a flag follows the name
        return None
    lead = text[max(match.start() - 60, 0) : match.start()]
    before = lead.rstrip(_NAME_CHARACTERS)
    name = lead[len(before) :] + match["name"]
    strength = strength_of(name, _last_word(before))
    if name in ("pass", "pw", "secret") and before.endswith(("?", "&")):  # in a query it has no other meaning
        strength = PASSWORD
    if strength == HARMLESS or (match["argument"] and not _is_setter(name, before, match)):
        return None
    start, end = _value_span(match)
    scheme = regex(_SCHEME).match(text, start, end)
    if scheme:
        start = scheme.end()
    value, after = text[start:end], text[end : end + 12]
    position = _position(match, name, before, after)
    if name.lower() == "authorization" and len(value) >= 8 and regex(_SCHEME).search(match[0]):
        strength, position = PASSWORD, LITERAL  # nothing else follows a scheme
    elif strength == SECRET and position == LITERAL and _is_chosen(name, value):
        strength = PASSWORD
    elif strength == VAGUE and (before.endswith(("?", "&")) or name.startswith("--")):
        strength = LIKELY
    if not is_secret(value, strength, position):
        return None
    is_password = "pass" in name.lower() or "pw" in name.lower()
    return Secret(name="password" if is_password else "secret", start=start, end=end)


def _last_word(before: str) -> str:
    """The word that one space separates from a name, as "API" in "API key"."""
    if not before.endswith(" "):
        return ""
    return before[:-1].rpartition(" ")[2].rpartition("\n")[2].strip("*")


def _position(match: Match[str], name: str, before: str, after: str) -> int:
    if _is_literal(match, name, before, after):
        return LITERAL
    if match["words"] is not None or after.startswith(_VERBS):
        return SPOKEN
    return LABELLED


def _is_setter(name: str, before: str, match: Match[str]) -> bool:
    """As in `setenv("TOKEN", "…")` or `setPassword("…")`, rather than a list of names or a lookup."""
    if match["argument"].startswith(","):
        opening = before.rstrip(_NAME_CHARACTERS + ".")[:-1].rstrip(" ")
        return opening.endswith(("(", "(\\")) or name.startswith("--")
    return name.lower().startswith(("set", "with", "password"))


def _is_literal(match: Match[str], name: str, before: str, after: str) -> bool:
    if match["words"] is not None:
        is_statement = name.isupper() or name[0] == "-" or before.endswith(("with ", "set ", "encrypted "))
        is_told = match["words"].endswith(("is", "now")) and match["quote"] in ("'", '"')
        return is_told or (is_statement and not match["words"] and (match["quote"] != "`"))
    if match["quote"] == "`":
        return False  # markdown sets names and code in backticks too
    if match["quote"] or match["tag"] or match["field"]:
        return True
    if match["equals"] == "=" and not match["gap"]:
        return name.isupper() or (not after.startswith((",", ")")) and "(" not in match["bare"])
    return _is_setting(match, name, before, after)


def _is_setting(match: Match[str], name: str, before: str, after: str) -> bool:
    """A line of YAML or INI with nothing on it but a name and one word."""
    is_whole_line = before.rstrip(" -")[-1:] in ("", "\n") and after[:1] in ("", "\r", "\n")
    is_word = regex(r"[a-z]{6,}(?<!ed)(?<!ing)").fullmatch(match["bare"])
    is_variable = match["equals"] and before[-1:] == " "  # indented, so rather code than an INI file
    return bool(not is_variable and is_whole_line and is_word and not name.istitle())


def _is_chosen(name: str, value: str) -> bool:
    """People make up the likes of `JWT_SECRET` themselves, just as they do passwords."""
    is_word = len(value) >= 8 and not value.isdigit()
    return name.isupper() and is_word and ("SECRET" in name or value.isalnum())


def find_after_flags(text: str) -> Iterator[Secret]:
    """Passwords behind flags that mean something else to other tools, such as `-p`."""
    for flag in regex(_ANY_FLAG).finditer(text):
        yield from _passwords_after(text, flag.start() + 1, flag[0].lstrip())


def _passwords_after(text: str, position: int, flag: str) -> Iterator[Secret]:
    command = _command_before(text, position, flag)
    given = regex(_NEXT).match(text, position + len(flag), position + _REACH)
    if given and flag in ("-p", "-P", "-w", "-a") and not text[position + 2].islower():
        start, end = _value_span(given)
        value = text[start:end]
        is_odd = looks.is_like_a_password(value) or (flag == "-p" and looks.is_jumble(value))
        if flag == "-p" and " -u " in command and not _runs_one_of(command, _MYSQL.split()):
            is_odd = looks.is_made_up(value)
        if (
            is_odd and regex(r"[^\s/:=]+").fullmatch(value) and is_secret(value, PASSWORD, LITERAL)
        ):  # any tool
            yield Secret(name="password", start=start, end=end)
    for tools, expression in _FLAGS[flag]:
        if tools and not _runs_one_of(command, tools.split()):
            continue
        match = regex(expression).match(text, position + len(flag), position + _REACH)
        if not match:
            continue
        start, end = _value_span(match)
        is_port = regex(r"\d{1,5}(?::\d+)?").fullmatch(text, start, end)
        if not is_port and is_secret(text[start:end], PASSWORD, LITERAL):
            yield Secret(name="password", start=start, end=end)


def _command_before(text: str, position: int, flag: str) -> str:
    """The command so far. A flag that comes a second time belongs to an inner command."""
    command = text[max(position - _REACH, 0) : position].replace("\\\n", " ")
    for boundary in ("\n", "| ", "; ", "&& ", f" {flag} ", "mkdir", "docker run"):
        command = command.rpartition(boundary)[2]
    return command


def _runs_one_of(command: str, tools: list[str]) -> bool:
    if not any(tool in command for tool in tools):
        return False
    programs = [word.rpartition("/")[2].lstrip("`\"'$(") for word in command.split()]
    return any(program in tools for program in programs)


def find_positional(text: str, folded: str, tool: str) -> Iterator[Secret]:
    """Passwords that a tool or a function takes at a fixed place, whatever they look like."""
    for match in matches_at(tool, f".{{{len(tool)}}}{POSITIONAL[tool]}(?![-/|>]){_VALUE}", text, folded):
        start, end = _value_span(match)
        is_last = regex(r"""["'`]? {0,9}(?:$|[\n;&|>]| [-/])|["'][,)]""").match(text, end)
        if (is_last or looks.is_made_up(text[start:end])) and is_secret(text[start:end], PASSWORD, LITERAL):
            yield Secret(name="password", start=start, end=end)


def find_in_phrases(text: str, folded: str, hint: str) -> Iterator[Secret]:
    """Secrets that a fixed form gives away: URLs, cookies, SQL and pipes."""
    name, expression = PHRASES[hint]
    for match in matches_at(hint, expression, text, folded):
        strength = LIKELY if match.lastgroup in ("jar", "user") else PASSWORD
        if match.lastgroup in ("code", "groups"):  # the form says it all
            yield Secret(name=name, start=match.start(match.lastgroup), end=match.end(match.lastgroup))
            continue
        if match.lastgroup == "token":
            token = match["token"].rstrip(".")
            if _is_bearer_token(token):
                yield Secret(name=name, start=match.start("token"), end=match.start("token") + len(token))
            continue
        for start, end in _values_in_phrase(match):
            if is_secret(text[start:end], strength, LITERAL):
                yield Secret(name=name, start=start, end=end)


def _is_bearer_token(word: str) -> bool:
    """In a sentence, "bearer" is followed by an ordinary word, a placeholder or a standard's name."""
    if looks.is_stand_in(word) or looks.is_location(word) or looks.is_documented_example(word):
        return False
    is_term = looks.is_term(word) and not regex(r"[a-z]\d+[a-z]|[A-Za-z]\d{3}|\d{3}[a-z]").search(word)
    is_standard = regex(r"(?i)rfc|oauth|[hre]s\d|base64|sha\d").match(word)
    return looks.is_jumble(word) or (looks.is_made_up(word) and not is_term and not is_standard)


def _values_in_phrase(match: Match[str]) -> list[tuple[int, int]]:
    if match.lastgroup == "jar":
        cookies = regex(r"(?<![\w.-])(?!_g)[\w.-]++=([^\s;\\]+)").finditer(match.string, *match.span("jar"))
        return [cookie.span(1) for cookie in cookies]
    if match.lastgroup in ("quoted", "bare"):
        return [] if _is_prose(match) else [_value_span(match)]
    return [match.span(match.lastgroup or 0)]


def _is_prose(match: Match[str]) -> bool:
    """Unless it is shouted or its value quoted, "identified by" is English rather than SQL."""
    return match[0].startswith(("identified", "Identified")) and match["quote"] not in ("'", '"')


def matches_at(hint: str, expression: str, text: str, folded: str) -> Iterator[Match[str]]:
    """The matches that begin where the hint occurs in the lower-case text."""
    pattern = regex(expression)
    position = folded.find(hint)
    while position >= 0:
        match = pattern.match(text, position)
        if match:
            yield match
        position = folded.find(hint, _resume_after(match) if match else position + 1)


def _resume_after(match: Match[str]) -> int:
    """A short match may hold another. Searching a long one again would be quadratic."""
    return match.end() if match.end() - match.start() > _LONG_MATCH else match.start() + 1


def _value_span(match: Match[str]) -> tuple[int, int]:
    """Where the `_VALUE` of a match is, without its quotes or the punctuation after it."""
    if match["quoted"]:
        return match.span("quoted")
    start = match.start("bare")
    return start, start + len(match["bare"].rstrip(".,;:)]}>").removesuffix("**"))
