"""Passwords behind flags that mean something else to other tools, such as `-p`."""

from __future__ import annotations

from collections.abc import Iterator

from onward.redact import Finding, names, verdict
from onward.redact.patterns import COMPILED, VALUE, value_span

_GLUED = r"(?![ -])" + VALUE
_NEXT = r" {0,3}+(?!-)" + VALUE
_APART = r" {1,3}+(?!-)" + VALUE
_AFTER_USER = r"""[ =]?["']?[^\s:%"']{0,100}+[:%]""" + VALUE
_LAST = r"[A-Za-z]{0,4}(?: -\w+){0,3}(?: [^\s|;&>]{1,200}+){1,2} (?![|;&>])" + VALUE
_MYSQL = "mysql mysqldump mysqladmin mysqlsh mysqlimport mariadb mariadb-dump 7z 7za unrar rar"
_MONGO = "mongo mongosh mongodump mongorestore mongoexport mongoimport"
_LDAP = "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami"

# For each flag: the tools that take a password there (none for all), and how it follows the flag.
_FLAGS = {
    "-p": [(_MYSQL, _GLUED), (f"login sshpass cqlsh cypher-shell useradd rabbitmqadmin {_MONGO}", _APART)],
    "-P": [
        ("sqlcmd osql bcp isql zip unzip mosquitto_pub mosquitto_sub ipmitool", _NEXT),
        ("ssh-keygen", _APART),
    ],
    "-a": [("redis-cli valkey-cli keydb-cli redis-benchmark", _APART), ("http https xh", _AFTER_USER)],
    "-u": [("curl", _AFTER_USER), ("lftp", r" [^\s,]{1,100}+," + VALUE)],
    "-U": [("curl smbclient rpcclient", _AFTER_USER)],
    "-w": [(f"add-generic-password add-internet-password {_LDAP}", _APART)],
    "-t": [("doctl", _APART)],
    "-k": [("enc", _APART)],
    "-N": [("ssh-keygen", _APART)],
    "-b": [("htpasswd", _LAST)],
    "--user": [("curl", _AFTER_USER)],
    "--proxy-user": [("curl", _AFTER_USER)],
    "--auth": [("http https xh", _AFTER_USER)],
    "--password": [("", _APART)],
    "--passphrase": [("", _APART)],
}
_ALL_FLAGS = tuple(_FLAGS)
_REACH = 300


def find(text: str) -> Iterator[Finding]:
    position = 0
    while position := text.find(" -", position) + 1:  # most dashes open no such flag, and need no `re`
        if text.startswith(_ALL_FLAGS, position):
            flag = next(flag for flag in _FLAGS if text.startswith(flag, position))
            yield from _passwords(text, position, flag)


def _passwords(text: str, position: int, flag: str) -> Iterator[Finding]:
    command = _command_before(text, position, flag)
    for tools, expression in _FLAGS[flag]:
        is_known = not tools or _runs_one_of(command, tools.split())
        if is_known and (match := COMPILED[expression].match(text, position + len(flag), position + _REACH)):
            start, end = value_span(match)
            is_port = COMPILED[r"\d{1,5}(?::\d+)?"].fullmatch(text, start, end)
            if not is_port and verdict.is_secret(text[start:end], names.PASSWORD, verdict.LITERAL):
                yield start, end, "password"


def _command_before(text: str, position: int, flag: str) -> str:
    """The command so far. A flag that comes a second time belongs to an inner command."""
    command = text[max(position - _REACH, 0) : position].replace("\\\n", " ")
    for boundary in ("\n", "| ", "; ", "&& ", f" {flag} ", "mkdir", "docker run"):
        command = command.rpartition(boundary)[2]
    return command


def _runs_one_of(command: str, tools: list[str]) -> bool:
    words = (word.rpartition("/")[2].lstrip("`\"'$(") for word in command.split())
    return any(map(command.__contains__, tools)) and any(word in tools for word in words)
