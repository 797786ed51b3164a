"""A run laid out for a page: its grid of trials, its causes of failure and its curves. Held-out tasks are left out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from assay.core.run import Run, TrialResult
from assay.harness.causes import Cause, causes
from assay.harness.report import Report, TaskSummary
from assay.server.pages.charts import Chart, Dot, Rule
from assay.stats.wording import rate
from assay.store import runs
from assay.store.database import Store


class GridRow(NamedTuple):
    task: TaskSummary
    results: list[TrialResult]


@dataclass
class RunView:
    """Without `results`, they are read when the grid is first needed."""

    store: Store
    run: Run
    report: Report
    results: Sequence[TrialResult] = ()

    @cached_property
    def grid(self) -> list[GridRow]:
        """The weakest tasks first."""
        by_task = defaultdict(list)
        for result in self.results or runs.iter_results(self.store, self.run.id):
            by_task[result.task_id].append(result)
        ordered = sorted(self.report.by_task, key=lambda task: (-task.fail, -task.error - task.unknown))
        return [GridRow(task, by_task[task.id]) for task in ordered]

    @cached_property
    def causes(self) -> list[Cause]:
        return causes(result for row in self.grid for result in row.results)

    @cached_property
    def first_failure(self) -> TrialResult:
        """In the order that a transcript's "next failure" follows."""
        return min(
            (each for cause in self.causes for each in cause.results), key=lambda each: (each.task_id, each.index)
        )

    @cached_property
    def curves(self) -> Chart | None:
        points = self.report.curve
        if len(points) < 2:
            return None
        lines = {
            name: [
                Dot(point.k, found.value, found.low, found.high, f"{name[:-1]}{point.k}: {rate(found)}")
                for point in points
                if (found := getattr(point, field))
            ]
            for name, field in (("pass@k", "pass_at_k"), ("pass^k", "pass_hat_k"))
        }
        return Chart(lines, [Rule(point.k, f"k = {point.k}") for point in points])
