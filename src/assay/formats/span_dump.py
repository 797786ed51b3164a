"""Flat lists of OpenTelemetry spans, as the Python and JavaScript SDKs and people's own exporters print them."""

from typing import Any

from assay.core.span import Event, Span
from assay.core.times import time_ns
from assay.core.trace import Trace
from assay.core.values import as_text, first_of
from assay.formats.records import Json
from assay.tracing.mapping import build_traces

_CONTEXTS = "spanContext", "_spanContext", "context"
_TRACE_ID = "trace_id", "traceId"
_SPAN_ID = "span_id", "spanId", "id"


def recognises(record: Json) -> bool:
    spans = record.get("spans")
    span = spans[0] if isinstance(spans, list) and spans else record
    if not isinstance(span, dict):
        return False
    context = first_of(span, *_CONTEXTS) or span
    return "name" in span and isinstance(context, dict) and any(key in context for key in _TRACE_ID)


def read(records: list[Json]) -> list[Trace]:
    return build_traces(_span(span) for record in records for span in record.get("spans", [record]))


def _span(span: Json) -> tuple[str, Span]:
    context = first_of(span, *_CONTEXTS) or span
    trace_id, span_id = _id(first_of(context, *_TRACE_ID)), _id(first_of(context, *_SPAN_ID))
    if not (trace_id and span_id):
        raise ValueError(f"the span `{span['name']}` lacks its trace id or its own")
    parent = first_of(span, "parent_span_id", "parentSpanId", "parent_id", "parentId")
    status = span.get("status") or {}
    code = first_of(status, "code", "status_code") if isinstance(status, dict) else status
    failed = code == 2 or as_text(code).upper().endswith("ERROR")
    message = first_of(status, "message", "description") if isinstance(status, dict) else None
    resource: Any = span.get("resource") or {}
    began = first_of(span, "start_time", "startTime", "startTimeUnixNano", "timestamp")
    end = _time(first_of(span, "end_time", "endTime", "endTimeUnixNano"))
    start = end if began is None else _time(began)  # not 1970, which would make the trace last for decades
    return trace_id, Span(
        span_id,
        span["name"],
        parent_id=_id(parent or (span.get("parentSpanContext") or {}).get("spanId")),
        start_ns=start,
        end_ns=end or start + (int(span.get("duration", 0) * 1000) if "timestamp" in span else 0),
        error=(message or "error") if failed else None,
        attributes={**(span.get("attributes") or {})},
        resource=resource.get("attributes", resource),
        events=tuple(map(_event, first_of(span, "span_events", "events") or [])),
    )


def _event(event: Json) -> Event:
    name = as_text(first_of(event, "name", "event_name"))
    return Event(name, _time(first_of(event, "timestamp", "time")), event.get("attributes") or {})


def _id(text: str | None) -> str | None:
    found = (text or "").lower().removeprefix("0x")
    return found if found.strip("0") else None


def _time(value: Any) -> int:
    """JavaScript's [seconds, nanoseconds], ISO 8601, or a number in any unit from seconds to nanoseconds."""
    if isinstance(value, list):
        return int(value[0]) * 10**9 + int(value[1])
    if isinstance(value, str) and not value.isdigit():
        return time_ns(value)
    number = int(value) if isinstance(value, str) else value or 0
    # Each unit puts the years 2001 to 2262 in a range of its own. A smaller number is not a date, and stays as it is.
    return next((int(number * 1000**k) for k in range(4) if 10**18 <= number * 1000**k < 2**63), int(number))
