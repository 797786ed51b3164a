"""Collects the spans of one trial. Context variables keep concurrent trials apart."""

import time
from collections.abc import Callable
from contextvars import ContextVar, Token
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from assay.core.errors import ToolError, describe
from assay.core.span import Message, Span, SpanKind, new_span_id, new_trace_id, share_history
from assay.core.trace import INCOMPLETE, OPAQUE, Trace
from assay.core.values import plain

current_recorder: ContextVar["Recorder | None"] = ContextVar("recorder", default=None)
current_span: ContextVar[Span | None] = ContextVar("span", default=None)
in_run: ContextVar[bool] = ContextVar("in_run", default=False)
"""True in all that a run starts, graders and fixtures included."""
in_own_thread: ContextVar[bool] = ContextVar("in_own_thread", default=False)
"""True in a thread that was started during a run, which may go on to serve other trials."""

RUN: Any = object()
"""What a `stand_in` returns to let the real tool run."""


@dataclass(slots=True)
class _Process:
    """`parent` knows of OpenTelemetry's open spans, and `export` is set once the process has connected.

    `blind` is true while a framework is loaded whose calls cannot be seen.
    """

    runs: int = 0
    parent: Callable[["Recorder", Span | None], Span | None] | None = None
    export: "type[record] | None" = None
    blind: bool = False
    stray_calls: int = 0


process = _Process()


class Recorder:
    """`before` and `after` see each span as it starts and ends; `before` may raise to stop the agent.

    `stand_in` answers in place of observed tools, as when a recorded trace is replayed.
    """

    def __init__(
        self, before: Callable[[Span], None] | None = None, after: Callable[[Span], None] | None = None
    ) -> None:
        self.trace_id = new_trace_id()
        self.spans: list[Span] = []
        self.labels: dict[str, str] = {}
        self.before, self.after = before, after
        self.stand_in: Callable[[Span], Any] | None = None
        self.messages_seen: dict[Any, list[Message]] = {}
        self.finished = False
        self._stray_calls = process.stray_calls

    def finish(self) -> Trace:
        """Spans that are still open belong to an agent that was stopped."""
        self.finished = True
        spans, now = list(self.spans), time.time_ns()
        for span in spans:
            if not span.end_ns:
                span.end_ns, span.error = now, span.error or "did not finish"
        if process.stray_calls != self._stray_calls and OPAQUE not in self.labels:
            self.labels[INCOMPLETE] = "a tool was called in a thread that serves no one trial"
        if process.blind:
            self.labels[OPAQUE] = "true"
        if spans:
            spans[0].labels.update(self.labels)
        trace = Trace(self.trace_id, spans)
        if self.messages_seen:
            share_history(trace.spans)
        return trace


def is_stray(recorder: Recorder | None) -> bool:
    """Whether work done here may be for a running trial that cannot be named."""
    if recorder is None:
        return process.runs > 0 and not in_run.get()
    return recorder.finished and in_own_thread.get()


class record:
    """`with record("lookup", "tool", arguments) as span:` adds a span to the current trial, if there is one."""

    __slots__ = ("_inner", "_recorder", "_token", "span")
    _token: Token[Span | None]

    def __init__(self, name: str, kind: SpanKind = "step", input: Any = None) -> None:
        parent, self._recorder = current_span.get(), current_recorder.get()
        if process.parent and self._recorder:
            parent = process.parent(self._recorder, parent)
        self.span = Span(new_span_id(), name, kind, parent.id if parent else None, 0, 0, input)

    def __enter__(self) -> Span:
        span, recorder = self.span, self._recorder
        if recorder:
            if recorder.before:
                recorder.before(span)
            recorder.spans.append(span)
        span.start_ns = time.time_ns()
        self._token = current_span.set(span)
        return span

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        span = self.span
        span.end_ns = time.time_ns()
        current_span.reset(self._token)
        if error is not None and not isinstance(error, GeneratorExit):
            span.error = plain(str(error) if isinstance(error, ToolError) else describe(error))
        if self._recorder and self._recorder.after:
            self._recorder.after(span)

    def pause(self) -> None:
        """While a generator waits, its caller's spans are not its children. It may never be resumed."""
        self.span.end_ns = time.time_ns()
        self._inner = current_span.get()
        current_span.reset(self._token)

    def resume(self) -> None:
        self.span.end_ns = 0
        self._token = current_span.set(self._inner)
