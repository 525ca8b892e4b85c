"""Gathering what a briefing is made from. The hook and `resume` both come through here."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from onward.bridges import beads, gbrain
from onward.briefing import ranking
from onward.briefing.footer import save_command
from onward.briefing.render import SMALLEST_BUDGET, Briefing, brief
from onward.briefing.rule_changes import unreported
from onward.briefing.situation import Situation
from onward.documents.read import Documents, read_documents
from onward.hosts.registry import HOSTS, Host, scheduler_of
from onward.model.errors import OnwardError, explain
from onward.model.record import replace
from onward.model.reports import Quote, Status, Tracker
from onward.project.branches import COMMAND_PATIENCE, Branches
from onward.project.config import Config, load_config, salvaged_rules
from onward.project.identity import identity
from onward.project.root import Project
from onward.project.staleness import assess
from onward.project.standing import view_of
from onward.project.store import Loaded
from onward.sessions import host_memory, rate_limits, sandbox, store
from onward.sessions.account.unsaved import Recovery
from onward.sessions.database import StoreError
from onward.sessions.recovery import recover
from onward.sessions.store import Session
from onward.site.last_render import rendered_folder

Found = TypeVar("Found")

# No note takes fewer bytes than this, which bounds how many are worth looking at.
_BYTES_PER_NOTE = 200
# Hosts cut what a hook prints at 10,000 characters.
_LARGEST_BUDGET = 9000
# What the account of unfinished work may add, unless the user has set a budget.
_SPARE = 3000


class Gatherer:
    """Collects a situation. A source that fails becomes one of its problems, and costs nothing else."""

    def __init__(
        self,
        project: Project,
        loaded: Loaded,
        session: Session,
        now: float,
        *,
        branch: str | None = None,
        patience: float = COMMAND_PATIENCE,
    ) -> None:
        self.project = project
        self.branches = Branches(project, loaded.state, now, patience)
        self.standing = view_of(self.branches, branch)
        self.state = self.standing.named
        self.session = session
        self.now = now
        self.problems = [problem.message for problem in loaded.problems]
        config: Config | None = self._attempt("the config", lambda: load_config(project), None)
        self.config = config or Config(constraints=salvaged_rules(project))
        self.problems += [*self.config.warnings, *loaded.warnings, *self.branches.problems]
        self.budget = min(max(self.config.budget, SMALLEST_BUDGET), _LARGEST_BUDGET)
        self.spare = 0 if self.config.has_budget else _SPARE

    def briefing(self) -> tuple[Situation, Briefing]:
        """The very text that a start hook sends, and what it was made from."""
        situation = self.situation(self.budget)
        return situation, brief(situation, self.budget, self.spare)

    def situation(
        self, budget: int | None, *, own_work: bool = False, name_project: bool = False
    ) -> Situation:
        """Everything that might be shown in so many bytes; with no budget, everything."""
        project, stands = self.project, self.standing
        state, branch, default = stands.state, stands.branch, stands.default_branch
        documents = self._attempt("the documents", lambda: read_documents(project, self.state), Documents())
        notes = ranking.newest_first(state, documents.rows)
        wanted = ranking.candidates(notes, branch, default, budget // _BYTES_PER_NOTE) if budget else notes
        tracker = self._attempt("the tracker", self._tracker, None)
        recovery = self._attempt("past sessions", lambda: self._recovery(own_work), Recovery())
        pages: Sequence[Quote] = self._attempt("GBrain's pages", self._pages, ())
        site: Sequence[str] = self._attempt("the mirror site", self._site_drift, ())
        return Situation(
            state=state,
            now=self.now,
            notes=notes,
            drift=ranking.with_closed_beads(assess(project, wanted, stands), wanted, tracker),
            branch=branch,
            default_branch=default,
            agent=self.session.role(),
            job=self.session.job,
            user=stands.user,
            own_rules=self.config.constraints,
            rule_changes=unreported(project, state, stands.user),
            ended=stands.ended,
            ending=stands.ending,
            quiet=stands.quiet,
            session_note=documents.session_note,
            recovery=recovery,
            statuses=self._attempt("the host's jobs", lambda: host_statuses(self.session.host, self.now), ()),
            tracker=tracker,
            quotes=[*filter(self._may_quote, documents.quotes), *pages],
            memory=self._attempt("a host's memory", self._memory, ()),
            allowance=self._attempt("usage", lambda: rate_limits.briefing_line(self.now), ""),
            problems=list(dict.fromkeys([*self.problems, *documents.problems, *recovery.problems, *site])),
            save_command=save_command(project, self.session, name_project=name_project),
        )

    def jobs_run_here(self) -> list[Status]:
        """The jobs and platforms of each host whose gateway works in this project."""
        statuses: list[Status] = []
        for host in HOSTS.values():
            if host.has_jobs and host.is_present():
                statuses += self._attempt(f"{host.title}'s jobs", partial(self._jobs_of, host), ())
        return statuses

    def _jobs_of(self, host: Host) -> Sequence[Status]:
        scheduler = host.scheduler()
        if not scheduler:
            return ()
        workspace = scheduler.workspace()
        seen = [each for each in store.sessions_of([identity(self.project)]) if each.host == host.name]
        if workspace:
            seen = [each for each in seen if each.unattended]
        is_here = seen or (workspace and os.path.realpath(workspace) == self.project.root)
        return scheduler.statuses(self.now) if is_here else ()

    def _recovery(self, own_work: bool) -> Recovery:
        # A scheduled run's answer may be delivered to a group, too.
        if self.session.shared or self.session.unattended:
            return Recovery()
        asking = self.session if self.session.id else None
        return recover(
            self.project, self.state, self.now, asking=asking, own=own_work, branches=self.branches
        )

    def _memory(self) -> Sequence[str]:
        if not host_memory.may_hear(self.session):
            return ()
        return host_memory.index_lines(self.project, besides=self.session.host)

    def _may_quote(self, quote: Quote) -> bool:
        return host_memory.may_hear(self.session) or not quote.source.startswith("memory/")

    def _tracker(self) -> Tracker | None:
        if not self.project.beads_root():
            return None
        return beads.last_seen(self.project, self.state)

    def _pages(self) -> Sequence[Quote]:
        if not self.config.gbrain_enabled:
            return []
        return gbrain.last_seen(self.project)

    def _site_drift(self) -> list[str]:
        if not rendered_folder(self.project, self.config):
            return []
        from onward.site.drift import drifted_sources  # noqa: PLC0415 (slow to load, and sites are rare)

        sources = drifted_sources(self.project, self.config)
        if not sources:
            return []
        return [f"The mirror site is behind {', '.join(sources[:3])}: `onward mirror` renews it."]

    def _attempt(self, what: str, read: Callable[[], Found], otherwise: Found) -> Found:
        try:
            return read()
        except (OnwardError, OSError) as error:
            self.problems.append(explain(error))
        except Exception as error:  # other programs' files can hold anything
            self.problems.append(f"Could not read {what}: {error!r}.")
        return otherwise


def host_statuses(host: str, now: float) -> Sequence[Status]:
    """The jobs and platforms of a host that has any."""
    scheduler = scheduler_of(host)
    return scheduler.statuses(now) if scheduler else ()


def record_briefing(project: Project, session: Session, situation: Situation, briefing: Briefing) -> None:
    """For `resume`: keep what it showed a session."""
    session = after_briefing(session, situation, briefing)
    session.seen = session.seen or situation.now
    session.root, session.owner = project.root, identity(project)
    try:
        store.save(session)
    except StoreError:
        sandbox.leave_shown(project, session)


def after_briefing(session: Session, situation: Situation, briefing: Briefing) -> Session:
    """The session, remembering what it was shown: only that can it carry on."""
    notes = [key for key in dict.fromkeys([*session.shown, *briefing.shown]) if key in situation.state.notes]
    notices = {notice[0]: notice for notice in session.notices}
    for work in situation.recovery.unsaved:
        # One that still runs may yet do more, which nobody has been told of.
        if work.id in briefing.shown and work.ending != "running":
            notices[work.id] = (work.id, work.branch, situation.now)
    return replace(session, shown=notes, notices=list(notices.values()), branch=situation.branch)
