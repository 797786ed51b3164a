"""What an agent did, whether in a trial, in production or in an imported log."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from assay.core import nesting
from assay.core.cached import cached_property
from assay.core.calls import ToolCall, derive_calls
from assay.core.conversation import derive_messages
from assay.core.notes import Feedback, fold_notes, read_feedback
from assay.core.span import Message, Span, Usage
from assay.core.values import as_text

OPAQUE = "opaque"
"""A label on traces of agents that may make calls which Assay cannot see."""
INCOMPLETE = "incomplete"
"""A label on trials during which a call was made that could not be placed in any trial."""

_STEPS = ("tool", "retrieval")
_SERVICE_LABELS = {"service.name": "agent", "service.version": "version"}


class Trace:
    """A tree of spans. All else is derived from them, and is the same in whatever order they came.

    `received` is what to store: the spans as they came, notes included. `spans` has the notes folded in.
    """

    def __init__(self, id: str, spans: Iterable[Span]) -> None:
        self.id = id
        self.by_id = {span.id: span for span in spans}
        self.spans = self.received = sorted(self.by_id.values(), key=_time_order)
        self.notes = [span for span in self.received if span.kind == "note"]
        if self.notes:
            self.spans = fold_notes(self.received)
            self.by_id = {span.id: span for span in self.spans}

    def __repr__(self) -> str:
        return f"Trace({self.id!r}, {len(self.spans)} spans)"

    def ancestors(self, span: Span) -> Iterator[Span]:
        for _ in self.spans:  # bounded, since outside spans may name each other as parents
            parent = self.by_id.get(span.parent_id) if span.parent_id else None
            if parent is None:
                return
            yield (span := parent)

    @cached_property
    def root(self) -> Span | None:
        """None while the root has not arrived."""
        for span in self.spans:
            if span.parent_id is None:
                return span
        return None

    @cached_property
    def labels(self) -> dict[str, str]:
        """The root's labels win, then the earliest span's. The service stands in for the agent and its version."""
        merged: dict[str, str] = {}
        if self.spans and (resource := (self.root or self.spans[0]).resource):
            merged = {label: str(resource[key]) for key, label in _SERVICE_LABELS.items() if resource.get(key)}
        for span in reversed(self.spans):
            if span.labels:
                merged.update(span.labels)
        return merged | self.root.labels if self.root else merged

    @property
    def intent(self) -> str | None:
        return self.labels.get("intent")

    @property
    def feedback(self) -> list[Feedback]:
        return read_feedback(self.notes)

    @cached_property
    def model_calls(self) -> list[Span]:
        """Where one model span wraps another, the call counts once."""
        return nesting.model_calls(self.spans, self.ancestors)

    @cached_property
    def steps(self) -> list[Span]:
        """Model calls, tool spans and retrievals, in time order."""
        calls = {span.id: span for span in self.model_calls}
        return [calls.get(span.id, span) for span in self.spans if span.kind in _STEPS or span.id in calls]

    @cached_property
    def tool_calls(self) -> list[ToolCall]:
        return derive_calls(self.steps, self.ancestors)

    @property
    def calls_visible(self) -> bool:
        if INCOMPLETE in self.labels or (OPAQUE in self.labels and not self.steps):
            return False
        return not any(map(_hides_calls, self.model_calls)) or any(span.kind == "tool" for span in self.steps)

    @cached_property
    def messages(self) -> list[Message]:
        turns = [span for span in self.spans if span.kind == "turn"]
        if not turns and (self._asker or self._answerer):
            asker, answerer = self._asker, self._answerer
            whole = asker or answerer or self.spans[0]
            turns = [replace(whole, input=self.input if asker else None, output=answerer and answerer.output)]
        steps = {span.id: span for span in self.steps}
        timeline = [steps.get(span.id, span) for span in self.spans if span.kind == "turn" or span.id in steps]
        return derive_messages(turns, timeline, self.tool_calls)

    @cached_property
    def input(self) -> str:
        if self._asker:
            return as_text(self._asker.input)
        for span in self.model_calls:
            for message in reversed(span.prompt):
                if message.role == "user":
                    return message.content
        return next((as_text(span.input) for span in self.spans if span.input is not None), "")

    @cached_property
    def output(self) -> str:
        """The final answer as text. A structured answer is `root.output`, and appears here as JSON."""
        if answerer := self._answerer:
            return as_text(answerer.output)
        replies = (span.reply.content for span in reversed(self.model_calls) if span.reply)
        return next((reply for reply in replies if reply), "")

    @cached_property
    def _asker(self) -> Span | None:
        return self._speaker("input", self.spans, self.steps[:1])

    @cached_property
    def _answerer(self) -> Span | None:
        return self._speaker("output", reversed(self.spans), self.steps[-1:])

    def _speaker(self, field: str, spans: Iterable[Span], step: list[Span]) -> Span | None:
        """The root or, if that is only an HTTP request, the outermost span around the first or last step."""
        if self.root and self.root.kind != "model" and getattr(self.root, field) is not None:
            return self.root
        step = step or [span for span in spans if getattr(span, field) is not None][:1]
        for span in reversed([*step, *self.ancestors(step[0])] if step else []):
            if span.kind in ("model", "tool", "retrieval"):
                break
            value = getattr(span, field)
            if isinstance(value, str) or (value is not None and span.kind != "step"):
                return span
        return None

    @property
    def turns(self) -> int:
        """How often the agent spoke: its model calls or, if it made fewer, its replies to the user."""
        replies = len([span for span in self.spans if span.kind == "turn" and span.output is not None])
        return max(len(self.model_calls), replies, 1)

    @cached_property
    def usage(self) -> Usage:
        """A parent's usage counts only where none of its descendants report any."""
        reporting = [span for span in self.spans if span.usage and (span.usage.total_tokens or span.usage.cost)]
        if not reporting:
            return Usage()
        return Usage.sum([span.usage for span in nesting.innermost(reporting, self.ancestors) if span.usage])

    @property
    def start_ns(self) -> int:
        return self.spans[0].start_ns if self.spans else 0

    @property
    def end_ns(self) -> int:
        return max([span.end_ns for span in self.spans], default=0)

    @property
    def seconds(self) -> float:
        return max(self.end_ns - self.start_ns, 0) / 1e9

    def prompt(self, span: Span) -> list[Message]:
        """All that a model call was given."""
        parts = [span.prompt]
        while span.continues:
            span = self.by_id[span.continues]
            parts.append((*span.prompt, span.reply) if span.reply else span.prompt)
        return [message for part in reversed(parts) for message in part]


def _hides_calls(call: Span) -> bool:
    """Instrumentation that records no content still says that the model stopped to use a tool."""
    return call.reply is None and "tool" in str(call.attributes.get("gen_ai.response.finish_reasons"))


def _time_order(span: Span) -> tuple[int, int, str]:
    return span.start_ns, -span.end_ns, span.id
