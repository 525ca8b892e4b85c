"""No package holds a user's handoffs."""

import json
import shutil
import tomllib

import pytest

import onward
from onward.project.packaging import keep_out_of_packages
from onward.project.root import find_project
from tests.making import call_hook
from tests.support import run

HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


def seen_by_hatchling(project):
    """Its rule: every file that the root .gitignore does not name."""
    return project.git("ls-files", "--others", "--exclude-from=.gitignore")


@pytest.mark.parametrize("tracked", [False, True])
def test_init_keeps_handoffs_out_of_an_sdist_and_says_so(repo, tracked):
    repo.commit(files={"pyproject.toml": HATCH})
    assert ".gitignore" in repo.onward("init", "--no-connect", *["--tracked"] * tracked).stdout
    repo.commit()
    saved = onward.save("Secret", project=repo)
    assert seen_by_hatchling(repo) == ""
    assert repo.git("ls-files", "--others", "--exclude-standard") == (saved.path if tracked else "")


def test_a_save_protects_a_project_that_was_packaged_later(project):
    project.commit(files={"pyproject.toml": HATCH})
    assert ".gitignore" in " ".join(onward.save("Secret", project=project).advice)
    assert seen_by_hatchling(project) == ".gitignore"


def test_a_start_protects_it_too(project):
    project.write("Dockerfile", "FROM scratch\nCOPY . .\n")
    assert ".dockerignore" in call_hook(project, "SessionStart", source="startup")["systemMessage"]
    assert {".onward", ".git/onward"} <= set((project / ".dockerignore").read_text().splitlines())


@pytest.mark.parametrize(
    ("before", "joint", "newline"),
    [(b"dist/", b"\n", b"\n"), (b"\xef\xbb\xbfa\r\nb", b"\r\n", b"\r\n"), (b"caf\xe9\n", b"", b"\n")],
)
def test_the_users_bytes_stay_and_the_lines_are_added_once(project, before, joint, newline):
    project.write("pyproject.toml", HATCH)
    path = project.write(".gitignore", before)
    assert len(keep_out_of_packages(find_project(project))) == 1
    assert keep_out_of_packages(find_project(project)) == []
    assert path.read_bytes().startswith(before + joint + b"#")
    assert newline + b"/.onward/*" + newline in path.read_bytes()


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        ({"pyproject.toml": '[build-system]\nrequires = ["setuptools"]\n', "package.json": "{}"}, []),
        ({"MANIFEST.in": "graft src\n"}, []),
        ({"MANIFEST.in": "global-include *.json\n"}, ["MANIFEST.in"]),
        ({"pyproject.toml": HATCH, ".gitignore": ".onward/\n"}, []),
        ({"Dockerfile": "", ".dockerignore": ".git\n.onward\n"}, []),
        ({"docker/api.Dockerfile": ""}, [".dockerignore"]),
        ({"deploy/Dockerfile": ""}, [".dockerignore"]),
        ({"docker/Dockerfile.dockerignore": ""}, ["docker/Dockerfile.dockerignore"]),
        ({"Chart.yaml": "name: shop\n"}, [".helmignore"]),
        ({"DESCRIPTION": "Package: shop\n", "NAMESPACE": ""}, [".Rbuildignore"]),
        ({"DESCRIPTION": "A shop.\n"}, []),
        ({"package.json": '{"engines": {"vscode": "^1.90.0"}}'}, [".vscodeignore"]),
        ({"package.json": '{"engines": {"vscode": "^1.90.0"}, "files": ["dist"]}'}, []),
        ({".cfignore": "", ".ebignore": "", ".funcignore": ""}, [".cfignore", ".ebignore", ".funcignore"]),
    ],
)
def test_only_a_file_that_needs_the_line_gets_it(project, files, changed):
    project.commit(files=files)
    keep_out_of_packages(find_project(project))
    assert project.git("ls-files", "--modified", "--others", "--exclude-standard").split() == changed


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize("tracked", [False, True])
def test_npm_packs_no_handoff(repo, tracked):
    repo.commit(files={"package.json": '{"name": "shop", "version": "1.0.0"}', ".npmignore": "tests\n"})
    onward.init(project=repo, connect=False, tracked=tracked)
    onward.save("Secret", project=repo)
    command = (shutil.which("npm"), "pack", "--dry-run", "--json", "--offline", "--no-update-notifier")
    packed = json.loads(run(*command, cwd=repo).stdout)[0]["files"]
    assert sorted(file["path"] for file in packed) == ["README.md", "package.json"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "table", "excluded"),
    [
        ("Cargo.toml", '[package]\nname = "a"  # mine\n\n[dependencies]\n', "package", ["/.onward"]),
        ("Cargo.toml", '[package]\nexclude = [\n  "ci",  # mine\n]\n', "package", ["ci", "/.onward"]),
        ("Cargo.toml", '[package]\ninclude = ["src"]  # mine\n', "package", None),
        (
            "pyproject.toml",
            '[build-system]\nbuild-backend = "maturin"  # mine',
            "tool.maturin",
            [".onward/**/*"],
        ),
        (
            "pyproject.toml",
            '[tool.a]\n[build-system]\nbuild-backend = "flit_core.buildapi"  # mine\n[tool.b]\n',
            "tool.flit.sdist",
            [".onward"],
        ),
    ],
)
def test_packagers_that_ship_what_git_tracks_get_an_exclude(repo, name, text, table, excluded, newline):
    path = repo.write(name, text.replace("\n", newline).encode())
    repo.onward("init", "--no-connect", "--tracked")
    assert keep_out_of_packages(find_project(repo)) == []
    edited = path.read_bytes().decode()
    settings = tomllib.loads(edited)
    for key in table.split("."):
        settings = settings[key]
    assert settings.get("exclude") == excluded
    assert "  # mine" in edited
    assert edited.count("\n") == edited.count(newline)
