"""Whether a command was a check, how it went, and whether it makes an earlier one beside the point."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from onward.model.text import printable, word_set
from onward.model.transcript import Command
from onward.sessions.account import shell
from onward.sessions.account.prose import brief
from onward.sessions.account.shell import Step

if TYPE_CHECKING:
    from onward.sessions.account.digest import Event


_TEST_PROGRAMS = word_set(
    "pytest jest vitest mocha rspec phpunit tox nox unittest ctest gotestsum nextest bats"
)
_LINT_PROGRAMS = word_set(
    "ruff eslint mypy pyright tsc flake8 pylint golangci-lint rubocop biome shellcheck clippy pre-commit"
)
_TOOLS = word_set("""
    bazel go cargo dotnet mvn gradle gradlew swift mix deno turbo nx playwright zig flutter dart composer node
""")
_NOT_CHECKS = word_set("--version --help install --collect-only --co --listTests --no-run")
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
_LANGUAGES = [
    word_set("pytest tox nox unittest python python3"),
    word_set("npm npx pnpm yarn bun bunx jest vitest mocha node deno turbo nx"),
    word_set("go gotestsum"),
    word_set("cargo nextest"),
    word_set("rspec rake bundle"),
    word_set("mvn gradle gradlew"),
    word_set("phpunit composer"),
    word_set("dotnet"),
]
_SUITES = word_set("e2e integration playwright cypress")
_TO_WORDS = str.maketrans(":=-", "   ")  # a path stays whole, since a run of all tests covers it


def results(command: Command, steps: Sequence[Step]) -> list[tuple[str, str, str]]:
    """The checks that a command ran, each with its state and what its output said."""
    found = [(step, kind) for step in steps if (kind := _check_kind(step))][-4:]
    if not found:
        return []
    complained = _complaints(command, is_test=any(kind == "test" for _, kind in found))
    if not command.failed and (not complained or _has_surely_passed(command)):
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
    named = [word.rpartition("/")[2] for word in shell.from_program(step)]
    if not named or not _NOT_CHECKS.isdisjoint(step) or step[:2] == ["npm", "ci"]:
        return ""
    if named[0] == "node" and "--test" in step:
        return "test"
    if named[0].startswith("docker"):  # docker compose exec web pytest
        return "test" * (not _TEST_PROGRAMS.isdisjoint(named))
    if named[0] in _TEST_PROGRAMS or named[0] in _LINT_PROGRAMS:
        return "test" if named[0] in _TEST_PROGRAMS else "lint"
    is_task = shell.is_runner(step[0]) or named[0] in _TOOLS
    tasks = (
        word.replace("-", ":").replace(".", ":").replace("_", ":") for word in named[: 2 if is_task else 1]
    )
    kinds = (_TASKS.get(task.partition(":")[0]) for task in tasks)
    return next(filter(None, kinds), "") if is_task or step[0].startswith("./") else ""


def _targets(check: str) -> set[str]:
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


def _has_surely_passed(command: Command) -> bool:
    """Whether the exit code and the tally agree. Tests may log what looks like a complaint."""
    is_own_code = command.has_exit_code and not any(sign in command.text for sign in "|;\n")
    has_failures = any(_counted(line, _FAILED_COUNTS[:5]) for line in _lines(command.output)[-12:])
    return is_own_code and bool(_tally(command.output)) and not has_failures


def _hides_result(command: Command) -> bool:
    """Whether the tests' exit code was lost, as in a pipe, and the output does not say how they went."""
    if (command.has_exit_code and "|" not in command.text) or _echoed_code(command):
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
        return not any(sign in line for sign in ("code 0", "code: 0", "(0 errors"))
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


def replaces(later: Event, earlier: Event) -> bool:
    """Whether a check's result makes an earlier one's beside the point."""
    if _is_elsewhere(later.key, earlier.key):
        return False
    has_passed = later.state.startswith("passed")
    if later.text == earlier.text or (has_passed and later.text in earlier.text.split(" && ")):
        return True
    if earlier.state.startswith("passed") and not has_passed:
        return False
    narrowed = _targets(later.text)
    if narrowed and not any(target in f"{earlier.text} {earlier.detail}" for target in narrowed):
        return False
    if _are_other_tests(later.text, earlier.text):
        return False
    # Otherwise any run of the tests stands for another, but `ruff` says nothing of `mypy`.
    is_alike = all(check.state.endswith("test") for check in (later, earlier))
    for names in (("lint",), ("typecheck", "tsc", "mypy")) if has_passed else ():
        is_alike = is_alike or all(any(name in check.text for name in names) for check in (later, earlier))
    return is_alike or shell.purpose(later.text.split()) == shell.purpose(earlier.text.split())


def _is_elsewhere(later: str, earlier: str) -> bool:
    """Whether both went to a folder, and the later one is not on the way to the earlier."""
    name = later.rpartition("/")[2]
    is_named = bool(name.strip(".") and earlier.strip("./"))
    return is_named and name not in earlier.split("/") and not (later[0] == "/" != earlier[0])


def _are_other_tests(later: str, earlier: str) -> bool:
    """As those of another language are, or the unit tests after the end-to-end ones."""
    now, before = (set(text.translate(_TO_WORDS).split()) for text in (later, earlier))
    languages = [{tools for tools in _LANGUAGES if tools & said} for said in (now, before)]
    if all(languages) and languages[0].isdisjoint(languages[1]):
        return True
    return bool(before & _SUITES) and now.isdisjoint((before & _SUITES) | {"ci", "all", "verify", "check"})
