"""The JSON API for traces."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from msgspec import Struct
from pydantic import Field

from assay.core.calls import ToolCall
from assay.core.errors import InputError
from assay.core.grade import Grade
from assay.core.notes import Feedback, feedback_span
from assay.core.settings import Config
from assay.core.span import Message, Span
from assay.core.trace import Trace
from assay.core.values import plain
from assay.server.access import needs
from assay.server.routing import Limit, Offset, StoreOf, Where, reply, returns
from assay.store import aggregates, erasure, listing, runs
from assay.store.filters import duration_seconds
from assay.store.summary import TraceSummary, label_text
from assay.store.traces import find_trace

router = APIRouter(prefix="/api", tags=["traces"])
_REVIEW = [needs("review")]


class TraceDetail(Struct):
    """A model span's prompt holds only what is new since the span that it `continues`."""

    id: str
    summary: TraceSummary | None
    spans: list[Span]
    messages: list[Message]
    tool_calls: list[ToolCall]
    feedback: list[Feedback]
    grades: list[Grade]


class Buckets(Struct):
    buckets: list[aggregates.Bucket]


class NewFeedback(Config):
    kind: str = Field(min_length=1, max_length=100, examples=["thumbs_up", "thumbs_down", "handover", "abandoned"])
    comment: str | None = None
    score: float | None = Field(None, allow_inf_nan=False)


@router.get("/traces", dependencies=_REVIEW, responses=returns(listing.TracePage))
def list_traces(
    store: StoreOf, where: Where, limit: Limit = 50, offset: Offset = 0, cursor: str | None = None
) -> Response:
    """Newest first. Pass a page's `next` as `cursor` for the following one."""
    return reply(listing.list_traces(store, where, limit, offset, cursor))


@router.get("/traces/{trace_id}", dependencies=_REVIEW, responses=returns(TraceDetail))
def get_trace(store: StoreOf, trace_id: str) -> Response:
    """By id or unique prefix."""
    try:
        trace = find_trace(store, trace_id)
    except InputError as error:
        raise HTTPException(404, str(error)) from error
    summary = listing.load_summaries(store, [trace.id]).get(trace.id)
    run = runs.run_of_trace(store, trace.id)
    grades = runs.load_grades(store, run.id if run else "", [trace.id])[trace.id]
    return reply(TraceDetail(trace.id, summary, trace.spans, trace.messages, trace.tool_calls, trace.feedback, grades))


@router.post("/traces/{trace_id}/feedback", dependencies=[needs("any")], responses=returns(Feedback))
def add_feedback(request: Request, trace_id: str, given: NewFeedback) -> Response:
    """Takes the whole id, since feedback may come before its trace."""
    if label_text(trace_id) != trace_id:
        raise InputError("that is not a trace's id")
    trace = Trace(trace_id, [feedback_span(plain(given.kind), plain(given.comment), given.score)])
    rejected = request.app.state.ingest.add(trace).result()
    if rejected.spans:
        raise InputError(rejected.reason)
    return reply(trace.feedback[0])


@router.delete("/traces", dependencies=[needs("admin")], responses=returns(erasure.Erased))
def delete_traces(
    store: StoreOf, user: str | None = None, conversation: str | None = None, trace: str | None = None
) -> Response:
    """Deletes one user's, one conversation's or one single trace for good, with their grades and labels."""
    return reply(erasure.erase(store, user, conversation, trace))


@router.get("/conversations", dependencies=_REVIEW, responses=returns(aggregates.ConversationPage))
def list_conversations(store: StoreOf, where: Where, limit: Limit = 50, offset: Offset = 0) -> Response:
    """The most recently active first. `/api/traces?conversation=ID` lists one's traces."""
    return reply(aggregates.list_conversations(store, where, limit, offset))


@router.get("/aggregates", dependencies=_REVIEW, responses=returns(Buckets))
def aggregate(
    store: StoreOf,
    where: Where,
    every: Annotated[str, Query(description="The length of a bucket, such as 15m, 1h or 1d; or `all`.")] = "1h",
    by: aggregates.Dimension | None = None,
) -> Response:
    """Counts, tokens, cost and latency over time."""
    seconds = None if every == "all" else max(round(duration_seconds(every)), 1)
    return reply(Buckets(aggregates.aggregate(store, where, seconds, by)))
