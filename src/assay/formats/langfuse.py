"""Langfuse traces: the download button's `{trace, observations}`, and the API's traces and observations."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import astuple, replace

from assay.core.span import Span, SpanKind, Usage
from assay.core.times import time_ns
from assay.core.trace import Trace
from assay.core.values import as_text, first_of, json_or_text
from assay.formats.records import Json, hex_id
from assay.tracing.envelopes import answer, users_words
from assay.tracing.mapping import map_span
from assay.tracing.messages import find_messages
from assay.tracing.prices import priced
from assay.tracing.usage import read_usage

_KINDS: dict[str, SpanKind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "RETRIEVER": "retrieval",
    "EMBEDDING": "embedding",
}
_LABELS = {"sessionId": "conversation", "userId": "user", "release": "version", "version": "version"}


def _items(record: Json) -> list[Any]:
    """A page of the API holds its items under `data`."""
    data = record.get("data")
    return data if isinstance(data, list) and data else [record]


def recognises(record: Json) -> bool:
    first = _items(record)[0]
    return isinstance(first, dict) and ("observations" in first or first.keys() >= {"traceId", "startTime", "type"})


def read(records: list[Json]) -> Iterator[Trace]:
    heads: dict[str, Json] = {}
    observed: defaultdict[str, list[Json]] = defaultdict(list)
    for item in (item for record in records for item in _items(record)):
        if "observations" in item:
            head = item.get("trace", item)
            heads[head["id"]] = head
            observed[head["id"]] += [each for each in item["observations"] if isinstance(each, dict)]
        else:
            observed[item["traceId"]].append(item)
    return (_trace(trace_id, heads.get(trace_id, {}), found) for trace_id, found in observed.items())


def _decoded(value: Any) -> Any:
    """A download holds JSON within strings, sometimes twice over."""
    for _ in range(2):
        if isinstance(value, str) and (value.startswith('"') or value == "null"):
            value = (
                wrapped[0] if isinstance(wrapped := json_or_text(f"[{value}]"), list) and len(wrapped) == 1 else value
            )
    return json_or_text(value)


def _trace(trace_id: str, head: Json, observations: list[Json]) -> Trace:
    spans = [_span(each) for each in observations]
    known = {span.id for span in spans}
    tops = [span for span in spans if span.parent_id not in known]
    if head and len(tops) != 1:  # in Langfuse the trace itself is their parent
        start = min((span.start_ns for span in spans), default=time_ns(head.get("timestamp")))
        end = max((span.end_ns for span in spans), default=start)
        spans.append(Span(hex_id(f"trace {trace_id}", 16), head.get("name") or "trace", "task", None, start - 1, end))
        for span in tops:
            span.parent_id = spans[-1].id
        tops = spans[-1:]
    if head:
        root = tops[0]
        root.parent_id = None
        root.labels |= {label: as_text(head[key]) for key, label in _LABELS.items() if head.get(key)}
        root.attributes |= {f"langfuse.trace.{key}": head[key] for key in ("id", "tags", "scores") if head.get(key)}
        if root.kind != "model":
            root.input = users_words(_decoded(head.get("input"))) if root.input is None else root.input
            root.output = answer(_decoded(head.get("output"))) if root.output is None else root.output
    return Trace(hex_id(trace_id, 32), spans)


def _span(observation: Json) -> Span:
    """An observation that came from OpenTelemetry keeps its attributes, which say more than Langfuse's fields."""
    metadata = _decoded(observation.get("metadata"))
    metadata = dict(metadata) if isinstance(metadata, dict) else {}
    original, resource = (json_or_text(metadata.pop(key, {})) for key in ("attributes", "resourceAttributes"))
    given = {
        "input.value": _decoded(observation.get("input")),
        "output.value": _decoded(observation.get("output")),
        "llm.model_name": first_of(observation, "model", "providedModelName"),
        "langfuse.observation.metadata": metadata or None,
    }
    parent, start = (
        observation.get("parentObservationId"),
        time_ns(observation["startTime"] or observation.get("endTime")),
    )
    span = Span(
        hex_id(observation["id"], 16),
        observation.get("name") or observation["type"].lower(),
        _kind(observation, given["output.value"]),
        parent_id=hex_id(parent, 16) if parent else None,
        start_ns=start,
        end_ns=time_ns(observation.get("endTime")) or start,
        error=(observation.get("statusMessage") or "error") if observation.get("level") == "ERROR" else None,
        first_token_ns=time_ns(observation.get("completionStartTime")) or None,
        attributes={key: value for key, value in given.items() if value is not None} | original,
        resource=resource,
    )
    span.usage = _usage(observation, map_span(span))
    return span


def _kind(observation: Json, output: Any) -> SpanKind:
    """Older SDKs record a LangChain tool as a plain span, whose output is a tool message in its name."""
    said = find_messages(output) if isinstance(output, dict) and "messages" not in output else []
    is_tool = len(said) == 1 and said[0].role == "tool" and said[0].name == observation.get("name")
    return _KINDS.get(observation["type"], "tool" if is_tool else "step")


def _usage(observation: Json, span: Span) -> Usage | None:
    counted = read_usage(_decoded(observation.get("usageDetails") or observation.get("usage")))
    known = [astuple(each)[:-1] for each in (counted, span.usage) if each]
    if not known:
        return None
    usage = Usage(*map(max, zip(*known, strict=True)))  # either may leave out a count, such as the reasoning
    if cost := first_of(observation, "totalCost", "calculatedTotalCost"):
        return replace(usage, cost=float(cost))
    return priced(usage, span.model) if span.model else usage
