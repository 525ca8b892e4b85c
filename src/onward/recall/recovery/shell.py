"""What a shell command ran, and whether it was a check that passed."""

from __future__ import annotations

from itertools import pairwise

from onward.core.text import printable, word_set
from onward.recall.recovery.prose import brief

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from onward.core.transcript import Command

Step = list[str]  # a program and its arguments

_LONGEST_READ = 6000
_QUOTES_READ = 100
_BREAKS = str.maketrans(dict.fromkeys(";&|\n()", " ; "))
_LOOKING = word_set("""
    cd ls cat head tail grep rg find fd sed awk wc echo printf which test [ diff sort stat pwd nl true tee jq
    set export source sleep for do done if then fi else while cut tr uniq xargs { }
""")
_RUNNERS = word_set("""
    sudo time env timeout npx bunx uv uvx poetry pnpm npm yarn bun run exec python python3 -m bash sh -c rtk
    mise make just bundle rake pdm hatch pipenv
""")
_TEST_PROGRAMS = word_set(
    "pytest jest vitest mocha rspec phpunit tox nox unittest ctest gotestsum nextest bats"
)
_LINT_PROGRAMS = word_set(
    "ruff eslint mypy pyright tsc flake8 pylint golangci-lint rubocop biome shellcheck clippy pre-commit"
)
_TOOLS = word_set("""
    bazel go cargo dotnet mvn gradle gradlew swift mix deno turbo nx playwright zig flutter dart composer node
""")
_NOT_CHECKS = word_set("--version --help install --collect-only --co --listTests")
_TASKS = {"test": "test", "tests": "test", "e2e": "test", "verify": "test", "ci": "test", "build": "build"}
_TASKS |= dict.fromkeys(("lint", "check", "vet", "typecheck", "clippy"), "lint")
_FAILED_LINES = (
    "FAIL",
    "--- FAIL",
    "(fail)",
    "not ok ",
    "error[",
    "panic:",
    "✖",
    "✗",
    "npm ERR!",
    "npm error",
)
_FAILED_PHRASES = (
    ": error TS",
    ": error:",
    "ERROR task failed",
    "exited with code",
    "] Error ",
    "...Failed",
    "BUILD FAILED",
    " FAILED in ",
    "would be reformatted",
)
# With no complaint beside it, "fail" is that of "0 failures".
_PASSED_SIGNS = ("pass", "\nok", " ok", "success", "succeeded", "fail", "100%", "✓", "✔", "no output")
_FAILED_COUNTS = ("failed", "fail", "failing", "failures", "failure", "error", "errors", "issues")
_AROUND_COUNTS = ",.;:()=|"
_PASSED_COUNTS = ("passed", "pass", "passing")


def steps(command: str) -> list[Step]:
    """The simple commands of a script, leaving out those that only look at things."""
    found: list[Step] = [[]]
    for token in _tokens("\n".join(_script_lines(command))):
        if token == ";":
            found.append([])
        elif found[-1] or "=" not in token:
            found[-1].append(token)
    return [step for step in found if step and step[0] not in _LOOKING]


def purpose(step: Step) -> str:
    """What a step runs, as "pytest" or "git push"."""
    program, *arguments = _named(step) or step
    verbs = [word for word in arguments[:2] if word.isalpha()][:1]
    return " ".join([program.rpartition("/")[2], *verbs]).replace("git switch", "git checkout")


def checks(command: Command, steps: Sequence[Step]) -> list[tuple[str, str, str]]:
    """The checks that a command ran, each with its state and what its output said."""
    found = [(step, kind) for step in steps if (kind := _check_kind(step))][-4:]
    if not found:
        return []
    complained = _complaints(command, is_test=any(kind == "test" for _, kind in found))
    if not (complained or command.failed):
        return [
            (_spelled(step), f"passed {kind}", _tally(command.output) * (kind == "test"))
            for step, kind in found
            if kind != "test" or not _hides_result(command)
        ]
    # Of `a && b`, either may have failed: only a complaint, or nothing else to blame, lays it on a check.
    if not complained and found[-1][0] is not steps[-1]:
        return []
    last_lines = [line for line in _lines(command.output) if line and not line.startswith("Exit code")][-1:]
    said = "; ".join(dict.fromkeys(complained[:2] or last_lines))
    text = " && ".join(_spelled(step) for step, _ in found)
    return [(text, f"failing {found[-1][1]}", brief(said, 130))]


