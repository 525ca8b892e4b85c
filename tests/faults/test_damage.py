"""Whatever happens to a cache, a lock or the index, the handoffs are the truth."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from onward.actions.save import save
from onward.system import hook_log
from onward.system.user_dirs import data_path
from tests.faults.killing import SEED
from tests.faults.scenes import EVENTS, open_notes, payload, rows
from tests.making import start
from tests.past import Transcript, found
from tests.support import ONWARD_HOOK


def flip_some_bytes(data, chance):
    return bytes(byte ^ 0x10 if chance.random() < 0.02 else byte for byte in data)


DAMAGE = {
    "emptied": lambda data, chance: b"",
    "cut short": lambda data, chance: data[: len(data) // 2],
    "zeroed": lambda data, chance: bytes(len(data)),
    "noise": lambda data, chance: chance.randbytes(5000),
    "flipped": flip_some_bytes,
    "deleted": None,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_to_all_that_is_derived_changes_no_answer(project, kind):
    save("The teapot leaks.", project=project, active=["mend it"])
    project.commit("Glue")
    session = Transcript(project).user("Where is the kettle?").session
    assert found("kettle", project) == [session]
    for event in EVENTS:
        project.hook("claude-code", json.loads(payload(project, event)))

    folders = (project / ".onward/local", project / ".git/onward", Path(data_path()))
    derived = [
        path
        for folder in folders
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not {"handoffs", "opted-in"} & set(path.relative_to(folder).parts)
    ]
    assert {"state.json", "index.sqlite3"} <= {path.name for path in derived}
    if kind == "flipped":  # SQLite keeps no checksums, so it cannot notice every such change
        derived = [path for path in derived if path.name != "index.sqlite3"]
    chance = random.Random(SEED)
    for path in derived:
        path.write_bytes(DAMAGE[kind](path.read_bytes(), chance)) if DAMAGE[kind] else path.unlink()

    assert "The teapot leaks." in start(project)
    assert hook_log.last_error() is None
    assert found("kettle", project) == [session]
    save("Glue is drying.", project=project, active=["wait"])
    assert sorted(open_notes(project)) == rows(project) == ["Glue is drying.", "The teapot leaks."]


def test_deleting_the_whole_folder_loses_no_handoff(project):
    save("The teapot leaks.", project=project, active=["mend it"])
    shutil.rmtree(project / ".onward")
    assert "The teapot leaks." in start(project)
    assert project.git("status", "--porcelain") == ""


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_in_place_of_any_file_does_not_hang_a_hook(project, home):
    def briefing():
        done = [
            subprocess.run(
                [ONWARD_HOOK, "claude-code"],
                input=payload(project, event),
                capture_output=True,
                text=True,
                timeout=20,
                check=True,
            )
            for event in EVENTS
        ]
        return done[0].stdout

    save("The teapot leaks.", project=project, active=["mend it"])
    briefing()
    folders = (project / ".onward", project / ".git/onward", Path(data_path()))
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    paths += [
        project / name
        for name in (".onward/config.toml", "NOTES.md", "HANDOFF.md", ".git/packed-refs", ".git/logs/HEAD")
    ]
    for path in [*paths, home / ".config/onward/config.toml"]:
        if not {"handoffs", "opted-in"} & set(path.parts):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            os.mkfifo(path)
    assert "The teapot leaks." in briefing()
