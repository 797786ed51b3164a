"""Stops an agent at its limits on turns, tokens and cost, by watching its spans."""

import asyncio
import contextlib

from assay.core.errors import LimitExceeded
from assay.core.span import Span
from assay.core.trace import Trace
from assay.harness.setup import Setup
from assay.tracing.recorder import Recorder


class Guard:
    """`stopped` is done once the agent has answered or must stop. Spans may come from any thread."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.loop = asyncio.get_running_loop()
        self.stopped: asyncio.Future[None] = self.loop.create_future()
        self.exceeded: LimitExceeded | None = None
        self._turns = self._tokens = 0
        self._cost = 0.0
        self.limited = bool(setup.max_turns or setup.max_tokens or setup.max_cost)
        self._spans: list[Span] = []

    def recorder(self) -> Recorder:
        """It is not kept here: a cycle would leave every trial's spans to the garbage collector."""
        recorder = Recorder(self._before, self._after if self.limited else None)
        self._spans = recorder.spans
        return recorder

    def finish(self, _: object = None) -> None:
        if not self.stopped.done():
            self.stopped.set_result(None)

    def trip(self, error: LimitExceeded) -> None:
        self.exceeded = self.exceeded or error
        with contextlib.suppress(RuntimeError):  # the run is over
            self.loop.call_soon_threadsafe(self.finish)

    def _before(self, span: Span) -> None:
        if span.kind == "model" and self._setup.max_turns and self._turns >= self._setup.max_turns:
            self._confirm([*self._spans, span])
        if self.exceeded:  # a thread cannot be killed, but it can be kept from acting
            raise self.exceeded

    def _after(self, span: Span) -> None:
        """The running totals may count a wrapped call twice, so the trace has the last word."""
        self._turns += span.kind == "model"
        if span.usage:
            self._tokens += span.usage.total_tokens
            self._cost += span.usage.cost or 0
        if (span.kind == "model" or span.usage) and self._over(self._turns, self._tokens, self._cost):
            self._confirm(list(self._spans))

    def _confirm(self, spans: list[Span]) -> None:
        if error := self.check(Trace("", spans)):
            self.trip(error)

    def check(self, trace: Trace) -> LimitExceeded | None:
        return self._over(trace.turns, trace.usage.total_tokens, trace.usage.cost or 0)

    def _over(self, turns: int, tokens: int, cost: float) -> LimitExceeded | None:
        setup = self._setup
        if setup.max_turns and turns > setup.max_turns:
            return LimitExceeded("max_turns", f"the agent passed the limit of {setup.max_turns} turns")
        if setup.max_tokens and tokens > setup.max_tokens:
            return LimitExceeded("max_tokens", f"the agent passed the limit of {setup.max_tokens:,} tokens")
        if setup.max_cost and cost > setup.max_cost:
            return LimitExceeded("max_cost", f"the agent passed the cost limit of ${setup.max_cost:g}")
        return None
