"""A project with handoffs, a sync ref, a mirror site and connected hosts upgrades with nothing to do."""

import json
import shlex
from collections import Counter

from ruamel.yaml import YAML

from tests.samples import EVERY_ITEM, HAND_KEPT_NOTES, HOSTS, place_sample
from tests.support import Folder, run
from tests.upgrade.machine import MARKS, Machine

pytestmark = MARKS

FACTS = ("notes", "tasks", "constraints", "decisions", "rejected", "platforms", "crons", "verify")
SUMMARY = "Retry in the client, since the gateway hides 429s."


def test_an_upgrade_loses_nothing_and_needs_nothing(machine, release, tmp_path, home):
    shop = machine.repository(tmp_path / "shop")
    forgotten = work_in(shop)
    colleague = join(shop, release, tmp_path)
    index_and_delete_transcripts(shop)
    before, settings, site = memory(shop), files_in(home, but=".local"), files_in(shop / "workshop")
    assert all(before["briefing"].values())
    assert {hit["host"] for hit in before["search greet"]} == {"claude-code", "codex"}
    assert {day["host"] for day in before["usage"]} == {"claude-code", "codex"}
    problems = complaints(shop)

    machine.upgrade(shop)

    # Hosts come first, as they do in life: no command has had a chance to migrate anything.
    for host, briefing in briefings(shop):
        assert SUMMARY in briefing, host
    after = memory(shop)
    for subject, remembered in before.items():
        assert as_far_as(remembered, after[subject]) == remembered, subject
    assert complaints(shop) <= problems
    # The one change to hosts' settings: a plugin that approved commands unsafely no longer does.
    plugin, settings_after = ".config/opencode/plugins/onward.js", files_in(home, but=".local")
    assert b'"allowed": []' not in settings.pop(plugin)
    assert b'"allowed": []' in settings_after.pop(plugin)
    assert settings_after == settings
    assert files_in(shop / "workshop") == site

    shop.onward("mirror", "--check")
    shop.write("artifacts/design.md", "# Design\n\nNow with jitter.\n")
    shop.onward("mirror")
    pages = files_in(shop / "workshop")
    assert {name for name in site if name.endswith(".html")} <= pages.keys()
    assert any(b"Now with jitter." in page for page in pages.values())

    colleague.onward("save", "Saved on the old release.", "--agent", "colleague", "--pending", "Audit")
    colleague.onward("sync")
    shop.onward("save", "Saved after the upgrade.", "--agent", "upgraded", "--done", "Export")
    colleague.machine.upgrade(colleague)
    for user in (shop, colleague):
        assert user.json("sync")["problems"] == []
        briefing = user.json("resume")
        assert briefing["problems"] == []
        summaries = {note["summary"] for note in briefing["notes"]}
        assert {"Saved after the upgrade.", "Saved on the old release."} <= summaries
        assert {task["name"] for task in briefing["tasks"]} == {"Retries", "Deploy", "Cart", "Audit"}
        assert forgotten not in {handoff["id"] for handoff in user.json("log")["handoffs"]}

    shop.onward("disconnect")
    left = files_in(home, but=".local")
    assert [name for name in left if not name.startswith(".codex/sessions/")] == [".gitconfig"]


def work_in(shop):
    """Use most of onward, and return the id of a handoff that was forgotten."""
    shop.commit("Add notes", {"NOTES.md": HAND_KEPT_NOTES, "artifacts/design.md": "# Design\n\nBack off.\n"})
    shop.onward("init", "--no-connect")
    shop.onward("connect", *HOSTS, "--status-line")
    shop.git("checkout", "-qb", "cart")
    shop.onward(
        "save", "The cart needs a lock, since two tabs race.", "--agent", "reviewer", "--active", "Cart"
    )
    shop.git("checkout", "-q", "main")
    shop.onward("save", SUMMARY, "--agent", "coder", "--pending", "Tidy", *EVERY_ITEM)
    shop.onward("close", "Tidy")
    mistake = shop.json("save", "Saved by mistake.", "--agent", "scratch")["handoff"]["id"]
    shop.onward("forget", mistake)
    shop.onward("note", "Retries", "--body", "We tried the gateway first.")
    shop.onward("mirror", "--add", "README.md")
    return mistake


