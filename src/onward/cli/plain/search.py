"""The options of `onward search`, and running it. `cli/search.py` gives the same to click."""

from __future__ import annotations

from typing import Any

from onward.actions.search import search
from onward.cli import plain
from onward.cli.output import progress_bar, say, say_json, warn
from onward.cli.plain import one
from onward.hosts.registry import HOSTS
from onward.index.display import byline
from onward.index.query import Hit
from onward.index.turns import QUOTE_HEADING
from onward.model.text import count, size
from onward.model.wording import inert

ANSWER_BYTES = 8000
FILTERS = (
    one("all", "", "Cover every project on this machine.", "all_projects"),
    one("host", "HOST", f"Only one of: {', '.join(sorted(HOSTS))}.", default=""),
    one("branch", "NAME", "Only work on this branch.", default=""),
    one("since", "WHEN", "From 2026-03-04, yesterday, or 3d, 12h, 2w ago.", default=""),
    one("until", "WHEN", "Up to and including that day or time.", default=""),
)
OPTIONS = (one("limit", "N", "How many sessions to show.", default=8), *FILTERS)


def read_plain(typed: list[str]) -> dict[str, Any] | None:
    """The values that click would give, if there are only words and whole options."""
    given, words = plain.read(OPTIONS, typed) or ({}, [])
    if not words or not (limit := str(given["limit"])).isdecimal() or len(limit) > 9:
        return None
    return {**given, "words": tuple(words), "limit": int(limit)}


def run(given: dict[str, Any], typed: list[str]) -> None:
    """Search, and say what was found."""
    words, as_json = given.pop("words"), given.pop("as_json")
    # The shell has taken the quotes off a phrase.
    query = " ".join(f'"{word}"' if " " in word and '"' not in word else word for word in words)
    with progress_bar() as progress:
        found = search(query, progress=progress, **given)
    warn(found.notices)
    if as_json:
        say_json(found)
    elif found.results:
        say(results_text(found.results, with_folder=given["all_projects"]))
    else:
        say("Nothing matches." if given["all_projects"] else "Nothing matches in this project. Try --all.")


def results_text(hits: list[Hit], *, with_folder: bool = False) -> str:
    """The hits that fit the answer's size, and how to read more."""
    entries: list[str] = []
    for hit in hits:
        speaker = "" if hit.kind == "handoff" else f"{hit.turn} {hit.role}: "
        entry = f"{byline(hit, with_folder=with_folder)}\n  {speaker}{inert(hit.snippet)}"
        if hit.reply:
            entry += f"\n  {hit.reply_turn} agent: {inert(hit.reply)}"
        if size("\n".join([*entries, entry])) > ANSWER_BYTES:
            break
        entries.append(entry)
    around = "" if hits[0].kind == "handoff" else f" --around {hits[0].turn}"
    left_out = len(hits) - len(entries)
    more = f" ({count(left_out, 'more result')} with --json)" if left_out else ""
    return "\n".join([QUOTE_HEADING, *entries, "", f"  Read more: onward show {hits[0].id}{around}{more}"])
