"""What the monitor tells people."""

from datetime import datetime
from typing import Literal, Self

from msgspec import Struct

from assay.monitor.signals import in_words, show

Kind = Literal["drift", "warning", "stop", "review"]
State = Literal["open", "acknowledged", "resolved", "accepted"]
Action = Literal["acknowledge", "resolve", "accept"]
KINDS: tuple[Kind, ...] = ("drift", "warning", "stop", "review")
ACTIVE: tuple[State, ...] = ("open", "acknowledged")


class Movement(Struct):
    """`before` is weighted to the later traffic's mix."""

    signal: str
    before: float | None
    after: float | None

    def __str__(self) -> str:
        if self.before is None or self.after is None:
            return f"{in_words(self.signal)} changed"
        went = "rose" if self.after > self.before else "fell"
        return (
            f"{in_words(self.signal)} {went} from {show(self.signal, self.before)} to {show(self.signal, self.after)}"
        )


class Change(Struct, frozen=True):
    """Something in the agent's setup that changed at the onset."""

    what: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.what} changed from {self.before} to {self.after}"


class Alert(Struct, kw_only=True):
    """Times are trace times. `traces` counts the slice's since the onset, `normal` are like traces from before it.

    `spread` names the slices in which the same drift was found later.
    A line's alert has the line's name in `line`, its limit in `before`, and for a stop line what it did in `status`.
    A canary's names its `run`.
    """

    id: str
    kind: Kind
    state: State = "open"
    agent: str
    signal: str
    slice: dict[str, str]
    before: float | None
    after: float | None
    onset: datetime
    raised_at: datetime
    message: str = ""
    traces: int = 0
    examples: list[str] = []
    normal: list[str] = []
    also: list[Movement] = []
    changes: list[Change] = []
    spread: list[str] = []
    line: str | None = None
    run: str | None = None
    status: Literal["degraded", "suspended"] | None = None
    recovered_at: datetime | None = None

    @property
    def where(self) -> str:
        names = {"text": "questions that mention"}
        return ", ".join(f"{names.get(key, key)} {value}" for key, value in self.slice.items()) or "all traffic"

    def described(self) -> Self:
        """With the message of a drift."""
        found = Movement(self.signal, self.before, self.after)
        self.message = f"For {self.where}, {found}, since {self.onset:%Y-%m-%d %H:%M} UTC ({self.traces} traces)."
        for lead, parts in (
            ("At that time", self.changes),
            ("Also,", self.also[:3]),
            ("It has spread to", self.spread),
        ):
            if parts:
                self.message += f" {lead} {'; '.join(map(str, parts))}."
        return self


class Reading(Struct):
    """One limit in one slice, as of now. `value` is over the last `traces`, and None while there are too few."""

    line: str
    metric: str
    kind: Kind
    side: str
    limit: float
    agent: str
    intent: str
    value: float | None
    traces: int
    tripped: bool
