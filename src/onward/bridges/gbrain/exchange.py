"""One exchange with GBrain. Each step is recorded, so the next exchange goes on where this one failed."""

import json
import os
from collections.abc import Sequence
from typing import Any

from onward.bridges.gbrain.pages import TAG, Page, active_pages
from onward.model.ids import digest
from onward.model.reports import Quote
from onward.model.state import State
from onward.project.root import Project
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, has_file
from onward.system import files, programs
from onward.system.run_json import moment, plain
from onward.system.user_dirs import home

FOLDER = "onward/"
CALL_SECONDS = 40.0  # two commands wait for each other for up to 30 s
MOST_LISTED = 1000
MOST_QUOTED = 5  # each costs a call
QUOTE_BYTES = 2000


def exchange(project: Project, state: State, known: Sequence[Quote]) -> list[Quote]:
    """Write, untag and delete our pages, and return the newest that others tagged."""
    tagged = _tagged_pages()
    pages = _OurPages(project)
    wanted = active_pages(state, os.path.basename(project.root))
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

    def write(self, handoff_id: str, page: Page, *, is_tagged: bool) -> None:
        slug, text = _slug(handoff_id), digest(page.markdown.encode())
        earlier = self._written.get(slug, {"text": "", "sources": []})
        if earlier["text"] == text:
            return
        sources = sorted({*earlier["sources"], *page.sources})  # GBrain keeps a page's earlier versions
        self._record(slug, {"text": "", "sources": sources})  # a call that times out may still have written
        _gbrain("put", slug, stdin=page.markdown)
        if not is_tagged:  # GBrain 0.46 skips a page that it already has, tags included
            _gbrain("tag", slug, TAG)
        self._record(slug, {"text": text, "sources": sources})

    def untag(self, slug: str) -> None:
        if slug.startswith(FOLDER) and (slug in self._written or has_file(self._project, _handoff_id(slug))):
            _gbrain("untag", slug, TAG)
            self._record(slug, {"sources": [_handoff_id(slug)], **self._written.get(slug, {}), "text": ""})

    def delete_forgotten(self) -> None:
        for slug, page in list(self._written.items()):
            if any(has_file(self._project, source, TOMBSTONE_SUFFIX) for source in page["sources"]):
                # Emptied first: GBrain 0.46 keeps a deleted page for 72 hours.
                _gbrain("put", slug, stdin="---\ntype: note\ntitle: Forgotten\n---\n\nForgotten.\n")
                _call("delete_page", slug=slug)
                del self._written[slug]
                files.write_cache(self._path, self._written)

    def _record(self, slug: str, page: dict[str, Any]) -> None:
        self._written[slug] = page
        files.write_cache(self._path, self._written)


def _slug(handoff_id: str) -> str:
    return FOLDER + handoff_id.lower()


def _handoff_id(slug: str) -> str:
    time, _, suffix = slug.rpartition("/")[2].partition("-")
    return f"{time.upper()}-{suffix}"


def _tagged_pages() -> dict[str, dict[str, Any]]:
    listed = _call("list_pages", tag=TAG, limit=MOST_LISTED)
    if not isinstance(listed, list):
        raise programs.ProgramError("gbrain answered in a form that onward does not know")
    return {
        page["slug"]: page for page in listed if isinstance(page, dict) and isinstance(page.get("slug"), str)
    }


def _quote(entry: dict[str, Any], known: Sequence[Quote]) -> Quote:
    source, updated = f"GBrain page {plain(entry['slug'], 255)}", moment(entry.get("updated_at"))
    for quote in known:
        if updated and (quote.source, quote.time) == (source, updated):
            return quote
    page = _call("get_page", slug=entry["slug"])
    parts = [page.get(key) for key in ("compiled_truth", "timeline")] if isinstance(page, dict) else []
    body = " ".join(part for part in parts if isinstance(part, str))
    text = plain(f"{entry.get('title') or entry['slug']}: {body}", QUOTE_BYTES)
    return Quote(source=source, text=text.rstrip(":"), time=updated)


def _call(operation: str, **parameters: object) -> Any:
    """Only `call` prints JSON: `list` and `get` ignore `--json`."""
    return _gbrain("call", operation, json.dumps(parameters))


def _gbrain(*arguments: str, stdin: str = "") -> Any:
    # From home, since Bun obeys a `bunfig.toml` or `.env` in the folder where it starts.
    quiet = {"GBRAIN_SKIP_STARTUP_HOOKS": "1"}
    return programs.ask_json("gbrain", arguments, folder=home(), timeout=CALL_SECONDS, env=quiet, stdin=stdin)
