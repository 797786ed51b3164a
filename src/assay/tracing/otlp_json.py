"""OTLP's JSON encoding, and what tools write in its name: base64 ids, named enums and Tempo's older layout."""

import base64
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from assay.core.span import Event, Span
from assay.core.values import as_text, plain

if TYPE_CHECKING:
    from assay.tracing.otlp import Group

Json = dict[str, Any]
_HEX = re.compile("[0-9a-fA-F]*")
_MAX_DEPTH = 32  # protobuf's own limit of 100 messages allows about as many


def groups(request: Json) -> Iterator["Group"]:
    if "resource_spans" in request or "resource_logs" in request:
        raise ValueError("its keys must be in lowerCamelCase, such as resourceSpans")
    for each in _list(request, "resourceSpans") or _list(request, "batches"):
        resource = _attributes(each.get("resource") or {})
        for scope in _list(each, "scopeSpans") or _list(each, "instrumentationLibrarySpans"):
            yield _span, resource, _list(scope, "spans")
    for each in _list(request, "resourceLogs"):
        for scope in _list(each, "scopeLogs"):
            yield _log, {}, _list(scope, "logRecords")


def _span(raw: Json, resource: Json) -> tuple[str, Span]:
    status = raw.get("status") or {}
    return _id(raw, "traceId"), Span(
        _id(raw, "spanId"),
        as_text(raw.get("name")),
        "step",
        _id(raw, "parentSpanId") or None,
        _time(raw, "startTimeUnixNano"),
        _time(raw, "endTimeUnixNano"),
        error=as_text(status.get("message")) or "error" if status.get("code") in (2, "STATUS_CODE_ERROR") else None,
        attributes=_attributes(raw),
        resource=resource,
        events=tuple(
            Event(as_text(event.get("name")), _time(event, "timeUnixNano"), _attributes(event))
            for event in _list(raw, "events")
        ),
    )


def _log(raw: Json, resource: Json) -> tuple[str, Span]:
    time_ns = _time(raw, "timeUnixNano") or _time(raw, "observedTimeUnixNano")
    note = Span("", as_text(raw.get("eventName")), "note", _id(raw, "spanId") or None, time_ns)
    note.input, note.attributes = _value(raw.get("body"), 0), _attributes(raw)
    return _id(raw, "traceId"), note


def _list(holder: Json, key: str) -> list[Any]:
    items = holder.get(key) or []
    if not isinstance(items, list):
        raise ValueError(f"`{key}` is not a list")
    return items


def _id(raw: Json, key: str) -> str:
    """Base64 of 8 or 16 bytes always ends in `=`, so it is never taken for hex."""
    text = raw.get(key) or ""
    if isinstance(text, str) and _HEX.fullmatch(text):
        return text.lower()
    if isinstance(text, str) and text.endswith("="):
        return base64.b64decode(text, altchars=b"-_").hex()
    raise ValueError(f"`{key}` is not hexadecimal: {text!r}")


def _time(raw: Json, key: str) -> int:
    return int(raw.get(key) or 0)


def _attributes(holder: Json, key: str = "attributes", depth: int = 0) -> Json:
    return {as_text(pair.get("key")): _value(pair.get("value"), depth) for pair in _list(holder, key)}


def _value(value: Json | None, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError(f"an attribute is nested more than {_MAX_DEPTH} deep")
    for field, held in (value or {}).items():
        if held is None:
            continue
        if field in ("stringValue", "boolValue", "bytesValue"):
            return held
        if field in ("intValue", "doubleValue"):
            return int(held) if field == "intValue" else plain(float(held))
        if field == "arrayValue":
            return [_value(item, depth + 1) for item in _list(held, "values")]
        if field == "kvlistValue":
            return _attributes(held, "values", depth + 1)
    return None
