"""Checks are quoted, and judged only by an exit code that nothing hid."""

import pytest

from tests.sessions.sessions import Codex, prints, recovered, told, working
from tests.transcripts import Claude

TRAILER = "\n".join(f"    at frame{number} (runner.js)" for number in range(9))


def ran(session, command, output, code=0):
    is_shown = code and isinstance(session, Claude)
    return prints(session, command, f"Exit code {code}\n{output}" if is_shown else output, code).says("Hm.")


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        ("npm test", "Tests: 1 failed, 4 passed, 5 total"),
        ("npm test", "npm error Lifecycle script failed"),
        ("node --test test/a.js", "# fail 1"),
        ("cargo build", "error: could not compile shop"),
        ("go vet ./...", "api/a.go:3:2: undefined: cap"),
        ("mvn test", "[ERROR] Tests run: 5, Failures: 1, Errors: 0"),
        ("dotnet test", "Failed! - Failed: 1, Passed: 4"),
        ("bazel test //...", "//a:t FAILED in 0.2s"),
        ("pre-commit run -a", "ruff...Failed"),
        (".venv/bin/python3.12 -m pytest", "ModuleNotFoundError: No module named 'shop'"),
        ("uv run --with pyyaml pytest", "1 failed in 0.1s"),
        ("docker compose exec web pytest", "1 failed in 0.1s"),
        ("nix develop -c cargo test", "test result: FAILED. 4 passed; 1 failed"),
    ],
)
def test_a_piped_check_is_quoted_with_its_first_error_and_its_last_lines(repo, check, complaint):
    ran(working(repo), f"{check} 2>&1 | tail -20", f"Starting\n{complaint}\n{TRAILER}")
    assert f'Ran: {check} | tail -20, which printed "{complaint} … at frame6' in told(repo)


@pytest.mark.parametrize("host", [Claude, Codex])
@pytest.mark.parametrize(
    ("command", "code", "label"),
    [
        ("pytest", 0, "Passed"),
        ("cd api && ruff check && CI=1 pytest >out.log", 0, "Passed"),
        ("pytest && echo done", 0, "Passed"),
        ("pytest", 1, "Failing"),
        ("ls; pytest", 1, "Failing"),
        ("pytest | tail", 0, "Ran"),
        ("pytest | grep FAIL", 1, "Ran"),
        ("pytest; echo $?", 0, "Ran"),
        ("pytest\nruff check", 0, "Ran"),
        ("pytest || true", 0, "Ran"),
        ("test -f done || pytest", 0, "Ran"),
        ("pytest &", 0, "Ran"),
        ("echo $(pytest)", 0, "Ran"),
        ("! pytest", 0, "Ran"),
        ("for n in 1 2; do npx jest; done", 0, "Ran"),
        ("if pytest; then echo y; fi", 0, "Ran"),
        ("bash -c 'pytest | tail'", 0, "Ran"),
        ("pytest && ./deploy.sh", 1, "Ran"),
        ("timeout 9 pytest", 124, "Ran"),
        ('bash -c "cargo test"', 1, "Failing"),
        ("./gradlew :app:testDebugUnitTest", 1, "Failing"),
        ("./gradlew clean test", 0, "Passed"),
        ("make -C src -j 8", 0, "Passed"),
        ("cargo fmt --check", 1, "Failing"),
        ("./mvnw -q clean install", 1, "Failing"),
        ("cargo test add", 1, "Failing"),
        ("cargo test && git commit -am Cap", 101, "Ran"),
        ("make -i test", 0, "Ran"),
        ("mvn test -DskipTests", 0, "Ran"),
        ("ruff check --exit-zero", 0, "Ran"),
        ("mvn test -Dmaven.test.failure.ignore=true", 0, "Ran"),
        ("docker compose run -d web pytest", 0, "Ran"),
        ("docker run test-image sh -c 'make | tail'", 0, "Ran"),
    ],
)
def test_a_verdict_needs_the_checks_own_exit_code(repo, host, command, code, label):
    ran(working(repo, host=host), command, "the output", code)
    [line] = [line for line in told(repo).split("\n") if "the output" in line]
    assert line.startswith(f"  {label}: ")
    assert bool(recovered(repo).unsaved[0].failing_command) == (label == "Failing")


@pytest.mark.parametrize(
    "complaint",
    [
        "2 failed, 9 passed",
        "make: *** [test] Error 1",
        "** (CompileError) lib/a.ex:3: undefined function",
        "thread 'main' panicked at src/a.rs:3:5:",
        "A.cs(3,5): error CS1002: ; expected",
        "Some tests failed.",
        "No test matches the given testcase filter",
        "./run-tests.sh: line 3: ./x: No such file or directory",
    ],
)
def test_a_success_that_complains_is_left_to_the_reader(repo, complaint):
    ran(working(repo), "./run-tests.sh", complaint)
    assert f'Ran: ./run-tests.sh, which printed "{complaint}"' in told(repo)


