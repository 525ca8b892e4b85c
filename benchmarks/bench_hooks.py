"""Each hook's whole process, git included, against `python -c pass`."""

import itertools
import json
import time

import onward
from benchmarks.histories import fill, hook_call, payload
from benchmarks.measure import (
    FREQUENT_HOOK_BAR,
    ONWARD_HOOK,
    START_BAR,
    cost,
    git,
    new_repository,
    peak_memory,
    report,
    times_bare_python,
)

LARGE_REPOSITORY_FILES = 50_000


def run(scratch, data):
    repository = _project(scratch / "shop", files=400)
    _start_hook(repository, "400 files")
    _other_hooks(repository, scratch / "transcript.jsonl")
    _file_hook(_project(scratch / "known", files=400))
    stdin = payload("SessionStart", repository, "memory", source="startup")
    report("start: peak memory", peak_memory([ONWARD_HOOK, "claude-code"], stdin=stdin), "MiB", at_most=25)
    _start_hook(_project(scratch / "large", files=LARGE_REPOSITORY_FILES), "50,000 files")


def _project(folder, files):
    repository = new_repository(folder)
    for number in range(files):
        path = repository / f"src/{number // 200}/module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n" * 20)
    git(repository, "add", "-A")
    git(repository, "commit", "-qm", "Code")
    for number in range(100):
        git(repository, "commit", "--allow-empty", "-qm", f"Step {number}")
    onward.init(project=repository, connect=False)
    fill(repository, 59)
    onward.save("The cap belongs in module_7.py. Next: test it.", project=repository, active=["Retries"])
    (repository / "src/0/module_7.py").write_text("VALUE = 0\n")
    return repository


def _start_hook(repository, size):
    sessions = (f"session-{number}" for number in itertools.count())

    def start(host):
        done = hook_call(host, "SessionStart", repository, next(sessions), source="startup")
        assert "module_7.py changed" in done.output
        return done

    def after_a_commit():
        cost(["git", "-C", repository, "commit", "--allow-empty", "-qm", "More"])
        return start("claude-code")

    ratios = times_bare_python(
        {
            "after a commit": after_a_commit,
            "Claude Code": lambda: start("claude-code"),
            "Codex": lambda: start("codex"),
        }
    )
    for name, ratio in ratios.items():
        report(f"start, 60 handoffs, {size}: {name}", ratio, "x", at_most=START_BAR)


def _file_hook(repository):
    """After a read, with 500 old decisions that each name a file and a symbol."""
    source = "".join(f"def step_{number}(part):\n    return part + {number}\n\n\n" for number in range(150))
    for name in ("plain", "client"):
        (repository / f"src/{name}.py").write_text(source)
    (repository / "src/upload.py").write_text(f"{source}def retry_upload():\n    pass\n")
    old = ["Retries belong in src/client.py", "retry_upload stays pure"]
    onward.save("Read src/client.py", project=repository, decided=old)
    for batch in range(10):
        numbers = range(batch * 50, batch * 50 + 50)
        onward.save(project=repository, decided=[f"parse_{n}_rows stays in module_{n}.py" for n in numbers])
    numbers = itertools.count()

    def read(name, *, speaks, host="claude-code", folder=repository):
        session = f"reader-{next(numbers)}"
        hook_call(host, "SessionStart", folder, session, source="startup")
        tool = {"command": f"sed -n 1,200p {name}"} if host == "codex" else {"file_path": str(folder / name)}
        event = "AfterTool" if host == "gemini-cli" else "PostToolUse"
        hook_call(host, event, folder, session, tool_input=tool)

        def call():
            agent = (
                {"agent_id": f"agent-{next(numbers)}"} if speaks else {}
            )  # a reader that has heard nothing
            done = hook_call(host, event, folder, session, tool_input=tool, **agent)
            assert bool(done.output) == speaks
            return done

        return call

    silent = {
        "nothing names the file": read("src/plain.py", speaks=False),
        "nothing names the file, in Codex": read("src/plain.py", speaks=False, host="codex"),
        "nothing names the file, in Gemini CLI": read("src/plain.py", speaks=False, host="gemini-cli"),
        "already told": read("src/client.py", speaks=False),
        "not opted in": read("README.md", speaks=False, folder=new_repository(repository.parent / "other")),
    }
    speaking = {
        "tells, by path": read("src/client.py", speaks=True),
        "tells, by symbol": read("src/upload.py", speaks=True),
    }
    for name, ratio in times_bare_python(silent | speaking).items():
        report(f"after a read, 500 decisions: {name}", ratio, "x", at_most=FREQUENT_HOOK_BAR)

    def after_a_save():
        onward.save(project=repository, decided=[f"Another one for module_{next(numbers)}.py"])
        return silent["nothing names the file"]()

    report("the first read after a save", times_bare_python({"renews": after_a_save}, runs=5)["renews"], "x")


def _other_hooks(repository, transcript):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    reply = {"id": "m", "role": "assistant", "content": [{"type": "text", "text": "Some words. " * 80}]}
    record = {"type": "assistant", "timestamp": stamp, "cwd": str(repository), "message": reply}
    line = json.dumps(record) + "\n"
    transcript.write_text(line * 2000)
    numbers = itertools.count()

    def call(event, *, turns=0, kilobytes=10, **extra):
        """After a turn that wrote so much."""

        def after_a_turn():
            session, path = f"prompted-{next(numbers)}" if turns else event, str(transcript)
            if turns:  # a new session, so that this is its prompt of that number
                path = str(transcript.with_name(f"{session}.jsonl"))
                hook_call("claude-code", "SessionStart", repository, session, source="startup")
                for _ in range(turns - 1):
                    hook_call("claude-code", event, repository, session, transcript_path=path, **extra)
            with open(path, "a") as file:
                file.write(line * kilobytes)
            return hook_call("claude-code", event, repository, session, transcript_path=path, **extra)

        return after_a_turn

    ratios = times_bare_python(
        {
            "prompt": call("UserPromptSubmit", turns=3, prompt="Now add a test"),
            "first prompt": call("UserPromptSubmit", turns=1, prompt="Begin"),
            "after an edit": call(
                "PostToolUse", turns=2, tool_name="Edit", tool_input={"file_path": "README.md"}
            ),
            "turn end, 2 MB transcript": call("Stop"),
            "session end, 2 MB transcript": call("SessionEnd"),
        }
    )
    for name, ratio in ratios.items():
        report(name, ratio, "x", at_most=START_BAR if "session end" in name else FREQUENT_HOOK_BAR)
    reading = {"reads": call("UserPromptSubmit", turns=2, kilobytes=250, prompt="Go on")}
    report("a prompt that reads 250 kB for the context's size", times_bare_python(reading)["reads"], "x")
