"""The state for hooks, less what ended long ago, so that their time does not grow with old branches."""

from __future__ import annotations

from onward.model.record import replace
from onward.model.standing import GRACE, Standing
from onward.model.state import State
from onward.model.times import DAY
from onward.project import cache, store
from onward.project.root import Project
from onward.project.standing import standing
from onward.project.store import Loaded
from onward.system import files

# With work on fewer, a second cache would not pay for itself.
_MANY_BRANCHES = 10


def load_live_state(project: Project, now: float) -> Loaded:
    """Like a quick `load_state`, for reading only: nothing can be folded into what this returns."""
    is_kept = project.git_dir and files.stamp(cache.LIVE_STATE.path(project))
    stored = cache.LIVE_STATE.read(project, *_key(project, now)) if is_kept else None
    if stored and (live := store.if_unchanged(project, stored)):
        return live
    loaded = store.load_state(project, quick=True)
    branches = {fact.branch for fact in loaded.state.facts.values()}
    if len(branches) >= _MANY_BRANCHES and not loaded.uncopied:
        _keep(project, loaded, now)
    return loaded


def _keep(project: Project, loaded: Loaded, now: float) -> None:
    state = _without_the_long_ended(loaded.state, standing(project, loaded.state, now), now)
    cache.LIVE_STATE.write(project, store.for_cache(project, loaded, state), *_key(project, now))


def _without_the_long_ended(state: State, stands: Standing, now: float) -> State:
    over = [each for each in stands.ended if now - each.time > GRACE and each.branch != stands.branch]
    notes = {note.id for each in over for note in each.notes}
    items = {item.id for each in over for item in each.items}
    # What the project has inherited from a branch no longer needs that branch to be looked at.
    inherited = {key: fact for key, fact in stands.state.facts.items() if not fact.branch}
    return replace(
        state,
        goals=[key for key in state.goals if key not in items],
        notes={key: note for key, note in state.notes.items() if key not in notes},
        facts={key: inherited.get(key, fact) for key, fact in state.facts.items() if key not in items},
    )


def _key(project: Project, now: float) -> list[object]:
    """A checkout can bring a branch's work back at once; whatever else can do so is noticed within a day."""
    stamps = map(files.stamp, (f"{project.git_dir}/HEAD", cache.STATE.path(project)))
    return [project.root, int(now // DAY), *stamps, files.stamp(f"{project.git_dir}/reftable/tables.list")]
