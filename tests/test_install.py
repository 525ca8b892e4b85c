"""Installing as users do, outside the checkout, and then doing the main job with that installation."""

# ruff: noqa: F811 (fixtures are imported)

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.building import INSTALLING, UV, source, uv, wheel  # noqa: F401
from tests.making import injected
from tests.released import Installation, release  # noqa: F401
from tests.support import SCRIPTS, new_repository, run

pytestmark = pytest.mark.install

# On Windows the one on PATH may belong to WSL; hosts use Git's.
BASH = shutil.which("bash", path=r"C:\Program Files\Git\bin" if os.name == "nt" else None)


def with_uv(package, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(UV, "tool", "install", "--python", sys.executable, package, cwd=folder, env=INSTALLING | places)
    return folder / "bin"


def with_pipx(package, folder):
    settings = {f"PIPX_{name.upper()}_DIR": str(folder / name) for name in ("bin", "man", "completion")}
    settings |= {"PIPX_HOME": str(folder / "pipx"), "PIPX_DEFAULT_BACKEND": "pip"}
    run(sys.executable, "-m", "pipx", "install", package, cwd=folder, env=INSTALLING | settings)
    return folder / "bin"


def with_pip(package, folder):
    scripts = folder / "venv" / Path(SCRIPTS).name
    run(sys.executable, "-m", "venv", folder / "venv", cwd=folder, env=INSTALLING)
    run(scripts / "python", "-m", "pip", "install", package, cwd=folder, env=INSTALLING)
    return scripts


def test_the_wheel_holds_every_file_of_the_package(wheel, source):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if name.startswith("onward/")}
    package = source / "src"
    assert packed == {path.relative_to(package).as_posix() for path in package.rglob("*") if path.is_file()}
    assert packed >= {
        "onward/py.typed",
        "onward/handoff.schema.json",
        "onward/hosts/install/skill_texts/session-handoff/SKILL.md",
        "onward/hosts/install/skill_texts/session-start/SKILL.md",
        "onward/hosts/openclaw/plugin.js",
        "onward/hosts/opencode/plugin.js",
        "onward/site/templates/base.html",
    }


def test_pip_replaces_an_earlier_release(release, wheel, repo, tmp_path):
    tool = Installation(tmp_path / "tool").install(release.source)
    uv("pip", "install", "--python", tool.python, "pip")
    run(tool.onward, "init", "--no-connect", cwd=repo)
    run(tool.onward, "save", "Saved before the upgrade.", cwd=repo)

    run(tool.python, "-m", "pip", "install", wheel, cwd=tmp_path, env=INSTALLING)

    (package,) = tool.folder.glob("**/site-packages/onward")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name: archive.read(name) for name in archive.namelist() if name.endswith(".py")}
    assert {
        path.relative_to(package.parent).as_posix(): path.read_bytes() for path in package.rglob("*.py")
    } == shipped
    assert "Saved before the upgrade." in run(tool.onward, "resume", cwd=repo).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("install", [with_uv, with_pipx, with_pip])
def test_an_installation_does_the_main_job(install, origin, wheel, source, tmp_path, home):
    (folder := tmp_path / "mes outils préférés").mkdir()
    scripts = install(wheel if origin == "wheel" else f"git+{source.as_uri()}", folder)
    shop = new_repository(tmp_path / "café shop")
    (home / ".claude").mkdir()

    def as_user(line):
        path = os.pathsep.join([str(scripts), os.environ["PATH"]])
        return run(BASH, "-c", line, cwd=shop, env={**os.environ, "PATH": path}).stdout

    def as_host(line, stdin=""):
        return run(BASH, "-c", line, cwd=shop, stdin=stdin).stdout  # whose PATH lacks onward

    as_user('onward init && onward save "The théière leaks." --active "Mend it"')
    assert (home / ".claude/skills/session-handoff/SKILL.md").is_file()
    hooks = json.loads((home / ".claude/settings.json").read_text("utf-8"))["hooks"]
    hook = hooks["SessionStart"][0]["hooks"][0]["command"]
    assert folder.name in hook
    start = {"hook_event_name": "SessionStart", "source": "startup", "session_id": "1", "cwd": str(shop.path)}
    briefing = injected(json.loads(as_host(hook, json.dumps(start))))
    assert "The théière leaks." in briefing

    footer = re.search(r"^.* save \"why.*$", briefing, re.MULTILINE)[0]
    assert folder.name in footer
    assert as_host(footer.replace("why the next step", "jitter")).startswith("Saved")
    assert "claude-code" in {made["host"] for made in json.loads(as_user("onward log --json"))["handoffs"]}

    filtered = hooks["PostToolUse"][0]["hooks"][0]["command"]
    assert (str(scripts / "onward-filter") in filtered) == (os.name != "nt")
    shop.write("pot.py", "")
    as_user('onward save --rejected "Glue in pot.py" "it melts"')
    read = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "pot.py"}}
    assert "it melts" in as_host(filtered, json.dumps(start | read))

    assert "Usage:" in as_user("onward --help")  # which loads every command
    as_user("onward mirror")
    assert (shop / "workshop/index.html").is_file()
    if sys.platform == "linux":  # click needs bash 4.4, and macOS ships 3.2
        assert completions(as_user, "onward sa") == ["save"]
        assert completions(as_user, "onward save --blo") == ["--blocked"]


def completions(shell, typed):
    """What bash's own completion function offers at the end of a line."""
    return shell(
        'eval "$(onward completion bash)"; read -ra registered < <(complete -p onward)\n'
        f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}\n"
        '"${registered[-2]}" onward; echo "${COMPREPLY[@]}"'
    ).split()
