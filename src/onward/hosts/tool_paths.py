"""Reading the arguments of a tool call: which files it read or edited."""

import os
import shlex
from contextlib import suppress
from typing import Any

PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_notebook")
_COMMAND_KEYS = ("command", "cmd", "patch", "patchText", "input")
_PATCH_HEADERS = ("*** Update File", "*** Add File", "*** Delete File", "*** Move to")
_VIEWERS = {"cat", "head", "tail", "nl", "less", "more", "bat", "tee", "type", "get-content", "gc"}
# Their first operand is a pattern or a script.
_FILTERS = {"sed", "awk", "grep", "rg", "jq"}
_SHELLS = {"sh", "bash", "zsh"}
_SEPARATORS = "\n;|&()"
_PUNCTUATION = _SEPARATORS + "<>"
_MOST_PATHS = 20
_LONGEST_COMMAND = 4000


def text_in(payload: dict[str, Any], *keys: str) -> str:
    """The first of these fields that holds text; empty if none does."""
    for key in keys:
        value = payload.get(key)
        if value and isinstance(value, str):
            return value
    return ""


def paths_in_call(arguments: object) -> list[str]:
    """The files in a tool's arguments, as the agent spelled them. Some may not exist."""
    if isinstance(arguments, str):
        return paths_in_command(arguments)
    if not isinstance(arguments, dict):
        return []
    path = text_in(arguments, *PATH_KEYS)
    if path:
        return [path]
    folder = text_in(arguments, "workdir", "dir_path")
    command = text_in(arguments, *_COMMAND_KEYS)
    return [os.path.join(folder, path) for path in paths_in_command(command)]


def paths_in_command(command: str) -> list[str]:
    """The files that a shell command shows, writes to or patches. Running or listing a file is neither."""
    paths = []
    folder = ""
    for first_word, *words in simple_commands(command[:_LONGEST_COMMAND]):
        program = os.path.basename(first_word).lower()
        redirect = words.index(">") if ">" in words else len(words)
        operands = [word for word in words[:redirect] if not word.startswith("-")]
        found = words[redirect + 1 : redirect + 2]
        if program == "cd" and operands:
            folder = os.path.join(folder, operands[0])
        elif program in _SHELLS and operands:
            found += paths_in_command(operands[0])
        elif program in _VIEWERS:
            found += operands
        elif program in _FILTERS:
            found += operands[1:]
        paths += [os.path.join(folder, path) for path in found if path and not path.isdigit()]
    paths += [os.path.join(folder, path) for path in edits_in_patch(command)]
    return list(dict.fromkeys(paths))[:_MOST_PATHS]


def edits_in_patch(patch: str) -> dict[str, bool]:
    """The files of a patch in the `*** Begin Patch` format, and whether each is deleted."""
    if "*** Begin Patch" not in patch:
        return {}
    edits = {}
    last = ""
    for line in patch.splitlines():
        header, _, path = line.partition(": ")
        if header == "*** Move to" and last:
            edits[last] = True
        if header in _PATCH_HEADERS:
            last = path.strip()
            edits[last] = header == "*** Delete File"
    return edits


def simple_commands(script: str) -> list[list[str]]:
    """The words of each command, up to where a here-document or a patch begins. `>` is a word."""
    before, marker, after = script.partition("<<")
    script = before + marker + after.partition("\n")[0]
    commands: list[list[str]] = [[]]
    for token in _tokens(script.partition("*** Begin Patch")[0]):
        words = commands[-1]
        if not token.strip(_PUNCTUATION):
            if ">" in token:
                words.append(">")
            if any(character in _SEPARATORS for character in token):
                commands.append([])
        elif words and words[-1].endswith("\\"):  # an escaped space
            words[-1] = f"{words[-1][:-1]} {token}"
        else:
            words.append(token)
    return [words for words in commands if words]


def _tokens(script: str) -> list[str]:
    """Words without their quotes, and runs of punctuation."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""  # Windows paths hold backslashes
    tokens = []
    with suppress(ValueError):  # a quote is left open: the words before it still count
        for token in lexer:
            tokens.append(token)
    return tokens
