"""Layers of instrumentation often report one model call twice. Here it is counted once."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from assay.core.span import Span

Ancestors = Callable[[Span], Iterable[Span]]
_NEIGHBOURS = 8


def innermost(spans: Sequence[Span], ancestors: Ancestors) -> list[Span]:
    """Those of the spans that hold none of the others. They are in time order."""
    if len(spans) < 2:
        return list(spans)
    outer: set[str] = set()
    walked: set[tuple[str, bool]] = set()
    for span in {span.parent_id: span for span in spans}.values():  # siblings have the same ancestors
        delegated = False  # a model span that stays open while its tool runs a sub-agent is still a call of its own
        for ancestor in ancestors(span):
            if (ancestor.id, delegated) in walked:
                break
            walked.add((ancestor.id, delegated))
            if not (delegated and ancestor.kind == "model"):
                outer.add(ancestor.id)
            delegated = delegated or ancestor.kind in ("tool", "agent")
    inner = [span for span in spans if span.id not in outer]
    return _without_twins(inner) if len({span.name for span in inner}) > 1 else inner


def model_calls(spans: Sequence[Span], ancestors: Ancestors) -> list[Span]:
    models = [span for span in spans if span.kind == "model"]
    calls = innermost(models, ancestors) if models else models
    if len(calls) == len(models):
        return calls
    counted = {call.id for call in calls}
    # Of several attempts within one wrapper, the last is the one that it reports.
    last = {each.id: call for call in calls for each in ancestors(call) if each.kind == "model"}
    return [
        _completed(call, [each for each in ancestors(call) if last.get(each.id) is call], counted) for call in calls
    ]


def _completed(call: Span, wrappers: list[Span], counted: set[str]) -> Span:
    """The inner span may have the tokens while only its wrapper has the messages."""
    for wrapper in wrappers:
        if wrapper.id in counted:
            break
        if not (call.prompt or call.continues):
            call = replace(call, prompt=wrapper.prompt, continues=wrapper.continues)
        call = replace(
            call,
            reply=call.reply or wrapper.reply,
            usage=call.usage or wrapper.usage,
            model=call.model or wrapper.model,
        )
    return call


def _without_twins(spans: list[Span]) -> list[Span]:
    return [
        span
        for index, span in enumerate(spans)
        if not any(_is_twin(span, later) for later in spans[index + 1 : index + _NEIGHBOURS])
    ]


def _is_twin(outer: Span, inner: Span) -> bool:
    """A framework's span and the client library's, side by side because the framework passed on no context."""
    if inner.end_ns > outer.end_ns or not inner.start_ns or inner.name == outer.name:
        return False
    if not (outer.reply and inner.reply and outer.model and inner.model and outer.prompt and inner.prompt):
        return False
    same_model = inner.model == outer.model or inner.model.startswith(f"{outer.model}-2")  # a dated version
    return same_model and _gist(outer) == _gist(inner)


def _gist(span: Span) -> object:
    reply = span.reply
    return span.prompt[-1].content, reply and (
        reply.content,
        [(call.name, call.arguments) for call in reply.tool_calls],
    )
