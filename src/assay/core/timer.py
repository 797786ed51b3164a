"""The time that an agent has used. What a provider's trouble takes is not the agent's to answer for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from assay.core.errors import LimitExceeded

SILENT = "provider_silent"


@dataclass(slots=True, eq=False)
class Timer:
    limit: float
    expire: Callable[[LimitExceeded], None]
    used: float = 0.0
    pauses: int = 0
    silent_since: float | None = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pauses += 1
        try:
            yield
        finally:
            self.pauses -= 1

    def charge(self, seconds: float) -> LimitExceeded | None:
        """Stops the agent if its time is up, and returns why."""
        if not self.pauses:
            self.used += seconds
        if self.used <= self.limit:
            return None
        error = LimitExceeded("timeout", f"the agent passed the timeout of {self.limit:g} s")
        if self.silent_since is not None and self.silent_since < self.limit / 2:
            error = LimitExceeded(SILENT, f"the provider sent nothing for most of the timeout of {self.limit:g} s")
        self.expire(error)
        return error


current_timer: ContextVar[Timer | None] = ContextVar("timer", default=None)


def excuse(seconds: float) -> None:
    """For the time that a failed attempt took, and for each back-off before it begins."""
    if timer := current_timer.get():
        timer.used -= seconds


def expecting(more: bool) -> None:
    """True each time that a wait for a provider's next bytes begins, and False when the call is over."""
    if timer := current_timer.get():
        timer.silent_since = timer.used if more else None
