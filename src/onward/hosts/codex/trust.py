"""Reading whether the user has trusted onward's hooks in Codex. onward never writes that."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from onward.hosts.install.hook_groups import Handler
from onward.hosts.install.settings import value_at
from onward.system import files
from onward.system.hook_log import last_runs

TRUST_STEP = 'Start `codex` and trust onward\'s hooks at "Hooks need review"; until then Codex skips them.'


def assess_trust(
    config_path: str, hooks_path: str, handlers: Sequence[Handler]
) -> tuple[bool | None, list[tuple[str, str]]]:
    """Whether all these hooks are trusted, and what keeps them from running, each with its fix."""
    try:
        config = tomllib.loads(files.read_text(config_path) if os.path.exists(config_path) else "")
    except tomllib.TOMLDecodeError as error:
        return None, [(f"{config_path} is not valid TOML ({error}).", "Correct it.")]
    states = [_state(config, hooks_path, handler) for handler in handlers]
    hashes = [value_at(state, "trusted_hash") for state in states]
    # A later Codex may hash differently, so a hook that has run since the file changed is proof too.
    has_run = last_runs().get(("codex", "SessionStart"), 0) > os.path.getmtime(hooks_path)
    trusted = hashes == [_hash(handler) for handler in handlers] or (all(hashes) and has_run)
    problems = [] if trusted else [("It does not trust onward's hooks yet.", TRUST_STEP)]
    if any(value_at(state, "enabled") is False for state in states):
        problems.append(("One of onward's hooks is switched off.", "Switch it on with /hooks in Codex."))
    return trusted, problems


def _state(config: dict[str, Any], hooks_path: str, handler: Handler) -> Any:
    place = f"{_snake_case(handler.event)}:{handler.group}:{handler.index}"
    resolved = os.path.join(os.path.realpath(os.path.dirname(hooks_path)), os.path.basename(hooks_path))
    states = value_at(config, "hooks", "state")
    return value_at(states, f"{hooks_path}:{place}") or value_at(states, f"{resolved}:{place}")


def _hash(handler: Handler) -> str:
    """As Codex 0.177 works it out."""
    identity = {"event_name": _snake_case(handler.event), "hooks": [{"async": False, **handler.entry}]}
    if handler.matcher:
        identity["matcher"] = handler.matcher
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode(errors="replace")).hexdigest()


def _snake_case(event: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", event).lower()
