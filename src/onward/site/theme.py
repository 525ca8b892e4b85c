"""The templates, style sheet and script."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from onward.model.text import clip, count
from onward.site.output import signature
from onward.site.rooms import PAGE_ROOMS, Room

DEFAULT_TITLE = "Workshop"  # not the folder's name, which differs between clones
_NOW = Room(key="now", title="Now")
_PUBLIC_ROOMS = [Room(key=key, title=key.title()) for key in ("home", *PAGE_ROOMS)]


class Theme:
    """Fills templates for one site. A live site, as `onward view` serves it, links to Now too."""

    def __init__(self, title: str, *, live: bool = False) -> None:
        self._shared = {"site": title or DEFAULT_TITLE, "navigation": _PUBLIC_ROOMS + [_NOW] * live}

    def fill(self, template: str, path: str, room: Room, **values: Any) -> bytes:
        """One page, whose links are relative to its path."""
        place = {"signature": signature(path), "root": "../" * path.count("/"), "room": room}
        return (
            _templates().get_template(template).render(self._shared | place | values).encode(errors="replace")
        )


def assets() -> dict[str, bytes]:
    """The files that every site has, by their paths in it."""
    paths = ("assets/onward.css", "assets/onward.js")
    return {path: signed_code(path, files("onward.site").joinpath(path).read_text("utf-8")) for path in paths}


def signed_code(path: str, code: str) -> bytes:
    """A script or style sheet, opening with its signature."""
    return f"/* {signature(path)} */\n{code}".encode()


def environment(package: str, **options: Any) -> Environment:
    """A package's templates, with every value escaped."""
    made = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        **options,
    )
    made.filters.update(clip=clip, counted=count)
    return made


@cache
def _templates() -> Environment:
    return environment("onward.site", keep_trailing_newline=True)
