"""Reading OTLP export requests in JSON, also as Tempo writes them."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from assay.core.errors import InputError
from assay.core.grade import Grade
from assay.core.span import Span
from assay.core.trace import Trace
from assay.formats.records import Graded, Json
from assay.tracing.otlp import Rejected, each_trace, json_groups

GRADE = "assay.grade"
"""The event attribute that holds a whole grade."""


def _request(record: Json) -> Json:
    """Tempo's second API, and Jaeger's third, put the request under a key."""
    return next((record[key] for key in ("trace", "result") if isinstance(record.get(key), dict)), record)


def recognises(record: Json) -> bool:
    return not _request(record).keys().isdisjoint(("resourceSpans", "resourceLogs", "batches", "resource_spans"))


def read(records: list[Json]) -> Iterator[Graded]:
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for number, record in enumerate(records, 1):
        try:
            traces = list(each_trace(json_groups(_request(record)), rejected := Rejected()))
        except InputError as error:
            raise ValueError(f"request {number}: {error}") from error
        if rejected.spans:
            raise ValueError(f"request {number}: {rejected.reason}")
        for trace in traces:
            spans[trace.id] += trace.received
    for trace_id, received in spans.items():
        grades = [grade for span in received for grade in _take_grades(span)]
        yield Graded(Trace(trace_id, received), grades)


def _take_grades(span: Span) -> list[Grade]:
    texts = [event.attributes[GRADE] for event in span.events if GRADE in event.attributes]
    span.events = tuple(event for event in span.events if GRADE not in event.attributes)
    return [msgspec.json.decode(text, type=Grade) for text in texts]
