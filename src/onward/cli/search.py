"""`onward search`."""

from typing import Any

import click

from onward.actions.search import search
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.recalled import filter_options, progress_bar, warn
from onward.core.text import count, size
from onward.core.wording import inert
from onward.recall.display import byline
from onward.recall.index.turns import QUOTE_HEADING
from onward.recall.search import Hit

ANSWER_BYTES = 8000


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option("--limit", default=8, show_default=True, metavar="N", help="How many sessions to show.")
@filter_options
@json_option
@project_option
def command(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search past sessions, handoffs and session notes.

    WORDS are plain words or a question, never query syntax. Put `--` before one that starts with a dash.
    Covers this project and its work trees, and works before `init`.
    """
    # The shell has taken the quotes off a phrase.
    query = " ".join(f'"{word}"' if " " in word and '"' not in word else word for word in words)
    with progress_bar() as progress:
        found = search(query, progress=progress, **options)
    warn(found.notices)
    if as_json:
        say_json(found)
    elif found.results:
        say(results_text(found.results, with_folder=options["all_projects"]))
    else:
        say("Nothing matches." if options["all_projects"] else "Nothing matches in this project. Try --all.")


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
