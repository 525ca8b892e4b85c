"""Choosing what to tell of a session: every passage that could be told, the most needed first."""
# ruff: noqa: PLW2901

from __future__ import annotations

from onward.core.briefing.unsaved import short_path
from onward.core.text import count, size
from onward.recall.recovery import salience
from onward.recall.recovery.prose import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from onward.core.briefing.unsaved import Passage
    from onward.recall.recovery.digest import Event
    from onward.recall.recovery.standing import Standing

# A passage's worth is its weight, times these, over the root of its size.
ESSENTIAL = 12.0
USERS_WORDS = 2.2
LAST_REPLY = 2.0
LAST_REMARKS = 1.5
REPORTS = 1.5
PLAN = 1.5
SUMMARY = 1.0
FILES = 1.3
_OVERHEAD = 40
_TOLD_BYTES = 9000


def ranked(standing: Standing, *, with_summary: bool = True) -> list[Passage]:
    """The passages of a session's account, as many as the longest account can hold."""
    writer = _Writer(standing)
    writer.plan()
    if with_summary:
        writer.summary()
    writer.users_words()
    writer.reports()
    writer.last_turn()
    writer.git()
    writer.checks()
    return writer.best_first()


class _Writer:
    """Offers passages in the order in which they are read, each with its worth."""

    def __init__(self, standing: Standing) -> None:
        self.standing, self.digest = standing, standing.digest
        self.offered: list[tuple[str, int, str]] = []  # label, message and text
        self.worth: list[float] = []
        self.needs: dict[int, int] = {}
        self.message = 0
        self.users: list[int] = []
        self.requests = standing.guiding_requests()
        typed = [request for request in self.requests if request.state in ("said", "command", "queued")]
        self.first = typed[0] if typed else None
        self.last = typed[-1] if typed and typed[-1] is self.requests[-1] else None

    def offer(self, label: str, text: str, weight: float) -> None:
        self.offered.append((label, self.message, text))
        self.worth.append(weight / (size(text) + _OVERHEAD) ** 0.5 if text else 0)

    def offer_alone(self, label: str, text: str, weight: float) -> None:
        self.message += 1
        self.offer(label, text, weight)

    def plan(self) -> None:
        standing, plan = self.standing, self.standing.plan
        if plan:
            state = {"accepted": "", "proposed": "not yet approved", "refused": "not approved"}[plan.state]
            asides = ", ".join(filter(None, (_from_home(plan.detail), state)))
            self.offer("Plan", f"{plan.text or 'Untitled'}{f' ({asides})' if asides else ''}.", ESSENTIAL)
            fading = 0.5 + 0.5 * 0.8 ** self._requests_after(plan.time)
            for sentence, weight in plan.sentences:
                sentence = sentence.removeprefix(f"{plan.text}:").removeprefix("Context:").strip()
                self.offer("Plan", sentence, weight * PLAN * fading)
        if standing.steps and standing.open_steps:
            for index, step in enumerate(standing.open_steps):
                opening = "" if index else f"{standing.steps.text} Open: "
                self.offer_alone("Steps", opening + step, ESSENTIAL / (1 + index) if index < 6 else 1)
                self.needs.update({len(self.offered) - 1: len(self.offered) - 2} if index else {})

    def summary(self) -> None:
        for summary in self.digest.of("summary", self.standing.since)[-1:]:
            opens_session = not self.first or summary.time < self.first.time
            fading = 1.5 if opens_session else 0.5 + 0.5 * 0.7 ** self._requests_after(summary.time)
            for sentence, weight in summary.sentences:
                self.offer(
                    "Earlier summary",
                    sentence,
                    0 if self._is_cured(sentence, summary) else weight * SUMMARY * fading,
                )

    def users_words(self) -> None:
        answers = [prompt for prompt in self.standing.prompts if prompt.state == "filler" and prompt.detail]
        prompts = sorted([*self.requests, *answers], key=lambda prompt: prompt.time)
        if self.last and prompts[-1] is not self.last:
            self.last = None  # an answer came after it, and their order must show
        for index, prompt in enumerate(prompts):
            if prompt is not self.last or len(prompts) == 1:
                label = "Asked" if prompt is self.first and not index else "You said"
                self._offer_prompt(prompt, label, 0.6 + 0.4 * 0.9 ** (len(prompts) - 1 - index))
        self.last = self.last if len(prompts) > 1 else None

    def _offer_prompt(self, prompt: Event, label: str, recency: float) -> None:
        self.message += 1
        opening, factor = "", USERS_WORDS * recency
        if prompt.state == "answer":
            label, opening, factor = "You chose", f"{_question(prompt.detail)} ", USERS_WORDS * 1.6
        elif prompt.state == "refusal":
            opening, factor = f"(refusing {prompt.detail[:50] or 'a tool'}) ", USERS_WORDS * 1.6
        elif prompt.state == "command":
            opening = f"{prompt.detail} "
        elif prompt.detail:
            opening = f"(to: {prompt.detail}) "
        is_key = prompt is self.first or prompt is self.requests[-1]
        best = max(prompt.sentences, key=lambda weighed: weighed[1], default=None)
        start = len(self.offered)
        for index, (sentence, weight) in enumerate(prompt.sentences):
            if prompt.state == "answer":
                sentence, weight = sentence.replace(" (Recommended)", ""), max(weight, 1.2)
            weight *= factor * (1.5 if is_key else 1)
            if is_key and (not index or (best and sentence == best[0])):
                weight = ESSENTIAL / (1 + bool(index))
            self.users.append(len(self.offered))
            self.needs.update({len(self.offered): start} if index and opening else {})
            self.offer(label, sentence if index else opening + sentence, weight)

    def reports(self) -> None:
        digest, standing = self.digest, self.standing
        turn_began = standing.said[0].time if standing.said else float("inf")
        replies = [reply for reply in digest.of("reply", standing.since) if reply.time < turn_began]
        remarks = [remark for remark in digest.of("remark", standing.since) if remark.time < turn_began]
        for event in sorted([*replies, *remarks], key=lambda event: event.time):
            self.message += 1
            age = sum(reply.time > event.time for reply in replies)
            factor = REPORTS * (0.3 + 0.7 * 0.72**age) * (1 if any(event is r for r in replies) else 0.55)
            for sentence, weight in event.sentences:
                is_past = salience.is_intent(sentence) or sentence.endswith(("?", ":"))
                is_past = is_past or (age > 0 and not salience.AHEAD.isdisjoint(words(sentence)))
                is_past = is_past or self._is_cured(sentence, event)
                self.offer("Reported earlier", sentence, 0 if is_past else weight * factor)

    def last_turn(self) -> None:
        if self.last:
            self._offer_prompt(self.last, "Last asked", 1)
        said = self.standing.said
        if not said and self.requests:
            self.offer_alone("Last said", "No reply yet.", ESSENTIAL / 3)
        for age, event in zip(range(len(said) - 1, -1, -1), said, strict=True):
            self.message += 1
            for index, (sentence, weight) in enumerate(event.sentences):
                if not age:
                    is_key = index in (0, len(event.sentences) - 1)
                    self.offer("Last said", sentence, ESSENTIAL / 1.5 if is_key else weight * LAST_REPLY)
                    continue
                weight *= LAST_REMARKS * (0.45 + 0.75 * 0.75 ** (age - 1))
                weight *= (0.7 if age < 4 else 0.25) if salience.is_intent(sentence) else 1
                self.offer("Meanwhile", sentence, 0 if self._is_cured(sentence, event) else weight)

    def git(self) -> None:
        standing, digest = self.standing, self.digest
        if conflict := standing.conflict():
            self.offer_alone("Git", f"a {conflict} is in progress, stopped on conflicts", ESSENTIAL)
        if stashes := standing.stashes():
            self.offer_alone("Git", f"work is in git stash ({stashes} not popped)", ESSENTIAL)
        if commits := standing.commits:
            last = " ".join(filter(None, (commits[-1].detail, commits[-1].text and f'"{commits[-1].text}"')))
            pushed = ", pushed" if digest.last("push").time >= commits[-1].time else ""
            told = count(len(commits), "commit") + (f", last {last}" if last else "") + pushed
            self.offer_alone("Git", told, ESSENTIAL / 2)
            for age, commit in enumerate(reversed(commits[-8:-1])):
                self.needs[len(self.offered)] = len(self.offered) - 1
                self.offer_alone("Git", commit.text and f'before it "{commit.text}"', 1.4 * 0.85**age)
        links = {link.text: link for link in digest.of("pull request")}
        for age, link in enumerate(sorted(links.values(), key=lambda link: -link.time)[:3]):
            merged = " merged" if link.detail == "merge" else ""
            self.offer_alone("Git", f"PR #{link.text}{merged}", ESSENTIAL / (2 + 4 * age))
        committed = [path for path in standing.edits if path not in standing.uncommitted]
        for label, paths, lead in (("Uncommitted", standing.uncommitted, 5), ("Committed", committed, 2)):
            for index, path in enumerate(paths[:60]):
                self.offer_alone(label, short_path(path), FILES * (0.4 + lead / (1 + index) ** 0.9))

    def checks(self) -> None:
        standing = self.standing
        last_edit = max(standing.edits.values(), default=0)
        for index, check in enumerate(standing.failing[:3]):
            asides = "; ".join(filter(None, (check.detail, "edited since" * (check.time < last_edit))))
            self.offer_alone(
                "Failing", check.text + (f" ({asides})" if asides else ""), ESSENTIAL / (1 + 3 * index)
            )
        if standing.failed_command:
            self.offer_alone("Failing", standing.failed_command, ESSENTIAL / 4)
        for index, check in enumerate([check for check in standing.checks if check.state[0] == "p"][:4]):
            asides = "; ".join(filter(None, (check.detail, "edited since" * (check.time < last_edit))))
            self.offer_alone(
                "Passed", check.text + (f" ({asides})" if asides else ""), 4 / (1 + index) ** 1.3
            )

    def best_first(self) -> list[Passage]:
        self._tie_to_corrections()
        passages: list[Passage] = []
        told: set[str] = set()
        room = _TOLD_BYTES
        # Of two equal texts the later stays, since it may follow something that overturned the earlier.
        for place in sorted(range(len(self.offered)), key=lambda place: (-self.worth[place], -place)):
            label, message, text = self.offered[place]
            if self.worth[place] and text not in told and (room := room - size(text)) > 0:
                told.add(text)
                passages.append((place, label, message, text, self.needs.get(place, -1)))
        return passages

    def _tie_to_corrections(self) -> None:
        """What the user said is told only together with a later word of theirs that may overturn it."""
        topics = {place: salience.topic(self.offered[place][2]) for place in self.users}
        turning = [p for p in self.users if not salience.REVERSALS.isdisjoint(words(self.offered[p][2]))]
        for place in self.users:
            later = [
                other
                for other in turning
                if self.offered[other][1] > self.offered[place][1]
                and 2 * len(topics[place] & topics[other])
                >= max(min(len(topics[place]), len(topics[other])), 1)
            ]
            if later and place not in self.needs and self.worth[later[-1]]:
                self.needs[place] = later[-1]
        for place in self.needs:
            needed = place
            for _ in range(len(self.needs)):
                if (needed := self.needs.get(needed, -1)) < 0 or self.worth[needed] > self.worth[place]:
                    break
                self.worth[needed] = self.worth[place] * 1.0001

    def _requests_after(self, time: float) -> int:
        return sum(request.time > time for request in self.requests)

    def _is_cured(self, sentence: str, event: Event) -> bool:
        """Whether a sentence tells of a failing check, though checks have passed since."""
        checks: Sequence[Event] = self.standing.checks
        if self.standing.failing or not checks or checks[0].time < event.time:
            return False
        said = set(words(sentence))
        return bool(said & salience.FAILURES and said & {"test", "tests", "lint", "build", "check", "checks"})


def _question(text: str) -> str:
    """The last sentence of what was asked."""
    return text.rpartition(". ")[2]


def _from_home(path: str) -> str:
    hidden = path.find("/.")
    return (
        f"~{path[hidden:]}"
        if hidden > 0 and path[:hidden].count("/") <= 2 and path.startswith(("/home", "/Users", "/root"))
        else path
    )
