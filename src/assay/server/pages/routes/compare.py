"""Two runs, two transcripts, and the leaderboard."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from assay.harness.alignment import align, parting
from assay.harness.comparison import compare_runs
from assay.harness.leaderboard import Leaderboard, build_leaderboard
from assay.harness.listing import agent_label, run_line
from assay.harness.views.blocks import figure
from assay.server.pages.charts import Chart, Dot, Rule
from assay.server.pages.reading import Reading
from assay.server.pages.rendering import url
from assay.server.pages.routes.transcripts import readable
from assay.server.pages.run_list import stored_run
from assay.server.pages.visit import Visitor, go
from assay.stats.wording import rate
from assay.store import runs

router = APIRouter()
Ticked = Annotated[list[str] | None, Query(max_length=30)]
_ROWS_A_PAGE = 300


@router.get("/compare")
def compare(visit: Visitor, baseline: str = "", candidate: str = "", run: Ticked = None) -> Response:
    """Of two runs ticked in the list, which has the newest first, the older is the baseline."""
    if run and len(run) > 2:
        return go(url("/leaderboard", run=run))
    if run:
        return go(url("/compare", baseline=run[-1] if run[1:] else None, candidate=run[0]))
    store = visit.store
    sides = [stored_run(store, each) for each in (baseline, candidate) if each]
    choices = {each.id: each for each in (*runs.list_runs(store, limit=100), *sides)}.values()
    found = compare_runs(store, sides[0], sides[1]) if len(sides) == 2 else None
    return visit.show("compare", comparison=found, choices=choices, agent_label=agent_label)


@router.get("/compare/task")
def compare_task(visit: Visitor, baseline: str, candidate: str, task: str) -> Response:
    """Opens the pair of trials that shows best how a task moved."""
    old, new = (list(runs.iter_results(visit.store, run, task)) for run in (baseline, candidate))
    if not (old and new):
        raise HTTPException(404, "this task has no trial in one of the runs")
    passed = [sum(each.verdict == "pass" for each in side) / len(side) for side in (old, new)]
    wanted = ("pass", "fail") if passed[0] > passed[1] else ("fail", "pass")
    left, right = (
        min(side, key=lambda each: each.verdict != verdict).trace_id
        for side, verdict in zip((old, new), wanted, strict=True)
    )
    return go(url("/compare/transcripts", left=left, left_run=baseline, right=right, right_run=candidate))


@router.get("/compare/transcripts")
def compare_transcripts(visit: Visitor, left: str, right: str, left_run: str = "", right_run: str = "") -> Response:
    named = {"left-": (left, left_run), "right-": (right, right_run)}
    sides = [Reading(readable(visit.store, *each), prefix=prefix, fold=800) for prefix, each in named.items()]
    rows = align(*(side.transcript.trace.messages for side in sides))
    parts = parting(rows)
    return visit.show(
        "aligned",
        sides=sides,
        rows=visit.page(rows, _ROWS_A_PAGE),
        parts=parts,
        parting_page=(parts or 0) // _ROWS_A_PAGE + 1,
        partial=[side.transcript.run and run_line(visit.store, side.transcript.run).partial for side in sides],
    )


@router.get("/leaderboard")
def leaderboard(visit: Visitor, suite: str = "", run: Ticked = None) -> Response:
    """Of the named runs or else, within a suite, of each agent's latest."""
    every = runs.list_runs(visit.store)
    agents: dict[str, dict[str, str]] = {}
    for each in every:
        agents.setdefault(each.suite, {}).setdefault(agent_label(each) or each.id, each.id)
    ranked = [name for name, found in agents.items() if len(found) > 1]
    suite = suite or next(iter(ranked), "")
    ids = run or list(agents.get(suite, {}).values())
    board = build_leaderboard(visit.store, [stored_run(visit.store, id) for id in ids]) if len(ids) > 1 else None
    return visit.show("leaderboard", board=board, suites=ranked, suite=suite, chart=board and _against_cost(board))


def _against_cost(board: Leaderboard) -> Chart | None:
    lines = {
        f"{each.name} {each.run[:6]}": [
            Dot(each.cost, found.value, found.low, found.high, rate(found), url("/runs/", each.run), each.partial)
        ]
        for each in board.entries
        if each.cost is not None and (found := each.pass_rate)
    }
    most = max((line[0].x for line in lines.values()), default=0)
    labels = [Rule(most * share, figure("cost", most * share)) for share in (0, 0.5, 1)]
    return Chart(lines, labels, joined=False) if len(lines) > 1 and most else None
