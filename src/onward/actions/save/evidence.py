"""What onward itself adds to a handoff about the repository."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from onward.actions.save.draft import clean_line
from onward.documents.catalog import ROOT_HISTORY, ROOT_NOTES
from onward.model.handoff import File
from onward.model.record import Record
from onward.project import git
from onward.project.config import load_config
from onward.project.root import Project
from onward.project.staleness import fingerprint
from onward.redact import redact
from onward.site.last_render import rendered_folder

MOST_FILES = 20
_MOST_NAMES = 200


class Evidence(Record):
    """The repository as a handoff's author saw it."""

    user: str = ""
    branch: str = ""
    commit: str = ""
    ahead: bool = False
    files: Sequence[File] = ()
    refs: git.Refs | None = None  # so that the rest of the save need not ask git again


def gather_evidence(project: Project, summary: str = "", *, is_work: bool = False) -> Evidence:
    """The user, branch and commit; for work, whether the branch is ahead; and the files of a summary.

    What git cannot tell is left out, since a handoff is worth more than its evidence.
    """
    if not project.git_dir:
        named = [name for name in _file_like_words(project, summary) if fingerprint(project, name)]
        return Evidence(files=_fingerprinted(project, named, []))
    try:
        refs = git.Refs(project)
        head = refs.head()
    except git.GitError:
        return Evidence(branch=git.current_branch(project) or "")
    evidence = Evidence(user=clean_line(refs.user), branch=head.branch, commit=head.commit, refs=refs)
    with suppress(git.GitError):
        committed = _committed_on_branch(project, refs, head) if is_work else []
        evidence.ahead = bool(committed)
        if summary:
            changed = git.uncommitted(project) + committed
            evidence.files = _fingerprinted(project, _named_files(project, summary), changed)
    return evidence


def _committed_on_branch(project: Project, refs: git.Refs, head: git.Head) -> list[str]:
    """The files of the commits that the default branch lacks."""
    default = refs.default_branch()
    tips = refs.tips(default)
    if not (head.commit and tips) or head.branch == default:
        return []
    return git.paths(project.root, "log", "--format=", "--name-only", "-n100", head.commit, "--not", *tips)


def _fingerprinted(project: Project, named: Sequence[str], changed: Sequence[str]) -> list[File]:
    config = load_config(project)
    # A save itself changes these, which does not mean that its note has gone stale.
    ours = [".onward/", config.documents_notes, config.documents_history]
    site = rendered_folder(project, config)
    if site:
        ours.append(f"{site}/")
    paths = []
    for path in dict.fromkeys([*named, *changed]):
        is_ours = any(prefix and path.startswith(prefix) for prefix in ours)
        if not is_ours and os.path.basename(path) not in (ROOT_NOTES, ROOT_HISTORY, ""):
            paths.append(path)
    return [
        File(path=path, fingerprint=fingerprint(project, path), changed=path in changed)
        for path in paths[:MOST_FILES]
        if redact(path) == path
    ]


def _named_files(project: Project, summary: str) -> list[str]:
    """The files that the summary names: by their path, or by an ending that only one file has."""
    names = _file_like_words(project, summary)
    if not names:
        return []
    patterns = [":(glob)**/" + re.sub(r"([*?\[])", r"\\\1", name) for name in names]
    paths = git.paths(project.root, "ls-files", "--cached", "--others", "--exclude-standard", "--", *patterns)
    found = []
    for path in dict.fromkeys(paths):
        found += [(name, path) for name in names if f"/{path}".endswith(f"/{name}")]
    paths_by_name = Counter(name for name, _ in found)
    return [path for name, path in found if path == name or paths_by_name[name] == 1]


def _file_like_words(project: Project, summary: str) -> list[str]:
    text = summary.replace(project.root + os.sep, "").replace("\\", "/")
    words = [word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./@+-]+", text)]
    words += re.findall(r"`([^`\n]{1,200})`", text)
    names = []
    for word in dict.fromkeys(words):
        has_file_shape = "." in word or "/" in word or word.endswith("file")
        if has_file_shape and len(word) < 256 and not word.startswith("/") and ".." not in word:
            names.append(word)
    return names[:_MOST_NAMES]
