"""What could be told of a session, line by line, and how much a stranger needs each part."""

from __future__ import annotations

from onward.model.text import clip, count
from onward.sessions.account import phrases, salience
from onward.sessions.account.digest import Event, text_of
from onward.sessions.account.ranking import Offers
from onward.sessions.account.standing import Standing
from onward.sessions.account.unsaved import Passage
from onward.system.user_dirs import home

# A sentence's own weight, which is around 1, is multiplied by these.
ESSENTIAL = 14.0
ANSWERS = 3.6
USERS_WORDS = 2.6
LAST_REPLY = 2.6
LAST_REMARKS = 1.5
REPORTS = 1.6
PLAN = 1.7
SUMMARY = 1.1
FILES = 1.0
DEALT_WITH = 0.4
_FEW_FILES = 3
_LONG_PATH = 36


def ranked(standing: Standing, *, with_summary: bool = True) -> list[Passage]:
    """The passages of a session's account, the most needed first."""
    writer = _Writer(standing)
    writer.plan()
    if with_summary:
        writer.summary()
    writer.users_words()
    writer.reports()
    writer.last_turn()
    writer.git()
    writer.files()
    writer.checks()
    return writer.offers.best_first()


class _Writer:
    def __init__(self, standing: Standing) -> None:
        self.standing, self.digest = standing, standing.digest
        self.offers = Offers()
        self.requests = standing.guiding_requests()
        assents = [prompt for prompt in standing.prompts if prompt.state == "filler" and prompt.detail]
        self.prompts = sorted([*self.requests, *assents], key=lambda prompt: prompt.time)
        typed = [request for request in self.requests if request.state in ("said", "command", "queued")]
        self.first, self.latest = next(iter(typed), None), next(reversed(typed), None)
        # Only a prompt with no later word after it may stand apart from the others, or their order is lost.
        self.last = self.latest if len(self.prompts) > 1 and self.latest is self.prompts[-1] else None
        self.asked_at = self.latest.time if self.latest else 0
        self.last_edit = standing.last_edit

    def plan(self) -> None:
        if plan := self.standing.plan:
            verdict = {"proposed": "not yet approved", "refused": "not approved"}.get(plan.state, "")
            file = plan.detail.replace(home().rstrip("/"), "~", 1) if plan.detail[:1] == "/" else plan.detail
            later = [request for request in self.requests if request.time > plan.time]
            is_amended = any(salience.is_correction(text) for each in later for text, _ in each.sentences)
            caveat = verdict * (plan.time > self.last_edit) or "your later words override it" * is_amended
            asides = ", ".join(filter(None, (file, caveat)))
            title = self.offers.add("Plan", _with_asides(plan.text or "Untitled", asides) + ".", ESSENTIAL)
            factor = PLAN * (0.6 + 0.4 * 0.8 ** len(later)) * (0.85 if is_amended else 1)
            for sentence, weight in plan.sentences:
                text = sentence.removeprefix(f"{plan.text}:").removeprefix("Context:").strip()
                self.offers.add("Plan", text, weight * factor * (text[-1:] != ":"), needs=title, by="agent")
        before = -1
        for index, step in enumerate(self.standing.open_steps):
            opening = "" if index or not self.standing.steps else f"{self.standing.steps.text} Open: "
            before = self.offers.add_alone("Steps", opening + step, ESSENTIAL / (1 + index), needs=before)

    def summary(self) -> None:
        for summary in self.digest.of("summary", self.standing.since)[-1:]:
            opens_session = not self.first or summary.time < self.first.time
            factor = SUMMARY * (1.6 if opens_session else 0.6 + 0.4 * 0.7 ** self._requests_after(summary))
            for sentence, weight in summary.sentences:
                worth = weight * factor * (not self._is_outdated(sentence, summary))
                self.offers.add("Earlier summary", sentence, worth, by="agent")

    def users_words(self) -> None:
        for index, prompt in enumerate(self.prompts):
            if prompt is not self.last:
                label = "Asked" if prompt is self.first and not index else "You said"
                self._prompt(prompt, label, 0.65 + 0.35 * 0.9 ** (len(self.prompts) - 1 - index))

    def reports(self) -> None:
        """What the agent said in earlier turns, without what was only true then."""
        digest, since, said = self.digest, self.standing.since, self.standing.said
        end = said[0].time if said else float("inf")
        replies = [reply for reply in digest.of("reply", since) if reply.time < end]
        remarks = [remark for remark in digest.of("remark", since) if remark.time < end]
        shares = [*((reply, 1.0) for reply in replies), *((remark, 0.55) for remark in remarks)]
        for event, share in sorted(shares, key=lambda pair: pair[0].time):
            self.offers.next_message()
            age = sum(reply.time > event.time for reply in replies)
            factor = REPORTS * share * (0.3 + 0.7 * 0.72**age)
            for sentence, weight in event.sentences:
                is_told = weight * factor > 0.4 and self._has_lasted(sentence, event)
                self.offers.add("Reported earlier", sentence, weight * factor * is_told, by="agent")

    def last_turn(self) -> None:
        if self.last:
            self._prompt(self.last, "Last asked", 1)
        if not self.standing.said:
            self.offers.add_alone("Last said", "No reply yet." * bool(self.requests), ESSENTIAL / 3)
            return
        *remarks, reply = self.standing.said
        for index, remark in enumerate(remarks):
            self.offers.next_message()
            age = len(remarks) - 1 - index
            factor = LAST_REMARKS * (0.5 + 0.8 * 0.75**age)
            for sentence, weight in remark.sentences:
                is_passing = salience.is_intent(sentence) or salience.is_bare_status(sentence)
                share = (0.9 if age < 3 else 0.25) if is_passing else 1
                worth = weight * factor * (not self._is_outdated(sentence, remark))
                self.offers.add("Then", sentence, worth * share, by="agent")
        self.offers.next_message()
        for index, (sentence, weight) in enumerate(reply.sentences):
            if index in (0, len(reply.sentences) - 1):
                self.offers.add("Last said", sentence, ESSENTIAL / 1.5)
            else:
                self.offers.add("Last said", sentence, weight * LAST_REPLY, by="agent")

    def git(self) -> None:
        standing, offer = self.standing, self.offers.add_alone
        if conflict := standing.conflict():
            offer("Git", f"a {conflict} is in progress, stopped on conflicts", ESSENTIAL)
        if stashes := standing.stashes():
            offer("Git", f"work is in git stash ({stashes} not popped)", ESSENTIAL)
        if commits := standing.commits:
            last = " ".join(filter(None, (commits[-1].detail, commits[-1].text and f'"{commits[-1].text}"')))
            pushed = "pushed" * (self.digest.last("push").time >= commits[-1].time)
            told = ", ".join(filter(None, (count(len(commits), "commit"), last and f"last {last}", pushed)))
            before = offer("Git", told, ESSENTIAL / 2)
            subjects = dict.fromkeys(commit.text for commit in reversed(commits[-8:]))
            for age, subject in enumerate(filter(None, list(subjects)[1:])):
                before = offer("Git", f'before it "{subject}"', 1.6 * 0.85**age, needs=before)
        # Of those that it only looked at or was pointed to, all but the last were background.
        seen = self.digest.of("pull request")
        made = {link.text for link in seen if link.detail}
        links = {link.text: link for link in seen if link.text in made or link.text == seen[-1].text}
        for age, link in enumerate(sorted(links.values(), key=lambda link: -link.time)[:3]):
            offer("Git", f"PR #{link.text}{' merged' * (link.detail == 'merge')}", ESSENTIAL / (2 + 4 * age))

    def files(self) -> None:
        uncommitted = self.standing.uncommitted
        others = [path for path in self.standing.edits if path not in uncommitted]
        settled = "Committed" if self.standing.commits else "Edited"
        for name, paths, lead in (("Uncommitted", uncommitted, 7), (settled, others, 3)):
            label = f"{name} ({len(paths)} files)" if len(paths) > _FEW_FILES else name
            # Tests say less about the work than what they test.
            for index, path in enumerate(sorted(paths[:60], key=lambda path: "test" in path.lower())):
                self.offers.add_alone(label, short_path(path), FILES * (0.5 + lead / (1 + index) ** 0.85))

    def checks(self) -> None:
        standing = self.standing
        for index, check in enumerate(standing.failing[:3]):
            self.offers.add_alone("Failing", self._check(check), ESSENTIAL / (1 + 3 * index))
        self.offers.add_alone("Failing", standing.failed_command, ESSENTIAL / 4)
        for index, check in enumerate(
            [check for check in standing.checks if check not in standing.failing][:4]
        ):
            self.offers.add_alone("Passed", self._check(check), 5 / (1 + index) ** 1.4)

    def _check(self, check: Event) -> str:
        has_twin = sum(other.text == check.text for other in self.standing.checks) > 1
        place = f"in {check.key.rpartition('/')[2]}" if has_twin and check.key else ""
        asides = (place, check.detail, "edited since" * (check.time < self.last_edit))
        return _with_asides(check.text, "; ".join(filter(None, asides)))

    def _prompt(self, prompt: Event, label: str, recency: float) -> None:
        self.offers.next_message()
        is_answer, is_key = prompt.state == "answer", prompt is self.first or prompt is self.latest
        factor = recency * (
            ANSWERS if prompt.state in ("answer", "refusal") else USERS_WORDS * (1 + 0.3 * is_key)
        )
        if is_answer and sum(other.sentences == prompt.sentences for other in self.prompts) > 1:
            factor /= 3  # as "Next topic" or "You decide"
        best = max((weight for _, weight in prompt.sentences), default=0)
        opening, needs, is_review = _opening(prompt), -1, salience.is_review(text_of(prompt))
        for index, (sentence, weight) in enumerate(prompt.sentences):
            # A short answer says as much as what it answers.
            floor = 0 if index or not opening or sentence[-1:] == "?" else 1.4 if is_answer else 0.9
            worth = (
                factor * max(weight, floor) * (1 if is_key else self._share_left(sentence, prompt, is_review))
            )
            if is_key and (not index or weight == best):
                worth = max(worth, ESSENTIAL / 2 if index else ESSENTIAL)
                best = -1 if weight == best else best
            text = opening * (not index) + sentence.replace(" (Recommended)", "")
            place = self.offers.add("You chose" if is_answer else label, text, worth, needs=needs, by="user")
            needs = place if opening and not index else needs

    def _share_left(self, sentence: str, prompt: Event, is_review: bool) -> float:
        """How much an earlier sentence of the user's still matters, now that the agent has acted on it."""
        if prompt.state in ("answer", "refusal") or prompt.time > self.last_edit:
            return 1
        if len(prompt.sentences) == 1 and phrases.is_chore(sentence) and not prompt.detail:
            is_done = self.digest.last("commit").time > prompt.time and not salience.is_correction(sentence)
            return 0 if is_done else 1
        return DEALT_WITH if is_review or salience.is_complaint(sentence) else 1

    def _has_lasted(self, sentence: str, event: Event) -> bool:
        """Whether what the agent said in an earlier turn still tells anything."""
        return not (
            sentence.endswith("?")
            or salience.is_intent(sentence)
            or salience.is_bare_status(sentence)
            or self._is_outdated(sentence, event)
            or (event.time < self.last_edit and salience.looks_ahead(sentence))
        )

    def _requests_after(self, event: Event) -> int:
        return sum(request.time > event.time for request in self.requests)

    def _is_outdated(self, sentence: str, event: Event) -> bool:
        """Whether a sentence says how the checks stand, and they have since turned the other way."""
        checks, failing = self.standing.checks, self.standing.failing
        if failing:
            return event.time < min(failing[0].time, self.asked_at) and salience.tells_of_passing_check(
                sentence
            )
        return bool(checks) and checks[0].time > event.time and salience.tells_of_failing_check(sentence)


def short_path(path: str) -> str:
    """A path, or the end of a long one."""
    parts = path.split("/")
    return path if len(path) <= _LONG_PATH or len(parts) < 3 else clip("/".join(["…", *parts[-2:]]), 120)


def _opening(prompt: Event) -> str:
    """What a user's words were a reply to."""
    if prompt.state == "answer":
        length = sum(len(sentence) for sentence, _ in prompt.sentences)
        question = clip(prompt.detail, 60 if length > 60 else 85 if length > 20 else 120)
        return f"{question} " if question.endswith(("?", "？")) else f"{question} → "
    if prompt.state == "refusal":
        return f"(refusing {clip(prompt.detail, 50) or 'a tool'}) "
    if prompt.state == "command":
        return f"{prompt.detail} "
    return f"(to: {prompt.detail}) " if prompt.detail else ""


def _with_asides(text: str, asides: str) -> str:
    return f"{text} ({asides})" if asides else text
