"""Describing what programs can rely on, as {subject: [fact, ...]}, through the public surface alone.

A fact that starts with "!" is something that callers must give. Every other is something that they may use.
At a release, record the surface with that release's own Python: `python -m tests.surface FILE`.
"""

import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from importlib import import_module
from pathlib import Path

from ruamel.yaml import YAML

from tests.support import FIXTURES, ONWARD, ONWARD_HOOK, Folder, new_repository, run

HOSTS = ("claude-code", "codex", "gemini-cli", "hermes", "openclaw", "opencode")
EVERY_ITEM = shlex.split(
    "--active Retries --pending Export --blocked Deploy 'waiting for DNS' --decided 'Keep CSV' "
    "--rejected Polling 'too slow' --constraint 'Never push' --platform Slack connected "
    "--cron nightly failing --verify 'make test'"
)
HAND_KEPT_NOTES = """\
## Session Continuity

| Timestamp | Agent | Summary |
|---|---|---|
| 2020-01-02 09:00 | planner | Invoices wait for finance. |
"""


def broken(released, current):
    """What a program written against the released surface would miss in the current one."""
    breaks = []
    for subject, facts in released.items():
        if subject not in current:
            breaks.append(f"{subject} is gone")
            continue
        before, now = set(facts), set(current[subject])
        breaks += [f"{subject} lost {fact}" for fact in sorted(before - now) if fact[0] != "!"]
        breaks += [f"{subject} now requires {fact[1:]}" for fact in sorted(now - before) if fact[0] == "!"]
    return breaks


def commands(verbs):
    """Each verb's flags, with a "=" for each value, and how many arguments it accepts."""
    with ThreadPoolExecutor(4) as pool:
        helps = pool.map(lambda verb: run(ONWARD, verb, "--help", cwd=Path.home(), status=None), verbs)
    return {
        verb: _command(shown.stdout) for verb, shown in zip(verbs, helps, strict=True) if not shown.returncode
    }


def _command(text):
    usage = text.partition("\n\n")[0].partition("[OPTIONS]")[2].split()
    fewest = sum(not word.startswith("[") for word in usage)
    most = 3 if any("..." in word for word in usage) else len(usage)
    facts = [f"arguments:{count}" for count in range(fewest, most + 1)]
    facts += [choice for choices in re.findall(r"{(.*)}", " ".join(usage)) for choice in choices.split("|")]
    for option in re.findall(r"^  (-\S+(?: \S+)*)", text.partition("\nOptions:")[2], re.MULTILINE):
        words = [word.rstrip(",") for word in option.split() if word != "/"]
        flags = [word for word in words if word.startswith("-")]
        facts += [flag + "=" * (len(words) - len(flags)) for flag in flags]
    return facts + ["!option"] * text.count("required]")


def python(names):
    """The arguments of each function, and the attributes of each class."""
    described = {}
    for name in names:
        module, _, attribute = name.rpartition(".")
        found = getattr(import_module(module), attribute, None)
        if inspect.isclass(found):
            described[name] = _attributes(found)
        elif callable(found):
            described[name] = list(_arguments(found))
    return described


def _attributes(record):
    own = [base for base in record.__mro__ if base.__module__.startswith("onward")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith("_"))


def _arguments(function):
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.kind is argument.VAR_POSITIONAL:
            yield f"{position}:*"
        elif argument.kind is argument.VAR_KEYWORD:
            yield "**"
        else:
            if argument.kind is not argument.KEYWORD_ONLY:
                yield f"{position}:{argument.name}"
            if argument.kind is not argument.POSITIONAL_ONLY:
                yield f"{argument.name}="
            if argument.default is argument.empty:
                yield f"!{argument.name}"


def json_keys(folder):
    """The nested keys that each command prints, in a project that has something in every list."""
    shop, printed = _project_with_a_past(folder), {}

    def ask(label, *arguments):
        output = shop.onward(label.split()[0], *arguments, "--json", status=None)
        assert output.stdout, f"onward {label}: {output.stderr}"
        printed[label] = json.loads(output.stdout)
        return printed[label]

    row = ask("resume before saving")["notes"][0]["id"]
    ask("show row", row)
    ask("check")
    ask("fleet", shop.path)
    saved = ask("save", "Retry in the client.", "--agent", "coder", "--closes", row, *EVERY_ITEM)
    ask("resume")
    ask("show handoff", saved["handoff"]["id"])
    ask("close", "Export")
    ask("log")
    ask("search", "failing test")
    ask("show session", ask("sessions")["sessions"][0]["id"])
    ask("usage")
    ask("dive")
    ask("dive writing", "--write")
    ask("note", "Retries", "--body", "The gateway hid them.")
    ask("sync", "--remote", folder / "remote.git")
    ask("forget", saved["handoff"]["id"])
    run(ONWARD_HOOK, "codex", cwd=shop.path, stdin="not JSON")
    ask("doctor")
    return {label: sorted(set(_paths(value))) for label, value in printed.items()}


def _project_with_a_past(folder):
    shop = new_repository(folder / "shop")
    shop.git("init", "-q", "--bare", folder / "remote.git")
    shop.commit("Add notes", {"NOTES.md": HAND_KEPT_NOTES})
    shutil.copy(FIXTURES / "documents/handoff-1-note-to-next-agent.md", shop / "HANDOFF.md")
    shop.write(".beads/issues.jsonl", (FIXTURES / "beads/export.jsonl").read_bytes())
    shop.write("client.py", "retries = 3\n")
    run(ONWARD, "--project", shop.path, "init", "--no-connect", cwd=folder)
    shop.onward("connect", "codex")
    place_sample("codex", "killed", shop)
    return shop


