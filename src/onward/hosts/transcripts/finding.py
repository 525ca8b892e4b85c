"""Finding transcripts. Every host's reader is a `BaseReader`, and most are a `FileReader`."""

import os
import re
import stat
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from onward.hosts.protocols import Reader
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.translator import Translator
from onward.model.record import replace
from onward.model.transcript import Batch, Source
from onward.system.files import is_within, stamp, stamp_of


class BaseReader(Reader):
    """Chooses a project's recent sessions in the same way for every host."""

    def recent(
        self, folders: Sequence[str], since: float, *, known: Container[str] = (), skip: Container[str] = ()
    ) -> Iterator[Source]:
        is_ours = cache(partial(is_here, folders=folders))
        for source in self.candidates(folders, since, known, skip):
            is_new = source.modified >= since and source.stamp not in known
            if is_new and not source.subagent and is_ours(source.folder):
                yield source

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        """Those that are older than `since` may be left out too."""
        raise NotImplementedError

    def candidates(
        self, folders: Sequence[str], since: float, known: Container[str], skip: Container[str]
    ) -> Iterable[Source]:
        """What `recent` chooses from, newest first. The arguments serve only to save work."""
        return newest_first(self.sources(known, since))


class _ChangedFile(NamedTuple):
    modified: float
    path: str
    group: str


class FileReader(BaseReader):
    """The reader of a host that writes one file for each session. A subclass says where the files are."""

    host: str
    translator: type[Translator]

    def groups(self) -> Iterable[str]:
        """The folders that hold sessions. Most hosts make one for each project."""
        raise NotImplementedError

    def files(self, group: str) -> Iterable[str]:
        """The paths of a group's sessions. Some may not exist."""
        return listing(group, ".jsonl")

    def subagent_files(self, source: Source) -> Iterable[str]:
        """The paths of the transcripts of a session's subagents."""
        return ()

    def session_of(self, path: str) -> str:
        """The id of the session in a file."""
        return stem(path)

    def folder_of(self, path: str) -> str:
        """Where a session was launched; empty if that cannot be told."""
        return jsonl.first_text(path, "cwd")

    def is_group_of(self, group: str, folder: str) -> bool:
        """Whether this group is just for sessions launched in this folder, given that one of them was."""
        return slug(os.path.basename(group)) == slug(folder)

    def source(self, path: str) -> Source | None:
        """The transcript in a file, or None if there is no such file."""
        source = source_at(path, self.host, self.session_of(path))
        if source:
            source.folder = self.folder_of(path)
        return source

    def paths(self) -> Iterator[str]:
        """The paths in every group."""
        for group in self.groups():
            yield from self.files(group)

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        for path in self.paths():
            # A session that is known stays unopened, but its subagents may have gone on.
            source = source_at(path, self.host, self.session_of(path))
            if not source:
                continue
            if source.stamp not in known:
                yield replace(source, folder=self.folder_of(path))
            yield from self.subagents(source)

    def unread_sources(self, paths: Iterable[str], known: Container[str]) -> Iterator[Source]:
        """The transcripts in these files. A file whose stamp is known is not opened."""
        for path in paths:
            if stamp(path) in known:
                continue
            source = self.source(path)
            if source:
                yield source

    def candidates(
        self, folders: Sequence[str], since: float, known: Container[str], skip: Container[str]
    ) -> Iterator[Source]:
        """Opens a changed file only until one has shown that its group is another project's."""
        own_slugs: list[str] = []
        for folder in folders:
            own_slugs += [slug(unicodedata.normalize(form, folder)) for form in ("NFC", "NFD")]
        foreign_groups = set()
        for file in self._changed_files(since, known, skip):
            if file.group in foreign_groups:
                continue
            source = self.source(file.path)
            if not source:
                continue
            yield source
            # /shop-old and /shop/old share a group, so one that is named like ours is never ruled out.
            is_alike = slug(os.path.basename(file.group)).startswith(tuple(own_slugs))
            if is_alike or not self.is_group_of(file.group, source.folder):
                continue
            if not is_here(source.folder, folders):
                foreign_groups.add(file.group)

    def locate(self, session: str, path: str) -> Source | None:
        places = [path]
        if not path:
            places = [place for place in self.paths() if self.session_of(place) == session]
        for place in places:
            source = self.source(place)
            if source:
                return replace(source, session=session, subagent="")
        return None

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        return jsonl.read(source, cursor, self.translator)

    def subagents(self, source: Source) -> Iterator[Source]:
        for path in self.subagent_files(source):
            found = source_at(path, self.host, source.session, folder=source.folder, subagent=stem(path))
            if found:
                yield found

    def _changed_files(self, since: float, known: Container[str], skip: Container[str]) -> list[_ChangedFile]:
        changed = []
        for group in self.groups():
            for path in self.files(group):
                if self.session_of(path) in skip:
                    continue
                try:
                    status = os.stat(path)
                except (OSError, ValueError):
                    continue
                if status.st_mtime >= since and stamp_of(status) not in known:
                    changed.append(_ChangedFile(status.st_mtime, path, group))
        return sorted(changed, reverse=True)


def source_at(path: str, host: str, session: str, *, folder: str = "", subagent: str = "") -> Source | None:
    """A transcript file as it stands, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Source(
        host=host,
        session=session,
        path=path,
        modified=status.st_mtime,
        stamp=stamp_of(status),
        folder=folder,
        subagent=subagent,
    )


def newest_first(sources: Iterable[Source]) -> list[Source]:
    """The sources, from the one last written to."""
    return sorted(sources, key=lambda source: source.modified, reverse=True)


def listing(folder: str, suffix: str | tuple[str, ...] = "") -> list[str]:
    """The paths in a folder, in order. A folder that is missing or cannot be read has none."""
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return []
    prefix = os.path.join(folder, "")
    return [prefix + name for name in sorted(names) if name.endswith(suffix)]


def stem(path: str) -> str:
    """The name of a JSON Lines file, without its folder and extension."""
    return os.path.basename(path).removesuffix(".jsonl")


def slug(path: str) -> str:
    """What is left of a path in every host's way of making a folder's name from it."""
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def is_here(ran_in: str, folders: Sequence[str]) -> bool:
    """Whether a folder is in or below one of these: as written, through a link, or in other Unicode."""
    if any(is_within(ran_in, folder) for folder in folders):
        return True
    if not os.path.isabs(ran_in) or "\0" in ran_in:
        return False
    real = unicodedata.normalize("NFC", os.path.realpath(ran_in))
    return any(is_within(real, unicodedata.normalize("NFC", folder)) for folder in folders)
