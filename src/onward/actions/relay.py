"""`onward pickup --headless` and `--wait`: carrying a thread on with nobody watching."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from subprocess import DEVNULL, PIPE, Popen

from onward.actions.pickup import Pickup, pickup, require_session
from onward.actions.resume import resume
from onward.actions.show import show
from onward.hosts.registry import HOSTS, Host
from onward.hosts.transcripts.prompts import RELAY_PROMPT
from onward.index.display import SessionExcerpt
from onward.model.errors import OnwardError
from onward.model.times import MINUTE
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions import rate_limits
from onward.sessions.recovery import Threads, read_threads
from onward.sessions.threads import CUT_OFF, Thread
from onward.system.locks import BusyError, Lock
from onward.system.processes import kill_with_descendants
from onward.system.user_dirs import data_path

# Exit statuses, in a range that the hosts leave free.
NOT_INSTALLED = 69
TAKEN = 73
AT_LIMIT = 75
RESET_UNKNOWN = 76
WAIT_TOO_LONG = 77

_GRACE = MINUTE  # a reset may take effect late
_NAP = 10  # seconds; a sleep does not count the time for which the machine is suspended
# Nothing in a process runs after `kill -9`, but its pipes close. So a second one waits for that.
_WATCHER = """
import sys
from onward.system.processes import kill_with_descendants
kill_with_descendants(int(sys.stdin.read()))
"""


class RelayError(OnwardError):
    """A refusal that a script can tell from the others by its exit status."""

    def __init__(self, status: int, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.status = status


def relay(
    session: str = "",
    *,
    project: Folder = ".",
    host: str = "",
    wait: float | None = None,
    host_arguments: Sequence[str] = (),
    tell: Callable[[str], None] = print,
) -> int:
    """Run a host once on a thread, without a terminal. Returns its exit status, or AT_LIMIT.

    With no session it takes this work tree's latest, if that was cut off. `wait` is in seconds.
    """
    here = find_project(project)
    session = session or _latest_if_cut_off(here)
    chosen = pickup(session, project=project, host=host)
    runner = HOSTS[chosen.host]
    reopened = "" if host else require_session(chosen.id, here).id
    arguments = runner.headless_command(reopened, host_arguments)
    if not arguments:
        able = ", ".join(sorted(each.name for each in HOSTS.values() if each.runs))
        raise OnwardError(
            f"{runner.title} cannot carry on {chosen.id} headless", f"use --in with one of {able}"
        )

    with taking(chosen, wait, tell) as thread:
        prompt = _prompt(chosen, thread, runner)
        tell(f"{runner.title} carries on {chosen.id} in {chosen.folder}")
        status = _run(arguments, chosen.folder, prompt)
        last = _thread_of(chosen).last
    is_this_run = last.card.host == runner.name and last.card.modified > thread.last.card.modified
    if status and is_this_run and last.ending == "limit":
        return AT_LIMIT
    return status


@contextmanager
def taking(chosen: Pickup, wait: float | None, tell: Callable[[str], None]) -> Iterator[Thread]:
    """Hold a thread that nobody else has, after waiting for the chosen host's allowance if asked to."""
    if chosen.problem:
        raise RelayError(NOT_INSTALLED, chosen.problem, "")
    project = find_project(chosen.folder)
    with ExitStack() as locks:
        for member in _thread_of(chosen).members:
            try:
                locks.enter_context(Lock(data_path("locks", f"pickup-{member.card.handle}"), patience=0))
            except BusyError:
                raise RelayError(TAKEN, f"Another pickup has taken {chosen.id}", "let it finish") from None
        thread = _free_thread(chosen)
        if wait is not None:
            _wait_for_reset(HOSTS[chosen.host], project, wait, tell)
            if _free_thread(chosen).time > thread.time:
                cause = f"Another session carried on {chosen.id} during the wait"
                raise RelayError(TAKEN, cause, "see `onward status`")
        yield thread


def _threads(project: Project) -> Threads:
    return read_threads(project, load_state(project).state, time.time())


def _latest_if_cut_off(project: Project) -> str:
    threads = _threads(project)
    latest = [card.handle for card in threads.cards if card.root == project.root][:1]
    for thread in threads.all:
        for member in thread.members:
            # One that still runs is refused later, with a status of its own.
            if member.card.handle in latest and member.ending in (*CUT_OFF, "running"):
                return member.card.handle
    raise OnwardError("This work tree's latest session was not cut off", "to carry one on anyway, name it")


