"""Reading files for a dive. Agents run one without asking, so it keeps to the project's documents."""

import os
from collections.abc import Sequence

from onward.documents.line_scanner import TEXT, outline
from onward.model.errors import OnwardError
from onward.model.text import clip, count
from onward.project import git
from onward.project.root import Project
from onward.redact import redact
from onward.site.sources import MARKDOWN
from onward.system import files

MAX_BYTES = 2 * 1024 * 1024
OPENING_BYTES = 400
OUTLINE_BYTES = 1200
_OPENING_LINES = 20
_DOCUMENT_SUFFIXES = (*MARKDOWN, ".mdx", ".rst", ".adoc", ".org", ".txt", "")


def is_file(project: Project, name: str) -> bool:
    """Whether a name, which may be any text, is that of a file in the project."""
    try:
        return os.path.isfile(_locate(project, name))
    except OnwardError:
        return False


def in_any_format(project: Project, name: str) -> str:
    """The name, or if there is no such file, one at the root such as `readme.rst` for `README.md`."""
    if is_file(project, name):
        return name
    for other in sorted(files.names_in(project.root)):
        stem, suffix = os.path.splitext(other.lower())
        if f"{stem}.md" == name.lower() and suffix in _DOCUMENT_SUFFIXES and is_file(project, other):
            return other
    return name


def read(project: Project, name: str) -> str:
    """A project's file, redacted: markdown, or any text that git tracks. So never an ignored `.env`."""
    path = _locate(project, name)
    if not os.path.isfile(path):
        raise OnwardError(f"{name} is not a file in this project", "correct the link")
    if not path.lower().endswith(MARKDOWN) and not _is_tracked(project, path):
        raise OnwardError(
            f"{name} is neither markdown nor tracked by git", "open it yourself if it is needed"
        )
    return redact(files.decode(files.read_bytes(path, MAX_BYTES), name))


def sketch(name: str, text: str) -> str:
    """A document's opening and outline."""
    document = outline(text)
    prose = []
    for number in range(_front_matter_length(document.lines), len(document.lines)):
        is_badge_or_html = document.lines[number].lstrip().startswith(("[![", "<"))
        if document.kinds[number] == TEXT and not is_badge_or_html:
            prose.append(number)
    opening = clip(document.prose(prose[:_OPENING_LINES]), OPENING_BYTES)
    headings = "; ".join(f"{'#' * each.level} {each.title}" for each in document.headings)
    lines = [f"{name} ({count(len(document.lines), 'line')})", opening, clip(headings, OUTLINE_BYTES)]
    return "\n".join(filter(None, lines))


def _locate(project: Project, name: str) -> str:
    # Checked before the path is resolved, which on Windows would call on the server that it names.
    if not name.isprintable() or os.path.splitdrive(name)[0] or name.startswith("\\"):
        raise OnwardError(f"{name!r} is not a path in this project", "correct the link")
    return project.inside(name.lstrip("/"))  # as on a forge, a leading slash is the project's root


def _is_tracked(project: Project, path: str) -> bool:
    return bool(project.git_dir and git.text(project.root, "--literal-pathspecs", "ls-files", "--", path))


def _front_matter_length(lines: Sequence[str]) -> int:
    rules = [number for number, line in enumerate(lines[:100]) if line.strip() == "---"]
    if len(rules) < 2 or rules[0] != 0:
        return 0
    return rules[1] + 1