def _check_kind(step: Step) -> str:
    """Which check a step is, if any: "test", "lint" or "build"."""
    named = [word.rpartition("/")[2] for word in _named(step)]
    if not named or not _NOT_CHECKS.isdisjoint(step) or step[:2] == ["npm", "ci"]:
        return ""
    if named[0] == "node" and "--test" in step:
        return "test"
    if named[0].startswith("docker"):  # docker compose exec web pytest
        return "test" * (not _TEST_PROGRAMS.isdisjoint(named))
    if named[0] in _TEST_PROGRAMS or named[0] in _LINT_PROGRAMS:
        return "test" if named[0] in _TEST_PROGRAMS else "lint"
    is_task = _is_runner(step[0]) or named[0] in _TOOLS
    tasks = (
        word.replace("-", ":").replace(".", ":").replace("_", ":") for word in named[: 2 if is_task else 1]
    )
    kinds = (_TASKS.get(task.partition(":")[0]) for task in tasks)
    return next(filter(None, kinds), "") if is_task or step[0].startswith("./") else ""


def targets(check: str) -> set[str]:
    """The files or tests to which a check was narrowed."""
    step = check.split()
    named = [word for word in step[1:] if "/" in word or "." in word.strip(".")]
    named += [word for flag, word in pairwise(step) if flag in ("-k", "-run", "-t")]
    return {word.strip("\"'./") for word in named if not word.startswith("-")} - {"", "tests", "test"}


def _spelled(step: Step) -> str:
    """A step as it was typed, without its redirections or the folders set for it."""
    end = next((at for at, word in enumerate(step) if word.lstrip("12").startswith(">")), len(step))
    return brief(" ".join(word for word in step[:end] if word != "env" and not _is_setting(word)), 110)


def _is_setting(word: str) -> bool:
    return "=/" in word and word.partition("=")[0].isupper()


def script(command: str) -> str:
    """A command on one line, with its steps still apart."""
    return brief("; ".join(_script_lines(command)), 200)


def _complaints(command: Command, *, is_test: bool) -> list[str]:
    """The lines of a check's output that tell of failure. `pytest | tail` exits 0 whatever they say."""
    lines = [line for line in _lines(command.output) if line]
    found = [line for line in lines if _is_complaint(line)]
    errors = [line for line in lines if line.startswith(("ERROR ", "error: ", "E   "))]
    errors += [line for line in lines[-1:] if line.partition(": ")[0].endswith("Error")]
    if errors and not _tally(command.output):  # tests that pass may log errors too
        found += errors
    if not (found or is_test):
        found = [line for line in lines[-5:] if _is_diagnostic(line)]
    return found or [f"exit code {code}" for code in [_echoed_code(command)] if code not in ("", "0")]


def _hides_result(command: Command) -> bool:
    """Whether tests were piped, and what came through does not say how they went."""
    if "|" not in command.text or _echoed_code(command):
        return False
    output = f"\n{command.output.lower()}"
    return bool(output.strip()) and not any(sign in output for sign in _PASSED_SIGNS)


def _echoed_code(command: Command) -> str:
    """What a closing `echo $?` printed, unless that is the code of a `grep`."""
    if not command.text.rstrip("\"' \n").endswith("$?") or "grep " in command.text:
        return ""
    output = command.output.rstrip()
    return output[len(output.rstrip("0123456789")) :][:3]


def _tally(output: str) -> str:
    """How many tests passed, as "12 passed", where the output says."""
    for line in reversed(_lines(output)[-12:]):
        if count := _counted(line, _PASSED_COUNTS):
            return f"{count} passed"
    return ""


