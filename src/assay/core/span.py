"""One step of an agent's work, in the form that every source is mapped to."""

import os
import random
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

SpanKind = Literal["task", "turn", "agent", "model", "tool", "retrieval", "embedding", "step", "note"]
Role = Literal["system", "user", "assistant", "tool"]


class Attachment(Struct, frozen=True):
    media_type: str
    data: bytes


class ToolRequest(Struct, omit_defaults=True):
    """A model's request for a call. `arguments` stays text if the model wrote invalid JSON."""

    name: str
    arguments: Any = None
    id: str | None = None


class Message(Struct, omit_defaults=True):
    role: Role
    content: str = ""
    reasoning: str | None = None
    tool_calls: tuple[ToolRequest, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None
    is_error: bool = False
    attachments: tuple[Attachment, ...] = ()
    span_id: str | None = None  # set only in `Trace.messages`


class Usage(Struct, frozen=True, omit_defaults=True):
    """Input tokens include the cached ones, and output tokens the reasoning. Cost is in USD, or None if unpriced."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @classmethod
    def sum(cls, parts: Iterable["Usage"]) -> "Usage":
        """One unpriced call leaves the whole cost unknown: a partial sum would pass for the total."""
        tokens_in = tokens_out = read = written = reasoning = 0
        costs: list[Any] = []
        for part in parts:
            if part.input_tokens + part.output_tokens or part.cost is not None:
                tokens_in += part.input_tokens
                tokens_out += part.output_tokens
                read += part.cache_read_tokens
                written += part.cache_write_tokens
                reasoning += part.reasoning_tokens
                costs.append(part.cost)
        return cls(tokens_in, tokens_out, read, written, reasoning, sum(costs) if costs and None not in costs else None)


class Event(Struct, omit_defaults=True):
    name: str
    time_ns: int = 0
    attributes: dict[str, Any] = {}


class Span(Struct, omit_defaults=True):
    """Times are Unix nanoseconds, or 0 where the source has none; ids then give the order.

    Values are plain JSON (`values.plain`).
    A tool span's `name` is the tool's, `input` its arguments and `output` its result.
    A model span has `prompt` and `reply`. If `continues` names another model span, then `prompt` holds only
    what follows that span's prompt and reply, so history is kept once; `Trace.prompt` gives the whole.
    `labels` hold what the span says of its trace: intent, agent, conversation, user, version, variant.
    A `note` is no step: it is what came apart from the span that is its parent, such as a log record or feedback.
    """

    id: str
    name: str
    kind: SpanKind = "step"
    parent_id: str | None = None
    start_ns: int = 0
    end_ns: int = 0
    input: Any = None
    output: Any = None
    error: str | None = None
    call_id: str | None = None
    model: str | None = None
    prompt: tuple[Message, ...] = ()
    continues: str | None = None
    reply: Message | None = None
    usage: Usage | None = None
    first_token_ns: int | None = None
    attachments: tuple[Attachment, ...] = ()
    labels: dict[str, str] = {}
    attributes: dict[str, Any] = {}
    resource: dict[str, Any] = {}
    events: tuple[Event, ...] = ()

    @property
    def seconds(self) -> float:
        return max(self.end_ns - self.start_ns, 0) / 1e9


# A generator of our own: an agent that seeds the shared one would repeat ids.
_ids = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


def new_span_id() -> str:
    return f"{_ids.getrandbits(64):016x}"


def new_trace_id() -> str:
    return os.urandom(16).hex()


def share_history(spans: Iterable[Span]) -> None:
    """Cuts from each whole prompt the part that an earlier model span already holds. `spans` are in time order."""
    open_threads: list[tuple[str, tuple[Message, ...]]] = []
    for span in spans:
        if not span.prompt or span.continues or span.reply is None or span.kind == "note":
            continue
        whole = span.prompt
        for index in reversed(range(len(open_threads))):
            earlier_id, history = open_threads[index]
            if _extends(whole, history):
                span.continues, span.prompt = earlier_id, whole[len(history) :]
                del open_threads[index]
                break
        open_threads = [*open_threads[-_THREADS_TRIED:], (span.id, (*whole, span.reply))]


def _extends(whole: tuple[Message, ...], history: tuple[Message, ...]) -> bool:
    """Most clients send a reply back without its reasoning."""
    last = len(history) - 1
    if len(whole) <= last or whole[:last] != history[:last]:
        return False
    return whole[last] == history[last] or whole[last] == replace(history[last], reasoning=None)


_THREADS_TRIED = 8
