"""Runs as lists show them, which needs none of what builds a report."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from assay.core.run import Run
from assay.harness.listing import RunLine, run_line
from assay.server.pages.charts import Chart, Dot, Rule
from assay.server.pages.rendering import url
from assay.server.pages.visit import Visit, or_not_found
from assay.stats.rates import Clusters, Estimate
from assay.stats.wording import rate
from assay.store import runs
from assay.store.browsing import task_shapes
from assay.store.database import Store


class Listed(NamedTuple):
    line: RunLine
    rate: Estimate | None


def listed(store: Store, run: Run) -> Listed:
    clusters = Clusters()
    for shape in task_shapes(store, run.id):
        clusters.add(*shape)
    return Listed(run_line(store, run), clusters.rate() if clusters.whole else None)


def stored_run(store: Store, reference: str) -> Run:
    """Never a file, as it may be on the command line."""
    with or_not_found():
        return runs.find_run(store, reference)


def trends(visit: Visit, newest_first: Sequence[Listed]) -> dict[str, Chart]:
    by_suite = defaultdict(list)
    for line, found in reversed(newest_first):
        if found:
            by_suite[line.suite].append((line, found))
    charts = {}
    for suite, each in by_suite.items():
        dots = [
            Dot(
                x, found.value, found.low, found.high, _title(visit, line, found), url("/runs/", line.run), line.partial
            )
            for x, (line, found) in enumerate(each)
        ]
        if len(dots) > 1:
            charts[suite] = Chart({suite: dots}, [Rule(x, line.run[:6]) for x, (line, _) in enumerate(each)])
    return charts


def _title(visit: Visit, line: RunLine, found: Estimate) -> str:
    return f"{line.run} {line.agent}: {rate(found)}" + f" ({visit.say('partial')})" * line.partial
