"""Options and output that the verbs share."""

import json

import click

from onward.core.record import fields
from onward.core.text import printable

project_option = click.option(
    "--project",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="A folder in the project. Default: this one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, never cut to a budget.")


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may hold other people's words, without their escape codes."""
    click.echo(printable(text), err=err)


def say_json(value: object) -> None:
    """Print records as JSON. ASCII only, so that no character in it can drive a terminal."""
    click.echo(json.dumps(value, default=fields, indent=2))
