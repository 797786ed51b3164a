"""LangSmith runs: exported ones, flat or nested, and the SDK's ingest batches."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from assay.core.span import Event, Span, SpanKind, Usage
from assay.core.times import time_ns
from assay.core.trace import Trace
from assay.core.values import as_text, first_of
from assay.formats.records import Json, hex_id
from assay.tracing.mapping import build_traces
from assay.tracing.prices import priced
from assay.tracing.usage import read_usage

_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool", "retriever": "retrieval", "embedding": "embedding"}
_BATCHES = "post", "patch", "runs"


def _runs(record: Json) -> list[Any]:
    return [run for key in _BATCHES if isinstance(record.get(key), list) for run in record[key]] or [record]


def recognises(record: Json) -> bool:
    first = _runs(record)[0]
    return isinstance(first, dict) and ("run_type" in first or "dotted_order" in first)


def _flattened(runs: list[Json], parent: Json) -> Iterator[Json]:
    for run in runs:
        inherited = {"parent_run_id": parent.get("id"), "trace_id": first_of(parent, "trace_id", "id")}
        run = inherited | {key: value for key, value in run.items() if value not in (None, {}, [])}
        yield run
        yield from _flattened(run.get("child_runs", []), run)


def read(records: list[Json]) -> list[Trace]:
    merged: dict[str, Json] = {}
    for run in _flattened([run for record in records for run in _runs(record)], {}):
        merged.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value is not None})
    spans = [(run, _span(run)) for run in merged.values()]
    traces = build_traces((hex_id(run.get("trace_id") or run["id"], 32), span) for run, span in spans)
    for run, span in spans:
        span.usage = _usage(run, span.model) if span.kind in ("model", "embedding") else None
    return traces


def _unwrapped(value: Any) -> Any:
    """LangSmith holds only mappings, so it puts any other value under one key."""
    wrapped = isinstance(value, dict) and len(value) == 1 and next(iter(value)) == "output"
    return value["output"] if wrapped else value


def _span(run: Json) -> Span:
    if "run_type" not in run:
        raise ValueError(f"run {run['id']} is closed here but not opened; put both batches in one file")
    metadata, outputs = run.get("extra", {}).get("metadata") or {}, run.get("outputs", {})
    attributes = {
        "input.value": run.get("inputs"),
        "output.value": _unwrapped(run.get("outputs")),
        "llm.model_name": (outputs.get("model") or metadata.get("ls_model_name")) if run["run_type"] == "llm" else None,
        "session.id": first_of(metadata, "thread_id", "session_id", "conversation_id"),
        "user.id": metadata.get("user_id"),
        "langsmith.span.id": run["id"],
        "langsmith.span.tags": run.get("tags"),
        "langsmith.metadata": metadata or None,
    }
    start = time_ns(first_of(run, "start_time", "end_time"))
    return Span(
        hex_id(run["id"], 16),
        run["name"],
        _KINDS.get(run["run_type"], "step"),
        parent_id=hex_id(run["parent_run_id"], 16) if "parent_run_id" in run else None,
        start_ns=start,
        end_ns=time_ns(run.get("end_time")) or start,
        error=as_text(run.get("error")) or None,
        first_token_ns=time_ns(run.get("first_token_time")) or None,
        attributes={key: value for key, value in attributes.items() if value is not None},
        events=tuple(Event(event["name"], time_ns(event.get("time"))) for event in run.get("events", [])),
    )


def _usage(run: Json, model: str | None) -> Usage | None:
    outputs = run.get("outputs", {})
    places = outputs, outputs.get("llm_output"), run.get("extra", {}).get("metadata"), run
    usage = next(filter(None, (read_usage(place) for place in places)), None)
    if usage and run.get("total_cost"):
        return replace(usage, cost=float(run["total_cost"]))
    return priced(usage, model) if usage and model else usage
