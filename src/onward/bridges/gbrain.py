"""GBrain, for users who opt in. Its calls take seconds, so only the background run makes them."""

import json
import os
import time
from collections.abc import Sequence
from typing import Any

from onward.model.ids import digest
from onward.model.record import Record
from onward.model.reports import Attempt, Quote, SourceHealth
from onward.model.state import OpenItem, State
from onward.model.text import clip, count, one_line
from onward.model.times import MINUTE, ago, time_in
from onward.model.wording import written_asides
from onward.project import cache
from onward.project.config import load_config
from onward.project.root import Project
from onward.project.standing import standing
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, has_file
from onward.redact import redact, safe_line
from onward.system import files
from onward.system.locks import BusyError, Lock
from onward.system.programs import ProgramError, ask_json, locate
from onward.system.user_dirs import home

FOLDER = "onward/"
CALL_SECONDS = 40.0  # two commands wait for each other for up to 30 s
MOST_LISTED = 1000
MOST_QUOTED = 5  # each costs a call
QUOTE_BYTES = 2000
TAG = "active-task"
_HEADINGS = {
    "goal": "Goals",
    "question": "Questions for the user",
    "task": "Open tasks",
    "answer": "Answered",
    "decision": "Decided",
    "finding": "Found",
    "rejected": "Rejected",
    "constraint": "Constraints",
}
_FORGOTTEN = "---\ntype: note\ntitle: Forgotten\n---\n\nForgotten.\n"
_WORK = ("task", "goal", "question")


class HandoffPage(Record):
    """A handoff's page."""

    markdown: str
    sources: Sequence[str]  # ids of the handoffs whose words it holds


def last_seen(project: Project) -> list[Quote]:
    """The pages that others had tagged `active-task` when GBrain last answered."""
    if not _is_on(project):
        return []
    quotes, _ = _load(project)
    return quotes


def is_due(project: Project, state: State, now: float) -> bool:
    """Whether there may be pages to write or untag, or others' pages to read again."""
    if not _is_on(project):
        return False
    _, attempt = _load(project)
    return attempt.is_due(_key(state), now, every=30 * MINUTE)


def refresh(project: Project, state: State) -> None:
    """Bring our pages up to date, and read others'. A failure is recorded, and made up for later."""
    if not _is_on(project):
        return
    try:
        with Lock(project.private("gbrain.lock"), patience=0):
            quotes, attempt = _load(project)
            error = ""
            try:
                quotes = _exchange(project, standing(project, state, time.time()).state, quotes)
            except ProgramError as failure:
                error = str(failure)
            attempt = attempt.followed_by(_key(state), time.time(), error)
            cache.GBRAIN.write(project, [quotes, attempt])
    except BusyError:
        return  # another work tree's run is at it


def describe(project: Project) -> SourceHealth:
    """Whether GBrain is switched on, and how the last exchange went."""
    if not _is_on(project):
        return SourceHealth(summary="off (`onward sync --gbrain` switches it on)")
    quotes, attempt = _load(project)
    if not locate("gbrain"):
        fix = "install it from github.com/garrytan/gbrain, or run `onward sync --no-gbrain`"
        return SourceHealth(summary="on", problem="gbrain is not on PATH", fix=fix)
    if not attempt.time:
        return SourceHealth(summary="on; the next session's background run makes the first exchange")
    when = ago(attempt.time, time.time())
    if not attempt.error:
        return SourceHealth(summary=f"on; exchanged {when}, {count(len(quotes), 'active page')} by others")
    fix = "make `gbrain list` work; onward then catches up by itself"
    if "gbrain serve" in attempt.error:
        fix = "none is needed: onward catches up when `gbrain serve` has let go of the database"
    return SourceHealth(summary=f"on; last tried {when}", problem=attempt.error, fix=fix)


def _is_on(project: Project) -> bool:
    return load_config(project).gbrain_enabled and project.is_opted_in()


def _key(state: State) -> str:
    sources = [state.latest, *state.notes, *(task.handoff for task in state.of_kind("task"))]
    return digest(" ".join(sources).encode())


