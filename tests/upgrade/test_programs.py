"""A program that follows a release's manual keeps working. The real release says what it could rely on."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.building import CHECKOUT
from tests.making import start
from tests.samples import EVERY_ITEM, HAND_KEPT_NOTES, HOSTS, place_sample
from tests.support import FIXTURES, ONWARD, run
from tests.upgrade.machine import MARKS, Machine

pytestmark = MARKS

SIGNATURES = """
import importlib, inspect, sys, onward
functions = {name: getattr(onward, name) for name in onward.__all__ if name != "OnwardError"}
for verb in sys.argv[1:]:
    functions[f"actions.{verb}"] = getattr(importlib.import_module(f"onward.actions.{verb}"), verb)
for name, function in functions.items():
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.VAR_POSITIONAL):
            print(f"{name}:{place}")
        if argument.kind is not argument.VAR_POSITIONAL:
            print(f"{name}:{argument.name}=")
"""


@pytest.fixture
def machine(release, home, tmp_path):
    return Machine(release, home, tmp_path / "bin")


def assert_none_lost(old, new):
    assert old
    assert sorted(set(old) - set(new)) == []


def documented_flags(source):
    """Each command's flags, from the reference that is generated from its help."""
    sections = (source / "docs/commands.md").read_text("utf-8").split("\n### ")[1:]
    return {
        section.split()[0]: re.findall(r"(?m)(?:^  |, | / )(--?[a-z][\w-]*)", section) for section in sections
    }


def test_commands_keep_their_flags(release):
    current = documented_flags(CHECKOUT)
    for verb, flags in documented_flags(release.source).items():
        assert_none_lost(flags, current[verb])


def test_python_functions_keep_their_arguments(release, home):
    verbs = documented_flags(release.source).keys() - {"mcp", "completion"}
    old = run(release.python, "-c", SIGNATURES, *verbs, cwd=home).stdout
    new = run(sys.executable, "-c", SIGNATURES, *verbs, cwd=home).stdout
    assert_none_lost(old.split(), new.split())


def test_hooks_keep_the_bytes_that_hosts_have_trusted(machine, home):
    def hook_commands():
        folder.onward("connect", *HOSTS, "--status-line")
        files = [path for path in home.rglob("*") if path.is_file() and ".local" not in path.parts]
        found = []
        for path in files:
            commands = re.findall(r"[^\"\s]*/onward-hook[^\"\n]*", path.read_text("utf-8"))
            found += [(str(path), command) for command in commands]
        folder.onward("disconnect")
        return found

    folder = machine.folder(home)
    old = hook_commands()
    machine.upgrade(folder)
    assert_none_lost(old, hook_commands())


MCP_CALLS = {
    "save": {"summary": "Retry in README.md.", "active": ["Retries"], "pending": ["Docs"]},
    "edit": {"name": "Docs", "text": "Manual"},
    "close": {"names": ["Manual"]},
    "undo": {},
    "resume": {},
    "status": {},
    "search": {"query": "retry"},
    "show": {"id": "Retries"},
    "why": {"path": "README.md"},
    "dive": {},
    "usage": {},
    "note": {"title": "Retries", "body": "The gateway hid them."},
}


def test_mcp_tools_keep_their_arguments_and_results(release, project):
    with mcp_server(release.onward, project) as ask:
        old_tools = ask("tools/list")["tools"]
    start(project, "one")
    with mcp_server(ONWARD, project) as ask:
        old, new = argument_facts(old_tools), argument_facts(ask("tools/list")["tools"])
        results = {name: ask("tools/call", name=name, arguments=given) for name, given in MCP_CALLS.items()}
    with mcp_server(ONWARD, project, "--anywhere") as ask:  # the changelog's step, for another's session
        results["private"] = ask("tools/call", name="private", arguments={"session": "one"})
    assert_none_lost([fact for fact in old if not fact.endswith("!")], new)
    newly_required = [fact for fact in new - old if fact.endswith("!")]
    old_names = {tool["name"] for tool in old_tools}
    # The one break, which the changelog gives: a note no longer publishes a draft that nobody read.
    assert [fact for fact in newly_required if fact.split()[0] in old_names] == ["note takes .body!"]
    for tool in old_tools:
        result = results[tool["name"]]
        assert not result["isError"], result
        assert_none_lost(tool["outputSchema"].get("properties", {}), result["structuredContent"])


