"""The command line's actions, as MCP tools."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from onward.actions.close import close
from onward.actions.dive import dive
from onward.actions.edit import edit
from onward.actions.note import note
from onward.actions.private import private
from onward.actions.resume import resume
from onward.actions.save import Saved, save
from onward.actions.search import search
from onward.actions.show import Shown, show
from onward.actions.status import status
from onward.actions.undo import undo
from onward.actions.usage import usage
from onward.actions.why import describe as describe_reasons
from onward.actions.why import why
from onward.index.display import excerpt_text
from onward.mcp.schema import Budget, Handle, NamedReason, NamedState, Result, Role, Turn, bounded
from onward.model.errors import OnwardError
from onward.model.ids import short
from onward.model.record import fields
from onward.model.wording import describe, inert
from onward.project.root import Folder, find_project, open_project
from onward.sessions.lookup import belongs_to, identify_client
from onward.sessions.reach import Reach, check_group, client_sessions, listening_group, shell_reach
from onward.sessions.store import Session


class Tools:
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self, folder: Folder, *, anywhere: bool) -> None:
        self._folder = folder
        self._anywhere = anywhere

    def resume(
        self,
        context: Context,
        agent: Role = "",
        session: Handle = "",
        budget: Budget = 0,
        branch: Annotated[str, Field(description="Brief as on this branch.")] = "",
        project: str = "",
    ) -> Result:
        """Get the briefing: where the project stands, and why the next step is next. Call it first."""
        caller = self._caller(context, project, session, may_be_unknown=False)  # a briefing would claim it
        group = listening_group(shell_reach(""))
        if group:
            caller.update(host=group.host, session=group.id)
        resumed = resume(agent=agent, budget=budget or None, branch=branch, whole=False, **caller)
        return {"headline": resumed.headline, "text": resumed.text, "opted_in": resumed.opted_in}

    def save(
        self,
        context: Context,
        summary: Annotated[str, Field(description="Why the next step is next, in 280 characters.")] = "",
        active: Annotated[Sequence[str], Field(description="Tasks under way, by short names.")] = (),
        pending: Annotated[Sequence[str], Field(description="Tasks not yet begun.")] = (),
        done: Annotated[Sequence[str], Field(description="Finished tasks, named as before.")] = (),
        blocked: Annotated[Sequence[NamedReason], Field(description="Tasks that cannot go on.")] = (),
        decided: Annotated[Sequence[str], Field(description="Decisions.")] = (),
        rejected: Annotated[Sequence[NamedReason], Field(description="Approaches not to try again.")] = (),
        constraints: Annotated[Sequence[str], Field(description="The user's standing rules.")] = (),
        platforms: Annotated[Sequence[NamedState], Field(description="Outside services' states.")] = (),
        crons: Annotated[Sequence[NamedState], Field(description="Scheduled jobs' states.")] = (),
        verify: Annotated[str, Field(description="The command that checks this branch's work.")] = "",
        closes: Annotated[Sequence[str], Field(description="Ids of the notes that you carried on.")] = (),
        goal: Annotated[str, Field(description="What the work is for. The tasks are its steps.")] = "",
        questions: Annotated[Sequence[str], Field(description="What only the user can answer.")] = (),
        findings: Annotated[Sequence[str], Field(description="Facts that cost effort to learn.")] = (),
        scope: Annotated[Literal["project", "branch"], Field(description="Of the constraints.")] = "project",
        until: Annotated[str, Field(description="When constraints and states end: a date, or 3d.")] = "",
        keep: Annotated[bool, Field(description="Leave the other notes open.")] = False,
        agent: Role = "",
        session: Handle = "",
        project: str = "",
    ) -> Result:
        """Save a handoff for the next session: what git cannot tell it.

        Give only what has changed. What you leave out stays as it was.
        """
        saved = save(
            summary,
            agent=agent,
            active=active,
            pending=pending,
            done=done,
            blocked=[(task.name, task.reason) for task in blocked],
            decided=decided,
            rejected=[(approach.name, approach.reason) for approach in rejected],
            constraints=constraints,
            platforms=[(platform.name, platform.state) for platform in platforms],
            crons=[(job.name, job.state) for job in crons],
            verify=verify,
            closes=closes,
            goal=goal,
            questions=questions,
            findings=findings,
            scope=scope,
            until=until,
            keep=keep,
            **self._caller(context, project, session),
        )
        return _save_result(saved)

    def close(
        self,
        context: Context,
        names: Sequence[str] = (),
        because: Annotated[str, Field(description="Why. For a question, the user's answer.")] = "",
        branch: Annotated[str, Field(description="Close all the work of this branch.")] = "",
        stale: Annotated[bool, Field(description="Close what is stale, ended or expired.")] = False,
        dry_run: bool = False,
        session: Handle = "",
        project: str = "",
    ) -> Result:
        """Close notes, items or unsaved sessions, by id or name. They stay in the log and in search."""
        self._check_group(quotes_sessions=stale)
        caller = self._caller(context, project, session)
        return _save_result(
            close(*names, because=because, branch=branch, stale=stale, dry_run=dry_run, **caller)
        )

    def edit(
        self,
        context: Context,
        name: Annotated[str, Field(description="Its id or name.")],
        text: str,
        session: Handle = "",
        project: str = "",
    ) -> Result:
        """Reword a note or an item. A task keeps its place and status."""
        return _save_result(edit(name, text, **self._caller(context, project, session)))

    def undo(
        self,
        context: Context,
        handoff: Annotated[str, Field(description="Its id. Default: your last one.")] = "",
        session: Handle = "",
        project: str = "",
    ) -> Result:
        """Reverse a save, close or edit."""
        return _save_result(undo(handoff, **self._caller(context, project, session)))

    def search(
        self,
        context: Context,
        query: Annotated[str, Field(description="Plain words or a question.")],
        limit: Annotated[int, Field(ge=1, le=20)] = 8,
        since: Annotated[str, Field(description="Such as 2026-03-04, yesterday or 3d.")] = "",
        project: str = "",
    ) -> Result:
        """Search the project's past sessions in every agent, its handoffs and its session notes.

        Use it before asking the user to repeat themselves. If it misses, add synonyms and search again.
        Read on with `show`, around a result's turn.
        """
        caller = self._caller(context, project, "")
        asking = (caller["host"], caller["session"])
        found = search(query, project=caller["project"], limit=limit, since=since, caller=asking)
        return bounded({"results": found.results, "notices": found.notices})

    def show(
        self,
        id: Annotated[str, Field(description="An id from a briefing, a dive or a search.")],
        around: Annotated[Turn | None, Field(description="Show a session's turns around this one.")] = None,
        start: Annotated[Turn | None, Field(description="Show a session from this turn on.")] = None,
        project: str = "",
    ) -> Result:
        """Read a handoff or an item in full, or a page of a past session or session note."""
        folder = self._project(project)

        def check(host: str, session: str, started_in: str) -> None:
            self._check_group(quotes_sessions=bool(host))
            if not self._anywhere and not belongs_to(find_project(folder), host, session, started_in):
                raise _out_of_reach(id)

        shown = show(id, project=folder, around=around, start=start, check=check)
        return {"text": _shown_text(shown)}

    def why(self, path: str, project: str = "") -> Result:
        """Get the decisions, findings, dead ends and past sessions that concern a file."""
        self._check_group(quotes_sessions=True)
        return {"text": describe_reasons(why(path, project=self._project(project)), time.time())}

    def dive(self, topic: str = "", budget: Budget = 0, project: str = "") -> Result:
        """Get the whole picture, with what the briefing left out. It is about 20 KB, so only on request."""
        self._check_group(quotes_sessions=True)
        return {"text": dive(topic, project=self._project(project), budget=budget or None).text}

    def usage(self, days: Annotated[int, Field(ge=1, le=31)] = 7) -> Result:
        """See each agent's allowance as it last reported it, and tokens per day in all projects."""
        self._check_group()
        spent = usage(project=self._folder, days=days)
        return {
            **fields(spent),
            "limits": list(map(fields, spent.limits)),
            "days": list(map(fields, spent.days)),
        }

    def note(
        self,
        title: str,
        body: Annotated[str, Field(description="Markdown.")],
        project: str = "",
    ) -> Result:
        """Write a numbered session note into the project: the story of a stretch of work, on request."""
        return fields(note(title, project=self._project(project), body=body))

    def status(self, project: str = "") -> Result:
        """See what waits for the user, and what is under way: questions, blockers, goals, sessions."""
        self._check_group(quotes_sessions=True)
        return bounded(status(project=self._project(project)).projects[0])

    def private(
        self,
        context: Context,
        session: Annotated[str, Field(description="This session's handle, from the footer.")] = "",
        project: str = "",
    ) -> Result:
        """Take this session off the record for good, when the user asks. What was kept of it is erased."""
        caller = self._caller(context, project, "")
        own = self._reach(*client_sessions(caller["host"], caller["session"]))
        if session and not self._anywhere and not own.is_own(session):
            raise OnwardError(
                f"{session!r} is not known to be this session, and only that one can be made private here",
                "the user can run `onward private SESSION`, or start the server as `onward --anywhere mcp`",
            )
        made = private(session, project=caller["project"], host=caller["host"], caller=caller["session"])
        return fields(made)

    def _project(self, named: str) -> Folder:
        """The folder of a call. Clients run read-only tools unasked, so a model cannot choose just any."""
        self._check_group()
        if not named:
            return self._folder
        if not self._anywhere and not self._reach().includes(find_project(named)):
            raise _out_of_reach(named)
        return open_project(named).root

    def _caller(
        self, context: Context, project: str, session: str, *, may_be_unknown: bool = True
    ) -> dict[str, Any]:
        """The project, host and session of a call, as an action's keyword arguments."""
        folder = self._project(project)
        client = context.session.client_params
        name = client.client_info.name if client else ""
        host, told = identify_client(folder, name, context.request_context.meta or {})
        caller = {"project": folder, "host": host, "session": told}
        self._check_session(session, caller, may_be_unknown=may_be_unknown)
        return {**caller, "session": session or told}

    def _check_session(self, named: str, caller: dict[str, Any], *, may_be_unknown: bool) -> None:
        """Refuse a session that is neither the caller's own nor the project's."""
        if not named or self._anywhere:
            return
        reach = self._reach(Session(host=caller["host"], id=caller["session"]))
        if not reach.may_act_as(named, find_project(caller["project"]), if_unknown=may_be_unknown):
            raise _out_of_reach(named)

    def _check_group(self, *, quotes_sessions: bool = False) -> None:
        group = listening_group(shell_reach(""))
        if group:
            check_group(group, find_project(self._folder), quotes_sessions=quotes_sessions)

    def _reach(self, *callers: Session) -> Reach:
        return Reach(sessions=callers, homes=[find_project(self._folder)])


def _out_of_reach(named: str) -> OnwardError:
    return OnwardError(
        f"{named!r} is not part of this server's project",
        "to allow others, the user can start the server as `onward --anywhere mcp`",
    )


def _save_result(saved: Saved) -> Result:
    result = {
        "id": short(saved.handoff.id) if saved.handoff else None,
        "retired": [str(target) for target in saved.retired],
        "advice": saved.advice,
        "restored": [str(target) for target in saved.restored],
        "edited": str(saved.edited) if saved.edited else None,
    }
    return bounded(result)


def _shown_text(shown: Shown) -> str:
    if shown.excerpt:
        return "\n".join([excerpt_text(shown.excerpt), *shown.excerpt.notices])
    if shown.handoff:
        return describe(shown.handoff, is_open=shown.is_open, is_undone=shown.is_undone, evidence=True)
    return inert(f"In {shown.row.document}: {shown.row.summary}") if shown.row else ""
