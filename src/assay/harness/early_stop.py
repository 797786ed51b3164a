"""Ends a run as soon as its comparison with a baseline is certain."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any

from assay.config.paths import relative_to, resolve
from assay.core.errors import InputError
from assay.core.run import Run, TrialResult
from assay.formats.run_file import resolve_run
from assay.harness.options import Options
from assay.harness.pairing import load_tallies, rate_of, same_task
from assay.harness.records import task_record
from assay.harness.tallies import Counts, TaskInfo, task_infos
from assay.stats.betting import PairedBets
from assay.store import runs
from assay.store.database import Store
from assay.suites.suite import Suite
from assay.suites.task import Task


def baseline_settings(store: Store, suite: Suite, options: Options, tasks: Sequence[Task]) -> dict[str, Any] | None:
    """What a run records of its baseline. It stops early only if no other gate needs all of its trials."""
    gate = suite.gate
    reference, margin = options.against or (gate and gate.baseline), options.margin or (gate and gate.margin)
    if not reference:
        if margin:
            raise InputError("a margin needs a baseline: give --against RUN")
        return None
    if not options.against and suite.path:
        with relative_to(suite.path.parent):
            reference = str(resolve(reference)) if resolve(reference).is_file() else reference
    baseline = resolve_run(store, reference)
    known = task_infos(store, baseline)
    if not any(task.id in known and same_task(known[task.id], TaskInfo.of(task_record(task, suite))) for task in tasks):
        raise InputError(
            f"the baseline {baseline.id} has none of these tasks unchanged, so there is nothing to compare"
        )
    early = options.stop_early and not (gate and gate.conditions())
    return {"run": baseline.id, "margin": margin or None, "stop_early": early}


class Referee:
    """Counts a task only once all before it are done, so that trials which finish sooner cannot tip the verdict."""

    def __init__(self, store: Store, baseline: Run, run: Run, margin: float | None) -> None:
        old = load_tallies(store, baseline)
        self._baseline = {
            id: old[id].counts
            for id, task in task_infos(store, run).items()
            if id in old and same_task(old[id].task, task) and old[id].counts.total
        }
        self._queue = deque(self._baseline)
        self._verdicts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._trials: int = run.settings["trials"]
        self._margin = margin
        self._counted = Counts(), Counts()
        self.bets = PairedBets()
        self.tasks: list[str] = []
        self.decision: str | None = None

    @classmethod
    def of(cls, store: Store, run: Run) -> "Referee | None":
        against = run.settings.get("against")
        baseline = runs.get_run(store, against["run"]) if against and against["stop_early"] else None
        return cls(store, baseline, run, against["margin"]) if against and baseline else None

    def see(self, result: TrialResult) -> str | None:
        """Returns why the run can stop, once it can."""
        self._verdicts[result.task_id][result.verdict] += 1
        while not self.decision and self._queue and self._verdicts[self._queue[0]].total() >= self._trials:
            self._count(self._queue.popleft())
        return self.decision

    def _count(self, task_id: str) -> None:
        old, new = self._baseline[task_id], Counts.of(self._verdicts.pop(task_id))
        self._counted[0].add(old)
        self._counted[1].add(new)
        if not (old.scored and new.scored):
            return
        self.bets.add(rate_of(new) - rate_of(old))
        self.tasks.append(task_id)
        if any(counts.too_many_unscored for counts in self._counted):
            return
        shown_no_worse = self._margin and self.bets.above(-self._margin)
        if self.bets.above(0) or self.bets.below(0) or shown_no_worse:
            self.decision = f"the comparison was settled after {len(self.tasks)} tasks"