@contextmanager
def mcp_server(program, folder, *options):
    """A function that sends a request to the server, and returns its result."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([program, *options, "mcp"], cwd=folder, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, **params):
            send(id=1, method=method, params=params)
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "t", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield ask


def argument_facts(tools):
    """The names and types of each tool's arguments. A required one also appears with a `!`."""
    facts = set()
    for tool in tools:
        facts.update(schema_facts(tool["inputSchema"], tool["inputSchema"], f"{tool['name']} takes "))
    return facts


def schema_facts(part, whole, path):
    if "$ref" in part:
        part = whole["$defs"][part["$ref"].rpartition("/")[2]]
    if "type" in part:
        yield f"{path}:{part['type']}"
    for choice in part.get("anyOf", ()):
        yield from schema_facts(choice, whole, path)
    if "items" in part:
        yield from schema_facts(part["items"], whole, f"{path}[]")
    for name, inner in part.get("properties", {}).items():
        yield from schema_facts(inner, whole, f"{path}.{name}")
    if path.endswith(" takes "):
        yield from (f"{path}.{name}!" for name in part.get("required", ()))


def test_json_keeps_its_keys(machine, release, tmp_path, home):
    verbs = documented_flags(release.source)
    old = json_keys(machine, tmp_path / "old", verbs)
    machine.upgrade(machine.folder(home))
    for name in (".local", ".codex"):
        shutil.rmtree(home / name)
    assert_none_lost(old, json_keys(machine, tmp_path / "new", verbs))


def json_keys(machine, folder, verbs):
    """The nested keys that the commands print, in a project that has something in every list."""
    shop, keys = machine.repository(folder / "shop"), set()

    def ask(verb, *arguments):
        if verb not in verbs:
            return None
        answer = shop.json(verb, *arguments, status=None)
        keys.update(path.replace(str(folder), "") for path in key_paths(answer, verb))
        return answer

    shop.git("init", "-q", "--bare", folder / "remote.git")
    shop.commit("Add notes", {"NOTES.md": HAND_KEPT_NOTES})
    shutil.copy(FIXTURES / "documents/handoff-1-note-to-next-agent.md", shop / "HANDOFF.md")
    shop.write(".beads/issues.jsonl", (FIXTURES / "beads/export.jsonl").read_bytes())
    shop.write("client.py", "retries = 3\n")
    shop.onward("init", "--no-connect")
    shop.onward("connect", "codex")
    place_sample("codex", "killed", shop)

    row = ask("resume")["notes"][0]["id"]
    ask("show", row)
    ask("check")
    ask("fleet", shop.path)
    handoff = ask("save", "Retry in the client.", "--agent", "coder", "--closes", row, *EVERY_ITEM)[
        "handoff"
    ]["id"]
    if not machine.is_first_release:
        ask(
            "save",
            "--goal",
            "Ship",
            "--active",
            "Pack",
            "--question",
            "When?",
            "--finding",
            "client.py is slow",
        )
    for verb in ("resume", "status", "log", "usage", "dive", "pickup"):
        ask(verb)
    ask("show", handoff)
    ask("why", "client.py")
    ask("edit", "Export", "Export CSV")
    ask("undo")
    ask("close", "Export")
    ask("search", "failing test")
    session = ask("sessions")["sessions"][0]["id"]
    ask("show", session)
    ask("dive", "--write")
    ask("note", "Retries", "--body", "The gateway hid them.")
    ask("sync", "--remote", folder / "remote.git")
    ask("forget", handoff)
    ask("private", session)
    machine.run("onward-hook", "codex", cwd=shop.path, stdin="not JSON")
    ask("doctor")
    ask("purge", "--yes")
    return keys


def key_paths(value, path):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, f"{path}[]")
