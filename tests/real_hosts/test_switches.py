"""What `doctor` says switches the hooks off does so in the real host. No machine-wide file is written."""

import pytest

pytestmark = pytest.mark.hosts


def assert_unbriefed_because_of(cause, driver, project):
    project.onward("save", "Retry belongs in the client.")
    project.onward("connect", driver.name)
    (request,) = driver.ask("Where were we?")
    assert not driver.briefings(request)
    assert cause in project.onward("doctor", status=1).stdout


@pytest.mark.parametrize(
    ("installed", "variable"),
    [
        ("claude-code", "CLAUDE_CODE_SAFE_MODE"),
        ("claude-code", "CLAUDE_CODE_SIMPLE"),
        ("kilo", "KILO_PURE"),
        ("qwen-code", "QWEN_CODE_SAFE_MODE"),
    ],
    indirect=["installed"],
)
def test_a_variable(driver, world, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert_unbriefed_because_of(variable, driver, world.project)


@pytest.mark.parametrize("installed", ["qwen-code"], indirect=True)
def test_a_system_setting(driver, world, monkeypatch):
    path = world.write("system.json", '{"disableAllHooks": true}')
    monkeypatch.setenv("QWEN_CODE_SYSTEM_SETTINGS_PATH", str(path))
    assert_unbriefed_because_of(str(path), driver, world.project)
