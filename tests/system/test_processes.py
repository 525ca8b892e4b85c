"""Both ways of looking a process up: /proc, and psutil, which macOS and Windows use."""

import subprocess
import sys

import psutil
import pytest

from onward.system import processes

ASK = """
import psutil
from onward.system import processes
processes.psutil, processes._HAS_PROC = psutil, {}
print(processes.calling_process({!r}), flush=True)
"""
HOST = "import subprocess, sys; subprocess.run(sys.argv[1], shell=True); input()"


@pytest.fixture(autouse=True)
def with_psutil(monkeypatch):
    monkeypatch.setattr(processes, "psutil", psutil, raising=False)  # Linux does not import it


@pytest.fixture(params=[True, False] if sys.platform == "linux" else [False])
def has_proc(request, monkeypatch):
    monkeypatch.setattr(processes, "_HAS_PROC", request.param)
    return request.param


@pytest.mark.parametrize("program", ["some-host", "another"])
def test_a_host_is_found_behind_its_shell_and_lives_until_it_is_killed(has_proc, tmp_path, program):
    (tmp_path / "some-host.py").write_text(HOST)
    (tmp_path / "ask.py").write_text(ASK.format(has_proc, program))
    command = [sys.executable, "some-host.py", f'"{sys.executable}" ask.py && exit']
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        token = host.stdout.readline().decode().rstrip("\r\n")
        while_running = processes.is_alive(token)
        host.kill()
    assert (while_running, processes.is_alive(token)) == (
        (None, None) if program == "another" else (True, False)
    )


def test_a_reused_id_or_another_system_is_not_taken_for_the_host(has_proc):
    pid, space = psutil.Process().pid, processes._pid_namespace()
    assert processes.is_alive(f"{pid} 1 {space}") is False
    assert processes.is_alive(f"{pid} 1 elsewhere") is None


def test_descendants_are_found_at_any_depth(has_proc):
    inner = "import os; print(os.getpid(), flush=True); input()"
    outer = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {inner!r}])"
    with subprocess.Popen(
        [sys.executable, "-c", outer], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        grandchild = int(child.stdout.readline())
        found = processes._descendants(psutil.Process().pid)
        child.communicate(b"\n")
    assert {child.pid, grandchild} <= set(found)


def test_a_sandbox_that_will_not_tell_is_no_death(monkeypatch):
    def refuse(pid):
        raise psutil.AccessDenied(pid)

    monkeypatch.setattr(processes, "_HAS_PROC", False)
    monkeypatch.setattr(psutil, "Process", refuse)
    assert processes.is_alive(f"7 1 {sys.platform}") is None
    assert processes.calling_process() == ""
