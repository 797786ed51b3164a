"""A trace's tool calls, from tool spans and from what its models asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from assay.core.span import Message, Span, ToolRequest
from assay.core.values import json_or_text


class ToolCall(Struct):
    """Calls that share a `step` were requested together or ran at once, so they have no order.

    `executed` is false when a model asked for the call and nothing shows that it ran.
    """

    name: str
    arguments: Any
    span_id: str
    result: Any = None
    error: str | None = None
    id: str | None = None
    step: int = 0
    executed: bool = True
    requested_by: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.executed and self.error is None


def derive_calls(steps: Sequence[Span], ancestors: Callable[[Span], Iterable[Span]]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    waiting: defaultdict[str, list[ToolCall]] = defaultdict(list)
    by_span: dict[str, ToolCall] = {}
    tool_around: dict[str | None, Span | None] = {}
    step, busy_until = -1, 0
    for span in steps:
        if span.kind == "model":
            if any(waiting.values()):
                _take_results(span.prompt, waiting)
            if span.reply and span.reply.tool_calls:
                step += 1
                for request in span.reply.tool_calls:
                    calls.append(_requested(request, span, step))
                    waiting[request.name].append(calls[-1])
        elif span.kind == "tool":
            if span.parent_id not in tool_around:
                tool_around[span.parent_id] = next((each for each in ancestors(span) if each.kind == "tool"), None)
            outer = tool_around[span.parent_id]
            if outer and outer.name == span.name and outer.id in by_span and not _contradicts(by_span[outer.id], span):
                # A framework and the tool's own decorator both reported this one call. A second within it is a retry.
                call = by_span[span.id] = by_span.pop(outer.id)
                call.error, call.arguments = call.error or span.error, _arguments(call, span)
                continue
            claimed = _claim(waiting[span.name], span) if span.name in waiting else None
            if claimed is None:
                step += outer is not None or span.start_ns >= busy_until
                calls.append(claimed := ToolCall(span.name, span.input, span.id, id=span.call_id, step=step))
            claimed.span_id, claimed.result, claimed.error, claimed.executed = span.id, span.output, span.error, True
            if claimed.arguments is not span.input:
                claimed.arguments = _arguments(claimed, span)
            by_span[span.id] = claimed
            busy_until = max(busy_until, span.end_ns)
    return calls


def _requested(request: ToolRequest, span: Span, step: int) -> ToolCall:
    return ToolCall(
        request.name, request.arguments, span.id, id=request.id, step=step, executed=False, requested_by=span.id
    )


def _claim(waiting: list[ToolCall], span: Span) -> ToolCall | None:
    """Ids repeat in real logs, so the latest request wins, and an id only chooses within it."""
    if not waiting:
        return None
    if len(waiting) == 1 and waiting[0].arguments == span.input:
        return waiting.pop()
    latest = [call for call in waiting if call.step == waiting[-1].step]
    chosen = (
        next((call for call in latest if call.id and call.id == span.call_id), None)
        or next((call for call in latest if call.arguments == span.input), None)
        or next((call for call in latest if not _contradicts(call, span)), None)
    )
    if chosen:
        waiting[:] = [call for call in waiting if call is not chosen]
    return chosen


def _arguments(call: ToolCall, span: Span) -> Any:
    """What the model asked for, unless that was unreadable or the tool ran with something else."""
    if not isinstance(call.arguments, dict):
        return call.arguments if span.input is None else span.input
    return call.arguments | span.input if _contradicts(call, span) else call.arguments


def _contradicts(call: ToolCall, span: Span) -> bool:
    """A span that ran with other values is a call of its own, or a grader would never see them."""
    asked, ran = call.arguments, span.input
    if asked is ran or asked == ran or not (isinstance(asked, dict) and isinstance(ran, dict)):
        return False
    return any(ran[key] != value and str(ran[key]) != str(value) for key, value in asked.items() if key in ran)


def _take_results(prompt: Sequence[Message], waiting: dict[str, list[ToolCall]]) -> None:
    """Where tools are not instrumented, the next prompt is the only record of their results."""
    for message in new_messages(prompt):
        if message.role != "tool":
            continue
        fitting = [call for calls in waiting.values() for call in calls if _answers(message, call)]
        if fitting:
            call = max(fitting, key=lambda each: each.step)
            call.result, call.executed = json_or_text(message.content), True
            call.error = message.content if message.is_error else None
            waiting[call.name] = [each for each in waiting[call.name] if each is not call]


def _answers(message: Message, call: ToolCall) -> bool:
    if message.tool_call_id and call.id:
        return message.tool_call_id == call.id
    return message.name == call.name


def new_messages(prompt: Sequence[Message]) -> Sequence[Message]:
    """What follows the model's last reply."""
    for index in reversed(range(len(prompt))):
        if prompt[index].role == "assistant":
            return prompt[index + 1 :]
    return prompt
