"""`onward check`."""

import os

import click

from onward.actions.check import check
from onward.checks.findings import Finding
from onward.cli.common import json_option, project_option, say, say_json
from onward.model.text import count, one_line
from onward.project.root import find_project
from onward.system.files import is_within


@click.command("check")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path())
@click.option(
    "--fix", is_flag=True, help="Repair headers, resolve conflicts, move stale notes to the history."
)
@click.option(
    "--github/--no-github",
    envvar="GITHUB_ACTIONS",
    help="Also print GitHub annotations. Default: on in GitHub Actions.",
)
@json_option
@project_option
def command(paths: tuple[str, ...], fix: bool, github: bool, as_json: bool, project: str) -> None:
    """Find stale, noisy or damaged notes. Exits 1 if there are any.

    Checks the whole project, or only each PATH. It needs no `onward init`, so it serves a hand-kept
    NOTES.md too. --fix never drops text. Tune or switch off rules under [check] in the config.
    """
    checked = check(*paths, project=project, fix=fix)
    if as_json:
        say_json(checked)
    else:
        for sentence in checked.fixed:
            say(sentence)
        for finding in checked.findings:
            say(one_line(f"{finding.path}:{finding.line}: {finding.rule}: {finding.message}"))
            say(f"  {finding.fix}")
            if github:
                say(_annotation(finding, find_project(project).root))
        say(f"{count(len(checked.findings), 'finding')}." if checked.findings else "No findings.")
    if checked.findings:
        raise click.exceptions.Exit(1)


def _annotation(finding: Finding, root: str) -> str:
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE", root))
    path = os.path.join(root, finding.path)
    name = (
        os.path.relpath(path, workspace).replace(os.sep, "/") if is_within(path, workspace) else finding.path
    )
    file = _escaped(name).replace(":", "%3A").replace(",", "%2C")
    message = _escaped(f"{finding.message} {finding.fix}")
    return f"::error file={file},line={finding.line},title=onward {finding.rule}::{message}"


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")