def _load(project: Project) -> tuple[list[Quote], Attempt]:
    try:
        quotes, attempt = cache.GBRAIN.read(project)
        return [Quote(**quote) for quote in quotes], Attempt(**attempt)
    except (TypeError, ValueError):
        return [], Attempt()


def _exchange(project: Project, state: State, known: Sequence[Quote]) -> list[Quote]:
    """Write, untag and delete our pages, and return the newest that others tagged.

    Each step is recorded, so the next exchange goes on where this one failed.
    """
    tagged = _tagged_pages()
    pages = _OurPages(project)
    wanted = _active_pages(state, os.path.basename(project.root))
    pages.delete_forgotten()
    for handoff_id, page in wanted.items():
        pages.write(handoff_id, page, is_tagged=_slug(handoff_id) in tagged)
    for slug in sorted(tagged.keys() - set(map(_slug, wanted))):
        pages.untag(slug)
    # Other projects' handoffs are in the same brain, and are no business of this one.
    others = [entry for slug, entry in tagged.items() if not slug.startswith(FOLDER)]
    return [_quote(entry, known) for entry in others[:MOST_QUOTED]]


class _OurPages:
    """The pages that this clone wrote: for each, a digest of its text and the handoffs that it quotes."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._path = project.private("gbrain-pages")
        self._written: dict[str, dict[str, Any]] = files.read_cache(self._path) or {}

    def write(self, handoff_id: str, page: HandoffPage, *, is_tagged: bool) -> None:
        slug, text = _slug(handoff_id), digest(page.markdown.encode())
        earlier = self._written.get(slug, {"text": "", "sources": []})
        if earlier["text"] == text:
            return
        sources = sorted({*earlier["sources"], *page.sources})  # GBrain keeps a page's earlier versions
        self._record(slug, {"text": "", "sources": sources})  # a call that times out may still have written
        _put(slug, page.markdown)
        if not is_tagged:  # GBrain 0.46 skips a page that it already has, tags included
            _gbrain("tag", slug, TAG)
        self._record(slug, {"text": text, "sources": sources})

    def untag(self, slug: str) -> None:
        if slug.startswith(FOLDER) and (slug in self._written or has_file(self._project, _handoff_id(slug))):
            _gbrain("untag", slug, TAG)
            earlier = self._written.get(slug, {"sources": [_handoff_id(slug)]})
            self._record(slug, {"text": "", "sources": earlier["sources"]})

    def delete_forgotten(self) -> None:
        for slug, page in list(self._written.items()):
            if any(has_file(self._project, source, TOMBSTONE_SUFFIX) for source in page["sources"]):
                # Emptied first: GBrain 0.46 keeps a deleted page for 72 hours.
                _put(slug, _FORGOTTEN)
                _delete(slug)
                del self._written[slug]
                files.write_cache(self._path, self._written)

    def _record(self, slug: str, page: dict[str, Any]) -> None:
        self._written[slug] = page
        files.write_cache(self._path, self._written)


def _slug(handoff_id: str) -> str:
    return FOLDER + handoff_id.lower()


def _handoff_id(slug: str) -> str:
    saved_at, _, suffix = slug.rpartition("/")[2].partition("-")
    return f"{saved_at.upper()}-{suffix}"


def _tagged_pages() -> dict[str, dict[str, Any]]:
    listed = _call("list_pages", tag=TAG, limit=MOST_LISTED)
    if not isinstance(listed, list):
        raise ProgramError("gbrain answered in a form that onward does not know")
    pages = [page for page in listed if isinstance(page, dict)]
    return {page["slug"]: page for page in pages if isinstance(page.get("slug"), str)}


def _quote(entry: dict[str, Any], known: Sequence[Quote]) -> Quote:
    source = f"GBrain page {safe_line(entry['slug'], 255)}"
    updated = time_in(entry.get("updated_at"))
    for quote in known:
        if updated and (quote.source, quote.time) == (source, updated):
            return quote
    page = _call("get_page", slug=entry["slug"])
    parts = [page.get(key) for key in ("compiled_truth", "timeline")] if isinstance(page, dict) else []
    body = " ".join(part for part in parts if isinstance(part, str))
    text = safe_line(f"{entry.get('title') or entry['slug']}: {body}", QUOTE_BYTES)
    return Quote(source=source, text=text.rstrip(":"), time=updated)


def _put(slug: str, markdown: str) -> None:
    try:
        _gbrain("put", slug, stdin=markdown)
    except ProgramError as failure:
        if not _wants_force(failure):
            raise
        _gbrain("put", slug, "--force", stdin=markdown)


def _delete(slug: str) -> None:
    try:
        _call("delete_page", slug=slug)
    except ProgramError as failure:
        if not _wants_force(failure):
            raise
        _call("delete_page", slug=slug, force=True)


def _wants_force(failure: ProgramError) -> bool:
    """From 0.51 on, GBrain changes an existing page only by force or given its revision.

    Earlier versions know neither, so force is used only once it is asked for.
    """
    return b"revision" in failure.printed


def _call(operation: str, **parameters: object) -> Any:
    """Only `call` prints JSON: `list` and `get` ignore `--json`."""
    return _gbrain("call", operation, json.dumps(parameters))


def _gbrain(*arguments: str, stdin: str = "") -> Any:
    # From home, since Bun obeys a `bunfig.toml` or `.env` in the folder where it starts.
    quiet = {"GBRAIN_SKIP_STARTUP_HOOKS": "1"}
    return ask_json("gbrain", arguments, folder=home(), timeout=CALL_SECONDS, env=quiet, stdin=stdin)


def _active_pages(state: State, project_name: str) -> dict[str, HandoffPage]:
    """A page for each open note, by handoff id. Work that no open note names goes on the newest page."""
    tasks = state.of_kind("task")
    loose = [task for task in tasks if not any(note in state.notes for note in task.notes)]
    loose += [*state.of_kind("goal"), *state.of_kind("question")]
    times = {fact.handoff: fact.time for fact in loose}
    for key, note in state.notes.items():
        times[key] = note.time or 0
    handoffs = sorted(times, key=lambda key: (times[key], key))
    pages = {}
    for key in handoffs:
        is_newest = key == handoffs[-1]
        if key not in state.notes and not is_newest:
            continue
        facts = [task for task in tasks if key in task.notes]
        if is_newest:
            facts += loose
        facts += [fact for fact in state.facts.values() if fact.handoff == key and fact.kind not in _WORK]
        sources = sorted({key, *(fact.handoff for fact in facts)})
        pages[key] = HandoffPage(markdown=_markdown(state, key, facts, project_name), sources=sources)
    return pages


def _markdown(state: State, handoff_id: str, facts: Sequence[OpenItem], project_name: str) -> str:
    note = state.notes.get(handoff_id)
    title = f"{project_name}: {_text(note.summary if note else facts[0].name)}"
    front = {
        "type": "note",
        "title": clip(one_line(title), 120),
        "tags": [TAG, "handoff"],
        "handoff": handoff_id,
    }
    if note:
        front.update(agent=note.agent, host=note.host, branch=note.branch, saved_at=note.timestamp or "")
    lines = ["---"]
    for key, value in front.items():
        if value:  # JSON is YAML too, and quotes whatever a user wrote
            lines.append(f"{key}: {json.dumps(value, ensure_ascii=False)}")
    lines.append("---")
    if note:
        lines += ["", f"> {_text(note.summary)}"]
    for kind, heading in _HEADINGS.items():
        bullets = [_bullet(fact) for fact in facts if fact.kind == kind]
        if bullets:
            lines += ["", f"## {heading}", *bullets]
    return "\n".join(lines) + "\n"


def _bullet(fact: OpenItem) -> str:
    line = f"- {_text(fact.name)}"
    asides = [aside for aside in (fact.status, *written_asides(fact, _text)) if aside]
    if asides:
        line += f" ({', '.join(asides)})"
    if fact.detail:
        line += f": {_text(fact.detail)}"
    return line


def _text(words: str) -> str:
    # GBrain 0.46 takes some comments as instructions: `<!-- timeline -->` moves the rest out of the body.
    return redact(one_line(words)).replace("<!--", "&lt;!--")
