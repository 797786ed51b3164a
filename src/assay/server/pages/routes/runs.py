"""The list of runs with their trends, and one run."""

import threading
from collections import OrderedDict
from typing import Literal

import msgspec
from fastapi import APIRouter, Response

from assay.core.grade import Verdict
from assay.core.run import Run
from assay.harness.listing import live_status
from assay.harness.report import build_report
from assay.harness.tallies import task_infos
from assay.server.pages.rendering import url
from assay.server.pages.run_list import listed, stored_run, trends
from assay.server.pages.run_view import GridRow, RunView
from assay.server.pages.visit import Visit, Visitor
from assay.store import runs
from assay.store.browsing import last_written
from assay.store.database import Store

router = APIRouter()
_KEPT = 8
_CELLS = 600
_views: OrderedDict[bytes, RunView] = OrderedDict()
_building = threading.Lock()


def view_of(store: Store, run: Run, with_grid: bool = False) -> RunView:
    """Kept until the run's trials change. What people's labels say of its judges is read afresh."""
    state = live_status(store, run), last_written(store, run.id), runs.count_verdicts(store, run.id)
    key = msgspec.json.encode([store.name, run, state])
    with _building:
        known = _views.pop(key, None)
        results = list(runs.iter_results(store, run.id)) if with_grid and not known else ()
        _views[key] = view = known or RunView(store, run, build_report(store, run, results), results)
        for old in [old for old, each in _views.items() if each.run.id == run.id and old != key] + [*_views][:-_KEPT]:
            _views.pop(old, None)
    if known and run.graders:
        from assay.review.reports import judge_reports

        view.report.judges = judge_reports(store, run)
    return view


@router.get("/runs")
def list_runs(visit: Visitor, suite: str | None = None) -> Response:
    every = runs.list_runs(visit.store)
    page = visit.page([run for run in every if not suite or run.suite == suite], 30)
    lines = [listed(visit.store, run) for run in page]
    names = sorted({run.suite for run in every})
    return visit.show("runs", page=page, lines=lines, trends=trends(visit, lines), suites=names)


@router.get("/verdicts/{run:path}")
def show_verdict(visit: Visitor, run: str) -> Response:
    """Loaded into a list, which thus need not wait for a large run's report."""
    return visit.show("verdict", report=view_of(visit.store, stored_run(visit.store, run)).report)


@router.get("/runs/{run:path}")
def show_run(visit: Visitor, run: str, verdict: Verdict | Literal[""] = "", task: str | None = None) -> Response:
    view = view_of(visit.store, stored_run(visit.store, run), with_grid=True)
    rows = [row for row in _chosen(visit, view) if not verdict or any(each.verdict == verdict for each in row.results)]
    trials = [result for row in view.grid if row.task.id == task for result in row.results]
    others = [each for each in runs.list_runs(visit.store, view.run.suite, 30) if each.id != view.run.id]
    return visit.show(
        "run",
        view=view,
        rows=visit.page(rows, min(max(_CELLS * len(view.grid) // (view.report.trials.total or 1), 20), 120)),
        trials=visit.page(trials, 100, "trials") if task else None,
        baseline=next((each for each in others if each.started_ns <= view.run.started_ns), None),
        to_trial=lambda result: url("/traces/", result.trace_id, run=view.run.id),
    )


def _chosen(visit: Visit, view: RunView) -> list[GridRow]:
    rows, wanted = view.grid, visit.query.get
    if sought := wanted("q", "").casefold():
        rows = [row for row in rows if sought in row.task.id.casefold()]
    if intent := wanted("intent"):
        rows = [row for row in rows if row.task.intent == intent]
    if tag := wanted("tag"):
        tasks = task_infos(visit.store, view.run)
        rows = [row for row in rows if tag in tasks[row.task.id].tags]
    if cause := wanted("cause"):
        ids = {result.task_id for each in view.causes if each.id == cause for result in each.results}
        rows = [row for row in rows if row.task.id in ids]
    return rows
