"""Looking for forgotten text in every file that onward writes, so that `forget` can name what is left."""

import html
import os
import re
from collections.abc import Iterator
from pathlib import Path

from onward.documents.catalog import places
from onward.documents.session_notes import session_notes
from onward.index.maintenance import handles_holding
from onward.index.schema import index_path
from onward.model.errors import OnwardError, explain
from onward.model.handoff import Handoff
from onward.model.ids import short
from onward.model.likeness import holds, runs_of
from onward.project.config import load_config
from onward.project.root import Project
from onward.sessions import store
from onward.site.choices import usual_folder
from onward.system import files
from onward.system.user_dirs import data_path


def find_traces(trees: list[Project], handoff: Handoff) -> Iterator[str]:
    """A sentence on each file or indexed session that holds some of its words, with what to do."""
    runs = runs_of(handoff)
    if not runs:
        return
    for path, cure in _written_files(trees).items():
        try:
            if holds(_text_of(path), runs):
                yield f"{path} still holds some of it: {cure}."
        except (OnwardError, OSError) as error:
            yield f"{path} may still hold it. {explain(error)}"
    for handle in handles_holding(lambda text: holds(text, runs)):
        yield f"{index_path()} holds some of it in [{handle}]: see `onward show {handle}`."
    for session in store.outlines():
        if holds(session.title, runs):
            title = f"the title of [{session.handle}]"
            yield f"{store.store_path()} holds some of it in {title}: it goes with that session."


def _written_files(trees: list[Project]) -> dict[str, str]:
    """Each file that onward writes to, with how to get a text out of it."""
    found = dict.fromkeys(_below(data_path()), "delete that file")
    for database in (index_path(), store.store_path()):
        found.pop(database, None)
    for tree in trees:
        for path in (*_below(tree.path()), *_below(tree.private())):
            if Path(path).parent.parent.name == "handoffs":
                found[path] = f"run `onward forget {short(Path(path).stem)}`"
            else:
                found[path] = "it goes with what it quotes"
        site = usual_folder(tree, load_config(tree))
        found.update(dict.fromkeys(_below(site), "edit the page's source, and run `onward mirror`"))
        for name in (*places(tree), *(note.path for note in session_notes(tree))):
            path = os.path.join(tree.root, name)
            if os.path.isfile(path):
                found.setdefault(path, "edit it")
    return found


def _below(folder: str) -> list[str]:
    paths = []
    for parent, _, names in os.walk(folder):
        paths += [os.path.join(parent, name) for name in sorted(names)]
    return [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]


def _text_of(path: str) -> str:
    text = files.read_bytes(path, 4 * files.MAX_DOCUMENT_BYTES).decode(errors="replace")
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    if path.endswith(".html"):
        text = re.sub(r"<[^<>]*>", "", text)
    return html.unescape(text)
