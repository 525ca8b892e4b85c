"""`onward forget`: remove a handoff's or a session's text for good, and say where it may still be."""

import html
import os
import re
import shlex
import time
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from onward import background
from onward.documents.catalog import locked, places
from onward.documents.session_notes import session_notes
from onward.documents.update import update_views
from onward.erase import clear_caches, erase, erase_sessions, read_copy, unreachable_trees, work_trees
from onward.index import maintenance
from onward.index.schema import index_path
from onward.model.errors import OnwardError, explain
from onward.model.handoff import Handoff, encode, item_id, tombstone
from onward.model.ids import handoff_meant, matches, short
from onward.model.likeness import holds, runs_of, words_of
from onward.model.record import Record
from onward.model.state import State, fold
from onward.model.text import one_line
from onward.project import git
from onward.project.config import load_config
from onward.project.prepare import refuse_links
from onward.project.root import Folder, Project, find_project, open_project
from onward.project.store import load_state, read_all, reload
from onward.project.store.handoff_files import (
    HandoffFiles,
    handoff_folders,
    handoff_name,
    name_of,
    read_files,
    stored_names,
)
from onward.project.store.inbox import take_in
from onward.sessions import store
from onward.sessions.digests import digests_path
from onward.sessions.privacy import mark_forgotten
from onward.site.choices import usual_folder
from onward.sync import ref_history, status
from onward.system import files
from onward.system.user_dirs import data_path


class Forgotten(Record):
    """What was forgotten, and where its text may still be."""

    id: str
    kind: str  # "handoff" or "session"
    still_held: Sequence[str]  # a sentence on each place, with what to do about it
    advice: Sequence[str] = ()


def forget(id: str, *, project: Folder = ".") -> Forgotten:
    """Forget a handoff, leaving a tombstone that keeps what it closed; or take a session out of recall."""
    found = find_project(project)
    handoff = _handoff_meant(id, found)
    if handoff:
        return _forget_handoff(open_project(project), handoff)
    session = maintenance.find_session(id, found) if id.strip() else None
    if not session:
        return _forget_elsewhere(found, id)
    mark_forgotten(session.host, session.id)
    erase_sessions(found)
    held = "The host keeps its own transcript, which onward never changes: delete the session there."
    return Forgotten(id=session.id, kind="session", still_held=[held])


def _handoff_meant(typed: str, project: Project) -> Handoff | None:
    """Every file is read only if none is named for that id."""
    take_in(project)
    stored = {name for folder in handoff_folders(project) for name in stored_names(folder)}
    names = [name for name in stored if matches(typed, _id_in(name))]
    handoffs = read_files(project, names).handoffs or read_all(project)[0]
    by_id = {handoff.id: handoff for handoff in handoffs}
    name = handoff_meant(typed, by_id)
    if not name:
        _refuse_item(typed, handoffs)
    return by_id.get(name)


