"""Whether a check or a command is still failing, in the words of many tools."""

import pytest

from tests.sessions.sessions import Codex, commits, prints, recovered, told, working
from tests.transcripts import Claude

FAILURES = [
    ("npm test", "Tests:       1 failed, 4 passed, 5 total"),
    ("npm test", "npm error Lifecycle script `test` failed with error:"),
    ("node --test", "# pass 3\n# fail 1"),
    ("cargo build", "error: could not compile `shop` (lib) due to previous error"),
    ("go vet ./...", "api/a.go:3:2: undefined: cap"),
    ("mvn test", "[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 0"),
    ("dotnet test", "Failed!  - Failed:     1, Passed:     4, Skipped:     0, Total:     5"),
    ("ctest", "80% tests passed, 1 tests failed out of 5"),
    ("rake test", "5 runs, 9 assertions, 0 failures, 1 errors"),
    ("bazel test //...", "//a:t   FAILED in 0.2s"),
    ("pre-commit run -a", "ruff.....................Failed"),
    ("pytest", "ModuleNotFoundError: No module named 'shop'"),
    (".venv/bin/python3.12 -m pytest", "1 failed in 0.1s"),
    ("uv run --with pyyaml pytest", "1 failed in 0.1s"),
    ("docker compose exec web pytest", "1 failed in 0.1s"),
    ("corepack pnpm test", "Tests  1 failed | 4 passed (5)"),
    ("nix develop -c cargo test", "test result: FAILED. 4 passed; 1 failed"),
]
PASSES = [
    ("mvn test", "Tests run: 5, Failures: 0, Errors: 0"),
    ("dotnet test", "Passed!  - Failed:     0, Passed:     5"),
    ("node --test", "# pass 3\n# fail 0"),
    ("go test ./...", "ok  \tshop/api\t0.2s"),
    ("npm test", "  ✓ retries after 3 errors\nTests: 5 passed"),
    ("pytest -s", "ERROR    app:client.py:3 upload failed\n5 passed, 1 xfailed in 0.1s"),
    ("npx tsc", ""),
    ("npm run build", "Next.js build worker exited with code: 0"),
]


def failing(repo):
    return recovered(repo).unsaved[0].failing_command


@pytest.mark.parametrize(("check", "output"), FAILURES)
def test_a_piped_failure_is_a_failure(repo, check, output):
    prints(working(repo), f"{check} 2>&1 | tail -3", output)
    assert failing(repo) == check


@pytest.mark.parametrize(("check", "output"), PASSES)
def test_a_piped_pass_clears_a_failure(repo, check, output):
    prints(working(repo).runs(check, error="Exit code 1"), f"{check} 2>&1 | tail -3", output)
    assert not failing(repo)


@pytest.mark.parametrize("host", [Claude, Codex])
@pytest.mark.parametrize(
    ("command", "output", "left"),
    [
        ("pytest >out.log 2>&1; echo exit=$?", "exit=1", "pytest"),
        ("pytest >out.log 2>&1; echo exit=$?", "exit=0", ""),
        ("pytest | head -1", "=== test session starts ===", "pytest"),
        ("pytest --collect-only", "5 tests collected", "pytest"),
        ("npm ci", "added 5 packages", "pytest"),
    ],
)
def test_only_a_verdict_clears_a_failure(repo, host, command, output, left):
    prints(working(repo, host=host).runs("pytest", error="Exit code 1\n1 failed"), command, output)
    assert failing(repo) == left


@pytest.mark.parametrize("host", [Claude, Codex])
@pytest.mark.parametrize(
    ("failed", "then"),
    [
        ("rm .git/index.lock && git pull", "git pull"),
        ("npx tsc", "npm run typecheck"),
        ("git checkout -b retry", "git switch retry"),
    ],
)
def test_a_failure_is_cured_by_the_same_job_in_other_words(repo, host, failed, then):
    session = working(repo, host=host).runs(failed, error="Exit code 1")
    assert failing(repo)
    session.runs(then)
    assert not failing(repo)


def test_a_pass_says_when_files_were_edited_since(repo):
    session = prints(working(repo), "pytest", "5 passed")
    assert "Passed: pytest (5 passed)" in told(repo)
    session.edits("client.py")
    assert "Passed: pytest (5 passed; edited since)" in told(repo)


@pytest.mark.parametrize(("command", "is_finished"), [("pytest", True), ("git status", False)])
def test_the_fix_for_a_pasted_failure_is_open_until_it_is_tried(repo, command, is_finished):
    session = (
        working(repo).says("Try it.").asks("CI failed on this one.\n  at a (b.js:1:2)\n  at c (d.js:3:4)")
    )
    commits(session.edits("client.py").runs(command)).says("Committed.")
    assert recovered(repo).sessions[0].finished == is_finished


@pytest.mark.parametrize(
    ("failed", "then", "is_cured"),
    [
        ("pytest", "cd web && npm test", False),
        ("go test ./...", "uv run pytest", False),
        ("npm run test:e2e", "npm test", False),
        ("cargo test", "cargo test --no-run", False),
        ("cd web && npm test", "cd ../api && npm test", False),
        ("cd /srv/shop/web && npm test", "cd /srv/shop/api && npm test", False),
        ("cd /srv/shop/web && npm test", "cd /srv/shop && npm test", True),
        ("cd web && npm test", "cd /srv/shop && npm test", True),
        ("cd web && npm test", "npm test", True),
        ("npx vitest run", "pnpm test", True),
        ("go test -tags=integration ./...", "mise run test:ci", True),
        ("pytest tests/integration/test_a.py", "pytest", True),
        ("go test ./api", "make test", True),
    ],
)
def test_a_pass_cures_only_the_tests_that_it_ran(repo, failed, then, is_cured):
    prints(working(repo).runs(failed, error="1 failed"), then, "12 passed")
    assert bool(failing(repo)) != is_cured


def test_one_command_in_two_folders_is_told_apart(repo):
    prints(working(repo).runs("cd web && npm test", error="1 failed"), "cd ../api && npm test", "12 passed")
    assert "Failing: npm test (in web; 1 failed)\n  Passed: npm test (in api; 12 passed)" in told(repo)


@pytest.mark.parametrize(("command", "left"), [("npm test", ""), ("npm test | tail", "npm test")])
def test_a_logged_error_is_no_failure_if_the_exit_code_and_the_tally_agree(repo, command, left):
    prints(working(repo), command, "upload.js: error: refused\nTests  5 passed (5)")
    assert failing(repo) == left


@pytest.mark.parametrize(
    ("output", "code", "left"),
    [("Listening\n^C", 1, ""), ("", 130, ""), ("The port is in use", 1, "./serve.sh")],
)
def test_a_server_that_was_stopped_has_not_failed(repo, output, code, left):
    prints(working(repo, host=Codex), "./serve.sh", output, code)
    assert failing(repo) == left
