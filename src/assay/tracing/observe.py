"""`@assay.observe`: a function's calls become spans, in a trial and in production. Elsewhere it only calls through."""

import functools
import inspect
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, TypeVar, get_args, overload

from assay.core.errors import InputError
from assay.core.span import Span, SpanKind
from assay.core.values import plain
from assay.tracing.recorder import RUN, current_recorder, in_run, is_stray, process, record

F = TypeVar("F", bound=Callable[..., Any])
Arguments = tuple[Any, ...]

_KINDS = [kind for kind in get_args(SpanKind) if kind not in ("task", "note")]
# What a framework hands to a function is no argument of the call, and holds the whole run.
_CONTEXTS = frozenset({"Trial", "RunContext", "RunContextWrapper", "ToolContext", "ToolRuntime", "Runtime"})
_MAX_ITEMS = 100_000


@overload
def observe(function: F, /) -> F: ...
@overload
def observe(*, kind: SpanKind = "step", name: str | None = None) -> Callable[[F], F]: ...
def observe(function: Any = None, /, *, kind: SpanKind = "step", name: str | None = None) -> Any:
    """Records each call's arguments, result, time and error. Takes functions, coroutines, generators and methods."""
    if kind not in _KINDS:
        raise InputError(f"@observe has no kind `{kind}`; the kinds are: {', '.join(_KINDS)}")
    if function is None:
        return functools.partial(observe, kind=kind, name=name)
    if isinstance(function, classmethod | staticmethod):
        return type(function)(observe(kind=kind, name=name)(function.__func__))
    if not callable(function):
        raise InputError(f'@observe takes its settings by name, as in @observe(name="{function}")')
    observed = _Observed(function, kind, name)
    if inspect.isasyncgenfunction(function):
        wrapper = _wrap_async_generator(observed)
    elif inspect.isgeneratorfunction(function):
        wrapper = _wrap_generator(observed)
    else:
        wrapper = (_wrap_coroutine if inspect.iscoroutinefunction(function) else _wrap_function)(observed)
    return functools.wraps(function)(wrapper)


class _Observed:
    def __init__(self, function: Callable[..., Any], kind: SpanKind, name: str | None) -> None:
        self.function, self.kind = function, kind
        self.name = name or getattr(function, "__name__", type(function).__name__)
        parameters = inspect.signature(function).parameters.values()
        self.positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self.rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "args")

    def begin(self, args: Arguments, kwargs: dict[str, Any]) -> record | None:
        recorder = current_recorder.get()
        if self.kind == "tool" and is_stray(recorder):
            process.stray_calls += 1
        recording = record if recorder else None if in_run.get() else process.export
        if recording is None:
            return None
        named = dict(zip(self.positional, args), **kwargs)  # noqa: B905 (a keyword makes `zip` far slower)
        if len(args) > len(self.positional):
            named[self.rest] = args[len(self.positional) :]
        arguments = {}
        for key, value in named.items():
            if key not in ("self", "cls") and type(value).__name__ not in _CONTEXTS:
                arguments[key] = _copy(value)
        return recording(self.name, self.kind, arguments)

    def stand_in(self, span: Span) -> Any:
        recorder = current_recorder.get()
        return recorder.stand_in(span) if recorder and recorder.stand_in and self.kind == "tool" else RUN


def _copy(value: Any) -> Any:
    if type(value) is str and value.isascii():
        return value
    try:
        return plain(value)
    except Exception:  # an object that cannot describe itself must not break the call
        return f"<{type(value).__name__}>"


def _keep(span: Span, result: Any) -> Any:
    span.output = _copy(result)
    if span.kind == "model":
        from assay.tracing.mapping import read_exchange

        read_exchange(span)
    return result


def _wrap_function(observed: _Observed) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        recording = observed.begin(args, kwargs)
        if recording is None:
            return observed.function(*args, **kwargs)
        span = recording.__enter__()
        try:
            if (result := observed.stand_in(span)) is RUN:
                result = observed.function(*args, **kwargs)
        except BaseException as error:
            recording.__exit__(None, error, None)
            raise
        if inspect.iscoroutine(result):  # a plain decorator around a coroutine function
            recording.pause()
            return _awaited(recording, result)
        _keep(span, result)
        recording.__exit__(None, None, None)
        return result

    return call


async def _awaited(recording: record, pending: Awaitable[Any]) -> Any:
    recording.resume()
    try:
        result = _keep(recording.span, await pending)
    except BaseException as error:
        recording.__exit__(None, error, None)
        raise
    recording.__exit__(None, None, None)
    return result


def _wrap_coroutine(observed: _Observed) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> Any:
        recording = observed.begin(args, kwargs)
        if recording is None:
            return await observed.function(*args, **kwargs)
        with recording as span:
            result = observed.stand_in(span)
            return _keep(span, await observed.function(*args, **kwargs) if result is RUN else result)

    return call


class _Stream:
    """A generator's output is the list of what it yielded, or one text if all of that is text."""

    def __init__(self, recording: record | None) -> None:
        self._recording = recording
        self._items: list[Any] = []

    def __enter__(self) -> "_Stream":
        if self._recording:
            self._recording.__enter__().output = self._items
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._recording:
            items = self._items
            _keep(self._recording.span, "".join(items) if items and all(type(i) is str for i in items) else items)
            self._recording.__exit__(kind, error, None)

    def replayed(self, observed: _Observed) -> list[Any] | None:
        result = observed.stand_in(self._recording.span) if self._recording else RUN
        if result is RUN:
            return None
        self._items += result if isinstance(result, list) else [result]
        return self._items

    def pause(self, item: Any) -> None:
        if self._recording:
            span = self._recording.span
            span.first_token_ns = span.first_token_ns or time.time_ns()
            if len(self._items) < _MAX_ITEMS:
                self._items.append(_copy(item))
            self._recording.pause()

    def resume(self) -> None:
        if self._recording:
            self._recording.resume()


def _wrap_generator(observed: _Observed) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with _Stream(observed.begin(args, kwargs)) as stream:
            if (replayed := stream.replayed(observed)) is None:
                inner = observed.function(*args, **kwargs)
                advance, sent = inner.send, None
                while True:
                    try:
                        item = advance(sent)
                    except StopIteration as stop:
                        return stop.value
                    stream.pause(item)
                    try:
                        advance, sent = inner.send, (yield item)
                    except BaseException as error:
                        advance, sent = inner.throw, error
                    stream.resume()
        yield from replayed

    return call


def _wrap_async_generator(observed: _Observed) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with _Stream(observed.begin(args, kwargs)) as stream:
            if (replayed := stream.replayed(observed)) is None:
                inner = observed.function(*args, **kwargs)
                advance, sent = inner.asend, None
                while True:
                    try:
                        item = await advance(sent)
                    except StopAsyncIteration:
                        return
                    stream.pause(item)
                    try:
                        advance, sent = inner.asend, (yield item)
                    except BaseException as error:
                        advance, sent = inner.athrow, error
                    stream.resume()
        for item in replayed:
            yield item

    return call
