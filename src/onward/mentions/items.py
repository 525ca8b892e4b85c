"""The decisions, findings and dead ends that name a file, or a symbol that it defines."""

import os
import re
from collections.abc import Sequence

from onward.mentions import lookup
from onward.model import wording
from onward.model.handoff import KINDS
from onward.model.record import Record, replace
from onward.model.state import OpenItem, State
from onward.project import cache, git
from onward.project.root import Project
from onward.project.staleness import fingerprint
from onward.project.store import load_state, load_whole_state
from onward.project.store.handoff_files import handoff_folders, name_of, read_files
from onward.system import files

_GIT_SECONDS = 2
_CACHE_FORMAT = 2
# The most useful first.
_KINDS = ("rejected", "finding", "decision")
_FILE_NAME = r".*\.[A-Za-z]\w{0,11}|.+/.+|[A-Z]\w*file"
_SOURCE_FILE = (
    r"[\w./@+-]{1,200}\.(?:py|[jt]sx?|go|rs|rb|java|kt|[ch](?:pp)?|cs|php|sh|md|json|ya?ml|toml|sql)\b"
)
_SHORTEST_SYMBOL = 6


class Mention(Record):
    """A saved item, with the files and symbols that it names. Its texts are inert."""

    id: str
    kind: str
    keys: Sequence[str]  # ends of paths, and `symbol()`s
    handoff: str
    stamp: str  # of the handoff's files
    label: str = ""
    name: str = ""
    detail: str = ""
    time: float = 0
    user: str = ""
    branch: str = ""
    commit: str = ""
    session: str = ""
    fingerprints: dict[str, str]  # of the files that its handoff recorded, by path


class Mentions:
    """What a project's open items name. Making one renews the file hook's table. Paths are relative."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._found_by_git: dict[str, list[str]] = {}
        stamp = lookup.handoffs_stamp(project)
        self._mentions = _load(project)
        self.table: dict[str, list[str]] = {}
        for mention in self._mentions:
            for key in mention.keys:
                self.table.setdefault(key, []).append(mention.id)
        lookup.write_table(project, self.table, stamp)

    def candidates(self, path: str) -> list[tuple[Mention, set[str]]]:
        """The items that may mean this file, the most useful first, each with the keys that suggest so."""
        keys = lookup.keys_that_fit(self._project, path, self.table)
        mentions = [mention for mention in self._mentions if not keys.isdisjoint(mention.keys)]
        mentions.sort(key=lambda mention: (_KINDS.index(mention.kind), -mention.time))
        return [(mention, keys.intersection(mention.keys)) for mention in mentions]

    def means(self, mention: Mention, keys: set[str], path: str) -> bool:
        """Whether the keys fit this file alone or, of several, only this one was part of the saved work."""
        if path in keys:
            return True
        for key in sorted(keys, key=lambda key: key.endswith("()")):  # a symbol takes longer to look for
            if key not in self._found_by_git:
                self._found_by_git[key] = _files_that_fit(self._project, key)
            fitting = {path, *self._found_by_git[key]}
            if fitting == {path} or fitting.intersection(mention.fingerprints) == {path}:
                return True
        return False


def has_changed(project: Project, mention: Mention, path: str) -> bool:
    """Whether the file's content differs from when the item was saved."""
    full = os.path.join(project.root, path)
    if not os.path.exists(full):
        return True
    if path in mention.fingerprints:
        return fingerprint(project, path) != mention.fingerprints[path]
    if os.path.getmtime(full) <= mention.time + 0.001:
        return False
    if not mention.commit.isalnum():
        return True
    # A checkout touches files without changing them, so git has the last word on a newer one.
    try:
        then = git.text(
            project.root, "rev-parse", "-q", "--verify", f"{mention.commit}:{path}", timeout=_GIT_SECONDS
        )
        now = git.text(project.root, "hash-object", "--", path, timeout=_GIT_SECONDS)
    except git.GitError:
        return True  # by the file's time alone
    return then != now


def names_in(text: str) -> list[str]:
    """The words that may be a file's path, or the end of one."""
    text = text.replace("\\", "/")
    words = [word.rstrip(".") for word in re.findall(r"[\w./@+-]+", text)]
    words += re.findall(r"""(?:[`"]|(?<!\S)(?=[\w.-]+/\S*[\[(]))([^`"\n]{1,200}?\.\w+)(?!\w|\.\w)""", text)
    return sorted({word.removeprefix("./") for word in words if re.fullmatch(_FILE_NAME, word)})


