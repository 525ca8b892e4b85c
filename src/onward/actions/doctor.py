"""`onward doctor`: how each part stands, and each problem with its fix. It changes no setting."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial

from onward.bridges import beads, gbrain
from onward.hosts import launcher
from onward.hosts.install.plan import is_receipt
from onward.hosts.install.switches import switched_off, switched_off_by_variables
from onward.hosts.protocols import ConnectionHealth, Obstacle
from onward.hosts.registry import HOSTS, Host, title_of
from onward.index import maintenance
from onward.model.errors import OnwardError, explained
from onward.model.record import Record
from onward.model.reports import SourceHealth
from onward.model.text import count
from onward.model.times import DAY, ago, to_iso
from onward.project import git
from onward.project.config import load_config
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state, read_all
from onward.project.store.handoff_files import UnreadableFile
from onward.sessions import privacy
from onward.sync import status as sync_status
from onward.system import hook_log
from onward.system.user_dirs import home


class Problem(Record):
    """Something that keeps a part from working."""

    part: str
    message: str
    fix: str


class HostReport(Record):
    """How one host stands."""

    host: str
    title: str
    installed: bool
    last_runs: dict[str, str]  # when each event last reached the hook, in a project that has opted in
    connected: bool = False
    trusted: bool | None = None  # None where the host has no trust step, or does not tell


class Fault(Record):
    """The last error that a hook swallowed."""

    timestamp: str
    host: str
    message: str
    trace: str


class Checkup(Record):
    """All that `doctor` found."""

    hosts: list[HostReport]
    last_error: Fault | None
    parts: dict[str, str]  # a line each on the project, the index, sync, Beads and GBrain
    problems: list[Problem]
    advice: Sequence[Problem] = ()  # what works as it is, and could work better


def doctor(*, project: Folder = ".") -> Checkup:
    """Look at the hosts, the hooks' log, and this project's sources."""
    found = find_project(project)
    problems: list[Problem] = []
    advice: list[Problem] = []
    # In the home folder, a project's settings are the user's own.
    folders = sorted({found.root, os.path.realpath(project)} - {os.path.realpath(home())})
    hosts = [_host(host, folders, problems, advice) for _, host in sorted(HOSTS.items())]
    if not problems and not any(host.connected for host in hosts):
        problems.append(Problem(part="Hosts", message="None is connected.", fix="Run `onward connect`."))
    last_error = _last_error(problems)
    problems += [Problem(part="Privacy", message=warning, fix="") for warning in privacy.warnings()]
    checks: dict[str, Callable[[], str]] = {
        "Project": partial(_project, found, problems, advice),
        "Index": partial(_index, problems, advice),
        "Sync": partial(_source, "Sync", sync_status.describe, found, problems),
        "Beads": partial(_source, "Beads", beads.describe, found, problems),
        "GBrain": partial(_source, "GBrain", gbrain.describe, found, problems),
    }
    parts = {part: _guarded(part, check, problems) for part, check in checks.items()}
    return Checkup(hosts=hosts, last_error=last_error, parts=parts, problems=problems, advice=advice)


def _host(host: Host, folders: list[str], problems: list[Problem], advice: list[Problem]) -> HostReport:
    connector = host.connector()
    runs = sorted((when, event) for (name, event), when in hook_log.last_runs().items() if name == host.name)
    report = HostReport(
        host=host.name,
        title=host.title,
        installed=connector.is_installed(),
        last_runs={event: to_iso(when) for when, event in runs},
    )
    try:
        health = connector.health()
        report.connected = health.connected
        report.trusted = health.trusted
        obstacles = _obstacles(host, health, folders)
        if health.connected and not obstacles and not all(map(is_receipt, connector.connect("").changes)):
            message = "It works, and connecting again would add more: newer hooks, rules or skills."
            advice.append(Problem(part=host.title, message=message, fix=f"Run `onward connect {host.name}`."))
        if health.connected and os.environ.get("ONWARD_AGENT"):
            advice += _role_advice(host)
        for obstacle in obstacles:
            problems.append(Problem(part=host.title, message=obstacle.message, fix=obstacle.fix))
    except (OnwardError, OSError) as error:
        problems.append(_problem(host.title, explained(error)))
    return report


def _role_advice(host: Host) -> list[Problem]:
    """A server has the environment that it was started with, whoever opens a session in it."""
    if host.without_server:
        fix = f"Start it as `{host.without_server}`."
    elif host.has_jobs:
        fix = "Set it where the gateway starts, for all of them."
    else:
        return []
    message = "ONWARD_AGENT cannot give a role to a session that runs in its background server."
    return [Problem(part=host.title, message=message, fix=fix)]


def _obstacles(host: Host, health: ConnectionHealth, folders: list[str]) -> list[Obstacle]:
    """All that keeps a host's hooks from running in these folders. The host itself says nothing of any."""
    obstacles = []
    for program in sorted(set(health.programs)):
        if os.path.isabs(program) and not os.path.exists(program):
            fix = f"Run `onward connect {host.name}`."
            obstacles.append(Obstacle(f"Its hooks call {program}, which is gone.", fix))
    obstacles += health.problems
    for switch in health.switches:
        obstacles += switched_off(switch, folders)
    return obstacles + switched_off_by_variables(health.off_variables)


