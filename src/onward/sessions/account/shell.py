"""What a shell command ran, where, and which files it wrote."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from itertools import pairwise

from onward.model.text import word_set
from onward.sessions.account.prose import brief
from onward.system.files import is_within

Step = list[str]  # a program and its arguments

TEMPORARY = ("/tmp/", "/private/tmp/", "/var/folders/")
_LONGEST_READ = 6000
_QUOTES_READ = 100
_BREAKS = str.maketrans(dict.fromkeys(";&|\n()", " ; "))
_SCRATCH = (*TEMPORARY, "/dev/", "~")
_UNSPELT = set("$*?{`>")
_LOOKING = word_set("""
    cd ls cat head tail grep rg find fd sed awk wc echo printf which test [ diff sort stat pwd nl true tee jq
    set export source sleep for do done if then fi else while cut tr uniq xargs { }
""")
_RUNNERS = word_set("""
    sudo time env timeout npx bunx uv uvx poetry pnpm npm yarn bun run exec python python3 -m bash sh -c rtk
    mise make just bundle rake pdm hatch pipenv corepack fnm nvm volta asdf rbenv direnv nix develop devbox
    pixi conda dotenv cross-env doppler xvfb-run nice aube task
""")


def parse(command: str) -> list[Step]:
    """The simple commands of a script."""
    found: list[Step] = [[]]
    for token in _tokens("\n".join(_script_lines(command))):
        if token == ";":
            found.append([])
        elif found[-1] or "=" not in token:
            found[-1].append(token)
    return [step for step in found if step]


def doing(steps: Sequence[Step]) -> list[Step]:
    """The steps that do more than look at things."""
    return [step for step in steps if step[0] not in _LOOKING]


def in_folders(steps: Sequence[Step]) -> Iterator[tuple[str, Step]]:
    """Each step with where the script's own `cd` has led by then. That is empty before any."""
    folder = ""
    for step in steps:
        if step[0] == "cd":
            folder = posixpath.normpath(posixpath.join(folder, step[1].strip("\"'"))) if step[1:] else "~"
        yield folder, step


def changed_files(steps: Sequence[Step], start: str, project: str) -> Iterator[tuple[str, str]]:
    """Each file that a script wrote text to, edited in place or removed, as far as it spells them out."""
    for folder, step in in_folders(steps):
        for name in step[1:] if step[0] == "rm" else _targets_of(step):
            path = posixpath.join(folder, name.strip("\"'"))
            path = path if path.startswith("~") else posixpath.join(start, path)
            is_spelt = ("." in name[1:] or "/" in name) and _UNSPELT.isdisjoint(path)
            if is_spelt and (not path.startswith(_SCRATCH) or (project and is_within(path, project))):
                yield "removed" if step[0] == "rm" else "edit", path


def _targets_of(step: Step) -> list[str]:
    """Another program's redirected output is a log, and so is what `tee` gets through a pipe."""
    if step[0] in ("cat", "echo", "printf"):
        appended = [word.lstrip(">") or after for word, after in pairwise([*step, ""]) if word[0] == ">"]
        return appended[:1]
    arguments = [word for word in step[1:] if word[0] not in "-<>" and word not in ("''", '""')]
    if step[0] == "tee" and any(word.startswith("<<") for word in step):
        return arguments[:1]
    is_in_place = any(word.startswith(("-i", "-Ei", "-pi", "-0pi", "--in-place")) for word in step)
    if step[0] in ("sed", "perl") and is_in_place:
        return arguments[max(step.count("-e"), 1) :]
    return []


def purpose(step: Step) -> str:
    """What a step runs, as "pytest" or "git push"."""
    program, *arguments = from_program(step) or step
    verbs = [word for word in arguments[:2] if word.isalpha()][:1]
    return " ".join([program.rpartition("/")[2], *verbs]).replace("git switch", "git checkout")


def script(command: str) -> str:
    """A command on one line, with its steps still apart."""
    return brief("; ".join(_script_lines(command)), 200)


def _tokens(script: str) -> list[str]:
    """Words, quoted strings, and ";" for whatever parts two commands. `shlex` would cost a hook too much."""
    tokens: list[str] = []
    rest = script.replace(">&", ">").replace("&>", ">")
    for _ in range(_QUOTES_READ):
        start = min((at for at in (rest.find('"'), rest.find("'")) if at >= 0), default=len(rest))
        tokens += rest[:start].translate(_BREAKS).split()
        if start == len(rest):
            break
        end = rest.find(rest[start], start + 1)
        while end > 0 and rest[end - 1 : end + 1] == '\\"':
            end = rest.find('"', end + 1)
        end = end + 1 or len(rest)
        is_joined = start > 0 and rest[start - 1] not in " \t;&|\n()" and tokens
        tokens.append((tokens.pop() if is_joined else "") + rest[start:end])
        rest = rest[end:]
    return tokens


def from_program(step: Step) -> list[str]:
    """A step's words from its program on, without options and whatever only launches it."""
    return [
        word
        for before, word in pairwise(["", *step])
        if not is_runner(word)
        and not (word[0] == "-" or word[0].isdigit() or "=" in word)
        and before not in ("-C", "--filter", "--cwd", "--prefix", "--dir", "--with", "--extra", "--group")
    ]


def is_runner(word: str) -> bool:
    return word.rpartition("/")[2].partition("3.")[0] in _RUNNERS  # as .venv/bin/python3.12


def _script_lines(command: str) -> list[str]:
    """A command's lines, without comments and the text of here-documents."""
    lines: list[str] = []
    terminator = ""
    if len(command) > 2 * _LONGEST_READ and "<<" not in command:
        command = command[:_LONGEST_READ].rpartition(" ")[0]
    for line in map(str.strip, command.replace("\\\n", " ").split("\n")):
        if terminator:
            terminator = "" if line == terminator else terminator
        elif line and not line.startswith("#") and len(lines) < 200:
            lines.append(line if len(line) < _LONGEST_READ else line[:_LONGEST_READ].rpartition(" ")[0])
            opener = line.replace("<<<", "").partition("<<")[2].split()
            terminator = opener[0].strip("-'\"") if opener else ""
    return lines