def place_sample(host, name, folder):
    """Put a recorded transcript where its host would, as if it had run in this folder an hour ago."""
    text = _an_hour_ago((FIXTURES / host / f"{name}.jsonl").read_text("utf-8"))
    if host == "codex":
        thread = json.loads(text.partition("\n")[0])["payload"]["id"]
        path = f".codex/sessions/2026/12/25/rollout-2026-12-25T11-00-00-{thread}.jsonl"
    else:
        session = re.search(r'"sessionId": ?"(.*?)"', text)[1]
        path = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(folder.path))}/{session}.jsonl"
    written = Folder(Path.home()).write(path, text.replace("/home/dev/shop", folder.path.as_posix()))
    os.utime(written, (time.time() - 3600,) * 2)
    return written


def _an_hour_ago(text):
    moment = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=[.\d]*Z)"
    shift = time.time() - 3600 - datetime.fromisoformat(max(re.findall(moment, text)) + "Z").timestamp()

    def moved(found):
        seconds = datetime.fromisoformat(found[0] + "Z").timestamp() + shift
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))

    text = re.sub(r'(?<="resets_at":)\d+', lambda found: str(int(int(found[0]) + shift)), text)
    return re.sub(moment, moved, text)


def _paths(value, prefix=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from _paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(inner, prefix.removesuffix(".") + "[].")


def mcp_tools():
    """Each tool's nested arguments and result keys, with their types, as the server lists them."""
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([ONWARD, "mcp"], cwd=Path.home(), **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return "id" in message and json.loads(server.stdout.readline())["result"]

        send(id=1, method="initialize", params=client)
        send(method="notifications/initialized")
        tools = send(id=2, method="tools/list")["tools"]
    described = {}
    for tool in tools:
        takes, gives = tool["inputSchema"], tool["outputSchema"]
        described[tool["name"]] = sorted(_schema(takes, takes))
        described[f"{tool['name']} result"] = sorted(fact for fact in _schema(gives, gives) if fact[0] != "!")
    return described


def _schema(part, whole, path=""):
    if "$ref" in part:
        part = whole["$defs"][part["$ref"].rpartition("/")[2]]
    if path and "type" in part:
        yield f"{path}:{part['type']}"
    for choice in part.get("anyOf", ()):
        yield from _schema(choice, whole, path)
    if "items" in part:
        yield from _schema(part["items"], whole, f"{path}[]")
    prefix = path and f"{path}."
    yield from (f"!{prefix}{name}" for name in part.get("required", ()))
    for name, inner in part.get("properties", {}).items():
        yield from _schema(inner, whole, prefix + name)


def hook_commands():
    """The commands that `connect` writes. Hosts tie their trust to these very bytes."""
    home = Path.home()
    run(ONWARD, "connect", *HOSTS, "--status-line", cwd=home)
    described = {}
    for name in (".claude/settings.json", ".codex/hooks.json", ".gemini/extensions/onward/hooks/hooks.json"):
        settings = json.loads((home / name).read_bytes())
        for event, groups in settings["hooks"].items():
            described[f"{name} {event}"] = [hook["command"] for group in groups for hook in group["hooks"]]
        if "statusLine" in settings:
            described[f"{name} statusLine"] = [settings["statusLine"]["command"]]
    for event, hooks in YAML(typ="safe").load(home / ".hermes/config.yaml")["hooks"].items():
        described[f".hermes/config.yaml {event}"] = [hook["command"] for hook in hooks]
    for name in (".openclaw/extensions/onward/index.js", ".config/opencode/plugins/onward.js"):
        arrays = re.findall(r'\[\s*"[^"]*onward-hook"[^\]]*\]', (home / name).read_text("utf-8"))
        described[name] = [shlex.join(json.loads(array)) for array in arrays]
    return {
        place: [re.sub(f"'?{re.escape(ONWARD_HOOK)}'?", "ONWARD_HOOK", command) for command in found]
        for place, found in described.items()
    }


def _public_names(verbs):
    yield from (f"onward.{name}" for name in import_module("onward").__all__)
    for verb in sorted(set(verbs) - {"mcp", "completion"}):
        module = import_module(f"onward.actions.{verb}")
        for name, value in vars(module).items():
            if name[0] != "_" and callable(value) and value.__module__ == module.__name__:
                yield f"{module.__name__}.{name}"


def _record(target):
    with tempfile.TemporaryDirectory() as scratch:
        home = Folder(Path(scratch).resolve() / "home")
        home.write(".gitconfig", "[user]\nname = tester\nemail = tester@example.invalid\n")
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(home.path), GIT_CONFIG_NOSYSTEM="1", ONWARD_NO_BACKGROUND="1")
        verbs = re.findall(r"^  ([a-z]+)  ", home.onward("-h").stdout, re.MULTILINE)
        parts = {
            "commands": commands(verbs),
            "python": python(_public_names(verbs)),
            "json": json_keys(home.path.parent),
            "mcp": mcp_tools(),
            "hooks": hook_commands(),
        }
    lines = [
        json.dumps([part, subject, *facts], separators=(",", ":"))
        for part, subjects in parts.items()
        for subject, facts in subjects.items()
    ]
    Path(target).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    _record(sys.argv[1])
