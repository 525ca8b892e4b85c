"""The private pages' templates, style sheet and script."""

import time
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from onward.hosts.registry import title_of
from onward.model.ids import short
from onward.model.text import one_line, printable
from onward.model.times import ago, from_iso
from onward.model.wording import label
from onward.site import theme
from onward.site.viewer import prose


def fill(template: str, path: str, **values: Any) -> bytes:
    """One page. Its links are relative to its path, so that none holds the secret."""
    root = "../" * path.count("/")
    page = _templates().get_template(template).render({"root": root, "now": f"{root}now/", **values})
    return page.encode(errors="replace")


def assets() -> dict[str, bytes]:
    """The site's own assets and the viewer's, by their paths."""
    paths = ("assets/viewer.css", "assets/viewer.js")
    return theme.assets() | {path: files("onward.site.viewer").joinpath(path).read_bytes() for path in paths}


@cache
def _templates() -> Environment:
    environment = theme.environment("onward.site.viewer", finalize=_printable)
    environment.filters.update(
        age=_age,
        clock=_clock,
        host=title_of,
        inline=prose.inline,
        label=label,
        markdown=prose.markdown,
        marked=prose.marked,
        one_line=one_line,
        prompt=prose.prompt,
        short=short,
    )
    return environment


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _seconds(moment: str | float) -> float:
    return from_iso(moment) if isinstance(moment, str) else moment


def _age(moment: str | float | None) -> str:
    return ago(_seconds(moment), time.time()) if moment else ""


def _clock(moment: str | float | None, layout: str = "%d %b %Y, %H:%M") -> str:
    return time.strftime(layout, time.localtime(_seconds(moment))) if moment else ""
