"""Which files a tool call read or edited. It runs after every such call, so it does without `re`."""

import os

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
_COMMAND_KEYS = ("command", "cmd", "patch", "patchText", "input")
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_VIEWERS = {"cat", "head", "tail", "nl", "less", "more", "bat", "tee", "type", "get-content", "gc"}
# Their first operand is a pattern or a script.
_FILTERS = {"sed", "awk", "grep", "rg", "jq"}
_SHELLS = {"sh", "bash", "zsh"}
_MOST_PATHS = 20
_LONGEST_COMMAND = 4000


def paths_in_call(arguments: object) -> list[str]:
    """The files in a tool's arguments, as the agent spelled them. Some may not exist."""
    if isinstance(arguments, str):
        return paths_in_command(arguments)
    if not isinstance(arguments, dict):
        return []
    if named := _first_text(arguments, _PATH_KEYS):
        return [named]
    folder = _first_text(arguments, ("workdir", "dir_path"))
    return [os.path.join(folder, path) for path in paths_in_command(_first_text(arguments, _COMMAND_KEYS))]


def paths_in_command(command: str) -> list[str]:
    """The files that a shell command shows, writes to or patches. Running or listing a file is neither."""
    paths, folder = [], ""
    for path_of_program, *words in _simple_commands(command[:_LONGEST_COMMAND]):
        program = os.path.basename(path_of_program).lower()
        cut = words.index(">") if ">" in words else len(words)
        operands = [word for word in words[:cut] if not word.startswith("-")]
        found = words[cut + 1 : cut + 2]
        if program == "cd" and operands:
            folder = os.path.join(folder, operands[0])
        elif program in _SHELLS and operands:
            found += paths_in_command(operands[0])
        elif program in _VIEWERS or program in _FILTERS:
            found += operands[program in _FILTERS :]
        paths += [os.path.join(folder, path) for path in found if path and not path.isdigit()]
    paths += [os.path.join(folder, path) for path in paths_in_patch(command)]
    return list(dict.fromkeys(paths))[:_MOST_PATHS]


def paths_in_patch(patch: str) -> list[str]:
    """The files of a patch in the `*** Begin Patch` format."""
    lines = patch.splitlines() if "*** Begin Patch" in patch else ()
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]


def _first_text(arguments: dict[str, object], keys: tuple[str, ...]) -> str:
    return next((value for key in keys if isinstance(value := arguments.get(key), str) and value), "")


def _simple_commands(script: str) -> list[list[str]]:
    """The words of each command, up to where a here-document or a patch begins. `>` is a word."""
    commands: list[list[str]] = [[]]
    word = quote = ""
    if (heredoc := script.find("<<")) >= 0:
        script = script[:heredoc] + script[heredoc:].partition("\n")[0]
    for character in script.partition("*** Begin Patch")[0] + "\n":
        if quote:
            word, quote = (word, "") if character == quote else (word + character, quote)
        elif character in "'\"":
            quote = character
        elif character == " " and word.endswith("\\"):
            word = word[:-1] + " "
        elif character in " \t\r\n;|&()<>":
            commands[-1] += [word] if word else []
            word = ""
            if character == ">" and commands[-1][-1:] != [">"]:
                commands[-1].append(">")
            elif character in "\n;|&()":
                commands.append([])
        else:
            word += character
    return [words for words in commands if words]