def join(shop, release, folder):
    """A colleague whose clone syncs with the shop through a remote."""
    shop.git("init", "-q", "--bare", folder / "remote.git")
    shop.git("remote", "add", "origin", folder / "remote.git")
    shop.git("push", "-q", "origin", "main", "cart")
    shop.onward("sync", "--auto")
    shop.git("clone", "-q", folder / "remote.git", folder / "clone")
    home = Folder(folder / "their home")
    home.write(".gitconfig", "[user]\nname = colleague\nemail = colleague@example.invalid\n")
    colleague = Machine(release, home.path, folder / "their bin").folder(folder / "clone")
    colleague.onward("init", "--no-connect")
    assert colleague.json("sync")["received"]
    return colleague


def index_and_delete_transcripts(shop):
    """Hosts delete old transcripts, which leaves the index with the only copy."""
    paths = [place_sample(host, "two-turns", shop) for host in ("claude-code", "codex")]
    unwanted = place_sample("codex", "killed", shop)
    listed = shop.json("sessions")["sessions"]
    shop.onward("forget", next(each["id"] for each in listed if each["session"] in unwanted.name))
    shop.onward("usage")
    for path in paths:
        path.unlink()


def memory(shop):
    """What the user can get back. Hits are ordered by id, since ranking may improve."""
    briefing, sessions = shop.json("resume"), shop.json("sessions")["sessions"]
    remembered = {
        "briefing": {name: by_id(briefing[name], but=("stale",)) for name in FACTS},
        "handoffs": shop.json("log")["handoffs"],
        "sessions": by_id(sessions, but=("turns",)),
        "usage": shop.json("usage")["days"],
    }
    for word in ("greet", "gateway", "mistake"):
        hits = shop.json("search", word)["results"]
        remembered[f"search {word}"] = by_id(hits, but=("snippet", "turn", "turns", "role"))
    for session in sessions:
        remembered[f"turns of {session['id']}"] = shop.json("show", session["id"])["turns"]
    return remembered


def by_id(entries, but):
    kept = [{key: value for key, value in entry.items() if key not in but} for entry in entries]
    return sorted(kept, key=lambda entry: entry.get("id") or entry["name"])


def as_far_as(old, new):
    """The new value, without the keys that have been added since the old one."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def complaints(shop):
    """What `doctor` asks of the user. No host is installed here, so some wait to be trusted."""
    checkup = shop.json("doctor", status=None)
    assert checkup["last_error"] is None
    assert {host["host"] for host in checkup["hosts"] if host["connected"]} == set(HOSTS)
    return Counter(problem["part"] for problem in checkup["problems"])


def briefings(shop):
    """What each host gets from the commands in its settings, or from the calls that its plugin makes."""
    folder, prompt = str(shop.path), "Carry on"

    def called(command, **payload):
        return run("sh", "-c", command, cwd=folder, stdin=json.dumps(payload)).stdout

    for host, name, event in (
        ("claude-code", ".claude/settings.json", "SessionStart"),
        ("codex", ".codex/hooks.json", "SessionStart"),
        ("gemini-cli", ".gemini/extensions/onward/hooks/hooks.json", "BeforeAgent"),
    ):
        hooks = json.loads((shop.machine.home / name).read_bytes())["hooks"]
        session = {"session_id": host, "cwd": folder, "transcript_path": str(shop / "none.jsonl")}
        events = dict.fromkeys(("SessionStart", event))
        printed = [
            called(hooks[each][0]["hooks"][0]["command"], hook_event_name=each, source="startup", **session)
            for each in events
        ]
        yield host, "".join(printed)
    command = YAML(typ="safe").load(shop.machine.home / ".hermes/config.yaml")["hooks"]["pre_llm_call"][0][
        "command"
    ]
    extra = {"user_message": prompt, "is_first_turn": True, "platform": "cli"}
    yield "hermes", called(command, hook_event_name="pre_llm_call", session_id="h", cwd=folder, extra=extra)
    hook, context = (
        shlex.quote(str(shop.machine.bin / "onward-hook")),
        {"sessionId": "c", "workspaceDir": folder},
    )
    yield "openclaw", called(f"{hook} openclaw", hook="before_prompt_build", event={}, ctx=context)
    yield "opencode", called(f"{hook} opencode", event="start", session="o", folder=folder)


def files_in(folder, but=""):
    paths = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {name.as_posix(): path.read_bytes() for name, path in paths.items() if name.parts[0] != but}
