"""Whether any saved item names a file. Most files are named by none, and the file hook asks at every call.

So this half reads one small table, and loads neither the state nor git. `items.py` writes the table.
"""

import os
import re
from collections.abc import Collection

from onward.model.text import word_set
from onward.project import cache
from onward.project.root import Project
from onward.system import files

_READ_BYTES = 256 * 1024
_WATCHED_HANDOFFS = 100
_PROSE = (".md", ".mdx", ".rst", ".txt", ".json", ".jsonl", ".lock", ".log", ".html", ".csv")
_DECLARES = word_set("def class function func fn fun struct enum interface trait record")
# Inside a function these make local variables.
_DECLARES_AT_TOP = word_set("const let var val static type module object #define")
_USES = word_set("import if else for while switch match return await new impl")


def items_naming(project: Project, path: str) -> set[str] | None:
    """The ids of the items that may mean this file. None if the table is missing or out of date."""
    table = read_table(project)
    if table is None:
        return None
    ids: set[str] = set()
    for key in keys_that_fit(project, path, table):
        ids.update(table[key])
    return ids


def read_table(project: Project) -> dict[str, list[str]] | None:
    """The ids of the items that hold each key. None if the table is missing or out of date."""
    table: dict[str, list[str]] | None = cache.MENTIONED.read(
        project, handoffs_stamp(project), _state_stamp(project)
    )
    return table


def write_table(project: Project, table: dict[str, list[str]], stamp: str) -> None:
    """Keep the ids of the items that hold each key. `stamp` was taken before the handoffs were read."""
    cache.MENTIONED.write(project, table, stamp, _state_stamp(project))


def handoffs_stamp(project: Project) -> str:
    """Changes when a handoff comes or goes, or when one of the newest is corrected by hand."""
    paths = []
    for folder in (project.private("handoffs"), project.path("handoffs")):
        months = [os.path.join(folder, name) for name in sorted(files.names_in(folder))]
        paths += months
    newest: list[str] = []
    while months and len(newest) < _WATCHED_HANDOFFS:
        month = months.pop()
        names = sorted(files.names_in(month), reverse=True)[: _WATCHED_HANDOFFS - len(newest)]
        newest += [os.path.join(month, name) for name in names]
    return " ".join(files.stamp(path) for path in paths + newest)


def keys_that_fit(project: Project, path: str, keys: Collection[str]) -> set[str]:
    """Which keys may mean a file: the ends of its path, and the `symbol()`s that it defines."""
    parts = path.split("/")
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    fitting = {ending for ending in endings if ending in keys}
    symbols = {key.removesuffix("()") for key in keys if key.endswith("()")}
    for symbol in _defined_in(os.path.join(project.root, path), symbols):
        fitting.add(f"{symbol}()")
    return fitting


def is_source(path: str) -> bool:
    """Whether a file may hold code of its own, and not just quote some."""
    return not path.endswith(_PROSE)


def defines(line: str, symbol: str) -> bool:
    """Whether this line, which holds the symbol, is its definition in any common language."""
    before, _, after = line.partition(symbol)
    words = before.split()
    if after[:1].isalnum() or after[:1] == "_" or before[-1:] not in ("", " ", "\t", "*"):
        return False
    if _USES.intersection(words) or "require(" in after:
        return False
    if before.startswith("func (") and before.endswith(") "):  # a method in Go
        return True
    if not all(word.strip("#*&<>[](),").replace("(", "").replace("<", "").isidentifier() for word in words):
        return False
    if words and (words[-1] in _DECLARES or (words[-1] in _DECLARES_AT_TOP and not before[0].isspace())):
        return True
    is_assigned = not before and after.lstrip().startswith(("=", ":"))
    opens_a_body = after.startswith("(") and after.rstrip().endswith("{")
    return is_assigned or (opens_a_body and after.count("(") == after.count(")"))


def _defined_in(path: str, symbols: set[str]) -> set[str]:
    if not symbols or not is_source(path):
        return set()
    try:
        with files.open_file(path) as file:
            source = file.read(_READ_BYTES).decode("utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return set()
    lines = source.splitlines()
    defined = set()
    for symbol in symbols.intersection(re.findall(r"[A-Za-z0-9_]+", source)):
        if any(defines(line, symbol) for line in lines if symbol in line):
            defined.add(symbol)
    return defined


def _state_stamp(project: Project) -> str:
    """Changes once a briefing or a command has noticed any change, such as a correction to an old handoff."""
    return files.stamp(cache.STATE.path(project))
