"""The shapes of what the tools take and return."""

from typing import Annotated

from pydantic import BaseModel, Field

ProjectPath = Annotated[str, Field(description="A work tree's folder. Default: the server's own.")]
Handle = Annotated[str, Field(description="What follows --session in the briefing's footer, if anything.")]
Role = Annotated[str, Field(description="Your role, such as implementer or reviewer.")]
Budget = Annotated[int, Field(description="The answer's size in bytes. 0 is the project's default.")]
Turn = Annotated[int, Field(ge=0)]


class NamedReason(BaseModel, extra="forbid"):
    name: str
    reason: str


class NamedState(BaseModel, extra="forbid"):
    name: str
    state: str


class TextResult(BaseModel):
    text: str


class ResumeResult(BaseModel):
    headline: str
    text: str
    opted_in: bool = Field(description="If false, nothing can be saved until the user runs `onward init`.")


class SaveResult(BaseModel):
    id: str | None = Field(description="The new handoff's. Null if nothing was changed.")
    retired: list[str]
    advice: list[str]
    restored: list[str]
    edited: str | None


class HitResult(BaseModel):
    id: str
    kind: str
    host: str
    timestamp: str | None
    title: str
    branch: str
    turn: int
    snippet: str
    reply: str = Field(description="The start of the answer to it, if any.")
    reply_turn: int
    closed: bool = Field(description="True of an item that no longer holds.")


class SearchResult(BaseModel):
    results: list[HitResult]
    notices: list[str]


class LimitResult(BaseModel):
    host: str
    name: str
    window_minutes: int
    used_percent: float
    resets_at: float | None = Field(description="Epoch seconds.")
    seen_at: float = Field(description="Epoch seconds.")


class DayResult(BaseModel):
    date: str
    host: str
    input: int
    cached_input: int
    output: int


class UsageResult(BaseModel, from_attributes=True):
    limits: list[LimitResult]
    unknown: dict[str, str] = Field(description="Hosts that reported no allowance, and where to look.")
    days: list[DayResult]
    zone: str
    notices: list[str]


class NoteResult(BaseModel):
    path: str
    number: int
    redacted: bool


class StatusRowResult(BaseModel):
    id: str
    text: str
    detail: str
    timestamp: str | None
    branch: str = Field(description="Only where it is another.")
    user: str = Field(description="Only where it is a teammate.")


class GoalResult(BaseModel):
    id: str
    name: str
    done: int
    total: int
    next: str | None
    branch: str
    user: str


class StatusResult(BaseModel):
    branch: str
    questions: list[StatusRowResult]
    blockers: list[StatusRowResult]
    unfinished: list[StatusRowResult] = Field(description="The newest threads with work left.")
    more_unfinished: int
    running: list[StatusRowResult]
    goals: list[GoalResult]
    tasks: list[StatusRowResult] = Field(description="Those that belong to no goal.")
    notes: list[StatusRowResult]
    problems: list[str]


class PrivateResult(BaseModel):
    host: str
    session: str
    still_held: list[str]
