"""What needs attention now."""

from fastapi import APIRouter, Response

from assay.monitor import alerting, status
from assay.monitor.inbox import count_waiting
from assay.review.reviewing import disputed
from assay.server.pages.run_list import listed
from assay.server.pages.visit import Visitor
from assay.store import aggregates, listing, runs
from assay.store.filters import read_filter
from assay.store.review import count_open

router = APIRouter()
_SHOWN = 6


@router.get("/")
def home(visit: Visitor) -> Response:
    store = visit.store
    newest = {run.suite: run for run in reversed(runs.list_runs(store))}
    latest = sorted(newest.values(), key=lambda run: -run.started_ns)
    today = aggregates.aggregate(store, read_filter(since="24h", source="production"), None)
    return visit.show(
        "home",
        alerts=visit.page(alerting.list_alerts(store, limit=10_000), _SHOWN, "alerts"),
        marks=[mark for mark in status.marks(store) if mark.status != "ok"],
        suites=(suites := visit.page(latest, _SHOWN)),
        lines=[listed(store, run) for run in suites],
        today=today[0] if today else None,
        traces=listing.list_traces(store, listing.PRODUCTION, 0).total,
        waiting=sum(count_open(store, visit.reviewer).values()),
        disputes=len(disputed(store)),
        inbox=count_waiting(store),
    )
