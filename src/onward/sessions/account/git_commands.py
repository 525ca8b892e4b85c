"""What a session did in git, told from its commands and what they printed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from onward.model.transcript import Command
from onward.sessions.account.prose import brief
from onward.sessions.account.shell import TEMPORARY, Step
from onward.system.files import is_within

Deed = tuple[str, str, str]  # an event's kind, text and detail

EVERYTHING = "*"
_REFUSALS = ("nothing to commit", "no changes added", "hook failed", "fatal:", "error:", "script failed")
_SHORT_STATUS = ({"--short"}, {"-s"}, {"-sb"}, {"--porcelain"})
_CONFLICTS = ("CONFLICT (", "rebase in progress", "You have unmerged paths")


def deeds(command: Command, steps: Sequence[Step]) -> Iterator[Deed]:
    """The git events of a command that has ended."""
    output = command.output
    for step in steps:
        if "git" in step[:2]:
            verb, *arguments = _from_verb(step[step.index("git") + 1 :]) or [""]
            if verb in ("checkout", "switch") and (after := output.partition("Switched to ")[2]):
                branch = after.rpartition("Switched to ")[2].partition("'")[2].partition("'")[0]
                yield "branch", brief(branch, 200), ""
            yield from _of_git(verb, [word.strip("\"'").replace("\\", "") for word in arguments], command)
        elif "gh" in step[:2] and "pr" in step[:3] and not command.failed:
            yield from _of_pull_request(step[step.index("pr") + 1 :], output)
    if "working tree clean" in output and "git " in command.text:
        yield "clean", "", ""
    elif _lists_all_changes(command):
        yield "clean", brief(" ".join(filter(None, map(_path_in_status, output.split("\n")))), 5000), ""


def is_in_scratch_folder(script: str, folder: str) -> bool:
    """Whether a script works in a temporary repository, as one that tries something out does."""
    if "git " not in script:
        return False
    tokens = [token.strip("\"';") for token in script[:600].split()]
    places = [place for verb, place in pairwise(tokens) if verb in ("cd", "-C")]
    return ("mktemp -d" in script and bool(places)) or any(
        place.startswith(TEMPORARY) and not (is_within(place, folder) or is_within(folder, place))
        for place in places
    )


def _lists_all_changes(command: Command) -> bool:
    """Whether a command ends on a `git status`, with nothing filtered out or cut."""
    last, output = command.text.rpartition("&&")[2].rpartition(";")[2].split(), command.output
    is_short = last[:2] == ["git", "status"] and set(last[2:]) - {"--branch", "-b"} in _SHORT_STATUS
    is_long = last == ["git", "status"] and "On branch " in output and "\n\t" in output
    return (is_short or is_long) and not command.failed and "…" not in output and "truncated" not in output


def _path_in_status(line: str) -> str:
    if line.startswith("\t"):  # the long form
        return line.rpartition(":  ")[2].strip('"\t ')
    marks, _, path = line.strip().partition(" ")
    return path.strip('" ') if len(marks) <= 2 and not marks.strip("MADRCUT?") else ""


def _from_verb(arguments: list[str]) -> list[str]:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
    return arguments


def _of_git(verb: str, arguments: list[str], command: Command) -> Iterator[Deed]:
    output, names = (
        command.output,
        [word for word in arguments if word and word[0] != "-" and ">" not in word],
    )
    if verb == "add":
        is_broad = not names or any(name == "." or "*" in name or "$" in name for name in names)
        yield "staged", EVERYTHING if is_broad else brief(" ".join(names), 3000), ""
    elif verb == "commit":
        yield from _of_commit(arguments, command)
    elif verb == "push" and not command.failed and "[rejected]" not in output and "fatal:" not in output:
        yield "push", "", ""
    elif verb == "stash":
        action = names[0] if names and arguments[0] == names[0] else "push"
        is_stashed = "Saved working directory" in output or not (
            command.failed or "No local changes" in output
        )
        if action in ("push", "save") and is_stashed:
            yield "stash", "push", ""
        elif action in ("pop", "drop", "apply", "clear") and ("Dropped" in output or not command.failed):
            yield "stash", "pop", ""
    elif verb in ("rebase", "merge", "cherry-pick", "pull"):
        has_stopped = any(sign in output for sign in _CONFLICTS) and "Successfully rebased" not in output
        if has_stopped or not command.failed:
            yield "conflict", verb if has_stopped else "", ""
        if "--continue" in arguments and not has_stopped and not command.failed:
            yield "clean", "", ""


def _of_commit(arguments: list[str], command: Command) -> Iterator[Deed]:
    """Git prints `[main 1a2b3c4] Subject`, unless it was told to be quiet or its output was cut."""
    if any(word == "--all" or (word[:2] in ("-a", "-qa") and len(word) < 5) for word in arguments):
        yield "staged", EVERYTHING, ""
    printed = [found for line in command.output.split("\n") if (found := _printed_commit(line))]
    for branch, commit, subject in printed:
        yield "commit", brief(subject, 100), commit
        yield from [("branch", brief(branch, 200), "")] if branch != "detached" else []
    if not printed and not command.failed and not any(sign in command.output for sign in _REFUSALS):
        yield "commit", brief(_typed_subject(arguments, command.text), 100), ""


def _printed_commit(line: str) -> tuple[str, str, str] | None:
    inside, bracket, subject = line[1:].partition("] ")
    parts = inside.split()
    is_commit = line[:1] == "[" and bracket and len(parts) > 1 and 7 <= len(parts[-1]) <= 40
    return (parts[0], parts[-1], subject) if is_commit and not parts[-1].strip("0123456789abcdef") else None


def _typed_subject(arguments: list[str], text: str) -> str:
    opening = (after := text.partition("commit")[2]).partition("\n")[0]
    if "<<" in opening or opening.rstrip().endswith(("@'", '@"')):  # PowerShell's here-string
        return after.partition("\n")[2].strip().partition("\n")[0]
    pairs = pairwise(arguments)
    return next((word for flag, word in pairs if flag[:1] == "-" and flag[-1] == "m"), "").partition("\n")[0]


def _of_pull_request(arguments: list[str], output: str) -> Iterator[Deed]:
    verb = arguments[0] if arguments else ""
    number = next((word for word in arguments[1:2] if word.isdecimal()), "")
    if not number and verb in ("create", "view", "edit", "comment"):
        number = pull_request_in(output)
    if number:
        yield "pull request", number[:9], verb if verb in ("create", "merge") else ""


def pull_request_in(text: str) -> str:
    """The number of the first pull request whose address is in a text."""
    after = text.partition("/pull/")[2][:9]
    return after[: len(after) - len(after.lstrip("0123456789"))]
