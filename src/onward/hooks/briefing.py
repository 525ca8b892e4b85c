"""Briefing a session, or giving a subagent the rules."""

import time
from contextlib import suppress

from onward.briefing import render
from onward.briefing.gather import Gatherer, after_briefing, host_statuses
from onward.briefing.render import rules_text
from onward.briefing.rule_changes import mark_reported
from onward.briefing.situation import Situation
from onward.hooks.call import Call
from onward.hooks.upkeep import open_state
from onward.hosts.events import Reply
from onward.hosts.registry import HOSTS
from onward.model.errors import OnwardError
from onward.model.ids import digest, short
from onward.model.text import clip
from onward.project.branches import HOOK_PATIENCE
from onward.project.config import load_config
from onward.project.packaging import keep_out_of_packages
from onward.sessions import privacy
from onward.system.processes import calling_process

# Hosts cut what a hook prints at 10,000 characters.
_RULES_BYTES = 9000
# How long after one hook another may deliver the same event: a hook's timeout, and a little more.
_ECHO_SECONDS = 15


def brief(call: Call) -> None:
    """Put the briefing in the reply, unless the session has just had it or still has it."""
    _note_role(call)
    gatherer = Gatherer(call.project, open_state(call), call.session, call.now, patience=HOOK_PATIENCE)
    if call.event.kind == "subagent":
        call.say(_constraints(gatherer))
        return
    event, session, cause = call.event, call.session, call.briefing_cause()
    situation = gatherer.situation(gatherer.budget, own_work=cause == "compact", name_project=event.elsewhere)
    session.process = calling_process(HOSTS[event.host].program)
    session.context = event.context
    session.waiting = ""

    saved = _substance(situation)
    if event.kind == "start" and _is_echo(call, f"{cause} {gatherer.budget} {saved}"):
        return
    substance = digest(" ".join([saved, *(work.id for work in situation.recovery.unsaved)]).encode())
    if cause == "resume" and session.briefed_on == substance and (session.briefing or not event.replay):
        call.say(session.briefing if event.replay else "")
        return

    briefing = render.brief(situation, gatherer.budget, gatherer.spare)
    call.session = session = after_briefing(session, situation, briefing)
    session.briefed_on = substance
    session.briefed_at = time.time()
    session.briefing = briefing.text if event.replay else ""
    still_known = session.told if cause == "resume" else ()
    session.told = list(dict.fromkeys([*still_known, *map(short, briefing.items)]))
    if cause != "resume":
        session.noted = ()

    call.has_briefed = True
    call.say(briefing.text)
    call.reply.notice = f"onward: {briefing.headline}"
    if situation.rule_changes and not (session.unattended or session.shared):
        mark_reported(call.project, situation.state)
    with suppress(OnwardError):  # the briefing reports a broken config
        if privacy.is_private(event.host, event.session, call.project.root):
            call.reply.notice += " This session is private."
    call.reply.notice = " ".join(
        [call.reply.notice, *privacy.warnings(), *keep_out_of_packages(call.project)]
    )


def withhold_from_group(call: Call) -> bool:
    """Tell a group chat nothing, unless the user has opted in. Returns whether it is told nothing."""
    if load_config(call.project).group_chats:
        return False
    call.reply = Reply()
    call.session.process = calling_process(HOSTS[call.event.host].program)  # by which its shell is known
    return True


def _note_role(call: Call) -> None:
    """Keep the role and the job that the session was started for, which label its saves."""
    session = call.session
    session.in_server = HOSTS[session.host].runs_in_shared_server()
    session.agent = session.role()
    if call.event.job:
        session.job = session.job or call.event.job
        with suppress(OnwardError, OSError):  # the briefing reports it
            names = {status.id: status.name for status in host_statuses(session.host, call.now)}
            session.job = names.get(call.event.job, session.job)


def _is_echo(call: Call, start: str) -> bool:
    """Whether another hook has just answered this very start. Notes it for the next one."""
    session = call.session
    age = call.now - session.briefed_at
    # Hooks that overlap are for one event, even if the host wrote to its transcript between them.
    is_same = session.answered == start and (age <= 0 or session.occasion == call.event.occasion)
    session.answered = start
    session.occasion = call.event.occasion
    return is_same and abs(age) < _ECHO_SECONDS


def _constraints(gatherer: Gatherer) -> str:
    rules = rules_text(gatherer.standing, gatherer.config.constraints, gatherer.now)
    if not rules:
        return ""
    shown = clip(rules, _RULES_BYTES)
    if shown != rules:
        shown = shown[: shown.rfind("\n") + 1] + "There are more: first read onward resume --json"
    return f"<onward-constraints>Saved for this project:\n{shown}\n</onward-constraints>"


def _substance(situation: Situation) -> str:
    """A checksum of what a briefing would say, leaving aside ages and unsaved sessions."""
    parts = [
        situation.state.latest,
        situation.branch,
        *(note.id for note in situation.notes),
        *situation.state.facts,
        *(f"{status.name} {status.state} {status.next_run}" for status in situation.statuses),
        *(quote.text for quote in situation.quotes),
        *situation.problems,
    ]
    return digest("\n".join(parts).encode(errors="replace"))
