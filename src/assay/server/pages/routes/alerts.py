"""Alerts, each with its evidence and what can be done about it."""

from fastapi import APIRouter, Response
from msgspec.structs import replace

from assay.monitor import alerting
from assay.monitor.alert import Action
from assay.monitor.series import has_series
from assay.server.monitoring import StoredAlert, permit_action
from assay.server.pages.signal_charts import signal_charts
from assay.server.pages.visit import Form, Visitor, go
from assay.store.listing import PRODUCTION, load_summaries

router = APIRouter()
_LABELS = ("intent", "model", "version")


@router.get("/alerts")
def list_alerts(visit: Visitor, closed: bool = False) -> Response:
    return visit.show("alerts", page=visit.page(alerting.list_alerts(visit.store, closed, 10**6)), closed=closed)


@router.get("/alerts/{alert}")
def show_alert(visit: Visitor, found: StoredAlert) -> Response:
    labels = {"agent": found.agent or None} | {key: value for key, value in found.slice.items() if key in _LABELS}
    onset_ns, raised_ns = (int(time.timestamp() * 1e9) for time in (found.onset, found.raised_at))
    margin_ns = max(3 * (raised_ns - onset_ns), 86_400 * 10**9)
    where = replace(PRODUCTION, **labels, since_ns=onset_ns - margin_ns, until_ns=raised_ns + margin_ns)
    stored = load_summaries(visit.store, [*found.examples, *found.normal])
    examples, normal = (
        [stored[id] for id in ids if id in stored and not stored[id].run_id] for ids in (found.examples, found.normal)
    )
    charts = signal_charts(visit, found.signal, where, alert=found) if has_series(found.signal) else {}
    return visit.show(
        "alert",
        alert=found,
        labels=labels,
        drawn=charts.get(found.signal),
        examples=examples,
        normal=normal,
        trail=alerting.audit_trail(visit.store, found.id, 10_000),
    )


@router.post("/alerts/{alert}/{action}")
def act(visit: Visitor, found: StoredAlert, action: Action, form: Form) -> Response:
    assert visit.caller
    permit_action(visit.caller, found, action)
    alerting.act(visit.store, found.id, action, visit.reviewer, form.get("note", ""))
    return go(f"/alerts/{found.id}")
