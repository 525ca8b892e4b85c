"""The shapes of what the tools take and return."""

from typing import Annotated

from pydantic import BaseModel, Field

ProjectPath = Annotated[str, Field(description="Another project's folder. Default: the server's own.")]
Handle = Annotated[str, Field(description="What follows --session in the briefing's footer, if anything.")]
Role = Annotated[str, Field(description="Your role, such as implementer or reviewer.")]
Budget = Annotated[int, Field(description="The answer's size in bytes. 0 is the project's default.")]
Turn = Annotated[int, Field(ge=0)]


class Reasoned(BaseModel, extra="forbid"):
    name: str
    reason: str


class Status(BaseModel, extra="forbid"):
    name: str
    state: str


class Text(BaseModel):
    text: str


class Briefing(BaseModel):
    headline: str
    text: str
    opted_in: bool = Field(description="If false, nothing can be saved until the user runs `onward init`.")


class Receipt(BaseModel):
    id: str | None = Field(description="The new handoff's. Null if nothing was changed.")
    retired: list[str]
    advice: list[str]
    restored: list[str]
    edited: str | None


class Hit(BaseModel):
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


class Found(BaseModel):
    results: list[Hit]
    notices: list[str]


class Limit(BaseModel):
    host: str
    name: str
    window_minutes: int
    used_percent: float
    resets_at: float | None = Field(description="Epoch seconds.")
    seen_at: float = Field(description="Epoch seconds.")


class Day(BaseModel):
    date: str
    host: str
    input: int
    cached_input: int
    output: int


class Usage(BaseModel, from_attributes=True):
    limits: list[Limit]
    unknown: dict[str, str] = Field(description="Hosts that reported no allowance, and where to look.")
    days: list[Day]
    zone: str
    notices: list[str]


class Noted(BaseModel):
    path: str
    number: int
    redacted: bool


class Entry(BaseModel):
    id: str
    text: str
    detail: str
    timestamp: str | None
    branch: str = Field(description="Only where it is another.")
    user: str = Field(description="Only where it is a teammate.")


class Goal(BaseModel):
    id: str
    name: str
    done: int
    total: int
    next: str | None
    branch: str
    user: str


class Standing(BaseModel):
    branch: str
    questions: list[Entry]
    blockers: list[Entry]
    unfinished: list[Entry] = Field(description="Sessions that ended with work left.")
    running: list[Entry]
    goals: list[Goal]
    tasks: list[Entry] = Field(description="Those that belong to no goal.")
    notes: list[Entry]
    problems: list[str]


class MadePrivate(BaseModel):
    host: str
    session: str
    still_held: list[str]
