"""Running `save` and `search` without click, which takes longer to load than they do to run.

A command line is plain if it holds only arguments and known options, each followed by its values. Any other
goes to click, which is given the same options: help, completion, `--flag=value` and usage errors.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from onward.cli.output import default_project, enforce_privacy, say_error
from onward.model.errors import OnwardError
from onward.model.record import Record

if TYPE_CHECKING:
    import click


# Each is a module here, with `read_plain(typed)` and `run(given, typed)`.
_VERBS = ("save", "search")


class Option(Record):
    """One of a command's options."""

    flag: str
    name: str
    metavar: str  # a word for each value that it takes
    help: str = ""
    repeats: bool = False
    default: str | int | None = None

    @property
    def words(self) -> int:
        return len(self.metavar.split())

    def for_click(self) -> click.Option:
        import click

        default: dict[str, Any] = {"default": self.default, "show_default": bool(self.default)}
        return click.Option(
            [self.flag, self.name],
            metavar=self.metavar or None,
            help=self.help,
            is_flag=None if self.words else True,  # False would make the value optional
            nargs=self.words or 1,
            multiple=self.repeats,
            **({} if self.default is None else default),
        )


def one(flag: str, metavar: str, help: str = "", name: str = "", default: str | int | None = None) -> Option:
    """An option whose last value counts. With no `metavar` it is a flag."""
    return Option(flag=f"--{flag}", name=name or flag, metavar=metavar, help=help, default=default)


def many(flag: str, metavar: str, help: str, name: str = "") -> Option:
    """An option that may be repeated."""
    return Option(flag=f"--{flag}", name=name or flag, metavar=metavar, help=help, repeats=True)


_SHARED = (one("json", "", name="as_json"), one("project", "DIR"))


def exit_if_plain(words: list[str]) -> None:
    """Run the command line as click would, and exit. Returns if it is not plain."""
    if not words or words[0] not in _VERBS:
        return
    __import__(name := f"{__name__}.{words[0]}")
    verb, typed = sys.modules[name], words[1:]
    if not (given := verb.read_plain(typed)):
        return
    try:
        given["project"] = given["project"] or default_project(words[0], given.get("session") or "")
        verb.run(given, typed)
        enforce_privacy()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # else the flush at exit complains
    except KeyboardInterrupt:
        say_error(OnwardError("Aborted."))
    except (OnwardError, OSError) as error:
        sys.exit(say_error(error))
    else:
        sys.exit(0)
    sys.exit(1)


def read(options: Iterable[Option], typed: list[str]) -> tuple[dict[str, Any], list[str]] | None:
    """The options' values as click would give them, and the arguments. None if the line is not plain."""
    by_flag = {option.flag: option for option in (*options, *_SHARED)}
    given: dict[str, Any] = {
        option.name: () if option.repeats else option.default if option.words else False
        for option in by_flag.values()
    }
    position, arguments = 0, []
    while position < len(typed):
        option, position = by_flag.get(typed[position]), position + 1
        if not option:
            arguments.append(typed[position - 1])
            continue
        values, position = tuple(typed[position : position + option.words]), position + option.words
        value = values[0] if len(values) == 1 else values or True
        given[option.name] = (*given[option.name], value) if option.repeats else value
    is_whole = position == len(typed) and not any(argument.startswith("-") for argument in arguments)
    is_folder = given["project"] is None or os.path.isdir(given["project"])
    return (given, arguments) if is_whole and is_folder else None
