"""Looking for forgotten text in every file that onward writes, so that `forget` can name what is left."""

import html
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from onward.documents.catalog import places
from onward.documents.session_notes import session_notes
from onward.index import connection
from onward.model.errors import OnwardError, explain
from onward.model.ids import short
from onward.project.config import load_config
from onward.project.root import Project
from onward.site.choices import usual_folder
from onward.system import files
from onward.system.user_dirs import data_path

# Text is compared by runs of letters and digits, which escaping, markup and cutting leave as they were.
_RUN = 32
_SHORTEST = 8


def find_traces(trees: list[Project], texts: Iterable[str]) -> Iterator[str]:
    """A sentence on each file or indexed session that holds any of these texts, with what to do."""
    if not (runs := _runs(texts)):
        return
    for path, cure in _written_files(trees).items():
        try:
            if _holds(_text_of(path), runs):
                yield f"{path} still holds some of it: {cure}."
        except (OnwardError, OSError) as error:
            yield f"{path} may still hold it. {explain(error)}"
    with connection.reading() as database:
        database.create_function("holds", 1, lambda text: _holds(text, runs))
        query = "SELECT handle FROM threads WHERE id IN (SELECT thread FROM turns WHERE holds(text))"
        for (handle,) in database.execute(query).fetchall():
            yield f"{connection.index_path()} holds some of it in [{handle}]: see `onward show {handle}`."


def _written_files(trees: list[Project]) -> dict[str, str]:
    found = dict.fromkeys(_below(data_path()), "delete that file")
    found.pop(connection.index_path(), None)
    for tree in trees:
        for path in (*_below(tree.path()), *_below(tree.private())):
            is_handoff = Path(path).parent.parent.name == "handoffs"
            other = short(Path(path).stem)
            found[path] = f"run `onward forget {other}`" if is_handoff else "it goes with what it quotes"
        site = usual_folder(tree, load_config(tree))
        found.update(dict.fromkeys(_below(site), "edit the page's source, and run `onward mirror`"))
        for name in (*places(tree), *(note.path for note in session_notes(tree))):
            if os.path.isfile(path := os.path.join(tree.root, name)):
                found.setdefault(path, "edit it")
    return found


def _below(folder: str) -> list[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
    return [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]


def _text_of(path: str) -> str:
    text = files.read_bytes(path, 4 * files.MAX_DOCUMENT_BYTES).decode(errors="replace")
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return html.unescape(re.sub(r"<[^<>]*>", "", text) if path.endswith(".html") else text)


def _runs(texts: Iterable[str]) -> set[str]:
    lines = [_letters(line) for text in texts for line in text.split("\n")]
    return {
        line[max(min(start, len(line) - _RUN), 0) :][:_RUN]
        for line in lines
        if len(line) >= _SHORTEST
        for start in range(0, len(line), _RUN)
    }


def _holds(text: str, runs: set[str]) -> bool:
    letters = _letters(text)
    return any(run in letters for run in runs)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
