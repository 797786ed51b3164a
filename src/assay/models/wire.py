"""A provider's HTTP answer, read as a reply or as the right kind of failure."""

import re
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from assay.core.errors import ProviderUnavailable
from assay.core.span import Message, Usage, new_span_id
from assay.core.timer import expecting
from assay.core.values import as_text, json_or_text, shorten
from assay.models.apis.base import Api, Json
from assay.models.backoff import Transient
from assay.models.base import ContextTooLong, Reply, RequestRejected
from assay.models.failures import DENIED, PASSING, SPENT_QUOTA
from assay.tracing.messages import read_reply
from assay.tracing.usage import count, read_usage

MAX_BODY_BYTES = 256 * 2**20

_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|request_too_large|range of input length"
    r"|exceeds the maximum number of tokens",
    re.I,
)
_EVENT_END = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"^data: ?(.*?)\r?$", re.M)


@dataclass(slots=True)
class Answer:
    """`body` is as the provider sent it."""

    reply: Reply
    body: bytes
    content_type: str


def failure(name: str, status: int, headers: Mapping[str, str], body: str) -> Exception:
    said = json_or_text(body)
    said = said.get("error", said) if isinstance(said, dict) else said
    text = f"HTTP {status}: {shorten(said.get('message', said) if isinstance(said, dict) else said, 500)}"
    if status in DENIED or status == 404 or status < 400 or SPENT_QUOTA.search(body):
        return ProviderUnavailable(f"{name}: {text}")
    if status != 429 and _TOO_LONG.search(body):
        return ContextTooLong(f"{name}: {text}")
    if status in PASSING or status >= 500:
        return Transient(text, status, headers)
    return RequestRejected(f"{name}: {text}")


async def read_answer(name: str, api: Api, content_type: str, chunks: AsyncIterator[bytes]) -> Answer:
    """The content type decides, since some servers ignore a request to stream."""
    body, events, read_to, first_token_ns = bytearray(), [], 0, None
    streamed = content_type.startswith("text/event-stream")
    try:
        async for chunk in chunks:
            expecting(True)
            searched = max(len(body) - 3, read_to)
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise RequestRejected(f"{name}: the reply is over {MAX_BODY_BYTES >> 20} MB")
            if streamed and _EVENT_END.search(body, searched):
                *whole, rest = _EVENT_END.split(body[read_to:])
                events += (new := _events(whole))
                read_to = len(body) - len(rest)
                if first_token_ns is None and any(map(api.has_token, new)):
                    first_token_ns = time.time_ns()
        reply = _reply(name, api, events + _events([body[read_to:]]) if streamed else None, body)
    except (ValueError, LookupError, TypeError, AttributeError, msgspec.DecodeError) as error:
        raise Transient(f"the reply cannot be read: {shorten(body[:800].decode(errors='replace'), 200)}") from error
    reply.first_token_ns = first_token_ns
    return Answer(reply, bytes(body), content_type)


def _events(texts: Iterable[bytes | bytearray]) -> list[Json]:
    events = []
    for text in texts:
        one_line = text.startswith(b"data:") and b"\n" not in text
        if data := (text[5:] if one_line else b"\n".join(_DATA.findall(text))).strip():
            events.append({"done": True} if data == b"[DONE]" else msgspec.json.decode(data))
    return events


def _reply(name: str, api: Api, events: list[Json] | None, body: bytearray) -> Reply:
    response: Any = msgspec.json.decode(body) if events is None else api.assemble(events)
    for part in (*(events or ()), response):
        if part and (part.get("error") or part.get("type") == "error"):  # the status was sent before it went wrong
            raise failure(name, 500, {}, as_text(part.get("error") or part))
    if response is None:
        raise Transient("the stream broke off")
    said = api.said(response)
    message = read_reply(said) if said else None
    message = message or Message("assistant")
    if not all(call.id for call in message.tool_calls):
        calls = (replace(call, id=call.id or f"call_{new_span_id()}") for call in message.tool_calls)
        message = replace(message, tool_calls=tuple(calls))
    stop = api.cut_short(response) or ("tool_calls" if message.tool_calls else "end")
    return Reply(message, response.get("model") or name, stop, _usage(response.get("usage")), native=said)


def _usage(given: Any) -> Usage | None:
    """Gemini counts its reasoning in the total alone, and bills it as output."""
    usage = read_usage(given)
    if usage and (unlisted := count(given.get("total_tokens")) - usage.total_tokens) > 0:
        return replace(usage, output_tokens=usage.output_tokens + unlisted, reasoning_tokens=unlisted)
    return usage
