"""Run Windows's own Python under Wine, with this checkout installed: `python scripts/wine.py -m pytest`.

The first run puts Python for Windows, its packages and PowerShell into .cache/windows. It needs `wine` and
`micromamba`. Every run has a new home and a cleared environment.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = (CHECKOUT / ".cache").resolve() / "windows"
POWERSHELL = CACHE / "powershell" / "bin" / "pwsh"
PYTHON = "C:/py/python.exe"
_PREFIX = CACHE / "prefix"
DRIVE = _PREFIX / "drive_c"
_INSTALLED = DRIVE / "py"
_TESTING = (
    "filelock",
    "hypothesis",
    "jsonschema",
    "pytest",
    "pytest-rerunfailures",
    "pytest-xdist",
    "zstandard",
)


@contextmanager
def session() -> Iterator[dict[str, str]]:
    """The environment in which `wine` runs. Wine's own processes end soon after its last program."""
    if missing := [name for name in ("wine", "micromamba") if not shutil.which(name)]:
        sys.exit(f"Install {' and '.join(missing)} first. On Debian: apt-get install wine wine64")
    with tempfile.TemporaryDirectory() as home:
        environment = _environment(home)
        if not POWERSHELL.exists():
            _conda(POWERSHELL.parent.parent, "powershell")
        if not (_INSTALLED / "python.exe").exists():
            _install_python(environment)
        # Started by a later command, Wine's services would hold that one's pipes open.
        _quietly("wineserver --persistent=30", environment, check=False)
        _quietly("wine wineboot", environment)
        _install_packages(environment)
        yield environment


def python(*arguments: str | Path, environment: dict[str, str]) -> int:
    """Run Python, and pass on what it prints: under Wine it takes no stream but a pipe."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", PYTHON, *arguments], env=environment, cwd=CHECKOUT, **pipes) as process:
        process.stdin.close()
        for line in process.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
    return process.returncode


def _environment(home: str) -> dict[str, str]:
    return {
        "PATH": os.defpath,
        "HOME": home,
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        "WINEPREFIX": str(_PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
        "WINEPATH": r"C:\py;C:\py\Library\bin;C:\py\Scripts",
    }


def _install_python(environment: dict[str, str]) -> None:
    unpacked = CACHE / "win"
    if not (unpacked / "python.exe").exists():
        _conda(unpacked, "--platform", "win-64", "python=3.11")
    # micromamba lays out pure-Python packages, pip among them, for the system that it runs on.
    shutil.copytree(
        unpacked / "lib/python3.11/site-packages", unpacked / "Lib/site-packages", dirs_exist_ok=True
    )
    for name in ("lib", "bin"):
        shutil.rmtree(unpacked / name)
    for command in ("wine wineboot --init", "wine winecfg -v win10", "wineserver --wait"):
        _quietly(command, environment)
    unpacked.rename(_INSTALLED)


def _install_packages(environment: dict[str, str]) -> None:
    """The locked dependencies, and the checkout as an editable install with pip's real launchers."""
    stamp, packages = _INSTALLED / "installed", _INSTALLED / "Lib" / "site-packages"
    lock = hashlib.sha256((CHECKOUT / "requirements.lock").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != lock:
        target = ("--python-platform", "windows", "--python-version", "3.11", "--target", packages)
        wanted = ("-r", "pyproject.toml", *_TESTING, "--constraints", "requirements.lock")
        _uv("pip", "install", "--link-mode=copy", *target, *wanted)
        _uv("build", "--wheel", "--out-dir", environment["HOME"])
        (wheel,) = Path(environment["HOME"]).glob("*.whl")
        pip = ("-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-compile", "--force-reinstall")
        if python(*pip, wheel, environment=environment):
            sys.exit("pip failed under Wine.")
        shutil.rmtree(packages / "onward")
        stamp.write_text(lock)
    (packages / "onward.pth").write_text(f"Z:{CHECKOUT / 'src'}\n")


def _uv(*arguments: str | Path) -> None:
    uv = Path(sysconfig.get_path("scripts"), "uv")
    subprocess.run([uv, "--quiet", *arguments], cwd=CHECKOUT, check=True)


def _conda(folder: Path, *wanted: str) -> None:
    create = ("create", "-qy", "--root-prefix", CACHE / "mamba", "--override-channels", "-c", "conda-forge")
    environment = {**os.environ, "CONDA_OVERRIDE_WIN": "10"}
    subprocess.run(["micromamba", *create, "--prefix", folder, *wanted], env=environment, check=True)


def _quietly(command: str, environment: dict[str, str], check: bool = True) -> None:
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(command.split(), env=environment, check=check, **streams)


if __name__ == "__main__":
    with session() as variables:
        sys.exit(python(*sys.argv[1:], environment=variables))
