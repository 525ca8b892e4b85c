"""The lines that sessions off the record wrote into their host's memory, as their tool calls tell.

A checksum of each is kept, since the memory outlasts the transcript.
"""

import os
from collections.abc import Iterator, Mapping

from onward.hosts.registry import HOSTS
from onward.model.ids import digest
from onward.model.likeness import letters_of
from onward.model.record import Record, replace
from onward.model.transcript import Arguments, Source
from onward.project.identity import identity
from onward.project.root import Project
from onward.sessions.ownership import Claim, reporting
from onward.sessions.privacy import may_keep, rules_stamp
from onward.system import files
from onward.system.user_dirs import data_path

_SHORTEST_IN_A_COMMAND = 8  # letters. A shorter line would be found in any path


class _Written(Record):
    """What one session wrote."""

    whose: list[str]  # its host, its id and the folder where it started
    stamp: str  # of its transcript, as that was read
    lines: list[str]  # see `line_key`


def line_key(path: str, line: str) -> str:
    """Stands for a line of a memory's file, however it is spaced and marked up."""
    return digest(f"{os.path.basename(path)} {letters_of(line)}".encode(errors="replace"))


def withheld_lines(project: Project, texts: Mapping[str, str]) -> set[str]:
    """The keys of the lines to leave out, given the text of each file of the memory by its path."""
    path = data_path("remembered", identity(project))
    looked_at, stored = files.read_cache(path) or ([], [])
    sessions = [_Written(**each) for each in stored]
    now = [rules_stamp(), *map(files.stamp, texts)]
    if now != looked_at:
        for source in Claim(project).transcripts(known={each.stamp for each in sessions}):
            whose = [source.host, source.session, source.folder]
            if HOSTS[source.host].has_memory and not may_keep(*whose):
                lines = {line for each in sessions if each.whose == whose for line in each.lines}
                with reporting(source.host, []):  # the index reports it
                    lines.update(_written_by(source, texts))
                sessions = [each for each in sessions if each.whose != whose]
                sessions.append(_Written(whose=whose, stamp=source.stamp, lines=sorted(lines)))
        files.write_cache(path, [now, sessions])
    return {line for each in sessions if each.lines and not may_keep(*each.whose) for line in each.lines}


def _written_by(session: Source, texts: Mapping[str, str]) -> Iterator[str]:
    reader = HOSTS[session.host].reader()
    assert reader
    for source in (session, *reader.subagents(session)):
        for batch in reader.read(replace(source, with_arguments=True, words_only=True), ""):
            for entry in batch.entries:
                if isinstance(entry, Arguments):
                    yield from _written_with(entry.values, texts)


def _written_with(arguments: object, texts: Mapping[str, str]) -> Iterator[str]:
    """The lines that a call spells out, or holds a new part of, in the files that it names."""
    given = list(_strings_in(arguments))
    new = "\n".join(text for name, text in given if not name.startswith("old"))
    named = [path for path in texts if os.path.basename(path) in new]
    if not named:
        return
    old = "\n".join(text for name, text in given if name.startswith("old"))
    old_lines = set(map(letters_of, old.splitlines()))
    new_lines = set(map(letters_of, new.splitlines())) - old_lines - {""}
    all_new = letters_of(new)
    for path in named:
        for line in texts[path].splitlines():
            letters = letters_of(line)
            if old:  # an edit, which may change only a part of a line
                is_written = any(part in letters for part in new_lines)
            else:
                is_written = letters in new_lines or (
                    len(letters) >= _SHORTEST_IN_A_COMMAND and letters in all_new
                )
            if is_written:
                yield line_key(path, line)


def _strings_in(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text among a call's arguments, with its name."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _strings_in(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings_in(inner, name)
