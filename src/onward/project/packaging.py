"""Keeping handoffs out of packages and images.

Git is not the only reader of a work tree. Several packagers never see `.onward/.gitignore`, so they would
ship every handoff while `git status` is clean. Each gets a line in the file that it does read.
"""

import codecs
import os
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.project.config import load_config
from onward.project.root import INBOX, Project
from onward.system import files

_COMMENT = "# onward's handoffs stay out of packages"
# Not `/.onward/`: git would then never read the ignore file inside, which lets tracked handoffs through.
_GITIGNORE = ("/.onward/*", f"{INBOX}/")
# A Docker context holds `.git` too, and so the safe copy.
_DOCKERIGNORE = (".onward", ".git/onward", f"**/{INBOX}")
_DOCKER_FILE = re.compile(
    r"(.*\.)?(docker|container)file([.-].*)?|(docker-)?compose.*\.ya?ml|.+\.dockerignore"
)
_DOCKER_FOLDERS = ("docker", ".docker", "deploy", "deployment", "infra")
_PLAIN = (".onward", INBOX)
_WITH_SAFE_COPY = (".onward", ".git/onward", INBOX)
_VSCODEIGNORE = (".onward/**", f"**/{INBOX}/**")
# Where these exist, their packager reads them in place of git's ignore files.
_OTHER_IGNORE_FILES = {
    ".assetsignore": _WITH_SAFE_COPY,
    ".cfignore": _PLAIN,
    ".containerignore": _DOCKERIGNORE,
    ".distignore": _PLAIN,
    ".dockerignore": _DOCKERIGNORE,
    ".easignore": _PLAIN,
    ".ebignore": _PLAIN,
    ".funcignore": _PLAIN,
    ".gcloudignore": _WITH_SAFE_COPY,
    ".vercelignore": _PLAIN,
    ".vscodeignore": _VSCODEIGNORE,
}
# A line of MANIFEST.in that reaches into every folder.
_SWEEPING_MANIFEST = re.compile(
    r"(?m)^\s*(global-include\s|(graft|recursive-include)\s+[.*]+/?(\s|$)|include\s.*\*\*)"
)


def keep_out_of_packages(project: Project) -> list[str]:
    """Add onward's lines wherever a packager needs them. Returns a sentence for the user on each file.

    It is cheap, and never raises. Call it at each start and save: a project may become packaged any day.
    """
    if not project.is_opted_in():
        return []
    sentences = []
    for name, lines in sorted(_needed_lines(project).items()):
        try:
            if _append_missing(project.inside(name), lines):
                sentences.append(f"Added .onward to {name}, so that no package holds your handoffs.")
        except (OSError, OnwardError):
            sentences.append(f"A package may hold your handoffs: add `{lines[0]}` to {name}.")
    for name, table, pattern in _needed_excludes(project):
        try:
            if _exclude(project.inside(name), table, pattern):
                sentences.append(f"Added .onward to {name}, so that no package holds your handoffs.")
        except (OSError, ValueError, OnwardError):
            sentences.append(f"A package may hold your handoffs: exclude `{pattern}` in {name}'s [{table}].")
    return sentences


def _needed_lines(project: Project) -> dict[str, Sequence[str]]:
    """The lines that each file must have, by the file's name."""
    names = _names_in(project.root)
    pyproject = _content(project, "pyproject.toml")
    package = _content(project, "package.json")
    needed: dict[str, Sequence[str]] = {}

    # These two put all into an sdist but what the root .gitignore names, even outside a repository.
    if re.search(r"hatchling|tool\.hatch\b|scikit.build.core", pyproject) or "hatch.toml" in names:
        needed[".gitignore"] = _GITIGNORE
    if _SWEEPING_MANIFEST.search(_content(project, "MANIFEST.in")):
        needed["MANIFEST.in"] = ("prune .onward",)
    # Helm, R and vsce never read git's ignore files, even where they have none of their own.
    if "Chart.yaml" in names:
        needed[".helmignore"] = _WITH_SAFE_COPY
    if "DESCRIPTION" in names and "NAMESPACE" in names:
        needed[".Rbuildignore"] = (r"^\.onward$",)
    if re.search(r'"engines"\s*:\s*\{[^}]*"vscode"', package) and '"files"' not in package:
        needed[".vscodeignore"] = _VSCODEIGNORE
    for name in _OTHER_IGNORE_FILES.keys() & names:
        needed[name] = _OTHER_IGNORE_FILES[name]
    for path in _docker_files(project, names):
        # One that is named for its Dockerfile is read in place of the general one.
        needed[path if path.endswith(".dockerignore") else ".dockerignore"] = _DOCKERIGNORE

    if _is_tracked(project):
        needed.update(_needed_when_tracked(names, pyproject + _content(project, "setup.py")))
    return needed


