"""OTLP's protobuf encoding. This runs for every ingested span, so it touches each field once."""

import base64
from collections.abc import Iterable
from math import isfinite
from typing import TYPE_CHECKING, Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, LogsData
from opentelemetry.proto.trace.v1 import trace_pb2

from assay.core.errors import InputError
from assay.core.span import Event, Span

if TYPE_CHECKING:
    from assay.tracing.otlp import Group

_ERROR = trace_pb2.Status.STATUS_CODE_ERROR


def groups(body: bytes, signal: str) -> list["Group"]:
    try:
        if signal == "logs":
            logs = LogsData.FromString(body).resource_logs
            return [
                (_log, _attributes(each.resource.attributes), scope.log_records)
                for each in logs
                for scope in each.scope_logs
            ]
        spans = trace_pb2.TracesData.FromString(body).resource_spans
        return [
            (_span, _attributes(each.resource.attributes), scope.spans) for each in spans for scope in each.scope_spans
        ]
    except DecodeError as error:
        raise InputError(f"the request is not OTLP protobuf for {signal}: {error}") from error


def _span(raw: trace_pb2.Span, resource: dict[str, Any]) -> tuple[str, Span]:
    span = Span(
        raw.span_id.hex(),
        raw.name,
        "step",
        raw.parent_span_id.hex() or None,
        raw.start_time_unix_nano,
        raw.end_time_unix_nano,
        attributes=_attributes(raw.attributes),
        resource=resource,
    )
    if raw.status.code == _ERROR:
        span.error = raw.status.message or "error"
    if events := raw.events:
        span.events = tuple(Event(each.name, each.time_unix_nano, _attributes(each.attributes)) for each in events)
    return raw.trace_id.hex(), span


def _log(raw: LogRecord, resource: dict[str, Any]) -> tuple[str, Span]:
    time_ns = raw.time_unix_nano or raw.observed_time_unix_nano
    note = Span("", raw.event_name, "note", raw.span_id.hex() or None, time_ns, input=_value(raw.body))
    note.attributes = _attributes(raw.attributes)
    return raw.trace_id.hex(), note


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: (value := pair.value).string_value or value.int_value or _value(value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "double_value":
            return number if isfinite(number := value.double_value) else None
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case field:
            return getattr(value, field)