def _last_error(problems: list[Problem]) -> Fault | None:
    error = hook_log.last_error()
    if not error:
        return None
    now = time.time()
    if now - error.time < DAY:
        message = f"A call from {title_of(error.host)} failed {ago(error.time, now)}: {error.message}"
        fix = "If it recurs, report it with the trace in `onward doctor --json`. This notice lapses in a day."
        problems.append(Problem(part="Hook", message=message, fix=fix))
    return Fault(timestamp=to_iso(error.time), host=error.host, message=error.message, trace=error.trace)


def _project(project: Project, problems: list[Problem], advice: list[Problem]) -> str:
    problems.extend(_git_problems(project))
    if not project.is_opted_in():
        if project.git_dir:
            message = "It has not opted in, so the hooks do nothing here."
            problems.append(Problem(part="Project", message=message, fix="Run `onward init`."))
        return f"{project.root}, not opted in"
    handoffs, unreadable = read_all(project)
    problems.extend(_problem("Project", problem) for problem in unreadable)
    config = load_config(project)
    warnings = (*config.warnings, *load_state(project).warnings)
    told = {problem.message for problem in problems}
    advice.extend(Problem(part="Project", message=each, fix="") for each in warnings if each not in told)
    tracked = ", tracked in git" if config.tracked else ""
    return f"{project.root}, {count(len(handoffs), 'handoff')}{tracked}"


def _git_problems(project: Project) -> list[Problem]:
    """Without git's answers, handoffs lack their author and files, and no note is seen to be stale."""
    try:
        if project.git_dir:
            git.run(project.root, "rev-parse", "--git-dir")
    except git.GitError as error:
        if "safe.directory" not in error.complaint:
            return [_problem("Project", error)]
        message = "Git calls this repository unsafe, since another user owns it, and tells onward nothing."
        fix = (
            f"If you trust it, run `git config --global --add safe.directory {launcher.quote(project.root)}`."
        )
        return [Problem(part="Project", message=message, fix=fix)]
    return []


def _index(problems: list[Problem], advice: list[Problem]) -> str:
    status = maintenance.describe()
    problems.extend(_problem("Index", error) for error in status.problems)
    if status.not_opted_in:
        message = f"It holds {count(status.not_opted_in, 'session')} of projects that have not opted in."
        fix = "`onward purge --not-opted-in` lists those projects, and removes that text."
        advice.append(Problem(part="Index", message=message, fix=fix))
    facts = ["not made yet"]
    if status.size:
        facts = [f"{count(status.sessions, 'session')}, {status.size / 2**20:.1f} MiB"]
    if status.behind:
        facts.append(f"the next search reads {count(status.behind, 'transcript')}")
    if status.skipped:
        facts.append(f"{count(status.skipped, 'unreadable record')} skipped")
    return "; ".join(facts)


def _source(
    part: str, describe: Callable[[Project], SourceHealth], project: Project, problems: list[Problem]
) -> str:
    health = describe(project)
    if health.problem:
        problems.append(Problem(part=part, message=health.problem, fix=health.fix))
    return health.summary


def _guarded(part: str, check: Callable[[], str], problems: list[Problem]) -> str:
    """One part's failure must not hide the others' state. A cause that several share is told once."""
    try:
        return check()
    except (OnwardError, OSError) as error:
        problem = _problem(part, explained(error))
        if all(earlier.message != problem.message for earlier in problems):
            problems.append(problem)
        return "cannot be read"


def _problem(part: str, error: OnwardError | UnreadableFile) -> Problem:
    fix = error.fix or "correct that, then run `onward doctor` again"
    return Problem(part=part, message=f"{error.cause.rstrip('.')}.", fix=f"{fix[0].upper()}{fix[1:]}.")