def _needed_when_tracked(names: Sequence[str], python_setup: str) -> dict[str, Sequence[str]]:
    """The lines for packagers that follow git, and so ship only handoffs that git does not ignore."""
    needed: dict[str, Sequence[str]] = {}
    if re.search(r"setuptools.scm|\bpbr\b", python_setup):
        needed["MANIFEST.in"] = ("prune .onward",)
    if "meson.build" in names or "composer.json" in names:
        needed[".gitattributes"] = ("/.onward export-ignore",)
    if "package.json" in names:
        # npm obeys the innermost ignore file. Only this one outranks `.onward/.gitignore`.
        needed[".onward/.npmignore"] = ("/**",)
        needed[".npmignore" if ".npmignore" in names else ".gitignore"] = _GITIGNORE
    return needed


def _needed_excludes(project: Project) -> list[tuple[str, str, str]]:
    """The file, table and pattern for each packager that ships all that git tracks, but for its `exclude`."""
    if not _is_tracked(project):
        return []
    needed = []
    if re.search(r"(?m)^\s*\[package\]", _content(project, "Cargo.toml")):
        needed.append(("Cargo.toml", "package", "/.onward"))
    backend = re.search(r"""(?m)^\s*build-backend\s*=\s*["'](\w+)""", _content(project, "pyproject.toml"))
    if backend and backend[1] == "maturin":
        needed.append(("pyproject.toml", "tool.maturin", ".onward/**/*"))
    if backend and backend[1] in ("flit", "flit_core"):
        needed.append(("pyproject.toml", "tool.flit.sdist", ".onward"))
    return needed


def _exclude(path: str, table: str, pattern: str) -> bool:
    """Add a pattern to a TOML table's `exclude`, in the file's layout. Returns whether it was missing."""
    text = files.read_bytes(path).decode("utf-8-sig")
    settings = _table_in(tomllib.loads(text), table)
    is_listed = table == "package" and "include" in settings  # Cargo then ships only what is listed
    if is_listed or ".onward" in f"{settings.get('exclude')} {settings.get('include')}":
        return False
    import tomlkit  # noqa: PLC0415 (slow to load, and needed once in a project's life)

    if not settings and f"[{table}]" not in text:  # tomlkit can lose a table that it adds out of order
        text += f"\n[{table}]\n"
    document = tomlkit.parse(text)
    editable = _table_in(document, table)
    if "exclude" not in editable:
        editable["exclude"] = []
    excluded = editable["exclude"]
    if not isinstance(excluded, list):
        raise OnwardError("`exclude` is inherited from the workspace")
    excluded.append(pattern)
    edited = tomlkit.dumps(document)
    if pattern not in _table_in(tomllib.loads(edited), table).get("exclude", ()):
        raise OnwardError(f"{table} is written in an unusual form")
    if "\r\n" in text:
        edited = re.sub(r"\r?\n", "\r\n", edited)
    files.write_atomically(path, edited.encode())
    return True


def _table_in(document: dict[str, Any], table: str) -> dict[str, Any]:
    for key in table.split("."):
        document = document.setdefault(key, {})
        if not isinstance(document, dict):
            raise OnwardError(f"{key} is not a table")
    return document


def _docker_files(project: Project, names: Sequence[str]) -> list[str]:
    """The files that may make the root a build's context. One in `docker/` is usually built from the root."""
    paths = list(names)
    for folder in _DOCKER_FOLDERS:
        if folder in names:
            paths += [f"{folder}/{name}" for name in _names_in(os.path.join(project.root, folder))]
    found = []
    for path in paths:
        is_code = path.endswith((".py", ".js", ".ts", ".go", ".md"))
        if _DOCKER_FILE.fullmatch(os.path.basename(path).lower()) and not is_code:
            found.append(path)
    return found


def _is_tracked(project: Project) -> bool:
    try:
        return load_config(project).tracked
    except (OSError, OnwardError):
        return False  # whoever needs the config reports it


def _append_missing(path: str, lines: Sequence[str]) -> bool:
    """Append the lines that the file lacks, leaving its own bytes as they are. Returns whether any was."""
    content = files.read_bytes(path) if os.path.exists(path) else b""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise OnwardError(f"{path} is not UTF-8")
    present = {_subject(line) for line in content.decode("utf-8-sig", "replace").splitlines() if line.strip()}
    if ".git" in present:
        present.add(".git/onward")
    # An inbox lasts only until the next hook, so it alone is no reason to change the user's file.
    missing = [line for line in lines if _subject(line) not in present]
    if all(INBOX in line for line in missing):
        return False
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    if content.removeprefix(codecs.BOM_UTF8) and not content.endswith(b"\n"):
        content += newline
    for line in (_COMMENT, *missing):
        content += line.encode() + newline
    files.write_atomically(path, content)
    return True


def _subject(line: str) -> str:
    """What a pattern is about, however it is spelled. With `!`, the user has chosen to ship that."""
    return line.strip().strip("!/*")


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _content(project: Project, name: str) -> str:
    try:
        return files.read_bytes(os.path.join(project.root, name)).decode("utf-8-sig", "replace")
    except (OSError, OnwardError):
        return ""
