"""Looking a file up among what saved items name.

Most files are named by none, which a small cache of the names tells. The items are in a second cache.
"""

from __future__ import annotations

import os
from typing import Any

from onward.mentions.definitions import defined_in, defines, is_everyday_name, is_source
from onward.mentions.extract import renewed
from onward.model.record import Record
from onward.project import cache, git
from onward.project.root import Project
from onward.project.staleness import fingerprint
from onward.system import files

_GIT_SECONDS = 2


class Mention(Record):
    """An item that names a file or a symbol. Its texts are inert."""

    id: str
    kind: str
    rank: int
    keys: str  # a line for each name and `symbol()`
    label: str
    name: str
    detail: str
    time: float
    user: str
    branch: str
    commit: str
    session: str
    files: str  # its handoff's, each as a newline, the path, a tab and the fingerprint

    def fingerprint(self, path: str) -> str | None:
        """What the file held when this was saved, if the handoff tells."""
        _, found, rest = self.files.partition(f"\n{path}\t")
        return rest.partition("\n")[0] if found else None


class Mentions:
    """What a project's open decisions, findings and dead ends name. Paths are relative to the project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._stamp = _handoffs_stamp(project)
        self._entries: dict[str, Any] | None = None
        self._named: dict[str, Any] = cache.MENTIONED.read(project, self._stamp) or self._rebuild()

    def candidates(self, path: str) -> list[tuple[Mention, set[str]]]:
        """The items that may mean this file, the most useful first, each with the words that suggest so."""
        parts = path.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        keys = {ending for ending in endings if f"\n{ending}\n" in self._named["names"]}
        symbols = set(self._named["symbols"].encode().split())
        keys.update(f"{symbol}()" for symbol in defined_in(os.path.join(self._project.root, path), symbols))
        if not keys:
            return []
        if self._entries is None:
            stamp, self._entries = cache.MENTIONS.read(self._project) or ("", {})
            if stamp != self._stamp:
                self._rebuild()
        found = [
            (Mention(**fields), shared)
            for _, fields in self._entries.values()
            if fields and (shared := keys.intersection(fields["keys"].split("\n")))
        ]
        return sorted(found, key=lambda pair: (pair[0].rank, -pair[0].time))

    def means(self, mention: Mention, keys: set[str], path: str) -> bool:
        """Whether the words fit this file alone or, of several, only this one was part of the saved work."""
        if path in keys:
            return True
        for key in sorted(keys, key=lambda key: key.endswith("()")):
            fitting = self._files_that_fit(key, path)
            if [path] in (fitting, [each for each in fitting if mention.fingerprint(each) is not None]):
                return True
        return False

    def _files_that_fit(self, key: str, path: str) -> list[str]:
        known: dict[str, list[str]] = self._named["files"]
        if path not in known.get(key, ()):
            known[key] = sorted({path, *_search(self._project, key)})
            cache.MENTIONED.write(self._project, self._named, self._stamp)
        return known[key]

    def _rebuild(self) -> dict[str, Any]:
        _, earlier = cache.MENTIONS.read(self._project) or ("", {})
        self._entries = renewed(self._project, earlier)
        keys = {key for _, fields in self._entries.values() if fields for key in fields["keys"].split("\n")}
        named = {
            "names": "\n".join(["", *(key for key in keys if not key.endswith("()")), ""]),
            "symbols": " ".join(key[:-2] for key in keys if key.endswith("()")),
            "files": {},
        }
        cache.MENTIONS.write(self._project, [self._stamp, self._entries])
        cache.MENTIONED.write(self._project, named, self._stamp)
        return named


def has_changed(project: Project, mention: Mention, path: str) -> bool:
    """Whether the file's content differs from when the item was saved."""
    full = os.path.join(project.root, path)
    if not os.path.exists(full):
        return True
    if (then := mention.fingerprint(path)) is not None:
        return fingerprint(project, path) != then
    # A checkout touches files without changing them, so git has the last word on a newer one.
    if os.path.getmtime(full) <= mention.time + 0.001:
        return False
    blob = ("rev-parse", "-q", "--verify", f"{mention.commit}:{path}")
    saved = mention.commit.isalnum() and git.ask(project.root, *blob, timeout=_GIT_SECONDS)
    return not saved or saved != git.ask(project.root, "hash-object", "--", path, timeout=_GIT_SECONDS)


def _handoffs_stamp(project: Project) -> str:
    """Handoffs never change, so the folders that hold them tell of all news."""
    months = [
        os.path.join(folder, month)
        for folder in dict.fromkeys((project.path("handoffs"), project.private("handoffs")))
        for month in sorted(files.names_in(folder))
    ]
    return " ".join(["months", *map(files.stamp, months)])


def _search(project: Project, key: str) -> list[str]:
    """The project's files that define this `symbol()`, or whose path ends in this name."""

    def ask(*arguments: str) -> str:
        return git.ask(project.root, *arguments, timeout=_GIT_SECONDS)

    grep = ("grep", "-z", "--no-color", "--untracked" if project.git_dir else "--no-index")
    if key.endswith("()"):
        lines = ask(*grep, "--no-line-number", "--no-column", "-IwFe", key[:-2]).split("\n")
        hits = [line.partition("\0")[::2] for line in lines if line]
        if is_everyday_name(key[:-2], [line for _, line in hits]):
            return [path for path, _ in hits]
        return [path for path, line in hits if is_source(path) and defines(line, key[:-2])]
    listing = ("ls-files", "-zco", "--exclude-standard") if project.git_dir else (*grep, "-le", "")
    pattern = ":(glob)**/" + "".join(f"\\{each}" if each in "*?[" else each for each in key)
    listed = ask(*listing, "--", pattern).split("\0")
    return [path for path in listed if os.path.isfile(os.path.join(project.root, path))]