def _thread_of(chosen: Pickup) -> Thread:
    for thread in _threads(find_project(chosen.folder)).all:
        if any(f"u{member.card.handle}" == chosen.id for member in thread.members):
            return thread
    raise OnwardError(f"Session {chosen.id} has no work that onward may hand on", "reopen it at a terminal")


def _free_thread(chosen: Pickup) -> Thread:
    """The thread as it stands now, unless a session has it in hand."""
    thread = _thread_of(chosen)
    for member in thread.members:
        host = HOSTS[member.card.host]
        if member.ending == "running":
            raise RelayError(TAKEN, f"{host.title} is still running {chosen.id}", "let it finish")
        if member.ending == "limit" and host.will_continue(member.card.session):
            cause = f"{host.title} is still open on {chosen.id}, and goes on by itself at its reset"
            raise RelayError(TAKEN, cause, "close it first")
    return thread


def _wait_for_reset(host: Host, project: Project, longest: float, tell: Callable[[str], None]) -> None:
    now = time.time()
    reset = _reset_time(host, project, now)
    if reset - now > longest:
        cause = f"{host.title}'s allowance resets {_when(reset, now)}, which is later than --wait allows"
        raise RelayError(WAIT_TOO_LONG, cause, "wait longer, or use another host")
    deadline = min(reset + _GRACE, now + longest)
    if deadline > now:
        tell(f"waiting for {host.title}'s allowance, to start {_when(deadline, now)}")
    while time.time() < deadline:
        time.sleep(max(min(deadline - time.time(), _NAP), 0))


def _reset_time(host: Host, project: Project, now: float) -> float:
    """When the host can work again, by its own records; 0 if they tell of no limit."""
    resets = []
    for limit in rate_limits.newest_of(host.name, now):
        if limit.used_percent >= 100 and limit.resets_at and not limit.name:
            resets.append(limit.resets_at)
    cards = [card for card in _threads(project).cards if card.host == host.name]
    latest = max(cards, key=lambda card: card.clock, default=None)
    if latest and latest.stop == "limit":
        if latest.resets_at:
            resets.append(latest.resets_at)
        if not resets:
            cause = f"{host.title} did not say when its allowance resets"
            raise RelayError(RESET_UNKNOWN, cause, "try again later, without --wait")
    return max(resets, default=0)


def _when(moment: float, now: float) -> str:
    clock = time.strftime("%a %H:%M", time.localtime(moment))
    return f"at {clock} (in {rate_limits.countdown(moment - now)})"


def _prompt(chosen: Pickup, thread: Thread, host: Host) -> str:
    """The request with the thread's account, since a headless host may be allowed no command to read it."""
    parts = [RELAY_PROMPT.format(id=chosen.id)]
    excerpt = show(thread.lead.card.handle, project=chosen.folder, with_turns=False).excerpt
    if isinstance(excerpt, SessionExcerpt):
        parts.append(f"<onward-account>\n{excerpt.digest}\n</onward-account>")
    health = host.connector().health()
    if not health.connected or health.trusted is False:  # then no hook will brief it
        parts.append(resume(project=chosen.folder, host=host.name, whole=False).text)
    return "\n\n".join(parts)


def _run(arguments: Sequence[str], folder: str, prompt: str) -> int:
    """Run a host with the prompt as its input, which other users cannot see as they can a command line."""
    command = [os.path.abspath(shutil.which(arguments[0]) or ""), *arguments[1:]]
    environment = {**os.environ, "PWD": folder}
    watching = [sys.executable, "-P", "-c", _WATCHER]
    with (
        Popen(watching, stdin=PIPE, stderr=DEVNULL, text=True, start_new_session=True) as watcher,
        Popen(command, cwd=folder, env=environment, stdin=PIPE) as run,
    ):
        try:
            print(run.pid, file=watcher.stdin, flush=True)
            run.communicate(prompt.encode(errors="replace"))
        finally:
            if run.poll() is None:  # onward was told to stop
                kill_with_descendants(run.pid)
            kill_with_descendants(watcher.pid)
    return run.returncode if run.returncode >= 0 else 128 - run.returncode
