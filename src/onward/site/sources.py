"""Which of the project's files may be published, and reading them the same way on every machine."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from onward.model.errors import OnwardError
from onward.model.text import printable
from onward.project import git
from onward.project.root import Project
from onward.system import files

MARKDOWN = (".md", ".markdown", ".mdc")
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
MAX_MARKDOWN_BYTES = 2 << 20
MAX_DRAWING_BYTES = 1 << 20


class Sources:
    """A project's files, named relative to its root with forward slashes."""

    def __init__(self, project: Project) -> None:
        self.project = project

    def locate(self, name: str, suffixes: tuple[str, ...]) -> str:
        """A file's real path. Refuses another kind of file, or a link to one, and what is never published."""
        if printable(name) != name:
            raise OnwardError(f"{name!r} has unprintable characters in its name", "rename it")
        path = self.project.inside(name)
        if files.is_within(path.lower(), self.project.local().lower()):
            raise OnwardError(f"{name} is private to this machine, and is never published", "choose another")
        if not path.lower().endswith(suffixes) or not name.lower().endswith(suffixes):
            raise OnwardError(
                f"{name} cannot be published", f"choose a file that ends in {', '.join(suffixes)}"
            )
        return path

    def is_public(self, name: str, suffixes: tuple[str, ...]) -> bool:
        """Whether a file that nobody chose by name may be published. What git ignores may not."""
        try:
            path = self.locate(name, suffixes)
        except (OnwardError, ValueError):
            return False
        real = PurePosixPath(self.project.relative(path).casefold())
        return os.path.isfile(path) and self._ignored.isdisjoint(map(str, [real, *real.parents]))

    def markdown_in(self, folder: str) -> Iterator[str]:
        """The public markdown files in and below a folder, hidden ones apart."""
        for parent, folders, names in os.walk(self.project.inside(folder)):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                source = self.project.relative(os.path.join(parent, name))
                if not name.startswith(".") and self.is_public(source, MARKDOWN):
                    yield source

    def read(self, name: str) -> bytes:
        """A markdown file or an image. Text comes with no byte-order mark, and with LF line ends."""
        is_markdown = name.lower().endswith(MARKDOWN)
        path = self.locate(name, MARKDOWN if is_markdown else IMAGES)
        if not is_markdown and not is_drawing(name):
            return files.read_bytes(path)
        text = files.decode(
            files.read_bytes(path, MAX_MARKDOWN_BYTES if is_markdown else MAX_DRAWING_BYTES), name
        )
        return text.replace("\r\n", "\n").replace("\r", "\n").encode()

    @cached_property
    def _ignored(self) -> set[str]:
        if not self.project.git_dir:
            return set()
        listed = git.run(self.project.root, "ls-files", "-zoi", "--exclude-standard", "--directory")
        return {os.fsdecode(name).rstrip("/").casefold() for name in listed.split(b"\0")}


def is_drawing(name: str) -> bool:
    """Whether an image is SVG, which is text and may hold scripts."""
    return name.lower().endswith(".svg")