@pytest.mark.parametrize(
    "command",
    [
        "docker compose up -d test-db",
        "kubectl get pods -n test",
        "cmake -B build",
        "./gradlew test --dry-run",
        "./gradlew clean -x test",
        "dotnet new xunit -o tests",
        "swift test list",
        "pre-commit install",
        "cargo add --dev nextest",
        "ruff format .",
    ],
)
def test_a_command_that_runs_no_check_does_not_hide_one_that_failed(repo, command):
    ran(ran(working(repo), "make build test lint", "1 failed", 1).edits("client.py"), command, "Done")
    assert "Passed" not in told(repo)
    assert "Failed before the last edit: make" in told(repo)


@pytest.mark.parametrize(
    "probe",
    ['python -c "import x"', "gh pr view 9", "grep -r test ."],
)
def test_a_probe_that_failed_is_not_held_against_the_work(repo, probe):
    ran(working(repo), probe, "https://example.com/o/shop/pull/9", code=1)
    assert told(repo).endswith("Last said: Hm.\n  Edited: client.py")


@pytest.mark.parametrize("command", ["vale docs | tail", "vale docs | grep Avoid", "vale docs; echo $?"])
def test_the_last_command_is_quoted_unless_it_is_known_to_have_passed(repo, command):
    session = ran(working(repo), command, "Avoid this word\nin a.md\nSee the guide")
    assert f'Ran: {command}, which printed "Avoid this word' in told(repo)
    ran(session, "vale docs", "0 errors in 1 file")
    assert "vale" not in told(repo)


@pytest.mark.parametrize(
    "asking",
    [
        "command -v ruff",
        "pip show pytest",
        "npm ls eslint",
        "docker rm test-db",
        "pytest -h",
        "black tests",
        "ssh test-box uptime",
    ],
)
def test_asking_about_a_check_does_not_run_it(repo, asking):
    ran(working(repo), asking, "not found", code=1)
    assert "Failing" not in told(repo)


def test_a_package_that_is_named_like_such_a_verb_is_still_checked(repo):
    ran(working(repo), "pnpm --filter search test", "1 failed", code=1)
    assert "Failing: pnpm --filter search test" in told(repo)


def test_a_long_path_does_not_push_the_error_out(repo):
    source = repo / "src/main/java/org/example/ticketing/application/booking/payments/PaymentService.java"
    ran(working(repo), "./gradlew build", f"{source}:5: error: package retry does not exist\n{TRAILER}", 1)
    assert "PaymentService.java:5: error: package retry does not exist" in told(repo)


def test_the_count_of_tests_is_quoted_and_the_hosts_asides_are_not(repo):
    output = "Tests 563 passed\nStart at 08:50\nDuration 436ms\nDone\nShell cwd was reset to /srv/shop"
    session = ran(working(repo), "pnpm test | tail", output)
    assert 'printed "Tests 563 passed … Start at 08:50 / Duration 436ms / Done"' in told(repo)
    ran(ran(session, "pnpm test", output), "go build ./...", "(Bash completed with no output)")
    assert 'Passed: pnpm test ("Tests 563 passed")\n  Passed: go build ./...\n' in told(repo)


def test_a_result_says_when_files_were_edited_since_and_goes_when_the_check_runs_again(repo):
    session = ran(ran(working(repo), "pytest", "1 failed", 1), "ruff check", "Clean")
    assert 'Failing: pytest ("1 failed")\n  Passed: ruff check ("Clean")' in told(repo)
    session.edits("client.py")
    assert "Failed before the last edit: pytest" in told(repo)
    ran(session, "uv run pytest -q", "5 passed")
    assert "1 failed" not in told(repo)


@pytest.mark.parametrize(
    ("failed", "then", "is_cured"),
    [
        ("pytest", "pytest", True),
        ("pytest tests/test_a.py", "pytest", True),
        ("cd go && go build .", "cd go && /usr/local/go/bin/go build .", True),
        ("/opt/old/bin/pytest", "/opt/new/bin/pytest", False),
        ("pytest", "pytest tests/test_b.py", False),
        ("cd web && npm test", "cd ../api && npm test", False),
        ("npm run test:e2e", "npm run test", False),
        ("npm test", "cd web && npm test", False),
        ("make test", "make", False),
    ],
)
def test_with_no_edit_between_a_pass_cures_only_what_it_ran(repo, failed, then, is_cured):
    ran(ran(working(repo), failed, "1 failed", 1), then, "12 passed")
    assert ("Failing" in told(repo)) != is_cured


def test_in_codex_a_pass_in_one_folder_cures_no_failure_in_another(repo):
    session = working(repo, host=Codex)
    failure = "Process exited with code 1\nOutput:\n1 failed"
    session.calls("exec_command", {"cmd": "npm test", "workdir": str(repo / "api")}, failure)
    for folder, command in [(repo / "wéb", "npm test"), (repo.path, "npm run lint")]:
        session.add(type="exec_command_end", command=command, cwd=folder.as_uri(), exit_code=0)
    session.says("Hm.")
    assert 'Failing: cd api && npm test ("1 failed")' in told(repo)
    assert "Passed: cd 'wéb' && npm test\n  Passed: npm run lint" in told(repo)


def test_a_suite_with_no_tests_is_not_the_count_that_is_quoted(repo):
    ran(working(repo), "cargo test", "test result: ok. 12 passed\nDoc-tests shop\ntest result: ok. 0 passed")
    assert 'Passed: cargo test ("test result: ok. 12 passed")' in told(repo)
