"""The first index of 300 MB of transcripts beside agentsview's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import corpus
from benchmarks.measure import (
    ONWARD,
    SCRIPTS,
    cost,
    median_cpu,
    new_repository,
    peak_memory,
    report,
)
from onward.index.maintenance import describe
from onward.system.user_dirs import data_path

PEER = Path(__file__).parent.parent / ".cache" / "agentsview"


def prepare():
    if not (PEER / "bin" / "agentsview").exists():
        subprocess.run(
            [SCRIPTS / "uv", "venv", "-q", "--clear", "--python", sys.executable, PEER], check=True
        )
        subprocess.run([SCRIPTS / "uv", "pip", "install", "-q", "-p", PEER, "agentsview==0.46.1"], check=True)


def run(scratch, data):
    if not corpus.has_data(data, "transcripts"):
        return
    projects = [new_repository(scratch / f"project-{number}") for number in range(corpus.PROJECTS)]
    sessions = corpus.build(data, Path.home(), projects, megabytes=300)
    contenders = {"onward": lambda: first_index(projects[0], sessions)}
    if offline := without_network():
        contenders["peer"] = lambda: cost(peer_sync(offline, scratch))
    cpu = median_cpu(contenders, runs=3)
    report(f"first index of 300 MB in {sessions:,} sessions, CPU", cpu["onward"], "s")
    report("size of that index", os.path.getsize(data_path("index.sqlite3")) / (1 << 20), "MiB")
    report("its peak memory", first_index_memory(projects[0]), "MiB", at_most=100)
    if offline:
        report("agentsview 0.46.1, CPU", cpu["peer"], "s")
        report("agentsview 0.46.1, peak memory", peak_memory(peer_sync(offline, scratch)), "MiB")
        report("onward's CPU as a share of agentsview's", 100 * cpu["onward"] / cpu["peer"], "%", at_most=20)
    else:
        print("  NOT RUN: agentsview, since `unshare` cannot take its network away here.")


def first_index(project, sessions):
    shutil.rmtree(data_path(), ignore_errors=True)
    spent = cost([ONWARD, "sessions"], cwd=project)
    status = describe()
    assert (status.sessions, status.behind, status.skipped, status.problems) == (sessions, 0, 0, [])
    return spent


def first_index_memory(project):
    shutil.rmtree(data_path())
    return peak_memory([ONWARD, "sessions", "--all"], cwd=project)


def without_network():
    command = ["unshare", "--map-root-user", "--net"]
    works = shutil.which("unshare") and not subprocess.run([*command, "true"], check=False).returncode
    return command if works else None


def peer_sync(offline, scratch):
    shutil.rmtree(scratch / "peer", ignore_errors=True)
    settings = [
        "AGENTSVIEW_NO_DAEMON=1",
        "AGENTSVIEW_TELEMETRY_ENABLED=0",
        f"AGENTSVIEW_DATA_DIR={scratch}/peer",
    ]
    return [*offline, "env", *settings, str(PEER / "bin" / "agentsview"), "sync"]
