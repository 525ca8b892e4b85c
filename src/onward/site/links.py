"""Where a page's links and images lead. A link never publishes the file that it names."""

import posixpath
from base64 import b64encode
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import SplitResult, quote, unquote, urlsplit

from onward.model.errors import OnwardError
from onward.site.output import media_path
from onward.site.sources import IMAGES, MirroredFile, Sources, is_drawing

MAX_EMBEDDED_BYTES = 16 << 20
_INLINE_IMAGES = tuple(f"data:image/{kind};base64," for kind in ("png", "jpeg", "gif", "webp"))


class Image:
    """An image that a page asks for. `content` is None if it is missing or private."""

    def __init__(self, sources: Sources, name: str, page: str) -> None:
        self.name = name
        self.page = page
        self.content = sources.read(name) if sources.is_public(name, IMAGES) else None

    @cached_property
    def path(self) -> str:
        """Its file in the site. SVG gets none: opened as a file, it could run scripts."""
        return "" if self.content is None or is_drawing(self.name) else media_path(self.name, self.content)

    def address(self, root: str) -> str | None:
        """What an `img` on a page at this depth loads."""
        if self.path:
            return root + quote(self.path)
        return f"data:image/svg+xml;base64,{b64encode(self.content).decode()}" if self.content else None


class Links:
    """Resolves one page's addresses, and adds the images that it shows to those of the site."""

    def __init__(
        self, sources: Sources, page: MirroredFile, pages: Mapping[str, str], images: dict[str, Image]
    ) -> None:
        self._sources = sources
        self._page = page
        self._pages = pages
        self._images = images
        self._embedded = 0

    def link(self, address: str) -> str | None:
        """A web or mail address, a place on this page, or another page. Anything else leads nowhere."""
        parts = _split(address)
        if parts and parts.scheme in ("http", "https", "mailto"):
            return address
        if parts is None or parts.scheme or parts.netloc:
            return None
        fragment = f"#{parts.fragment}" if parts.fragment else ""
        if not parts.path:
            return fragment or None
        name = self._named(parts.path)
        target = self._pages.get(name) or self._pages.get(posixpath.normpath(f"{name}/README.md"))
        return f"../{quote(target)}{fragment}" if target else None

    def image(self, address: str) -> str | None:
        """A public image of the project's. Nothing is loaded from outside."""
        if address.startswith(_INLINE_IMAGES):
            return address
        parts = _split(address)
        if parts is None or parts.scheme or parts.netloc:
            return None
        name = self._named(parts.path)
        if name.startswith("../") or not name.lower().endswith(IMAGES) or not name.isprintable():
            return None
        if name not in self._images:
            self._images[name] = Image(self._sources, name, self._page.path)
        found = self._images[name].address("../")
        self._embedded += len(found or "")
        if self._embedded > MAX_EMBEDDED_BYTES:
            raise OnwardError(f"{self._page.source} shows too many large SVG images", "split it, or use PNG")
        return found

    def _named(self, path: str) -> str:
        """As on GitHub, a leading slash means the project's root."""
        joined = posixpath.join(posixpath.dirname(self._page.source), unquote(path))
        return posixpath.normpath(joined.lstrip("/"))


def _split(address: str) -> SplitResult | None:
    try:
        return urlsplit(address.strip().replace("\\", "/"))
    except ValueError:
        return None