def symbols_in(text: str) -> list[str]:
    """The identifiers that prose would not hold: those of several words, and those marked as code."""
    text = re.sub(_SOURCE_FILE, " ", text)
    marked = set(re.findall(r"\b(\w+)\(\)", text))
    marked.update(re.findall(r"`(\w+)`", text))
    marked.update(re.findall(r"\b([A-Z]\w+)\.[a-z_]", text))
    symbols = set()
    for word in re.findall(r"\w+", text):
        if len(word) < _SHORTEST_SYMBOL or not word.isascii() or word.startswith("__"):
            continue
        if word in marked or re.search(r"[^_]_[^_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}", word):
            symbols.add(word)
    return sorted(symbols)


def _load(project: Project) -> list[Mention]:
    loaded = load_state(project)
    checksum, stored = cache.MENTIONS.read(project, _CACHE_FORMAT) or (None, [])
    mentions = [Mention(**values) for values in stored]
    if checksum != loaded.checksum:
        mentions = _renewed(project, loaded.state, mentions)
        cache.MENTIONS.write(project, [loaded.checksum, mentions], _CACHE_FORMAT)
    return mentions


def _renewed(project: Project, state: State, earlier: Sequence[Mention]) -> list[Mention]:
    """A mention for each open item.

    The text of an item that the state has trimmed takes a reading of every handoff. So its earlier mention
    is kept, for as long as its handoff's file is unchanged.
    """
    letters = [KINDS[kind].letter for kind in _KINDS]
    trimmed = {key for key in state.trimmed.split() if key[0] in letters}
    mentions = [
        each for each in earlier if each.id in trimmed and each.stamp == _stamp(project, each.handoff)
    ]
    if len(mentions) < len(trimmed):
        state = load_whole_state(project).state
        mentions = []
    for fact in state.facts.values():
        if fact.kind in _KINDS:
            mentions.append(_mention(project, fact))
    return mentions


def _stamp(project: Project, handoff_id: str) -> str:
    return " ".join(files.stamp(f"{folder}/{name_of(handoff_id)}") for folder in handoff_folders(project))


def _mention(project: Project, fact: OpenItem) -> Mention:
    text = f"{fact.name}\n{fact.detail}".replace(project.root + os.sep, "")
    keys = names_in(text) + [f"{symbol}()" for symbol in symbols_in(text)]
    stamp = _stamp(project, fact.handoff)
    mention = Mention(
        id=fact.id, kind=fact.kind, keys=keys, handoff=fact.handoff, stamp=stamp, fingerprints={}
    )
    if not keys:  # it will never be told
        return mention
    for handoff in read_files(project, [name_of(fact.handoff)]).handoffs:
        mention.session = handoff.session
        mention.fingerprints = {file.path: file.fingerprint for file in handoff.files}
    return replace(
        mention,
        label=wording.label(fact, fact.id),
        name=wording.inert(fact.name),
        detail=wording.inert(fact.detail),
        time=fact.time,
        user=wording.fit(fact.user, 60),
        branch=wording.fit(fact.branch, 40),
        commit=fact.commit,
    )


def files_matching(project: Project, pathspec: str) -> list[str]:
    """The project's files that git does not ignore, tracked or not. None, if git cannot tell."""
    listing = ["ls-files", "-co", "--exclude-standard"]
    if not project.git_dir:
        listing = ["grep", "--no-color", "--no-index", "-le", ""]
    try:
        return git.paths(project.root, *listing, "--", pathspec, timeout=_GIT_SECONDS)
    except git.GitError:
        return []


def _files_that_fit(project: Project, key: str) -> list[str]:
    """The files that define this `symbol()`, or whose path ends in this name, as far as git tells."""
    if key.endswith("()"):
        try:
            return _files_defining(project, key.removesuffix("()"))
        except git.GitError:  # with no namesake known, the item is told rather than hidden
            return []
    listed = files_matching(project, ":(glob)**/" + re.sub(r"([*?\[])", r"\\\1", key))
    return [path for path in listed if os.path.isfile(os.path.join(project.root, path))]


def _files_defining(project: Project, symbol: str) -> list[str]:
    scope = "--untracked" if project.git_dir else "--no-index"
    options = ["--no-color", scope, "-z", "--no-line-number", "--no-column", "-IwFe", symbol]
    hits = []
    for hit in git.text(project.root, "grep", *options, timeout=_GIT_SECONDS).split("\n"):
        path, _, line = hit.partition("\0")
        if path:
            hits.append((path, line))
    if _is_everyday_name(symbol, [line for _, line in hits]):
        return [path for path, _ in hits]
    return [path for path, line in hits if lookup.is_source(path) and lookup.defines(line, symbol)]


def _is_everyday_name(symbol: str, lines: list[str]) -> bool:
    """Whether a name such as `session_id` is mostly a key or a variable, though some file defines it too."""
    as_data = (f'"{symbol}"', f"'{symbol}'", f"{symbol}=", f"{symbol} =", f"{symbol}:")
    calls = sum(f"{symbol}(" in line for line in lines)
    uses_as_data = sum(any(form in line for form in as_data) for line in lines)
    return symbol[0].islower() and uses_as_data > calls + 1
