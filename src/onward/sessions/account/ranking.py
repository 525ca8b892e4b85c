"""Ranking passages by what they tell for each byte, so that any budget can be filled from the top."""

from __future__ import annotations

from itertools import pairwise

from onward.model.text import size
from onward.sessions.account import salience
from onward.sessions.account.unsaved import Passage

_OVERHEAD = 60  # bytes; keeps the shortest passages from always winning
_PASTED = 0.4  # what is worth this much less than a sentence is not the user taking it back
_TOLD_BYTES = 8000
_COMPARED = 70  # repeats matter only among the passages that a briefing has room for


class Offers:
    """Passages in the order in which they are read, each with its worth."""

    def __init__(self) -> None:
        self._offered: list[tuple[str, int, str]] = []  # label, message and text
        self._worth: list[float] = []
        self._needs: dict[int, int] = {}
        self._message = 0
        self._users: list[int] = []
        self._agents: set[int] = set()

    def next_message(self) -> None:
        """What is offered from now on does not continue what came before."""
        self._message += 1

    def add(self, label: str, text: str, weight: float, *, needs: int = -1, by: str = "") -> int:
        """Offer a passage, and return its place. It is told only together with the one that it `needs`."""
        place = len(self._offered)
        self._offered.append((label, self._message, text))
        self._worth.append(weight / (size(text) + _OVERHEAD) ** 0.5 if text and weight else 0)
        if needs >= 0:
            self._needs[place] = needs
        if by == "user" and self._worth[place]:
            self._users.append(place)
        elif by == "agent":
            self._agents.add(place)
        return place

    def add_alone(self, label: str, text: str, weight: float, *, needs: int = -1) -> int:
        self.next_message()
        return self.add(label, text, weight, needs=needs)

    def best_first(self) -> list[Passage]:
        """As many passages as the longest account can hold."""
        self._discount_repeats()
        self._tie_to_corrections()
        self._lift_the_needed()
        passages: list[Passage] = []
        told: dict[tuple[str, bool], int] = {}
        room, users = _TOLD_BYTES, set(self._users)
        for place in self._by_worth():
            label, message, text = self._offered[place]
            # A user who says it again may be taking back what they said in between.
            twin = told.get(key := (text, place in users), -1)
            if (twin < 0 or (place in users and place > twin)) and (room := room - size(text)) > 0:
                told[key] = place
                passages.append((place, label, message, text, self._needs.get(place, -1)))
        return passages

    def _by_worth(self) -> list[int]:
        places = [place for place, worth in enumerate(self._worth) if worth]
        return sorted(places, key=lambda place: (-self._worth[place], -place))

    def _discount_repeats(self) -> None:
        """What an agent says is worth only as much as it adds to better passages."""
        told: set[str] = set()
        for rank, place in enumerate(self._by_worth()):
            topic = salience.topic(self._offered[place][2]) if rank < _COMPARED else None
            if place in self._agents:
                self._worth[place] *= 0.85 if topic is None else 0.5 + 0.1 * min(len(topic - told), 5)
            told |= topic or set()

    def _tie_to_corrections(self) -> None:
        """What the user said is told only together with a later word of theirs that may overturn it."""
        corrections = [
            (place, salience.topic(text))
            for place in self._users
            if salience.is_correction(text := self._offered[place][2])
        ]
        for place in self._users:
            _, message, text = self._offered[place]
            later = [(other, topic) for other, topic in corrections if self._offered[other][1] > message]
            topic = salience.topic(text) if later and place not in self._needs else set()
            for other, theirs in later:
                is_alike = topic & theirs and 3 * len(topic & theirs) >= min(len(topic), len(theirs))
                if is_alike and self._worth[other] > self._worth[place] * _PASTED:
                    self._needs[place] = other
        for before, place in pairwise(self._users):
            _, message, text = self._offered[place]
            if (taken_back := self._offered[before][1]) < message and salience.takes_back(text):
                for other in self._users:
                    if self._offered[other][1] == taken_back:
                        self._needs.setdefault(other, place)

    def _lift_the_needed(self) -> None:
        for place in self._needs:
            needed, worth = self._needs[place], self._worth[place]
            for _ in self._needs:  # the longest chain, even if two need each other
                if needed < 0 or self._worth[needed] > worth:
                    break
                worth = self._worth[needed] = worth * 1.0001
                needed = self._needs.get(needed, -1)