def _id_in(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _refuse_item(typed: str, handoffs: Sequence[Handoff]) -> None:
    commands = []
    for handoff in handoffs:
        keys = [item_id(item, handoff.branch) for item in handoff.items if item.kind != "verify"]
        if any(matches(typed, key) for key in keys):
            commands.append(f"`onward forget {short(handoff.id)}`")
    if commands:
        fix = f"run {', '.join(commands[-5:])}"
        raise OnwardError(f"{typed} is an item, and only whole handoffs can be forgotten", fix)


def _forget_elsewhere(project: Project, typed: str) -> Forgotten:
    """A handoff that this project lacks may be another's, or live on in the index after its clone is gone."""
    for other in maintenance.every_project(project):
        if any(matches(typed, handoff.id) for handoff in read_all(other)[0]):
            command = shlex.join(["onward", "forget", typed, "--project", other.root])
            raise OnwardError(f"{typed} is a handoff of another project", f"run `{command}`")
    name = handoff_meant(typed, maintenance.handoff_ids())
    if not name:
        fix = "see `onward log` or `onward sessions`"
        raise OnwardError(f"No handoff or session has the id {typed!r}", fix)
    maintenance.forget_handoff(name)
    held = "Only the index had it here. If it was synced or committed, forget it in a clone that has it too."
    return Forgotten(id=name, kind="handoff", still_held=[held])


def _forget_handoff(project: Project, handoff: Handoff) -> Forgotten:
    if handoff.forgotten:  # a copy may have come back with a branch
        for folder in handoff_folders(project):
            copy = read_copy(folder, handoff.id)
            if copy:
                handoff = copy
                break
    else:
        _write_tombstone(project, tombstone(handoff))
    clear_caches(project)
    stored = reload(project)
    others = [each for each in stored.handoffs if each.id != handoff.id]
    remains = erase(project, handoff, tracked_too=True)
    with locked(project):
        state = load_state(project).state
        update_views(project, state)
    status.mark_due(project)
    background.start_if_sharing(project, state, time.time())
    remains += _repeats(handoff, others)
    traces = _traces(project, runs_of(handoff), stored)
    for sentences in (traces, unreachable_trees(project), _in_git(project, handoff.id)):
        try:
            remains.extend(sentences)
        except (OnwardError, OSError) as error:
            remains.append(f"Not every place could be looked at. {explain(error)}")
    remains += _in_gbrain(project)
    advice = list(_lost_rewordings(handoff, others))
    return Forgotten(id=handoff.id, kind="handoff", still_held=remains, advice=advice)


def _lost_rewordings(handoff: Handoff, others: Sequence[Handoff]) -> Iterator[str]:
    """An edit gives new words to what an earlier handoff opened, and cannot stand without it."""
    rewordings = {edit.text for other in others for edit in other.edits}
    if not rewordings:
        return
    lost = _open_texts(fold([*others, handoff])) - _open_texts(fold([*others, tombstone(handoff)]))
    for text in sorted(rewordings & lost):
        yield f'"{one_line(text)}" was an edit of it, and is no longer open: save it again to keep it.'


def _open_texts(state: State) -> set[str]:
    texts = {note.summary for note in state.notes.values()}
    for fact in state.facts.values():
        texts.update([fact.name, fact.detail])
    return texts


def _write_tombstone(project: Project, marker: Handoff) -> None:
    with locked(project):
        # The safe copy first: if a sandbox refuses that, nothing has changed.
        for folder in reversed(handoff_folders(project)):
            path = os.path.join(folder, handoff_name(marker))
            refuse_links(os.path.dirname(path))
            files.write_atomically(path, encode(marker))


def _item_names(handoff: Handoff) -> set[str]:
    return {item.name.casefold() for item in handoff.items if item.kind != "verify"}


def _repeats(handoff: Handoff, others: Sequence[Handoff]) -> Iterator[str]:
    own = _item_names(handoff)
    repeating = [short(each.id) for each in others if own & _item_names(each)]
    if not repeating:
        return
    listed = ", ".join(repeating[-10:])
    if len(repeating) > 10:
        listed += " and earlier ones"
    yield f"Other handoffs name some of the same items: forget {listed} too, if a name must go."


def _in_git(project: Project, handoff_id: str) -> Iterator[str]:
    if not project.git_dir:
        return
    name = name_of(handoff_id)
    # A table's rows and a history's entries carry the id as well.
    paths = [f".onward/handoffs/{name}", *(f":(literal){path}" for path in places(project))]
    search = ("log", "--all", "--full-history", "--format=%h", "--abbrev=7", f"-S{handoff_id}")
    commits = git.text(project.root, *search, "--", *paths, timeout=60).split()
    if commits:
        yield (
            f"Git's history still holds it, from commit {commits[-1]} on. Commit what changed here so that "
            "other clones forget it too; only rewriting history (git filter-repo) removes it from there."
        )
    elif git.text(project.root, "ls-files", "--", paths[0]):
        yield "Git's index still holds it: run `git add -A .onward`."
    for remote, ref in ref_history.holders(project, name):
        yield (
            f"{remote} and other machines hold it until `onward sync` has run here and there. The history of "
            f"its ref keeps it, here too: {ref_history.reset_advice(remote, ref)}."
        )


def _in_gbrain(project: Project) -> Iterator[str]:
    if load_config(project).gbrain_enabled:
        yield "GBrain holds any page of it until the next background run, and a deleted page for 72 hours."


def _traces(project: Project, runs: set[str], stored: HandoffFiles) -> Iterator[str]:
    """A sentence on each file or indexed session that holds one of these runs, with what to do."""
    if not runs:
        return
    # These handoffs' files need not be read a second time.
    clean = {handoff_name(each) for each in stored.handoffs if not holds(words_of(each), runs)}
    clean.difference_update(stored.uncopied)
    known = {os.path.normpath(f"{folder}/{name}") for folder in handoff_folders(project) for name in clean}
    known.difference_update(os.path.normpath(problem.path) for problem in stored.problems)
    known.add(digests_path(project))  # of which `erase` has read each
    for path, cure in _written_files(work_trees(project), known).items():
        try:
            if holds(_text_of(path), runs):
                yield f"{path} still holds some of it: {cure}."
        except (OnwardError, OSError) as error:
            yield f"{path} may still hold it. {explain(error)}"
    for handle in maintenance.handles_holding(lambda text: holds(text, runs)):
        yield f"{index_path()} holds some of it in [{handle}]: see `onward show {handle}`."
    for session in store.titled():
        if holds(session.title, runs):
            title = f"the title of [{session.handle}]"
            yield f"{store.store_path()} holds some of it in {title}: it goes with that session."


def _written_files(trees: list[Project], known: set[str]) -> dict[str, str]:
    """Each file that onward writes to, but for the known ones, with how to get a text out of it."""
    found = dict.fromkeys(_below(data_path(), {index_path(), store.store_path()}), "delete that file")
    for tree in trees:
        for path in (*_below(tree.path(), known), *_below(tree.private(), known)):
            if Path(path).parent.parent.name == "handoffs":
                found[path] = f"run `onward forget {short(_id_in(path))}`"
            else:
                found[path] = "it goes with what it quotes"
        site = usual_folder(tree, load_config(tree))
        found.update(dict.fromkeys(_below(site), "edit the page's source, and run `onward mirror`"))
        for name in (*places(tree), *(note.path for note in session_notes(tree))):
            path = os.path.join(tree.root, name)
            if os.path.isfile(path):
                found.setdefault(path, "edit it")
    return found


def _below(folder: str, besides: Container[str] = ()) -> list[str]:
    paths = [path for path in files.paths_below(folder) if path not in besides]
    return [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]


def _text_of(path: str) -> str:
    text = files.read_bytes(path, 4 * files.MAX_DOCUMENT_BYTES).decode(errors="replace")
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    if path.endswith(".html"):
        text = re.sub(r"<[^<>]*>", "", text)
    return html.unescape(text)
