"""Retries for one endpoint. All its callers wait together when it asks for a pause."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import TypeVar

from assay.core.errors import InfraError, ProviderUnavailable
from assay.core.timer import excuse

T = TypeVar("T")

_FIRST_WAIT = 0.25
_FIRST_WAIT_WHEN_LIMITED = 1.0  # six retries then outlast a limit by the minute
_LONGEST_WAIT = 32
_LOST_CALLS_THAT_STOP_A_RUN = 20
_jitter = random.SystemRandom()  # leaves an agent's seeded generator alone
_paused_until: dict[str, float] = {}

on_pause: ContextVar[Callable[[str, float], None] | None] = ContextVar("on_pause", default=None)
"""Told an endpoint's name and the seconds of each `Retry-After`, so that other processes can `pause` too."""


def pause(name: str, seconds: float) -> None:
    """Passes on what the endpoint asked of another process."""
    _paused_until[name] = max(_paused_until.get(name, 0), time.monotonic() + seconds)


class Transient(Exception):
    """A failure after which the same request may succeed."""

    def __init__(self, message: str, status: int | None = None, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.limited = status == 429
        self.retry_after = _retry_after(headers or {})


def _retry_after(headers: Mapping[str, str]) -> float:
    """`Retry-After` is in seconds or a date. OpenAI and Azure also give milliseconds."""
    text = headers.get("retry-after", "0")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        else:
            seconds = parsedate_to_datetime(text).timestamp() - time.time() if ":" in text else float(text)
    except ValueError:
        return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0


async def _wait(seconds: float) -> float:
    excuse(seconds)
    return await asyncio.sleep(seconds, seconds)


class Backoff:
    def __init__(self, name: str) -> None:
        self.name = name
        self.resume_at = 0.0
        self.answered = 0
        self.lost_in_a_row = 0

    async def run(self, attempt: Callable[[], Awaitable[T]], retries: int, max_wait: float) -> T:
        """A rate limit uses up no retry while other calls get through. All waiting ends at `max_wait` seconds."""
        failures, waited, answered = 0, 0.0, self.answered
        while True:
            waited += await self._shared_pause(max_wait - waited)
            started = time.monotonic()
            try:
                result = await attempt()
            except Transient as failure:
                excuse(time.monotonic() - started)
                self._hold_back(failure.retry_after)
                failures = 1 if failure.limited and self.answered > answered else failures + 1
                first = _FIRST_WAIT_WHEN_LIMITED if failure.limited else _FIRST_WAIT
                delay = min(first * 2 ** (failures - 1), _LONGEST_WAIT) * _jitter.uniform(1, 1.25)
                if failure.retry_after <= max_wait and (failures > retries or waited + delay > max_wait):
                    raise self._lost(failure, failures) from failure
                answered = self.answered
                if delay > failure.retry_after:
                    waited += await _wait(delay)
            else:
                self.answered += 1
                self.lost_in_a_row = 0
                return result

    def _hold_back(self, seconds: float) -> None:
        self.resume_at = max(self.resume_at, time.monotonic() + seconds)
        if seconds and (report := on_pause.get()):
            report(self.name, seconds)

    async def _shared_pause(self, budget: float) -> float:
        waited = 0.0
        while (left := max(self.resume_at, _paused_until.get(self.name, 0)) - time.monotonic()) > 0:
            if waited + left > budget:
                raise ProviderUnavailable(f"{self.name} asks for a wait of {left:.0f} s, which passes `max_wait`")
            left += _jitter.uniform(0, min(left / 4, 1))  # or all would return in the same instant
            waited += await _wait(left)
        return waited

    def _lost(self, failure: Transient, failures: int) -> InfraError:
        self.lost_in_a_row += 1
        # Retries that met only the limit, while no other call got through either, mean that the quota is spent.
        hopeless = (failure.limited and failures > 1) or self.lost_in_a_row >= _LOST_CALLS_THAT_STOP_A_RUN
        return (ProviderUnavailable if hopeless else InfraError)(f"{self.name}: {failure} (attempt {failures})")
