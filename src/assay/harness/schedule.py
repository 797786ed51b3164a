"""Works through a run's missing trials, several at a time, until they are done or something says stop."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from assay.core.grade import Verdict
from assay.core.run import RunStatus, TrialRecord, TrialResult
from assay.harness.attempt import UNAVAILABLE
from assay.harness.budget import Budget
from assay.harness.saving import Saver
from assay.harness.trials import Finished
from assay.suites.task import Task


@dataclass
class Progress:
    """Counts only trials that are on disk."""

    run: str
    total: int
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    spent: float = 0.0

    def add(self, verdict: Verdict, spent: float) -> None:
        self.verdicts[verdict] += 1
        self.spent += spent


@dataclass
class Schedule:
    """`decided` sees each result, and returns a reason once the run need not go on."""

    pending: Iterator[tuple[Task, int]]
    run_trial: Callable[[Task, int], Awaitable[Finished]]
    saver: Saver
    progress: Progress
    budget: Budget | None = None
    decided: Callable[[TrialResult], str | None] | None = None
    stopped: tuple[RunStatus, str] | None = None
    _workers: list[asyncio.Task[None]] = field(default_factory=list)

    async def work_through(self, concurrency: int) -> None:
        self._workers = [asyncio.create_task(self._work()) for _ in range(concurrency)]
        try:
            done, _ = await asyncio.wait(self._workers, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            self._cancel()
            await asyncio.wait(self._workers)
            await self.saver.drain()
        for error in [worker.exception() for worker in done if not worker.cancelled()]:
            if error:
                raise error

    def _cancel(self) -> None:
        for worker in self._workers:
            if not worker.cancelling() and worker is not asyncio.current_task():
                worker.cancel()

    async def _work(self) -> None:
        for task, index in self.pending:
            if self.budget and not await self.budget.admit():
                self.stopped = self.stopped or ("interrupted", f"the budget of ${self.budget.limit:g} is spent")
            if self.stopped:
                if self.budget and not self.budget.exhausted:
                    await self.budget.settle(0)
                return
            record, spent = await self.run_trial(task, index)
            saved = self.saver.save(record, partial(self.progress.add, record.result.verdict, spent))
            if reason := _provider_gone(record):
                self.stopped = self.stopped or ("interrupted", reason)
            elif self.decided and not self.stopped and (reason := self.decided(record.result)):
                self.stopped = "stopped_early", reason
                self._cancel()
            await saved
            if self.budget:
                await self.budget.settle(spent)


def _provider_gone(record: TrialRecord) -> str | None:
    if record.result.stop == UNAVAILABLE:
        return record.result.reason
    for grade in record.grades:
        if "provider_unavailable" in grade.details:
            return grade.reason
    return None
