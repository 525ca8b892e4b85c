"""`onward doctor`."""

import time

import click

from onward.actions.doctor import Checkup, HostReport, doctor
from onward.cli.common import json_option, project_option, say, say_json
from onward.model.text import count, one_line
from onward.model.times import ago, from_iso


@click.command("doctor")
@json_option
@project_option
def command(as_json: bool, project: str) -> None:
    """Check the hosts, hooks, index and bridges, and say how to fix each problem.

    For each host: whether it is connected and trusts the hooks, and when each hook last really ran. Exits 1
    if there is a problem.
    """
    checkup = doctor(project=project)
    if as_json:
        say_json(checkup)
    else:
        _print(checkup, time.time())
    if checkup.problems:
        raise SystemExit(1)


def _print(checkup: Checkup, now: float) -> None:
    error = checkup.last_error
    rows = [
        *((host.title, _standing(host, now)) for host in checkup.hosts),
        ("Hook error", f"{ago(from_iso(error.timestamp), now)}: {error.message}" if error else "none"),
        *checkup.parts.items(),
    ]
    for name, state in rows:
        say(f"{name:<12} {one_line(state)}")
    say(f"\n{count(len(checkup.problems), 'problem')}:" if checkup.problems else "\nNo problems.")
    for problem in checkup.problems:
        say(f"  {problem.part}: {one_line(problem.message)}\n    Fix: {one_line(problem.fix)}")
    if checkup.advice:
        say("\nAdvice:")
    for advice in checkup.advice:
        say(f"  {advice.part}: {one_line(f'{advice.message} {advice.fix}')}")


def _standing(host: HostReport, now: float) -> str:
    if not host.connected:
        return f"not connected (`onward connect {host.host}`)" if host.installed else "not found"
    trust = {True: ", trusted", False: ", not trusted", None: ""}[host.trusted]
    runs = ", ".join(f"{event} {ago(from_iso(when), now)}" for event, when in host.last_runs.items())
    return f"connected{trust}; " + (f"last ran: {runs}" if runs else "no hook has run yet")
