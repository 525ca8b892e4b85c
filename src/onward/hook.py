"""`onward-hook HOST`: the hosts' entry point. It reads a payload on stdin, and always exits 0.

A session starts once, but has several prompts and dozens of tool calls, and each is a new process. So this
module alone imports late: `hooks/call.py` answers the frequent events, and the rest is loaded when needed.
"""

import json
import os
import sys
import time
from contextlib import suppress

from onward.hooks import call as calls
from onward.hooks import edits, filtering, in_time, reminder
from onward.hooks.call import Call
from onward.hosts.events import Event, Reply
from onward.hosts.registry import Host, host_named
from onward.mentions.lookup import read_table
from onward.project.root import Project
from onward.sessions import store
from onward.system import hook_log
from onward.system.processes import collect_garbage_rarely

# Above what hosts send: one includes the whole conversation.
MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
_NOT_OPTED_IN = "onward: this project has handoffs. If you trust it, `onward init` turns them on."


def main() -> None:
    """Answer one call. Any fault is logged for `onward doctor`, and the session goes on."""
    collect_garbage_rarely()
    arguments = sys.argv[1:]
    try:
        _answer(arguments)
    except BaseException as error:
        with suppress(BaseException):  # there is nowhere left to tell
            from onward.system.hook_errors import record_error

            fault = record_error(arguments[0] if arguments else "", error)
            print(f"onward-hook: {fault.message}", file=sys.stderr, flush=True)
    os._exit(0)  # the interpreter's own clean-up fails, with another status, if the host has closed the pipe


def respond(event: Event, now: float) -> Reply:
    """Answer one event. In a project that has not opted in, nothing is written."""
    if event.kind == "file" and not (event.paths or event.transcript) and event.context is None:
        return Reply()
    project = calls.project_of(event)
    notice = ""
    if calls.may_ask_for_privacy(project, event):
        from onward.hooks.private import answer_privacy

        notice = answer_privacy(project, event)
    reply = _serve(project, event, now)
    reply.notice = f"{notice} {reply.notice}".strip()
    return reply


def _serve(project: Project | None, event: Event, now: float) -> Reply:
    if not project:
        return Reply()
    if not project.is_opted_in():
        is_invited = calls.is_new(event) and os.path.isdir(project.path("handoffs"))
        return Reply(notice=_NOT_OPTED_IN if is_invited else "")

    with store.locked(event.host, event.session):
        call = Call(project, event, now)
        _fill_reply(call)
        _prepare_filter(call)
        call.keep()
    if call.needs_upkeep():
        from onward.hooks.upkeep import keep_up

        keep_up(call)
    with suppress(OSError):  # in a sandbox
        hook_log.record_run(event.host, event.name)
    return call.reply


def _fill_reply(call: Call) -> None:
    if call.has_new_handoffs:
        from onward.hooks.upkeep import note_own_save

        note_own_save(call)
    if not call.record():
        return
    if call.session.shared:
        from onward.hooks.briefing import withhold_from_group

        if withhold_from_group(call):
            return
    if call.may_have_switched_branch():
        from onward.project.git import current_branch

        call.session.branch = current_branch(call.project) or ""
        call.session.branch_read = call.now
    if call.briefing_cause() or call.event.kind == "subagent":
        from onward.hooks.briefing import brief

        brief(call)
    edits.note_edits(call)
    rivals = edits.rivals(call)
    if rivals:
        from onward.hooks.shared_files import warn_of_shared_files

        warn_of_shared_files(call, rivals)
    if call.event.kind in ("prompt", "file") and not call.event.agent:
        _remind(call)
    if call.may_have_file_notes():
        from onward.hooks.file_notes import add_notes

        add_notes(call)


def _prepare_filter(call: Call) -> None:
    filtering.remove_outdated_watch_lists(call)
    if call.event.kind == "file" and filtering.is_possible(call):
        if not filtering.has_journal(call):
            from onward.hooks.private import may_name_files

            filtering.open_journal(call, may_name_files=may_name_files(call))
        table = read_table(call.project)
        if table is None:
            from onward.mentions.items import Mentions

            table = Mentions(call.project).table
        filtering.write_watch_list(call, table)
    filtering.renew_journal(call)


def _remind(call: Call) -> None:
    reason = reminder.reason_to_save(call)
    if _is_context_known(call):
        reason = in_time.reason_to_save(call) or reason
    is_rule = reminder.should_ask_for_rule(call)
    if not reason and not is_rule:
        return
    from onward.briefing import footer

    if is_rule:
        call.say(footer.rule_reminder(call.project, call.session, name_project=call.event.elsewhere))
    if reason:
        call.say(footer.save_reminder(reason, call.project, call.session, name_project=call.event.elsewhere))


def _is_context_known(call: Call) -> bool:
    size = in_time.unread_size(call)
    if size:
        from onward.hooks.context import read_context

        if not read_context(call):
            return False
        call.session.read_size = size
    return True


def _answer(arguments: list[str]) -> None:
    if not arguments or arguments[0].startswith("-"):
        _write("`onward-hook HOST` is what agent hosts call. `onward connect` sets it up.\n")
        return
    host = host_named(arguments[0])
    received = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
    if "--status-line" in arguments and _relay_status_line(host, received):
        return
    event = host.wire().parse(json.loads(received.decode("utf-8-sig", errors="replace")))
    if not event:
        return
    event.filtered = "--filtered" in arguments and event.host == arguments[0]
    if event.kind == "start":
        host.withdraw_approvals()
    _write(host.wire().render(event, respond(event, time.time())))


def _relay_status_line(host: Host, received: bytes) -> bool:
    from onward.sessions import rate_limits

    status_line = host.status_line()
    if not status_line:
        return False
    status_line.relay(received)
    sys.stdout.flush()
    rate_limits.record(status_line.limits(json.loads(received), time.time()))
    return True


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()