def _is_complaint(line: str) -> bool:
    if line.startswith(_FAILED_LINES) or any(map(line.__contains__, _FAILED_PHRASES)):
        return "code 0" not in line and "(0 errors" not in line
    is_summary = len(line) < 120 and not line.startswith(
        ("✓", "✔", "ok ", "(pass)", "PASS", "---", "=== RUN")
    )
    return is_summary and bool(_counted(line, _FAILED_COUNTS))


def _is_diagnostic(line: str) -> bool:
    """As a compiler's "api.go:3:2: undefined: cap"."""
    place = line.partition(": ")[0].split(":")
    return len(place) == 3 and "." in place[0] and "".join(place[1:]).isdecimal() and "warn" not in line


def _counted(line: str, nouns: tuple[str, ...]) -> int:
    """The number in "2 failed", "2 tests failed", "Failures: 2" or "# fail 2"."""
    lowered = line.lower()
    if not any(map(lowered.__contains__, nouns)):
        return 0
    tokens = [token for token in lowered.split() if token not in ("test", "tests", "#", "ℹ")]
    if len(tokens) == 2 and tokens[0] in nouns and line.startswith(("#", "ℹ")):
        tokens.reverse()
    pairs = [
        (second, first[:-1]) if first.endswith(":") and first != "error:" else (first, second)
        for first, second in pairwise(tokens)
        if not first.endswith(",")
    ]
    counts = (count.strip(_AROUND_COUNTS) for count, noun in pairs if noun.strip(_AROUND_COUNTS) in nouns)
    return max((int(count) for count in counts if count.isdecimal() and len(count) < 7), default=0)


def _lines(output: str) -> list[str]:
    return [line.strip() for line in (printable(output) if "\x1b" in output else output).split("\n")]


def _tokens(script: str) -> list[str]:
    """Words, quoted strings, and ";" for whatever parts two commands. `shlex` would cost a hook too much."""
    tokens: list[str] = []
    rest = script.replace(">&", ">").replace("&>", ">")
    for _ in range(_QUOTES_READ):
        start = min((at for at in (rest.find('"'), rest.find("'")) if at >= 0), default=len(rest))
        tokens += rest[:start].translate(_BREAKS).split()
        if start == len(rest):
            break
        end = rest.find(rest[start], start + 1)
        while end > 0 and rest[end - 1 : end + 1] == '\\"':
            end = rest.find('"', end + 1)
        end = end + 1 or len(rest)
        is_joined = start > 0 and rest[start - 1] not in " \t;&|\n()" and tokens
        tokens.append((tokens.pop() if is_joined else "") + rest[start:end])
        rest = rest[end:]
    return tokens


def _named(step: Step) -> list[str]:
    """A step's words from its program on, without options and whatever only launches it."""
    return [
        word
        for before, word in pairwise(["", *step])
        if not _is_runner(word)
        and not (word[0] == "-" or word[0].isdigit() or "=" in word)
        and before not in ("-C", "--filter", "--cwd", "--prefix", "--dir", "--with", "--extra", "--group")
    ]


def _is_runner(word: str) -> bool:
    return word.rpartition("/")[2].partition("3.")[0] in _RUNNERS  # as .venv/bin/python3.12


def _script_lines(command: str) -> list[str]:
    """A command's lines, without comments and the text of here-documents."""
    lines: list[str] = []
    terminator = ""
    if len(command) > 2 * _LONGEST_READ and "<<" not in command:
        command = command[:_LONGEST_READ].rpartition(" ")[0]
    for line in map(str.strip, command.replace("\\\n", " ").split("\n")):
        if terminator:
            terminator = "" if line == terminator else terminator
        elif line and not line.startswith("#") and len(lines) < 200:
            lines.append(line if len(line) < _LONGEST_READ else line[:_LONGEST_READ].rpartition(" ")[0])
            opener = line.replace("<<<", "").partition("<<")[2].split()
            terminator = opener[0].strip("-'\"") if opener else ""
    return lines
