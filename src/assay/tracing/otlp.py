"""OTLP export requests, in protobuf or JSON, as partial traces. A bad span is counted and the others are kept."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import msgspec

from assay.core.errors import InputError, describe
from assay.core.span import Span
from assay.core.trace import Trace
from assay.core.values import digest, plain
from assay.tracing import otlp_json, prompts
from assay.tracing.conventions import genai
from assay.tracing.mapping import map_span

_MAX_TIME = 2**63 - 1
_NO_SPAN, _NO_TRACE = "0" * 16, "0" * 32

Reader = Callable[[Any, dict[str, Any]], tuple[str, Span]]
"""From a span or log record and its resource to the trace's id and a raw span.

A log record is a note named for its event, with its span as the parent and its body as `input`.
"""
Group = tuple[Reader, dict[str, Any], Iterable[Any]]


class Rejected(msgspec.Struct):
    """How many spans or log records were, and why the first was."""

    spans: int = 0
    reason: str = ""

    def add(self, spans: int, why: Exception | str) -> None:
        self.spans += spans
        self.reason = self.reason or (why if isinstance(why, str) else describe(why).removeprefix("ValueError: ")[:300])


def protobuf_groups(body: bytes, signal: Literal["traces", "logs"] = "traces") -> list[Group]:
    from assay.tracing import otlp_protobuf

    return otlp_protobuf.groups(body, signal)


def json_groups(body: bytes | dict[str, Any]) -> list[Group]:
    """Takes spans and logs alike."""
    request = body if isinstance(body, dict) else _parse(body)
    try:
        return list(otlp_json.groups(request))
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"this JSON is not an OTLP export request ({describe(error)})") from error


def _parse(body: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(body.strip() or b"{}")
        except msgspec.DecodeError:  # JavaScript cuts text in the middle of an emoji, which is not worth a batch
            return plain(json.loads(body))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the request is not valid JSON: {error}") from error


def each_trace(groups: Iterable[Group], rejected: Rejected) -> Iterator[Trace]:
    """Maps a trace's spans when its turn comes. Whatever one span holds, it must not cost the others."""
    grouped: defaultdict[str, list[Span]] = defaultdict(list)
    ties: Counter[tuple[str | None, int]] = Counter()
    for read, resource, items in groups:
        for item in items:
            try:
                trace_id, span = read(item, resource)
                if span.kind != "note" or _prepare_note(span, ties):
                    _check(trace_id, span)
                    grouped[trace_id].append(span)
            except Exception as error:
                rejected.add(1, error)
    for trace_id in list(grouped):
        seen: prompts.Seen = {}
        mapped = []
        for span in grouped.pop(trace_id):
            try:
                mapped.append(map_span(span, seen))
            except Exception as error:
                rejected.add(1, error)
        if mapped:
            yield Trace(trace_id, mapped)


def _check(trace_id: str, span: Span) -> None:
    if len(trace_id) != 32 or trace_id == _NO_TRACE:
        raise ValueError(f"`{span.name}` has no valid trace id (16 bytes, not all zero)")
    if len(span.id) != 16 or span.id == _NO_SPAN:
        raise ValueError(f"`{span.name}` has no valid span id (8 bytes, not all zero)")
    if span.parent_id in (_NO_SPAN, span.id):
        span.parent_id = None
    if len(span.parent_id) != 16 if span.parent_id else span.kind == "note":
        raise ValueError(f"`{span.name}` does not name the span that it belongs to by a valid id (8 bytes)")
    if not (0 <= span.start_ns <= _MAX_TIME and 0 <= span.end_ns <= _MAX_TIME):
        raise ValueError(f"`{span.name}` has a time that is out of range")


def _prepare_note(note: Span, ties: Counter[tuple[str | None, int]]) -> bool:
    """False for an ordinary log line, which is accepted and not kept."""
    body, note.input = note.input, None
    note.name = note.name or str(note.attributes.get("event.name", ""))
    if not note.name.startswith("gen_ai."):
        return False
    note.id = digest([note.parent_id, note.name, note.start_ns, body, note.attributes])[:16]  # so a retry adds nothing
    # A coarse clock gives a whole prompt one time, so its order in the request decides.
    moment = note.parent_id, note.start_ns
    note.start_ns = note.end_ns = note.start_ns + ties[moment]
    ties[moment] += 1
    if note.name in genai.MESSAGE_EVENTS:
        genai.add_message_event(note, note.name, note.attributes if body is None else body)
    elif isinstance(body, dict):
        note.attributes = body | note.attributes
    return True
