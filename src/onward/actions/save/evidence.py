"""What onward itself adds to a handoff about the repository."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from onward.actions.save.draft import clean_line
from onward.model.handoff import File
from onward.model.record import Record
from onward.project import git
from onward.project.config import load_config
from onward.project.git.refs import Refs
from onward.project.git.user import user_name
from onward.project.root import Project
from onward.project.staleness import fingerprint
from onward.redact import redact

MOST_FILES = 20
_MOST_NAMES = 200


class Evidence(Record):
    """The repository as a handoff's author saw it."""

    user: str = ""
    branch: str = ""
    commit: str = ""
    ahead: bool = False
    files: Sequence[File] = ()


def gather_evidence(project: Project, summary: str = "", *, is_work: bool = False) -> Evidence:
    """The user, branch and commit. With `is_work`, also the files, and if the branch is ahead."""
    refs = Refs(project)
    head = refs.head()
    if not project.git_dir:
        return Evidence(files=_fingerprinted(project, _named_files(project, summary), []))
    user = clean_line(user_name(project))
    if not is_work:
        return Evidence(user=user, branch=head.branch, commit=head.commit)
    default = refs.default_branch()
    tips = refs.tips(default) if head.commit and head.branch != default else []
    committed = []
    if tips:
        committed = _git_list(
            project, "log", "--format=", "--name-only", "-n100", head.commit, "--not", *tips
        )
    files = []
    if summary:
        status = _git_list(project, "status", "--porcelain", "--no-renames", "--untracked-files=all")
        uncommitted = [line[3:] for line in status]
        files = _fingerprinted(project, _named_files(project, summary), uncommitted + committed)
    return Evidence(user=user, branch=head.branch, commit=head.commit, ahead=bool(committed), files=files)


def _fingerprinted(project: Project, named: Sequence[str], changed: Sequence[str]) -> list[File]:
    config = load_config(project)
    # A save itself changes these, which does not mean that its note has gone stale.
    ours = [".onward/", config.documents_notes, config.documents_history]
    if os.path.exists(project.local("mirror.json")):
        ours.append(f"{config.mirror_out}/")
    paths = []
    for path in dict.fromkeys([*named, *changed]):
        is_ours = any(prefix and path.startswith(prefix) for prefix in ours)
        if not is_ours and os.path.basename(path) not in ("NOTES.md", "TASK_HISTORY.md", ""):
            paths.append(path)
    return [
        File(path=path, fingerprint=fingerprint(project, path), changed=path in changed)
        for path in paths[:MOST_FILES]
        if redact(path) == path
    ]


def _named_files(project: Project, summary: str) -> list[str]:
    """The files that the summary names: by their path, or by an ending that only one file has."""
    text = summary.replace(project.root + os.sep, "").replace("\\", "/")
    words = [word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./@+-]+", text)]
    words += re.findall(r"`([^`\n]{1,200})`", text)
    names = [word for word in dict.fromkeys(words) if _may_be_a_file(word)][:_MOST_NAMES]
    if not project.git_dir:
        return [name for name in names if fingerprint(project, name)]
    if not names:
        return []
    patterns = [":(glob)**/" + re.sub(r"([*?\[])", r"\\\1", name) for name in names]
    paths = _git_list(project, "ls-files", "--cached", "--others", "--exclude-standard", "--", *patterns)
    found = []
    for path in dict.fromkeys(paths):
        found += [(name, path) for name in names if f"/{path}".endswith(f"/{name}")]
    paths_by_name = Counter(name for name, _ in found)
    return [path for name, path in found if path == name or paths_by_name[name] == 1]


def _may_be_a_file(word: str) -> bool:
    has_file_shape = "." in word or "/" in word or word.endswith("file")
    return has_file_shape and len(word) < 256 and not word.startswith("/") and ".." not in word


def _git_list(project: Project, verb: str, *arguments: str) -> list[str]:
    return list(filter(None, git.ask(project.root, verb, "-z", *arguments).split("\0")))
