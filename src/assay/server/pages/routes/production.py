"""Production traffic: traces, conversations, signals, the monitor's tiers, experiments and the inbox."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Depends, Response
from msgspec.structs import replace

from assay.core.errors import InputError
from assay.monitor import alerting, experiments, inbox, status
from assay.monitor.overview import overview
from assay.monitor.series import By, signal_names, tool_mix
from assay.server.access import needs
from assay.server.pages.signal_charts import signal_charts
from assay.server.pages.visit import Form, Visit, Visitor, go
from assay.store import aggregates, listing
from assay.store.filters import duration_seconds, read_filter
from assay.store.listing import TraceFilter
from assay.store.tables.monitor import SIGNALS
from assay.tracing.status import Level

router = APIRouter()
_A_PAGE = 50
_TEXT_FILTERS = ("search", "since", "until", "agent", "intent", "model", "version", "variant", "conversation", "user")


def _filter(visit: Visitor, show: str = "") -> TraceFilter:
    """Trials are read from their run, which knows what is held out."""
    where = read_filter(**{name: visit.query.get(name) for name in _TEXT_FILTERS})  # type: ignore[arg-type]
    verdict = show if show in ("fail", "unknown") else None
    return replace(
        where, source="production", failed=show == "errors", negative_feedback=show == "unhappy", verdict=verdict
    )


Where = Annotated[TraceFilter, Depends(_filter)]


def _offset(visit: Visit) -> int:
    return (visit.page_number() - 1) * _A_PAGE


@router.get("/traces")
def list_traces(visit: Visitor, where: Where) -> Response:
    found = listing.list_traces(visit.store, where, _A_PAGE, _offset(visit))
    return visit.show("traces", page=visit.fetched(found.traces, found.total, _A_PAGE), spans=found.spans)


@router.get("/conversations")
def list_conversations(visit: Visitor, where: Where) -> Response:
    found = aggregates.list_conversations(visit.store, where, _A_PAGE, _offset(visit))
    return visit.show("conversations", page=visit.fetched(found.conversations, found.total, _A_PAGE))


@router.get("/conversations/{name:path}")
def show_conversation(visit: Visitor, name: str) -> Response:
    where = replace(listing.PRODUCTION, conversation=name)
    turns = [summary for page in listing.iter_summaries(visit.store, where) for summary in page]
    return visit.show("conversation", 200 if turns else 404, name=name, page=visit.page(turns, 100))


@router.get("/signals")
def list_signals(visit: Visitor, where: Where) -> Response:
    """The charts are loaded afterwards, so the page need not wait for them."""
    names = signal_names(visit.store)
    watched = [line.metric for line in overview(visit.store).lines]
    watched += [alert.signal for alert in alerting.list_alerts(visit.store)]
    return visit.show("signals", signals=list(dict.fromkeys([*watched, *names])), common=SIGNALS)


@router.get("/tools")
def show_tools(visit: Visitor, where: Where) -> Response:
    return visit.show("tools", mix=next(iter(tool_mix(visit.store, where)), None))


@router.get("/signals/{signal:path}")
def show_signal(visit: Visitor, signal: str, where: Where, by: By | Literal[""] = "") -> Response:
    """With no name, all the signals that every trace has, which take one pass over the traces together."""
    charts = signal_charts(visit, signal, where, by or None)
    return visit.show("signal", signals=[signal] if signal else SIGNALS, charts=charts)


@router.get("/monitor")
def show_monitor(visit: Visitor) -> Response:
    trail = [entry for entry in alerting.audit_trail(visit.store) if entry.event == "override"]
    found = overview(visit.store)
    spent = {rule.name: sum(day.usd.get(rule.name, 0) for day in found.days) for rule in found.rules}
    return visit.show("monitor", overview=found, spent=spent, standing=status.standing(visit.store), trail=trail)


@router.post("/monitor/status", dependencies=[needs("admin")])
def override_status(visit: Visitor, form: Form) -> Response:
    level: Level | None = next((each for each in get_args(Level) if each == form.get("status")), None)
    agent, intent, reason, lasting = (form.get(key, "").strip()[:256] for key in ("agent", "intent", "reason", "for"))
    if not reason:
        raise InputError("give a reason, for the audit trail")
    seconds = min(duration_seconds(lasting), 1e9) if lasting else None
    status.override(visit.store, agent, intent, level, reason, visit.reviewer, seconds)
    return go("/monitor")


@router.get("/experiments")
def show_experiments(visit: Visitor, name: str = "", control: str = "") -> Response:
    names = experiments.experiment_names(visit.store)
    name = name or next(iter(names), "")
    found = experiments.experiment(visit.store, name, control=control or None) if name else None
    return visit.show("experiments", names=names, experiment=found)


@router.get("/inbox")
def show_inbox(visit: Visitor) -> Response:
    found = inbox.inbox(visit.store)
    return visit.show("inbox", inbox=found, page=visit.page(found.groups), most=inbox.MOST)


@router.post("/inbox/dismiss")
def dismiss(visit: Visitor, form: Form) -> Response:
    inbox.take_out(visit.store, form.get("traces", "").split("\n"), "dismissed")
    return go("/inbox")
