"""`onward mirror`."""

import shlex

import click

from onward.actions.mirror import Mirrored, mirror
from onward.cli.common import project_option, say
from onward.model.text import count

RULE = "After editing a file that is mirrored in {out}/, run `onward mirror` and commit both."


@click.command("mirror")
@click.option(
    "--add", multiple=True, metavar="FILE", help="Mirror this markdown file from now on. Repeatable."
)
@click.option("--remove", multiple=True, metavar="FILE", help="Stop mirroring this file. Repeatable.")
@click.option(
    "--out", default="", metavar="DIR", help="Where the site goes; kept if in the project. Default: workshop."
)
@click.option("--check", is_flag=True, help="Write nothing; name each page that has drifted, and exit 1.")
@project_option
def command(add: tuple[str, ...], remove: tuple[str, ...], out: str, check: bool, project: str) -> None:
    """Render a static site of the artifacts, session notes and chosen files.

    The site works from a folder or on GitHub Pages, and loads nothing from outside. A secret in a source
    stops the render. Only files that onward wrote are ever replaced or deleted.
    """
    report = mirror(project=project, add=add, remove=remove, out=out, check=check)
    if not check:
        _report_render(report)
    elif report.drift:
        for entry in report.drift:
            say(f"{entry.message}.")
        say("Run `onward mirror`, and commit the sources and the site together.")
        raise click.exceptions.Exit(1)
    else:
        say(f"{report.out} matches its sources ({count(report.pages, 'page')}).")


def _report_render(report: Mirrored) -> None:
    work = f"{count(len(report.written), 'file')} written" if report.written else "already up to date"
    say(f"Mirrored {count(report.pages, 'page')} in {report.out}/index.html: {work}.")
    for path in report.removed:
        say(f"Removed {report.out}/{path}.")
    for copy in report.kept:
        say(f"Replaced a file that had been edited by hand. Its copy is {copy}.")
    if report.left_behind:
        say(f"The site in {report.left_behind}/ is no longer updated or checked: delete it.", err=True)
    for name in report.absent:
        say(
            f"{name} is not there. To stop looking for it: onward mirror --remove {shlex.quote(name)}",
            err=True,
        )
    if report.suggestions:
        say("\nNo files are chosen yet. Add those that may be published:")
        for name in report.suggestions:
            say(f"  onward mirror --add {shlex.quote(name)}")
    if report.first:
        say(f"\nTo have agents keep it true, add this line to AGENTS.md:\n  {RULE.format(out=report.out)}")
