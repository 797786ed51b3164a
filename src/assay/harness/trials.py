"""One whole trial in this process: attempts until the infrastructure holds, then grading."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from assay.agents.base import Agent
from assay.core.clients import close_clients
from assay.core.run import TrialRecord
from assay.harness.assess import assess
from assay.harness.attempt import INFRASTRUCTURE, Attempt, attempt
from assay.harness.clock import Clock
from assay.harness.measures import spending, user_amounts
from assay.harness.recorded import recorded_trace
from assay.harness.setup import Setup
from assay.store.database import Store
from assay.suites.suite import Suite
from assay.suites.task import Task
from assay.tracing.capture import capturing

_FIRST_PAUSE = 0.25
_HOPELESS_AFTER = 10


class Finished(NamedTuple):
    """`spent` is in USD, and includes judges and the attempts that were thrown away."""

    record: TrialRecord
    spent: float


class Trials(Protocol):
    async def run(self, task: Task, index: int) -> Finished: ...


@dataclass
class LocalTrials:
    suite: Suite
    store: Store | None
    clock: Clock
    _broken_in_a_row: int = 0
    _setup: Setup | None = None

    async def run(self, task: Task, index: int, agent: Agent | None = None) -> Finished:
        """`agent` stands in for the suite's own."""
        if self._setup is None or self._setup.task is not task:  # a task's trials come together
            self._setup = Setup.of(self.suite, task)
        setup, agent = self._setup, agent or self.suite.agent
        wasted = 0.0
        if task.recorded is not None:
            tried = Attempt(recorded_trace(task, task.recorded))
        else:
            assert agent is not None
            tried = await self._attempt(setup, agent, index)
            for retry in range(self.suite.retries):
                if tried.stop != INFRASTRUCTURE or self._broken_in_a_row >= _HOPELESS_AFTER:
                    break
                wasted += (tried.trace.usage.cost or 0) + spending(user_amounts(tried.outcome))
                await asyncio.sleep(_FIRST_PAUSE * 2**retry)
                tried = await self._attempt(setup, agent, index)
            self._broken_in_a_row = self._broken_in_a_row + 1 if tried.broken else 0
        record = await assess(setup, tried, index, self.store)
        return Finished(record, wasted + spending(record.result.measures))

    def _attempt(self, setup: Setup, agent: Agent, index: int) -> Awaitable[Attempt]:
        """In a task of its own, the context variables that a fixture sets do not reach the next trial."""
        work = attempt(setup, agent, index, self.clock, self.store)
        return asyncio.create_task(work) if "fixture" in setup.environment else work


@asynccontextmanager
async def local_trials(suite: Suite, store: Store | None) -> AsyncIterator[LocalTrials]:
    """The suite must have been through `setup.prepare`."""
    try:
        with capturing():
            async with Clock().running() as clock:
                yield LocalTrials(suite, store, clock)
    finally:
        await close_clients()
